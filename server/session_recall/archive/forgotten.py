"""What is kept of a forgotten session so that nothing brings it back: hashes, and no text."""

import sqlite3
from collections.abc import Sequence

from session_recall.archive import standing
from session_recall.archive.rows import Row, fingerprint, thread_of
from session_recall.model import Session


class Forgotten:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._is_empty = not db.execute("SELECT 1 FROM forgotten LIMIT 1").fetchone()

    def add(self, session: int) -> None:
        query = "SELECT agent, profile, native_id, family FROM sessions WHERE key = ?"
        for agent, profile, *names in self._db.execute(query, (session,)).fetchall():
            texts = self._db.execute("SELECT fingerprint FROM messages WHERE session = ?", (session,))
            threads = [fingerprint(agent, profile, name) for name in names if name]
            marks = [*threads, *(fingerprint(thread, text) for (text,) in texts for thread in threads)]
            self.adopt(marks)

    def adopt(self, marks: Sequence[int]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?)", ((mark,) for mark in marks))
        self._is_empty &= not marks

    def has_id(self, header: Session) -> bool:
        return not self._is_empty and self._has(thread_of(header))

    def covers(self, header: Session, rows: Sequence[Row]) -> bool:
        """Whether this is a forgotten session, even one that lost its start, or a subagent of one."""
        if self._is_empty or not rows:
            return False
        known = self._texts(thread_of(header), rows)
        if rows[0].fingerprint in known or 2 * sum(row.fingerprint in known for row in rows) > len(rows):
            return True
        parent = header.agent, header.profile, header.parent_id
        query = "SELECT 1 FROM sessions WHERE agent = ? AND profile IS ? AND native_id = ?"
        return (
            header.relation == "subagent"
            and self._has(fingerprint(*parent))
            and not self._db.execute(query, parent).fetchone()
        )

    def without_copies(self, header: Session, rows: list[Row]) -> list[Row]:
        """A continuation or fork of a forgotten session keeps only what is its own."""
        if self._is_empty:
            return rows
        names = filter(None, (header.parent_id, header.family))
        threads = (fingerprint(header.agent, header.profile, name) for name in names)
        copied = {text for thread in threads for text in self._texts(thread, rows)}
        return rows[standing.inherited_count(rows, copied) :]

    def _texts(self, thread: int, rows: Sequence[Row]) -> set[int]:
        if not self._has(thread):
            return set()
        return {row.fingerprint for row in rows if self._has(fingerprint(thread, row.fingerprint))}

    def _has(self, mark: int) -> bool:
        return bool(self._db.execute("SELECT 1 FROM forgotten WHERE mark = ?", (mark,)).fetchone())
