"""What the page, the command line and the MCP server need beyond the public methods of `Recall`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from session_recall.config import Config
from session_recall.errors import RequestError
from session_recall.services import selection
from session_recall.services.runtime import Runtime
from session_recall.tool.request import Arguments, parse_request

if TYPE_CHECKING:
    from session_recall.model.reports import PushReport
    from session_recall.services.page.reads import PageReads


def check_arguments(arguments: Arguments) -> None:
    """Raise RequestError if the tool would refuse these arguments."""
    parse_request(arguments)


def asks_a_model(arguments: Arguments, config: Config) -> bool:
    """Return whether the arguments ask for summaries, the one mode that waits on more than the archive."""
    return parse_request(arguments).resolved_mode(config.auxiliary.session_search.default_mode) == "summary"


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

    @property
    def page(self) -> "PageReads":
        from session_recall.services.page.reads import PageReads

        return PageReads(self._runtime)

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

    async def push(self, progress: Callable[[int, int], None] | None = None) -> "PushReport":
        return await self._runtime.pusher().push(progress)

    async def session_ids(self, prefix: str, count: int) -> list[str]:
        found = await self._runtime.read(lambda call: call.archive.with_prefix(prefix, call.limits, count))
        return [session.id for session in found]
