"""What one user's requests run on at a hub. Every read goes through the store's `read` for that user."""

from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from session_recall.config import Config
from session_recall.errors import RequestError
from session_recall.ingest.settings import Settings
from session_recall.model.caller import Caller
from session_recall.model.reports import Status
from session_recall.services.adapters import Services
from session_recall.services.page import listing
from session_recall.services.page.reads import Overview, PageReads
from session_recall.services.runtime import Runtime
from session_recall.services.status import summaries
from session_recall.stores.base import Archive, Index
from session_recall.stores.hub import HubStore
from session_recall.stores.sqlite.read.reader import Snapshot
from session_recall.summary import Summariser
from session_recall.tool.call import Call
from session_recall.tool.record.here import placed
from session_recall.tool.request import Arguments, Request, parse_request

T = TypeVar("T")


class ViewerRuntime(Runtime):
    """It has no reader of the hub machine's own archive, so nothing can fall back on that."""

    def __init__(self, config: Config, store: HubStore, viewer: str) -> None:
        self.config, self._store, self._viewer = config, store, viewer
        self.settings = Settings(config, followed=())
        self.embedder = None
        self._summariser = Summariser(config.auxiliary.session_search, store.recaps(viewer))

    async def aclose(self) -> None:
        await self.summariser.aclose()

    async def let_first_sync_finish(self) -> None:
        """A push returns only once it can be read."""

    async def read(
        self,
        work: Callable[[Call], Awaitable[T]],
        request: Request | None = None,
        caller: Caller | None = None,
    ) -> T:
        async def as_call(archive: Archive, index: Index) -> T:
            # No caller works in a folder of the hub's.
            remote = replace(caller or Caller(), folder=None)
            return await work(await placed(Call(archive, index, request or Request(), self.config, remote)))

        return await self._store.read(self._viewer, as_call)

    async def read_archive(self, work: Callable[[Archive], Coroutine[Any, Any, T]]) -> T:
        return await self.read(lambda call: work(call.archive))

    async def read_locally(
        self,
        work: Callable[[Call, Snapshot], Awaitable[T]],
        request: Request | None = None,
        caller: Caller | None = None,
    ) -> T:
        raise RequestError("A hub has no transcript files of its own.")


class ViewerServices(Services):
    @property
    def page(self) -> PageReads:
        return _ViewerPageReads(self._runtime)


class _ViewerPageReads(PageReads):
    async def overview(self) -> Overview:
        return await self._runtime.read(_overview)

    async def listing(self, arguments: Arguments) -> listing.Listing:
        async def read(call: Call) -> listing.Listing:
            agents = [name for name, _, _ in (await _overview(call)).agents]
            return await listing.listing(call, agents)

        return await self._runtime.read(read, parse_request(arguments))


async def _overview(call: Call) -> Overview:
    sessions, messages = Counter[str](), Counter[str]()
    for session in await call.archive.passing(call.limits):
        sessions[session.agent] += 1
        messages[session.agent] += session.message_count
    status = Status(
        archive="hub",
        archive_bytes=0,
        sessions=sessions.total(),
        messages=messages.total(),
        source_deleted=0,
        semantic="off, so search is lexical: a hub keeps no vectors",
        summaries=summaries(call),
        added=[],
        sources=[],
    )
    agents = [(name, count, messages[name]) for name, count in sessions.most_common()]
    return Overview(status, agents, None, is_hub=True)
