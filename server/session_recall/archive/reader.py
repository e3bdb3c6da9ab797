"""A small pool of read connections. Each request reads one consistent snapshot."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import aiosqlite

from session_recall.archive import database
from session_recall.archive.schema import INDEX_OUTLINE, MIGRATIONS
from session_recall.errors import ArchiveError

_POOL_SIZE = 3
_MOST_MEMOS = 32


def as_json(values: Iterable[object]) -> str:
    """A list to unpack with `json_each`, which unlike `?, ?, ...` has no limit and one query plan."""
    return json.dumps(list(values))


class Snapshot:
    def __init__(self, db: aiosqlite.Connection, meta: dict[str, Any], memos: dict[object, Any]) -> None:
        self._db = db
        self.meta = meta
        self.memos = memos
        """Whatever the caller wants to keep until the archive next changes."""

    async def rows(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        return list(await self._db.execute_fetchall(sql, parameters))

    async def column(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        return [row[0] for row in await self.rows(sql, parameters)]


class Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[aiosqlite.Connection] = []
        self._vacancies = asyncio.Semaphore(_POOL_SIZE)
        self._closing = asyncio.Lock()
        self._memos: dict[object, Any] = {}
        self._generation = None

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Snapshot]:
        async with self._vacancies:
            with database.explained(self.path):
                db = self._idle.pop() if self._idle else await self._connect()
                try:
                    await db.execute_fetchall("BEGIN")
                    yield await self._begin(db)
                finally:
                    # Shielded, because a cancelled caller must not leave a read transaction open.
                    await asyncio.shield(self._release(db))

    async def aclose(self) -> None:
        """Wait for the reads under way, and close the connections. A later read opens new ones."""
        async with self._closing, AsyncExitStack() as vacancies:
            for _ in range(_POOL_SIZE):
                await vacancies.enter_async_context(self._vacancies)
            while self._idle:
                await self._idle.pop().close()

    async def _connect(self) -> aiosqlite.Connection:
        db = await aiosqlite.connect(
            f"{self.path.absolute().as_uri()}?mode=rw",
            uri=True,
            isolation_level=None,
            timeout=database.BUSY_SECONDS,
        )
        try:
            await db.executescript("PRAGMA query_only = ON; PRAGMA mmap_size = 8000000000;")
        except BaseException:
            await db.close()
            raise
        return db

    async def _release(self, db: aiosqlite.Connection) -> None:
        self._idle.append(db)
        await db.rollback()

    async def _begin(self, db: aiosqlite.Connection) -> Snapshot:
        query = (
            "SELECT name, value FROM meta UNION ALL SELECT 'format', max(version) FROM migrations "
            f"UNION ALL SELECT 'outline', {INDEX_OUTLINE}"
        )
        meta = {row[0]: row[1] for row in await db.execute_fetchall(query)}
        if (meta["format"] or 0) > len(MIGRATIONS):
            raise ArchiveError(f"A newer session-recall has upgraded {self.path}: upgrade this one too.")
        database.check_index(meta.get("index_version"), meta.get("index_outline"), meta["outline"])
        if meta.get("generation") != self._generation or len(self._memos) > _MOST_MEMOS:
            self._generation, self._memos = meta.get("generation"), {}
        return Snapshot(db, meta, self._memos)
