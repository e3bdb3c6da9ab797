"""`HubStore` on SQLite."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from session_recall.errors import IndexDamagedError
from session_recall.model.pushed import Batch, Holdings, Machine
from session_recall.model.transcript import Message
from session_recall.stores.base import Archive, Index
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.hub import view
from session_recall.stores.sqlite.hub.ledger import Ledger
from session_recall.stores.sqlite.index.index import SqliteIndex
from session_recall.stores.sqlite.read.reader import Reader, Snapshot
from session_recall.stores.sqlite.recaps import RecapCache
from session_recall.stores.sqlite.repair.rebuild import rebuild
from session_recall.stores.sqlite.repair.recording import is_recorded
from session_recall.stores.sqlite.write.writer import Writer

T = TypeVar("T")


class _ViewBehindError(Exception):
    """A view lacks a change, as after a kill or an upgrade, or when its user is new."""


class SqliteHub:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._readers: dict[str, Reader] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._reached: dict[str, int] = {}
        """Spares a push the opening of views that it did not change. A read does not rely on it."""

    async def users(self) -> dict[str, str | None]:
        return await self._ask(Ledger.users)

    async def user_with(self, token_hash: str) -> str | None:
        return await self._ask(lambda ledger: ledger.user_with(token_hash))

    async def set_token(self, name: str, token_hash: str | None) -> None:
        await self._ask(lambda ledger: ledger.set_token(name, token_hash), to_write=True)

    async def erase_user(self, name: str) -> None:
        await self._ask(lambda ledger: ledger.erase_user(name), to_write=True)
        await self._reader(name).aclose()
        if self._home(name).exists():
            await asyncio.to_thread(self._erase_view, name)
        await self._update_views()

    async def machines(self, owner: str) -> list[Machine]:
        return await self._ask(lambda ledger: ledger.machines(owner))

    async def holdings(self, owner: str, machine_id: str) -> Holdings:
        return await self._ask(lambda ledger: ledger.holdings(owner, machine_id))

    async def messages(self, owner: str, machine_id: str, key: str) -> list[Message]:
        return await self._ask(lambda ledger: ledger.messages(owner, machine_id, key))

    async def take(self, owner: str, batch: Batch) -> None:
        if not self._reached:
            # Views that are ahead of a restored ledger can be told only until it changes.
            await self._update_views()
        await self._ask(lambda ledger: ledger.take(owner, batch), to_write=True)
        await self._update_views()

    async def read(self, viewer: str, work: Callable[[Archive, Index], Awaitable[T]]) -> T:
        async def on_view(snapshot: Snapshot) -> T:
            return await work(view.ViewArchive(snapshot), await SqliteIndex.of(snapshot, None))

        async def if_current(snapshot: Snapshot) -> T:
            if snapshot.meta.get(view.REVISION) != due or not is_recorded(snapshot.meta):
                raise _ViewBehindError
            return await on_view(snapshot)

        due = await self._ask(lambda ledger: ledger.last_revision(viewer))
        try:
            return await self._reader(viewer).read(if_current)
        except _ViewBehindError:
            await self._catch_up(viewer)
        except IndexDamagedError:
            await self._catch_up(viewer, is_damaged=True)
        return await self._reader(viewer).read(on_view)

    def recaps(self, viewer: str) -> RecapCache:
        return RecapCache(self._home(viewer), self._reader(viewer))

    async def aclose(self) -> None:
        for reader in self._readers.values():
            await reader.aclose()

    async def _ask(self, work: Callable[[Ledger], T], *, to_write: bool = False) -> T:
        def opened() -> T:
            with Ledger.open(self._folder, to_write=to_write) as ledger:
                return work(ledger)

        return await asyncio.to_thread(opened)

    async def _update_views(self) -> None:
        due = await self._ask(lambda ledger: {name: ledger.last_revision(name) for name in ledger.users()})
        for viewer, revision in due.items():
            if self._reached.get(viewer) != revision:
                await self._catch_up(viewer)
                self._reached[viewer] = revision

    async def _catch_up(self, viewer: str, *, is_damaged: bool = False) -> None:
        def write(*, anew: bool) -> None:
            with Writer.open(self._home(viewer)) as writer:
                if anew:
                    rebuild(writer)
                view.catch_up(writer, self._folder, viewer)

        async with self._turns[viewer]:
            try:
                await asyncio.to_thread(write, anew=is_damaged)
            except IndexDamagedError:
                await asyncio.to_thread(write, anew=True)

    def _erase_view(self, viewer: str) -> None:
        try:
            shutil.rmtree(self._home(viewer))
        except PermissionError:  # Windows does not delete a file that a running hub has open.
            with Writer.open(self._home(viewer)) as writer:
                view.empty(writer, viewer)

    def _home(self, viewer: str) -> Path:
        # Some file systems take Ann for ann.
        return self._folder / "views" / viewer.encode().hex()

    def _reader(self, viewer: str) -> Reader:
        if viewer not in self._readers:
            self._readers[viewer] = Reader(database.archive_path(self._home(viewer)))
        return self._readers[viewer]
