"""What the page, the command line and the MCP server need beyond the public methods of `Recall`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from msgspec import Struct

from session_recall.errors import RequestError
from session_recall.model.reports import PushReport, Status
from session_recall.model.stored import StoredMessage
from session_recall.services import activity, listing, page, selection
from session_recall.services.runtime import Runtime
from session_recall.services.status import status
from session_recall.stores.sqlite.read import report
from session_recall.stores.sqlite.read.reader import Snapshot
from session_recall.tool.call import Call
from session_recall.tool.request import parse_request

Arguments = Mapping[str, Any]
"""As `session_search` takes them."""


class Overview(Struct):
    status: Status
    agents: list[tuple[str, int, int]]
    indexed: float | None
    is_hub: bool = False


def check_arguments(arguments: Arguments) -> None:
    """Raise RequestError if the tool would refuse these arguments."""
    parse_request(arguments)


def check_selection(session_id: str | None, **filters: str | None) -> None:
    """Raise RequestError if `forget` or `export` would refuse these."""
    selection.asked_for(session_id, **filters)


def names_a_conversation(arguments: Arguments) -> bool:
    return bool(parse_request(arguments).all_anchors)


def named_session(arguments: Arguments) -> str:
    """Return the session id in the arguments. Without one, an export would take every session."""
    if not (session := parse_request(arguments).session_id):
        raise RequestError("the address names no session")
    return session


class Services:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def is_watched(self) -> bool:
        return self._runtime.is_watched()

    @property
    def searches_by_meaning(self) -> bool:
        """Whether search by meaning is installed and switched on."""
        return self._runtime.embedder is not None

    def ranks_passages(self, arguments: Arguments) -> bool:
        """Return whether the arguments ask for a fast search across conversations."""
        request, settings = parse_request(arguments), self._runtime.config.auxiliary.session_search
        return request.resolved_mode(settings.default_mode) == "fast" and not request.all_anchors

    async def push(self, progress: Callable[[int, int], None] | None = None) -> PushReport:
        return await self._runtime.pusher().push(progress)

    async def session_ids(self, prefix: str, count: int) -> list[str]:
        found = await self._runtime.read(lambda call: call.archive.with_prefix(prefix, call.limits, count))
        return [session.id for session in found]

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

    async def conversation(self, arguments: Arguments, text: str, number: int | None) -> page.Conversation:
        read = partial(page.conversation, text=text, number=number)
        return await self._runtime.read(read, parse_request(arguments))

    async def page_before(self, arguments: Arguments, text: str) -> page.Page:
        return await self._runtime.read(partial(page.page_before, text=text), parse_request(arguments))

    async def page_after(self, arguments: Arguments, text: str) -> page.Page:
        return await self._runtime.read(partial(page.page_after, text=text), parse_request(arguments))

    async def timeline(self, arguments: Arguments) -> activity.Timeline:
        return await self._runtime.read(activity.timeline, parse_request(arguments))

    async def brief(self, session_id: str) -> str:
        return await self._runtime.read(
            page.brief, parse_request({"session_id": session_id, "view": "brief"})
        )

    async def message(self, arguments: Arguments) -> StoredMessage:
        return await self._runtime.read(page.message, parse_request(arguments))
