"""Stores an arrival: finds which session it is, or why it is kept out."""

import dataclasses
import sqlite3
from collections.abc import Callable, Sequence

import msgspec

from session_recall.archive.forgotten import Forgotten
from session_recall.archive.layout import Layout
from session_recall.archive.lineage import Lineage
from session_recall.archive.messages import Messages, preview
from session_recall.archive.origins import EMPTY, EXCLUDED, FORGOTTEN
from session_recall.archive.rows import Arrival, Row, fingerprint
from session_recall.archive.undone import Undone
from session_recall.model import Session

_DETAILS = ("title", "source", "project", "model", "resume", "parent_id", "relation", "family")


class Sessions:
    def __init__(self, db: sqlite3.Connection, layout: Layout) -> None:
        self._db = db
        self._layout = layout
        self._lineage = Lineage(db, layout)
        self.forgotten = Forgotten(db)

    def store(self, origin: int, arrival: Arrival, admits: Callable[[Session], bool]) -> int:
        """Return the number of messages added."""
        header = arrival.header
        query = "SELECT session, header FROM sightings WHERE origin = ? AND native_id = ?"
        seen = dict(self._db.execute(query, (origin, header.id)))
        # A negative number says why the file's session is not stored.
        sighted = max(seen, default=EMPTY)
        if header.appended:
            if sighted == FORGOTTEN or EXCLUDED in seen:
                return 0
            header = arrival.header = self._completed(header, sighted, seen.get(EMPTY))
        if EMPTY in seen:
            query = "DELETE FROM sightings WHERE origin = ? AND native_id = ? AND session = ?"
            self._db.execute(query, (origin, header.id, EMPTY))
        if not admits(header):
            labels = Session("", header.agent, [], None, header.source, header.profile, header.project)
            self._sight(origin, header, EXCLUDED, labels)
            return 0
        undone = Undone(self._db, origin, arrival)
        session = sighted if header.appended and sighted > 0 else self._identify(arrival, sighted, undone)
        if session > 0:
            return self._update(session, origin, arrival, undone)
        if session == FORGOTTEN:
            self._sight(origin, header, FORGOTTEN)
            return 0
        return self._create(origin, arrival, undone)

    def forget(self, sessions: Sequence[int]) -> None:
        for session in sessions:
            self.forgotten.add(session)
            self._db.execute(
                "UPDATE OR REPLACE sightings SET session = ? WHERE session = ?", (FORGOTTEN, session)
            )
        self.delete(sessions)

    def delete(self, sessions: Sequence[int]) -> None:
        orphans = {key for session in sessions for key in self._lineage.dependants(session)} - set(sessions)
        for session in sessions:
            self.drop_recaps(session)
        for session in sessions:
            self._layout.retract(session)
            for statement in (
                "DELETE FROM vectors WHERE message IN (SELECT id FROM messages WHERE session = ?)",
                "DELETE FROM holders WHERE message IN (SELECT id FROM messages WHERE session = ?)",
                "DELETE FROM messages WHERE session = ?",
                "DELETE FROM sightings WHERE session = ?",
                "DELETE FROM sessions WHERE key = ?",
            ):
                self._db.execute(statement, (session,))
        self._lineage.settle(*sorted(orphans))

    def drop_recaps(self, session: int) -> None:
        """A recap is filed under its conversation's first session, which may since have found a parent."""
        self._db.execute(
            "DELETE FROM recaps WHERE conversation IN (SELECT kin.key FROM sessions me "
            "JOIN sessions kin ON kin.conversation = me.conversation WHERE me.key = ?)",
            (session,),
        )

    def _completed(self, header: Session, session: int, pending: str | None) -> Session:
        """An appended header, with what it leaves out taken from before."""
        if session > 0:
            query = "SELECT source, project FROM sessions WHERE key = ?"
            source, project = self._db.execute(query, (session,)).fetchone()
            before = Session("", "", source=source, project=project)
        else:
            before = msgspec.json.decode(pending, type=Session) if pending else header
        gaps = {name: getattr(before, name) for name in _DETAILS if getattr(header, name) is None}
        return dataclasses.replace(header, **gaps)

    def _identify(self, arrival: Arrival, sighted: int, undone: Undone) -> int:
        """The session's key, FORGOTTEN, or EMPTY for a new one."""
        header = arrival.header
        # One copy may have taken back the first prompt, which another still has.
        openings = (*arrival.rows[:1], *undone.allowed(arrival.rows)[:1], *arrival.undone[:1])
        if session := self._identical(header, openings):
            return session
        if self.forgotten.covers(header, arrival.rows):
            return FORGOTTEN
        if len(own := self.forgotten.without_copies(header, arrival.rows)) < len(arrival.rows):
            arrival.rows = own
            if session := self._identical(header, own[:1]):
                return session
        is_rewrite = not (header.snapshot or arrival.namesake or sighted == EXCLUDED)
        return sighted if is_rewrite else EMPTY

    def _identical(self, header: Session, openings: Sequence[Row]) -> int | None:
        query = "SELECT opening, key FROM sessions WHERE native_id = ? AND agent = ? AND profile IS ?"
        namesakes: dict[int, int] = dict(self._db.execute(query, (header.id, header.agent, header.profile)))
        return next((namesakes[row.fingerprint] for row in openings if row.fingerprint in namesakes), None)

    def _sight(self, origin: int, header: Session, session: int, kept: Session | None = None) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, 0, ?)",
            (origin, header.id, session, header.stamp, kept and msgspec.json.encode(kept).decode()),
        )

    def _sight_empty(self, origin: int, header: Session) -> None:
        title = None if self.forgotten.has_id(header) else header.title
        self._sight(origin, header, EMPTY, dataclasses.replace(header, title=title))

    def _free_id(self, header: Session, first: Row) -> str:
        name, mark = header.id, first.fingerprint
        while self._db.execute("SELECT 1 FROM sessions WHERE id = ?", (name,)).fetchone():
            mark = fingerprint(header.agent, header.profile, header.id, mark)
            name = f"{header.id}~{mark % 16**8:08x}"
        return name

    def _create(self, origin: int, arrival: Arrival, undone: Undone) -> int:
        header, rows = arrival.header, undone.allowed(arrival.rows)
        if not rows:
            undone.note()
            self._sight_empty(origin, header)
            return 0
        times = [row.at for row in rows]
        values = (
            *(self._free_id(header, rows[0]), header.id, header.agent, header.profile, rows[0].fingerprint),
            *(preview(rows), min(times), max(times), len(rows)),
            *(getattr(header, name) for name in _DETAILS),
        )
        session = self._db.execute(
            "INSERT INTO sessions (id, native_id, agent, profile, opening, preview, started_at, last_active, "
            f"message_count, {', '.join(_DETAILS)}) VALUES ({', '.join('?' * len(values))})",
            values,
        ).lastrowid
        assert session
        self._db.execute("UPDATE sessions SET conversation = key WHERE key = ?", (session,))
        self._sight(origin, header, session)
        Messages(self._db, self._layout, session, origin, undone).begin(rows)
        if header.parent_id or self._lineage.dependants(session):
            self._lineage.settle(session)
        return len(rows)

    def _update(self, session: int, origin: int, arrival: Arrival, undone: Undone) -> int:
        header = arrival.header
        self._sight(origin, header, session)
        self._db.execute("UPDATE sessions SET gone = 0 WHERE key = ? AND gone", (session,))
        added, lacks_some = Messages(self._db, self._layout, session, origin, undone).merge(arrival)
        count, has_copies = self._db.execute(
            "SELECT message_count, EXISTS (SELECT 1 FROM sightings WHERE session = key AND origin != ? "
            "AND NOT missing) FROM sessions WHERE key = ?",
            (origin, session),
        ).fetchone()
        if count:
            is_stale = has_copies and not added and (lacks_some or header.snapshot)
            self._describe(session, header, only_gaps=is_stale)
        else:
            self._db.execute(
                "UPDATE OR REPLACE sightings SET session = ? WHERE session = ?", (EMPTY, session)
            )
            self.delete([session])
            self._sight_empty(origin, header)
        return added

    def _describe(self, session: int, header: Session, *, only_gaps: bool) -> None:
        query = f"SELECT {', '.join(_DETAILS)} FROM sessions WHERE key = ?"
        changes = {
            name: value
            for name, old in zip(_DETAILS, self._db.execute(query, (session,)).fetchone(), strict=True)
            if (value := getattr(header, name)) not in (None, old) and not (only_gaps and old is not None)
        }
        if not changes:
            return
        assignments = ", ".join(f"{name} = ?" for name in changes)
        self._db.execute(f"UPDATE sessions SET {assignments} WHERE key = ?", (*changes.values(), session))
        if changes.keys() & {"source", "project"}:
            self._layout.redo(session)
        elif "title" in changes:
            self._layout.retitle(session)
        if changes.keys() & {"parent_id", "relation", "family"}:
            self._lineage.settle(session)
