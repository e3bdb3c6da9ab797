"""A conversation as a person reads it, page by page."""

from bisect import bisect_left
from contextlib import suppress

from msgspec import Struct

from session_recall.errors import RequestError
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.model.transcript import EVERY_ROLE
from session_recall.services.page import exchanges
from session_recall.services.page.listing import as_typed
from session_recall.services.page.occurrences import Occurrences, occurrences
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.matching.literal import Literal
from session_recall.tool import retrieve
from session_recall.tool.call import Call
from session_recall.tool.locate import locate, session_named, thread_of
from session_recall.tool.record import cards, views
from session_recall.tool.request import Anchor
from session_recall.tool.thread import Point, Thread

MOST_MATCHES = 1_000
_TURNS_A_PAGE, _MOST_ROWS_A_PAGE = 20, 200


class Entry(Struct, frozen=True):
    message: StoredMessage
    starts_episode: int | None
    starts_session: bool
    subagent: StoredSession | None
    """The session that this call started."""


class Page(Struct):
    entries: list[Entry]
    episodes: int
    has_earlier: bool
    has_later: bool
    highlighter: Highlighter | None


class Matches(Struct):
    """The messages that match a search."""

    ids: list[int] = []
    """In reading order: all of them, or the best MOST_MATCHES."""
    total: int = 0
    before: int = 0
    """How many of `ids` come before the message in focus."""


class Conversation(Struct):
    session: StoredSession
    sessions: list[StoredSession]
    parent: StoredSession | None
    children: list[StoredSession]
    record: cards.Record
    focus: int | None
    first: int | None
    last: int | None
    matches: Matches
    occurrences: Occurrences | None
    page: Page


async def conversation(call: Call, text: str, number: int | None) -> Conversation:
    """Return the page around the named message, else around the best match, else the first.

    With `text`, it is around an occurrence of that, chosen by `number` as in `occurrences`.
    """
    located = await locate(call, call.request.all_anchors[0])
    thread = await thread_of(call, located.session)
    found = None if text else await _find(call, located.session)
    hits = found.hits if found else []
    focus = located.message or (hits[0].anchor.message if hits else None)
    occurring = await occurrences(thread, text, focus, number) if text else None
    if occurring and occurring.current:
        focus = occurring.current.message
    highlighter = Literal(text) if text else found.highlighter if found else None
    point = thread.point(focus) if focus else thread.start
    earlier, previous = await _onward(call, thread, point, thread.start) if focus else ([], None)
    later, following = await _onward(call, thread, point, thread.end)
    messages = [*reversed(earlier), *filter(None, [focus]), *later]
    first = await thread.between(thread.start, thread.end, 1, EVERY_ROLE)
    last = await thread.between(thread.end, thread.start, 1, EVERY_ROLE)
    children = await _children(call, thread)
    return Conversation(
        session=located.session,
        sessions=list(thread.sessions),
        parent=await _parent(call, thread.sessions[0]),
        children=children,
        record=(await cards.records(call, [located.session]))[0],
        focus=focus.id if focus else None,
        first=first[0].id if first else None,
        last=last[0].id if last else None,
        matches=_matches(thread, found, point) if found and hits else Matches(),
        occurrences=occurring,
        page=await _page(
            thread, children, previous, messages, highlighter, previous is not None, following is not None
        ),
    )


async def page_before(call: Call, text: str) -> Page:
    thread, anchor = await _resumed(call)
    messages, previous = await _onward(call, thread, thread.point(anchor), thread.start)
    highlighter = await _highlighter(call, thread.session_of(anchor), text)
    children = await _children(call, thread)
    return await _page(thread, children, previous, messages[::-1], highlighter, previous is not None, False)


async def page_after(call: Call, text: str) -> Page:
    thread, anchor = await _resumed(call)
    messages, following = await _onward(call, thread, thread.point(anchor), thread.end)
    # An open page keeps asking for new turns, and mostly there are none to mark.
    highlighter = await _highlighter(call, thread.session_of(anchor), text) if messages else None
    children = await _children(call, thread)
    return await _page(thread, children, anchor, messages, highlighter, False, following is not None)


async def message(call: Call) -> StoredMessage:
    located = await locate(call, Anchor(around_message_id=call.request.around_message_id))
    assert located.message
    return located.message


async def brief(call: Call) -> str:
    """Return the hand-off, as the tool gives it for the view `brief`."""
    (window,) = (await views.view(call)).windows
    return window.brief or ""


async def _resumed(call: Call) -> tuple[Thread, StoredMessage]:
    anchor = await message(call)
    session = await session_named(call.archive, anchor.session_id, call.limits)
    return await thread_of(call, session), anchor


async def _children(call: Call, thread: Thread) -> list[StoredSession]:
    return await call.archive.children(list(thread.sessions), call.limits)


async def _highlighter(call: Call, session: StoredSession, text: str) -> Highlighter | None:
    if text:
        return Literal(text)
    found = await _find(call, session)
    return found.highlighter if found else None


async def _find(call: Call, session: StoredSession) -> retrieve.Found | None:
    # A query with nothing to search for must not keep the conversation from opening.
    with suppress(RequestError):
        return await retrieve.messages(await as_typed(call), session, 1) if call.request.query else None
    return None


def _matches(thread: Thread, found: retrieve.Found, focus: Point) -> Matches:
    numbers = {session.key: number for number, session in enumerate(thread.sessions)}
    places = found.search.places(MOST_MATCHES)
    ordered = sorted(((numbers[session], position), id) for session, position, id in places)
    # Where only a tool call or the title matches, one turn stands in for it.
    anchor = found.hits[0].anchor.message
    ordered = ordered or [(thread.point(anchor), anchor.id)]
    return Matches([id for _, id in ordered], found.hits[0].match_count, bisect_left(ordered, (focus, 0)))


async def _onward(
    call: Call, thread: Thread, start: Point, bound: Point
) -> tuple[list[StoredMessage], StoredMessage | None]:
    """A page, nearest first, and the message beyond it. It ends on a turn, to keep tool runs whole."""
    if call.request.view == "turns":
        turns = await exchanges.toward(thread, start, bound, _TURNS_A_PAGE + 1)
        return turns[:_TURNS_A_PAGE], next(iter(turns[_TURNS_A_PAGE:]), None)
    rows = await thread.between(start, bound, _MOST_ROWS_A_PAGE + 1, EVERY_ROLE)
    ends = [count for count, row in enumerate(rows[:_MOST_ROWS_A_PAGE], 1) if row.role != "tool"]
    is_cut = len(ends) >= _TURNS_A_PAGE or len(rows) > _MOST_ROWS_A_PAGE
    count = ends[:_TURNS_A_PAGE][-1] if ends and is_cut else _MOST_ROWS_A_PAGE
    return rows[:count], next(iter(rows[count:]), None)


async def _page(
    thread: Thread,
    children: list[StoredSession],
    previous: StoredMessage | None,
    messages: list[StoredMessage],
    highlighter: Highlighter | None,
    has_earlier: bool,
    has_later: bool,
) -> Page:
    starts = [start for start, _ in await thread.episodes()]

    def episode(message: StoredMessage) -> int:
        return max(1, bisect_left(starts, thread.point(message)))

    entries = [
        Entry(
            each,
            episode(each) if len(starts) > 1 and (not before or episode(before) != episode(each)) else None,
            before is not None and before.session_id != each.session_id,
            _subagent(each, children),
        )
        for before, each in zip([previous, *messages], messages, strict=False)
    ]
    return Page(entries, len(starts), has_earlier, has_later, highlighter)


def _subagent(message: StoredMessage, children: list[StoredSession]) -> StoredSession | None:
    """Return the subagent whose first prompt is in this call; of several, the nearest in time."""
    if message.kind != "call" or not children:
        return None
    asked = " ".join(message.text.split())
    started = [
        child
        for child in children
        if child.relation == "subagent" and child.preview and child.preview.removesuffix("…") in asked
    ]
    return min(started, key=lambda child: abs(child.started_at - message.at), default=None)


async def _parent(call: Call, session: StoredSession) -> StoredSession | None:
    """None also when the settings hide it."""
    if session.parent_session_id is None:
        return None
    found = await call.archive.with_prefix(session.parent_session_id, call.limits, 1)
    return next((each for each in found if each.key == session.parent), None)
