"""A small pool of read connections. Each request reads one consistent snapshot, in one thread."""

import json
import sqlite3
import sys
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from session_recall.blocking import aside, without_loop
from session_recall.errors import ArchiveError, IndexDamagedError
from session_recall.stores.sqlite import access, database
from session_recall.stores.sqlite.holder import PATIENCE_SECONDS
from session_recall.stores.sqlite.schema import AS_IF_WITH_WORK, FORMAT_WITH_WORK, INDEX_PARTS, MIGRATIONS

T = TypeVar("T")
Work = Callable[["Snapshot"], Coroutine[Any, Any, T]]

_POOL_SIZE = 3
_MOST_MEMOS = 32
_MOST_ATTEMPTS = 3


def as_json(values: Iterable[object]) -> str:
    """Return a list to unpack with `json_each`, which unlike `?, ?, ...` has no limit and one query plan."""
    return json.dumps(list(values))


class Snapshot:
    def __init__(
        self, db: sqlite3.Connection, meta: dict[str, Any], memos: dict[object, Any], kept: dict[object, Any]
    ) -> None:
        self._db = db
        self.meta = meta
        self.memos = memos
        """Whatever the caller wants to keep until the archive next changes."""
        self.kept = kept
        """Whatever it wants to keep until another file takes the archive's place."""

    async def rows(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        return self._db.execute(sql, parameters).fetchall()

    async def column(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        return [row[0] for row in await self.rows(sql, parameters)]


class _Pool:
    """The connections to one archive file, and what is remembered of that file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_read_only = access.is_read_only(path)
        # Without locks, SQLite does not notice what a process with more rights writes.
        self._is_unlocked = access.is_read_unlocked(path)
        self._state = self._state_now()
        self._idle: list[sqlite3.Connection] = []
        self._is_closed = False
        self._memos: tuple[object, dict[object, Any]] = None, {}
        self._kept: dict[object, Any] = {}

    def is_current(self) -> bool:
        return self._state == self._state_now()

    def read(self, work: Work[T], needs_index: bool) -> T:
        try:
            db = self._idle.pop()
        except IndexError:
            db = self._connect()
        try:
            db.execute("BEGIN")
            return without_loop(work(self._begin(db, needs_index)))
        finally:
            db.rollback()
            self._idle.append(db)
            if self._is_closed:
                self.close()

    def close(self) -> None:
        """Close the idle connections now, and the others as their reads end."""
        self._is_closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _state_now(self) -> access.FileState:
        return access.last_write(self._path) if self._is_unlocked else access.identity(self._path)

    def _connect(self) -> sqlite3.Connection:
        db = access.connect_to_read(self._path, PATIENCE_SECONDS)
        try:
            if self.is_read_only and db.execute("PRAGMA user_version").fetchone()[0] < FORMAT_WITH_WORK:
                db.executescript(f"PRAGMA temp_store = MEMORY; {AS_IF_WITH_WORK}")
            db.executescript("PRAGMA query_only = ON; PRAGMA mmap_size = 8000000000;")
            # Without locks, a mapped file that shrinks would end the process.
            # Windows does not let one shrink, so forgotten text would stay at its end.
            if self._is_unlocked or sys.platform == "win32":
                db.execute("PRAGMA mmap_size = 0")
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _begin(self, db: sqlite3.Connection, needs_index: bool) -> Snapshot:
        meta = dict(
            db.execute("SELECT name, value FROM meta UNION ALL SELECT 'format', max(version) FROM migrations")
        )
        if (meta["format"] or 0) > len(MIGRATIONS):
            raise ArchiveError(f"A newer session-recall has upgraded {self._path}: upgrade this one too.")
        if needs_index:
            database.check_index_version(meta.get("index_version"))
            parts, meta["is_upgrading"] = db.execute(
                f"SELECT {INDEX_PARTS}, EXISTS (SELECT 1 FROM unindexed)"
            ).fetchone()
            database.check_index_parts(meta.get("index_parts"), parts)
        generation, memos = self._memos
        if meta.get("generation") != generation or len(memos) > _MOST_MEMOS:
            self._memos = meta.get("generation"), (memos := {})
        return Snapshot(db, meta, memos, self._kept)


class Reader:
    """Reads whichever archive is at the path now, even if it was deleted and made again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._threads = ThreadPoolExecutor(_POOL_SIZE)
        self._opening = threading.Lock()
        self._pool: _Pool | None = None

    async def read(self, work: Work[T], *, needs_index: bool = True) -> T:
        """Run `work` in a thread of the pool. It may await the snapshot, but nothing of the event loop.

        Crossing to a thread for each of a search's dozen queries would take as long as many of them do.
        """
        return await aside(self.read_blocking, work, needs_index, threads=self._threads)

    async def aclose(self) -> None:
        """Wait for the reads under way, and close the connections. A later read opens new ones."""
        threads, self._threads = self._threads, ThreadPoolExecutor(_POOL_SIZE)

        def close() -> None:
            threads.shutdown()
            with self._opening:
                self._close_pool()

        await aside(close)

    def read_blocking(self, work: Work[T], needs_index: bool = True) -> T:
        """Run `work` in the calling thread."""
        for _ in range(_MOST_ATTEMPTS):
            pool = self._current_pool()
            try:
                with database.explained(self.path):
                    result = pool.read(work, needs_index)
            except ArchiveError as error:
                if not pool.is_current():
                    continue
                if pool.is_read_only and isinstance(error, IndexDamagedError):
                    raise _cannot_repair(self.path, error) from error
                raise
            if pool.is_current():
                return result
        raise ArchiveError(f"The archive {self.path} kept changing while it was read; try again.")

    def _current_pool(self) -> _Pool:
        with self._opening:
            if not (self._pool and self._pool.is_current()):
                self._close_pool()
                self._pool = _Pool(database.prepare(self.path.parent))
            return self._pool

    def _close_pool(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None


def _cannot_repair(path: Path, cause: IndexDamagedError) -> ArchiveError:
    return ArchiveError(
        f"{cause} It cannot be rebuilt, because the archive {path} is read-only. To search it, copy its folder, "
        "make the copy writable and set SESSION_RECALL_HOME to it. `session-recall export` needs no index."
    )
