"""Another program's SQLite file, read without changing it, locking it for long or littering beside it."""

import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from session_recall.errors import SourceError
from session_recall.sources.io import limits
from session_recall.sources.io.fields import Record
from session_recall.sources.io.obstacles import check_regular

_BUSY_SECONDS = 5


def write_ahead_log(path: Path) -> Path:
    return Path(f"{path.resolve() if path.is_symlink() else path}-wal")


class Database:
    """Every query is fetched whole, so no read transaction outlasts it.

    A read-only open of an idle WAL database leaves -wal and -shm files behind, and fails in a folder
    that cannot be written. So an idle one is opened as immutable, and a query counts only if the file
    is still idle and unchanged after it; otherwise it is asked again, with ordinary locking.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._journals = [Path(f"{self._path}{suffix}") for suffix in ("-wal", "-journal")]
        check_regular(self._path)
        for beside in (*self._journals, Path(f"{self._path}-shm")):
            if beside.is_fifo():
                raise SourceError(f"{beside.name} beside it is a named pipe, not a regular file")
        self._idle = self._idle_state()
        self._connection = self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        for attempts_left in (2, 1, 0):
            failure = None
            try:
                rows = self._connection.execute(sql, parameters).fetchall()
            except (sqlite3.Error, UnicodeError) as error:
                failure = error
            if self._idle is None or self._idle == (now := self._idle_state()):
                break
            self._connection.close()
            self._idle = now if attempts_left > 1 else None
            self._connection = self._connect()
        if failure:
            raise self._explain(failure) from failure
        return rows

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)}

    def select(self, table: str, wanted: Sequence[str]) -> str:
        """The start of a query for these columns, with NULL for those that this release lacks."""
        present = self.columns(table)
        return f"SELECT {', '.join(name if name in present else 'NULL' for name in wanted)} FROM {table}"

    def records(self, table: str, wanted: Sequence[str], clause: str = "", *values: object) -> list[Record]:
        rows = self.rows(f"{self.select(table, wanted)} {clause}", *values)
        return [dict(zip(wanted, row, strict=True)) for row in rows]

    def _idle_state(self) -> tuple[int, int, int] | None:
        stat = self._path.stat()
        if any(journal.exists() for journal in self._journals):
            return None
        return stat.st_ino, stat.st_size, stat.st_mtime_ns

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._path.as_uri()}?mode=ro{'&immutable=1' if self._idle else ''}"
        # A log whose index cannot be made beside it is indexed in memory, which SQLite does only unlocked.
        is_unlocked = (
            self._lacks_log_index() and os.name == "posix" and not os.access(self._path.parent, os.W_OK)
        )
        if is_unlocked:
            uri += "&vfs=unix-none"
        try:
            # A generator that holds this may be resumed on any worker thread, though on one at a time.
            connection = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, check_same_thread=False)
            if is_unlocked:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        except sqlite3.Error as error:
            raise self._explain(error) from error
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.MAX_DOCUMENT_BYTES)
        return connection

    def _lacks_log_index(self) -> bool:
        return self._journals[0].exists() and not Path(f"{self._path}-shm").exists()

    def _explain(self, error: Exception) -> SourceError:
        message = f"the database cannot be read ({error})"
        if self._lacks_log_index():
            message += "; it has a -wal file but no -shm file, so copy it to a folder that can be written"
        return SourceError(message)
