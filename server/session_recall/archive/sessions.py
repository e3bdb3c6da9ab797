"""Stores an arrival: finds which session it is, and brings that session's messages up to date."""

import dataclasses
import sqlite3
from collections.abc import Callable, Sequence

import msgspec

from session_recall.archive import merge, standing
from session_recall.archive.layout import Layout, read_rows
from session_recall.archive.lineage import Lineage
from session_recall.archive.rows import Arrival, Row, fingerprint
from session_recall.model import Session

_DETAILS = ("title", "source", "project", "model", "resume", "parent_id", "relation", "family")
_PREVIEW_CHARS = 160


def identity(agent: str, profile: str | None, native_id: str, opening: int) -> int:
    """What is kept of a forgotten session, so that no sync brings it back."""
    return fingerprint(agent, profile, native_id, opening)


def preview(rows: Sequence[Row]) -> str | None:
    prompt = next((row.text for row in rows if row.role == "user" and row.kind == "turn"), None)
    return prompt and " ".join(prompt[: 4 * _PREVIEW_CHARS].split())[:_PREVIEW_CHARS]


class Sessions:
    def __init__(self, db: sqlite3.Connection, layout: Layout) -> None:
        self._db = db
        self._layout = layout
        self._lineage = Lineage(db, layout)

    def store(self, origin: int, arrival: Arrival, admits: Callable[[Session], bool]) -> int:
        """Return the number of messages added."""
        header = arrival.header
        sighted, pending = self._db.execute(
            "SELECT session, header FROM sightings WHERE origin = ? AND native_id = ? ORDER BY session DESC",
            (origin, header.id),
        ).fetchone() or (None, None)
        if header.appended and sighted:
            self._sight(origin, header, sighted)
            self._describe(sighted, header)
            return self._append(sighted, origin, self._unseen(sighted, arrival))
        if header.appended and pending:
            known = {name: value for name in _DETAILS if (value := getattr(header, name)) is not None}
            header = dataclasses.replace(msgspec.json.decode(pending, type=Session), **known)
        elif header.appended and sighted == 0:
            return 0
        if not admits(header):
            self._sight(origin, header, 0)
            return 0
        rewritten = None if header.snapshot or arrival.namesake else sighted
        if not arrival.rows and not rewritten:
            self._sight(origin, header, 0, pending=msgspec.json.encode(header))
            return 0
        session = (arrival.rows and self._identical(header, arrival.rows[0])) or rewritten
        if session:
            self._sight(origin, header, session)
            return self._update(session, origin, arrival)
        mark = identity(header.agent, header.profile, header.id, arrival.rows[0].fingerprint)
        if self._db.execute("SELECT 1 FROM forgotten WHERE identity = ?", (mark,)).fetchone():
            self._sight(origin, header, 0)
            return 0
        self._create(origin, header, arrival)
        return len(arrival.rows)

    def delete(self, sessions: Sequence[int]) -> None:
        orphans = {key for session in sessions for key in self._lineage.dependants(session)} - set(sessions)
        for session in sessions:
            self._layout.retract(session)
            for statement in (
                "DELETE FROM recaps WHERE conversation = (SELECT conversation FROM sessions WHERE key = ?)",
                "DELETE FROM vectors WHERE message IN (SELECT id FROM messages WHERE session = ?)",
                "DELETE FROM messages WHERE session = ?",
                "DELETE FROM undone WHERE session = ?",
                "UPDATE OR REPLACE sightings SET session = 0 WHERE session = ?",
                "DELETE FROM sessions WHERE key = ?",
            ):
                self._db.execute(statement, (session,))
        self._lineage.settle(*sorted(orphans))

    def _sight(self, origin: int, header: Session, session: int, pending: bytes | None = None) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, 0, ?)",
            (origin, header.id, session, header.stamp, pending),
        )
        if session:
            self._db.execute(
                "DELETE FROM sightings WHERE origin = ? AND native_id = ? AND session = 0",
                (origin, header.id),
            )
            self._db.execute("UPDATE sessions SET gone = 0 WHERE key = ? AND gone", (session,))

    def _identical(self, header: Session, first: Row) -> int | None:
        found = self._db.execute(
            "SELECT key FROM sessions WHERE native_id = ? AND agent = ? AND profile IS ? AND opening = ?",
            (header.id, header.agent, header.profile, first.fingerprint),
        ).fetchone()
        return found[0] if found else None

    def _free_id(self, header: Session, first: Row) -> str:
        if not self._db.execute("SELECT 1 FROM sessions WHERE id = ?", (header.id,)).fetchone():
            return header.id
        suffix = identity(header.agent, header.profile, header.id, first.fingerprint) % 16**8
        return f"{header.id}~{suffix:08x}"

    def _create(self, origin: int, header: Session, arrival: Arrival) -> None:
        rows = arrival.rows
        times = [row.at for row in rows]
        (session,) = self._db.execute(
            "INSERT INTO sessions (id, native_id, agent, profile, opening, preview, started_at, last_active, "
            f"message_count, {', '.join(_DETAILS)}) VALUES ({', '.join('?' * (9 + len(_DETAILS)))}) RETURNING key",
            (
                *(
                    self._free_id(header, rows[0]),
                    header.id,
                    header.agent,
                    header.profile,
                    rows[0].fingerprint,
                ),
                *(
                    preview(rows),
                    min(times),
                    max(times),
                    len(rows),
                    *(getattr(header, name) for name in _DETAILS),
                ),
            ),
        ).fetchone()
        self._db.execute("UPDATE sessions SET conversation = key WHERE key = ?", (session,))
        self._sight(origin, header, session)
        self._note_undone(session, origin, arrival.undone)
        for row, its_standing in zip(rows, standing.echoes(rows), strict=True):
            row.standing = its_standing
        self._insert(session, 0 if header.snapshot else origin, list(enumerate(rows, 1)))
        self._layout.extend(session, rows, 1)
        if header.parent_id or self._lineage.dependants(session):
            self._lineage.settle(session)

    def _insert(self, session: int, origin: int, placed: Sequence[tuple[int, Row]]) -> None:
        self._db.executemany(
            "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    session,
                    position,
                    origin,
                    r.fingerprint,
                    int(r.standing),
                    r.role,
                    r.kind,
                    r.tool,
                    r.at,
                    r.files,
                    r.text,
                )
                for position, r in placed
            ),
        )
        (last_id,) = self._db.execute("SELECT last_insert_rowid()").fetchone()
        for message_id, (_, row) in enumerate(placed, last_id - len(placed) + 1):
            row.id = message_id

    def _describe(self, session: int, header: Session, *, only_gaps: bool = False) -> None:
        stored = self._db.execute(
            f"SELECT {', '.join(_DETAILS)} FROM sessions WHERE key = ?", (session,)
        ).fetchone()
        changes = {
            name: value
            for name, old in zip(_DETAILS, stored, strict=True)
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

    def _unseen(self, session: int, arrival: Arrival) -> list[Row]:
        """Drop appended rows that the source replayed, or that another copy of the file has brought."""
        last_active, copies = self._db.execute(
            "SELECT last_active, (SELECT count(*) FROM sightings WHERE session = key AND NOT missing) "
            "FROM sessions WHERE key = ?",
            (session,),
        ).fetchone()
        rows = arrival.rows
        if not rows or not arrival.timed or (copies == 1 and min(row.at for row in rows) >= last_active):
            return rows
        seen = set(
            self._db.execute(
                "SELECT fingerprint, at FROM messages WHERE session = ? AND fingerprint IN (SELECT value FROM json_each(?))",
                (session, msgspec.json.encode([row.fingerprint for row in rows]).decode()),
            )
        )
        return [row for row in rows if (row.fingerprint, row.at) not in seen]

    def _append(self, session: int, origin: int, rows: list[Row]) -> int:
        if not rows:
            return 0
        count, inherited, has_parent = self._db.execute(
            "SELECT message_count, inherited, parent IS NOT NULL FROM sessions WHERE key = ?", (session,)
        ).fetchone()
        recent = read_rows(self._db, session, max(1, count - standing.PROMPT_REACH))
        wanted = standing.echoes([*recent, *rows])
        for row, its_standing in zip(rows, wanted[len(recent) :], strict=True):
            row.standing = its_standing
        self._insert(session, origin, list(enumerate(rows, count + 1)))
        times = [row.at for row in rows]
        self._db.execute(
            "UPDATE sessions SET message_count = message_count + ?, started_at = min(started_at, ?), "
            "last_active = max(last_active, ?), preview = coalesce(preview, ?) WHERE key = ?",
            (len(rows), min(times), max(times), preview(rows), session),
        )
        self._layout.extend(session, rows, count + 1)
        asked = [row for row, now in zip(recent, wanted, strict=False) if now > row.standing]
        if asked:
            self._db.executemany(
                "UPDATE messages SET standing = ? WHERE id = ?",
                ((int(standing.Standing.ASKS_RECALL), row.id) for row in asked),
            )
            self._layout.redo(session, count - standing.PROMPT_REACH)
        if (has_parent and count <= inherited + 1) or self._ends_at_a_fork(session, count):
            self._lineage.settle(session)
        return len(rows)

    def _ends_at_a_fork(self, session: int, count: int) -> bool:
        """Whether what follows `count` messages may be something that a relative has copied."""
        query = "SELECT relation IS NOT 'subagent' AND inherited >= ? FROM sessions WHERE key = ?"
        return any(
            self._db.execute(query, (count, key)).fetchone()[0] for key in self._lineage.dependants(session)
        )

    def _note_undone(self, session: int, origin: int, rows: Sequence[Row]) -> None:
        if rows:
            self._db.executemany(
                "INSERT OR IGNORE INTO undone VALUES (?, ?, ?, ?)",
                ((session, *merge.moment(r), origin) for r in rows),
            )

    def _update(self, session: int, origin: int, arrival: Arrival) -> int:
        header, stored = arrival.header, read_rows(self._db, session)
        self._db.execute("DELETE FROM undone WHERE session = ? AND origin = ?", (session, origin))
        taken_back = set(
            self._db.execute("SELECT fingerprint, second FROM undone WHERE session = ?", (session,))
        )
        self._note_undone(session, origin, arrival.undone)
        fresh = [row for row in arrival.rows if merge.moment(row) not in taken_back]
        partners = merge.pair(stored, fresh)
        new = [row for row, partner in zip(fresh, partners, strict=True) if partner is None]
        removed = self._removed(session, origin, arrival, stored, set(partners), new)
        is_stale = not new and len(fresh) < len(stored) - len(removed)
        self._describe(session, header, only_gaps=is_stale and header.snapshot)
        if not header.snapshot:
            # A live store takes over the messages that an export brought first.
            self._db.executemany(
                "UPDATE messages SET origin = ?1 WHERE id = ?2 AND origin = 0",
                ((origin, stored[partner].id) for partner in partners if partner is not None),
            )
        rows = merge.weave(stored, fresh, partners, removed)
        same = next(
            (n for n, (old, row) in enumerate(zip(stored, rows, strict=False)) if old is not row), None
        )
        if same is None and len(rows) >= len(stored):
            return self._append(session, 0 if header.snapshot else origin, rows[len(stored) :])
        if not rows:
            self.delete([session])
            self._sight(origin, header, 0, pending=msgspec.json.encode(header))
            return 0
        first_changed = 1 + (len(rows) if same is None else same)
        self._rearrange(
            session, 0 if header.snapshot else origin, rows, first_changed, [stored[n].id for n in removed]
        )
        return len(new)

    def _removed(
        self,
        session: int,
        origin: int,
        arrival: Arrival,
        stored: list[Row],
        paired: set[int | None],
        new: list[Row],
    ) -> set[int]:
        """The stored rows to drop: those undone, and those that their own file no longer has."""
        undone = {row.fingerprint for row in arrival.undone}
        compacted = any(row.kind == "summary" for row in new)
        own: set[int] = set()
        if arrival.rows and not arrival.header.snapshot:
            query = "SELECT id FROM messages WHERE session = ? AND origin = ?"
            own = {message for (message,) in self._db.execute(query, (session, origin))}
        # What a rewrite replaced with a summary is history, not a retraction; nor is it one the next time.
        last_summary = max((n for n, row in enumerate(stored) if row.kind == "summary"), default=-1)
        return {
            index
            for index, row in enumerate(stored)
            if index not in paired
            and (row.fingerprint in undone or (row.id in own and not compacted and index > last_summary))
        }

    def _rearrange(
        self, session: int, origin: int, rows: list[Row], first_changed: int, removed: list[int]
    ) -> None:
        first = self._layout.retract(session, first_changed)
        self._db.executemany("DELETE FROM messages WHERE id = ?", ((message,) for message in removed))
        self._db.executemany("DELETE FROM vectors WHERE message = ?", ((message,) for message in removed))
        placed = list(enumerate(rows, 1))[first_changed - 1 :]
        self._db.executemany(
            "UPDATE messages SET position = ?1 WHERE id = ?2 AND position != ?1",
            ((position, row.id) for position, row in placed if row.id),
        )
        self._insert(session, origin, [(position, row) for position, row in placed if not row.id])
        times = [row.at for row in rows]
        self._db.execute(
            "UPDATE sessions SET opening = ?, preview = ?, started_at = ?, last_active = ?, message_count = ? "
            "WHERE key = ?",
            (rows[0].fingerprint, preview(rows), min(times), max(times), len(rows), session),
        )
        self._layout.extend(session, read_rows(self._db, session, first), first)
        self._lineage.settle(session)
