"""What the archive knows of the files that it was filled from."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from session_recall.stores.sqlite.database import connect
from session_recall.stores.sqlite.rows import Origin

ADDED = ""  # the source of a place that the user added, whose files are recognised one by one
# In place of a session's key, why a file's session is not stored.
EMPTY, FORGOTTEN, EXCLUDED = 0, -1, -2
EXCLUDED_LABELS = f"SELECT DISTINCT header FROM sightings WHERE session = {EXCLUDED}"


class Known(NamedTuple):
    source: str | None
    stamp: str | None
    missing: bool
    unreconciled: bool
    failed_at: float | None


class SessionStamps(Mapping[str, str | None]):
    """The stamps of a file's sessions, fetched only if its source asks, and in whichever process."""

    def __init__(self, archive: Path, path: str) -> None:
        self._archive, self._path = archive, path

    @cached_property
    def _stamps(self) -> dict[str, str | None]:
        query = (
            "SELECT native_id, s.stamp FROM sightings s JOIN origins ON id = origin "
            "WHERE path = ? AND NOT s.missing ORDER BY session DESC"
        )
        with closing(connect(self._archive)) as db:
            return dict(db.execute(query, (self._path,)))

    def __getitem__(self, session_id: str) -> str | None:
        return self._stamps[session_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stamps)

    def __len__(self) -> int:
        return len(self._stamps)


def _json(value: Mapping[str, Any]) -> str | None:
    return json.dumps(value, separators=(",", ":")) if value else None


class Origins:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def places(self) -> list[tuple[str, str]]:
        return self._db.execute("SELECT path, source FROM places").fetchall()

    def follow(self, places: Iterable[tuple[str, str]]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO places VALUES (?, ?)", places)

    def projects(self) -> list[str]:
        return [
            name for (name,) in self._db.execute("SELECT DISTINCT project FROM sessions WHERE project > ''")
        ]

    def known(self, paths: Collection[str] | None = None) -> dict[str, Known]:
        failed_at = "iif(error NOTNULL, synced_at, NULL)"
        query = f"SELECT path, source, stamp, missing, unreconciled, {failed_at} FROM origins"
        if paths is None:
            found = self._db.execute(query)
        else:
            found = self._db.execute(
                f"{query} WHERE path IN (SELECT value FROM json_each(?))", (json.dumps(list(paths)),)
            )
        return {row[0]: Known._make(row[1:]) for row in found}

    def unreconciled(self) -> list[str]:
        return [
            path
            for (path,) in self._db.execute("SELECT path FROM origins WHERE unreconciled AND NOT missing")
        ]

    def load(self, path: str) -> Origin:
        query = "SELECT source, stamp, synced_at, cursor, skipped, unknown FROM origins WHERE path = ?"
        if (found := self._db.execute(query, (path,)).fetchone()) is None:
            return Origin(path, None)
        cursor, skipped, unknown = (json.loads(text or "{}") for text in found[3:])
        return Origin(path, found[0], found[1], cursor, None, skipped, unknown, synced_at=found[2])

    def claim(self, path: str, version: tuple[str | None, float | None], underway: str | None) -> int | None:
        """The file's id, unless another process has read it since `version` was seen.

        Processes that are `underway` on the same state of a file store the same, so all may carry on.
        """
        found = self._db.execute(
            "SELECT id, stamp, synced_at FROM origins WHERE path = ?", (path,)
        ).fetchone()
        if found is None:
            return self._db.execute("INSERT INTO origins (path) VALUES (?)", (path,)).lastrowid
        return found[0] if found[1:] == version or (underway and found[1] == underway) else None

    def save(self, origin_id: int, origin: Origin) -> None:
        self._db.execute(
            "UPDATE origins SET source = ?, stamp = ?, missing = 0, unreconciled = ?, synced_at = ?, "
            "error = ?, skipped = ?, unknown = ?, cursor = ? WHERE id = ?",
            (
                *(origin.source, origin.stamp, origin.unreconciled, time.time(), origin.error),
                *(_json(origin.skipped), _json(origin.unknown), _json(origin.cursor), origin_id),
            ),
        )

    def keep_only(self, origin_id: int, present: Collection[str]) -> None:
        """Mark the sessions that this file no longer holds."""
        self._db.execute(
            "UPDATE sightings SET missing = 1, header = iif(session = ?, NULL, header) "
            "WHERE origin = ? AND NOT missing AND native_id NOT IN (SELECT value FROM json_each(?))",
            (EMPTY, origin_id, json.dumps(list(present))),
        )
        # Also those whose slot another conversation has taken.
        self._db.execute(
            "UPDATE sessions SET gone = 1 WHERE NOT gone "
            "AND key IN (SELECT session FROM sightings WHERE origin = ? AND missing) "
            "AND NOT EXISTS (SELECT 1 FROM sightings WHERE session = key AND NOT missing)",
            (origin_id,),
        )

    def lose(self, path: str) -> None:
        """The file was deleted. Should it come back, it is read from the top."""
        query = (
            "UPDATE origins SET missing = 1, stamp = NULL, cursor = NULL, error = NULL "
            "WHERE path = ? RETURNING id"
        )
        for (origin_id,) in self._db.execute(query, (path,)).fetchall():
            self.keep_only(origin_id, ())

    def exclusions(self) -> list[str]:
        """The labels, as JSON, of the sessions that some process's settings kept out."""
        return [labels for (labels,) in self._db.execute(EXCLUDED_LABELS)]

    def kept_out(self) -> list[tuple[str, int]]:
        """For each session that was FORGOTTEN or EXCLUDED, its file and which of the two."""
        query = "SELECT path, session FROM sightings s JOIN origins ON id = origin WHERE session < ? AND NOT s.missing"
        return self._db.execute(query, (EMPTY,)).fetchall()

    def readmit(self, labels: str) -> None:
        """Have the sessions with these labels read again."""
        query = "DELETE FROM sightings WHERE session = ? AND header = ? RETURNING origin, native_id"
        for origin, native_id in self._db.execute(query, (EXCLUDED, labels)).fetchall():
            self._db.execute("UPDATE origins SET stamp = NULL, cursor = NULL WHERE id = ?", (origin,))
            self._db.execute(
                "UPDATE sightings SET stamp = NULL WHERE origin = ? AND native_id = ?", (origin, native_id)
            )

    def gone_sessions(self) -> list[int]:
        return [key for (key,) in self._db.execute("SELECT key FROM sessions WHERE gone")]
