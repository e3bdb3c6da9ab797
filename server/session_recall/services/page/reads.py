"""What the web page reads from the archive."""

from functools import partial

from msgspec import Struct

from session_recall.model.reports import Status
from session_recall.model.stored import StoredMessage
from session_recall.services.page import activity, listing
from session_recall.services.page.conversation import (
    Conversation,
    Page,
    brief,
    conversation,
    message,
    page_after,
    page_before,
)
from session_recall.services.runtime import Runtime
from session_recall.services.status import status
from session_recall.stores.sqlite.read import report
from session_recall.stores.sqlite.read.reader import Snapshot
from session_recall.tool.call import Call
from session_recall.tool.request import Arguments, parse_request


class Overview(Struct):
    status: Status
    agents: list[tuple[str, int, int]]
    indexed: float | None
    is_hub: bool = False


class PageReads:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def overview(self) -> Overview:
        async def read(call: Call, snapshot: Snapshot) -> Overview:
            agents = await report.by_agent(snapshot, call.limits)
            return Overview(await status(call, snapshot), agents, call.indexed)

        return await self._runtime.read_locally(read)

    async def listing(self, arguments: Arguments) -> listing.Listing:
        async def read(call: Call, snapshot: Snapshot) -> listing.Listing:
            agents = await report.by_agent(snapshot, call.limits)
            return await listing.listing(call, [name for name, _, _ in agents])

        return await self._runtime.read_locally(read, parse_request(arguments))

    async def conversation(self, arguments: Arguments, text: str, number: int | None) -> Conversation:
        read = partial(conversation, text=text, number=number)
        return await self._runtime.read(read, parse_request(arguments))

    async def page_before(self, arguments: Arguments, text: str) -> Page:
        return await self._runtime.read(partial(page_before, text=text), parse_request(arguments))

    async def page_after(self, arguments: Arguments, text: str) -> Page:
        return await self._runtime.read(partial(page_after, text=text), parse_request(arguments))

    async def timeline(self, arguments: Arguments) -> activity.Timeline:
        return await self._runtime.read(activity.timeline, parse_request(arguments))

    async def brief(self, session_id: str) -> str:
        return await self._runtime.read(brief, parse_request({"session_id": session_id, "view": "brief"}))

    async def message(self, arguments: Arguments) -> StoredMessage:
        return await self._runtime.read(message, parse_request(arguments))
