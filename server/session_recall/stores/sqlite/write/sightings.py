"""Which session a file holds under which name, or why none is stored."""

import sqlite3
from typing import NamedTuple

import msgspec

from session_recall.model.transcript import Session
from session_recall.stores.sqlite.rows import Arrival
from session_recall.stores.sqlite.write.origins import EMPTY, EXCLUDED


class Sighting(NamedTuple):
    header: str | None
    stamp: str | None
    version: int
    missing: bool


class Sightings:
    """What was seen in one file under the name, or in the slot, that the arrival has there."""

    def __init__(self, db: sqlite3.Connection, origin: int, arrival: Arrival) -> None:
        self._db, self._origin, self._arrival = db, origin, arrival
        query = "SELECT session, header, stamp, version, missing FROM sightings WHERE origin = ? AND native_id = ?"
        found = {row[0]: Sighting(*row[1:]) for row in db.execute(query, (origin, arrival.slot))}
        present = {session: each for session, each in found.items() if not each.missing}
        # A slot holds one conversation after another.
        self.seen = (present or found) if arrival.unnamed or arrival.header.appended else found
        self.last = max(self.seen, default=EMPTY)
        """A session's key, or why the file's session is not stored."""
        self.by_older_reader = any(each.version < arrival.version for each in self.seen.values())

    def is_mended(self, session: int) -> bool:
        """Whether an older version of the arrival's reader read the session, in this file or another."""
        if self._arrival.version == 1:
            return False
        if session in self.seen:
            return self.seen[session].version < self._arrival.version
        (version,) = self._db.execute(
            "SELECT max(version) FROM sightings JOIN origins ON id = origin "
            "WHERE session = ? AND (source = ? OR id = ?)",
            (session, self._arrival.reader, self._origin),
        ).fetchone()
        return bool(version and version < self._arrival.version)

    def is_reread(self, session: int) -> bool:
        """Whether the file is as it was when an older reader saw the session in this slot."""
        then, now = self.seen.get(session), self._arrival.header.stamp
        if not (then and then.stamp and now and then.version < self._arrival.version):
            return False
        return then.stamp.partition("@")[0] == now.partition("@")[0]

    def drop_empty(self) -> None:
        if EMPTY in self.seen:
            query = "DELETE FROM sightings WHERE origin = ? AND native_id = ? AND session = ?"
            self._db.execute(query, (self._origin, self._arrival.slot, EMPTY))

    def note(self, session: int, kept: Session | None = None) -> None:
        arrival, place = self._arrival, (self._origin, self._arrival.slot)
        if arrival.unnamed and session != EXCLUDED:
            self._db.execute(
                "DELETE FROM sightings WHERE origin = ? AND native_id = ? AND session <= 0", place
            )
            self._db.execute("UPDATE sightings SET missing = 1 WHERE origin = ? AND native_id = ?", place)
            if session > 0:
                query = (
                    "DELETE FROM sightings INDEXED BY sightings_by_session WHERE session = ? AND origin = ?"
                )
                self._db.execute(query, (session, self._origin))
        header = kept and msgspec.json.encode(kept).decode()
        self._db.execute(
            "INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, 0, ?, ?)",
            (*place, session, arrival.header.stamp, header, arrival.version),
        )
