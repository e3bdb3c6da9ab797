"""Calls `session_search`, and prints its reply: as it is, or for a person."""

from collections.abc import Mapping
from typing import Any

from session_recall.cli import terminal
from session_recall.cli.archive import catch_up, with_recall
from session_recall.cli.views.results import (
    Followups,
    show_recent,
    show_results,
    show_retrieval,
    show_timeline,
)
from session_recall.cli.views.status import show_empty
from session_recall.cli.views.transcript import show_closing, show_opening, show_turn
from session_recall.config import MAX_REPLY_CHARS, Config
from session_recall.errors import RequestError
from session_recall.model.replies import (
    BrowseReply,
    ErrorReply,
    GuidedReply,
    SearchReply,
    TimelineReply,
    Turn,
    Window,
)
from session_recall.recall import Recall
from session_recall.services.adapters import asks_a_model, check_arguments

Arguments = Mapping[str, Any]
Answer = SearchReply | GuidedReply | BrowseReply | TimelineReply

_CHARS_A_RESULT, _USUAL_RESULTS, _MOST_RESULTS = 2_000, 3, 10


def ask(arguments: Arguments, *, no_sync: bool, as_json: bool) -> None:
    """Open the user's archive, read what is new, and answer."""

    async def work(recall: Recall) -> None:
        if not no_sync:
            await catch_up(recall)
        await answer(recall, arguments, as_json=as_json)

    # A mistake is refused before what may be a long first sync.
    check_arguments(arguments)
    config = Config.load()
    if not as_json:
        # That setting is the size at which an MCP client cuts replies. A terminal cuts none.
        config = config.model_copy(update={"max_chars": None})
    with_recall(work, config, needs_loop=asks_a_model(arguments, config))


async def answer(
    recall: Recall, arguments: Arguments, *, as_json: bool = False, offers_commands: bool = True
) -> None:
    if as_json:
        terminal.print_json((await _call(recall, arguments)).to_json())
        return
    is_bounded = arguments.get("max_chars") is not None
    asked = arguments if is_bounded else {**arguments, "max_chars": _room(recall, arguments)}
    reply = await _call(recall, asked)
    if _is_empty(reply) and not (status := await recall.status()).sessions and not status.indexing:
        show_empty(status)
    elif isinstance(reply, SearchReply):
        show_results(reply, Followups(arguments, offers_commands))
    elif isinstance(reply, BrowseReply):
        show_recent(reply, Followups(arguments, offers_commands))
    elif isinstance(reply, TimelineReply):
        show_timeline(reply, Followups(arguments, offers_commands))
    elif reply.windows and reply.windows[0].brief:
        show_retrieval(reply.retrieval, reply.indexing)
        terminal.say(reply.windows[0].brief, wrap=False)
    else:
        show_retrieval(reply.retrieval, reply.indexing)
        for index, window in enumerate(reply.windows):
            if index:
                terminal.say()
            show_opening(window)
            window = await _show_messages(recall, window, None if is_bounded or asked.get("view") else asked)
            show_closing(window, Followups(arguments, offers_commands))


def _is_empty(reply: Answer) -> bool:
    if isinstance(reply, TimelineReply):
        return not reply.events
    return not (reply.windows if isinstance(reply, GuidedReply) else reply.results)


def _room(recall: Recall, arguments: Arguments) -> int | None:
    """A search fills its budget with passages, so it gets a screenful or two. Reading is not limited."""
    if arguments.get("view"):
        return None
    if not recall.services.ranks_passages(arguments):
        return MAX_REPLY_CHARS
    return _CHARS_A_RESULT * min(_MOST_RESULTS, max(_USUAL_RESULTS, arguments.get("limit") or 0))


async def _call(recall: Recall, arguments: Arguments) -> Answer:
    with terminal.progress_bar("Writing summaries") as advance:

        async def progress(done: int, total: int) -> None:
            advance(done, total)

        reply = await recall.call(arguments, progress=progress)
    if isinstance(reply, ErrorReply):
        raise RequestError(reply.error)
    return reply


async def _show_messages(recall: Recall, window: Window, unbounded: Arguments | None) -> Window:
    """Unless the user set a size, follow the paging and fetch what was cut. Returns the last page."""
    while True:
        for turn in window.messages or ():
            is_whole_wanted = unbounded and not (turn.anchor and unbounded.get("offset"))
            show_turn(await _whole(recall, turn) if is_whole_wanted else turn)
        if unbounded is None or window.next_offset is None:
            return window
        page = {"session_id": window.session_id, "role_filter": unbounded.get("role_filter")}
        window = await _window(recall, {**page, "offset": window.next_offset})


async def _whole(recall: Recall, turn: Turn) -> Turn:
    if not turn.truncated:
        return turn
    pieces: list[str] = []
    offset: int | None = 0
    while offset is not None:
        window = await _window(recall, {"around_message_id": turn.id, "window": 0, "offset": offset})
        (piece,) = window.messages or []
        pieces.append(piece.content)
        offset = piece.next_offset
    return turn.model_copy(update={"content": "".join(pieces), "truncated": None})


async def _window(recall: Recall, arguments: Arguments) -> Window:
    reply = await _call(recall, {**arguments, "mode": "guided", "max_chars": MAX_REPLY_CHARS})
    assert isinstance(reply, GuidedReply)
    return reply.windows[0]
