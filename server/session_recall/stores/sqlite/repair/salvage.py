"""Reads what can still be read of another archive file, which may be damaged. It is never written."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from session_recall.errors import SourceError
from session_recall.model.transcript import Session
from session_recall.stores.sqlite.rows import Arrival, Row
from session_recall.stores.sqlite.schema import (
    APPLICATION_ID,
    FORGOTTEN_UNNAMED_OF_FORMAT_1,
    FORMAT_WITH_WORK,
    MIGRATIONS,
)
from session_recall.stores.sqlite.write.forgotten import Marks

_DETAILS = ("title", "source", "profile", "project", "model", "parent_id", "relation", "family", "resume")
_LAST_ROWID = 2**63 - 1
_ROWS_PER_PAGE = 1_000  # at most
_UNREADABLE = (sqlite3.DatabaseError, MemoryError)


def is_an_archive(path: Path) -> bool:
    """Told from the file's header, since SQLite may refuse the rest."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(72)[68:] == APPLICATION_ID.to_bytes(4)
    return False


class Salvage:
    def __init__(self, path: Path) -> None:
        has_log = Path(f"{path}-wal").exists()
        self._db = sqlite3.connect(f"{path.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}", uri=True)
        self._db.text_factory = lambda data: data.decode(errors="replace")
        self.is_whole = True
        # This also lets SQLite open a file that was cut short.
        self._db.execute("PRAGMA writable_schema = ON")

    def close(self) -> None:
        self._db.close()

    def forgotten(self) -> Marks:
        version = self._version()
        if version > len(MIGRATIONS):
            raise SourceError("it is the archive of a newer session-recall; upgrade to read it")
        unnamed = FORGOTTEN_UNNAMED_OF_FORMAT_1 if version == 1 else "SELECT * FROM forgotten_unnamed"
        return Marks([mark for mark, _ in self._scan("forgotten", "0", -_LAST_ROWID)], self._rows(unnamed))

    def places(self) -> list[tuple[str, str]]:
        return self._rows("SELECT path, source FROM places")

    def arrivals(self) -> Iterator[Arrival]:
        has_work = self._version() >= FORMAT_WITH_WORK
        names = (*_DETAILS, "branch", "repository") if has_work else _DETAILS
        headers = {
            key: Session(name, agent, snapshot=True, **dict(zip(names, details, strict=True)))
            for key, name, agent, *details in self._scan("sessions", f"native_id, agent, {', '.join(names)}")
        }
        members = defaultdict(list)
        for message, session, position in self._scan("messages", "session, position"):
            members[session].append((position, message))
        work = ", 0, 0, call_id, failed, branch" if has_work else ""
        query = f"SELECT role, kind, tool, at, files, text, fingerprint{work} FROM messages WHERE id = ?"
        for session, messages in members.items():
            rows = [Row(*found) for _, message in sorted(messages) for found in self._rows(query, message)]
            yield Arrival(
                headers.get(session) or Session(f"salvaged-{session}", "unknown", snapshot=True), rows
            )

    def _version(self) -> int:
        return int(max((version for (version,) in self._rows("PRAGMA user_version")), default=0))

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(query, values).fetchall()
        except _UNREADABLE:
            self.is_whole = False
            return []

    def _scan(self, table: str, columns: str, after: int = 0) -> Iterator[Any]:
        """The table's rows in order, stepping over damaged pages in growing strides."""
        query, misses = f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid", 0
        while after < _LAST_ROWID:
            try:
                for row in self._db.execute(query, (after,)):
                    after, misses = row[0], 0
                    yield row
                return
            except _UNREADABLE:
                self.is_whole = False
                # The cursor reads one row ahead, so the last sound row went down with the error.
                yield from self._rows(f"SELECT rowid, {columns} FROM {table} WHERE rowid = ?", after + 1)
                misses += 1
                after += 1 << max(0, misses - _ROWS_PER_PAGE) // 10
