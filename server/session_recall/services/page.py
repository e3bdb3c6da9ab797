"""What a person reads: lists of conversations with their highlights, and a conversation page by page."""

import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, field, replace

from session_recall.errors import RequestError
from session_recall.model.passage import Passage
from session_recall.model.replies import Recent, Result, Retrieval
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.model.transcript import EVERY_ROLE
from session_recall.text.highlighter import Highlighter
from session_recall.text.shortening import shorten
from session_recall.tool import describe, fast, retrieve
from session_recall.tool.call import Call
from session_recall.tool.locate import Located, locate, session_named, thread_of
from session_recall.tool.request import Anchor
from session_recall.tool.thread import Point, Thread

RECENT_A_PAGE, RESULTS_A_PAGE = 30, 20
MOST_MATCHES = 1_000
_TURNS_A_PAGE, _MOST_ROWS_A_PAGE = 20, 200
_GLIMPSE_CHARS = 160
_citation = re.compile(r"\[?#(\d{1,18})\]?")
_session_id = re.compile(r"(?=.*\d)\S{6,200}")


@dataclass(slots=True)
class Listing:
    facets: dict[str, list[str]]
    agents: list[str]
    """The values of the facet `source` that are agents; the others are platforms."""
    indexed: float | None
    hindrance: str | None
    """The share done, while transcripts are being read."""
    recent: list[Recent] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    """Their snippets are plain text, for `highlighter` to mark."""
    retrieval: Retrieval | None = None
    highlighter: Highlighter | None = None
    named: Located | None = None
    """What the query names, if it is a citation or a session's id."""
    next_offset: int | None = None
    problem: str | None = None


@dataclass(slots=True, frozen=True)
class Entry:
    message: StoredMessage
    starts_episode: int | None
    starts_session: bool


@dataclass(slots=True)
class Page:
    entries: list[Entry]
    episodes: int
    has_earlier: bool
    has_later: bool
    highlighter: Highlighter | None


@dataclass(slots=True)
class Occurrences:
    ids: list[int] = field(default_factory=list)
    """In reading order: all of them, or the best MOST_MATCHES."""
    total: int = 0
    before: int = 0
    """How many of `ids` come before the message in focus."""


@dataclass(slots=True)
class Conversation:
    session: StoredSession
    sessions: list[StoredSession]
    parent: StoredSession | None
    children: list[StoredSession]
    focus: int | None
    first: int | None
    last: int | None
    matches: Occurrences
    page: Page


async def listing(call: Call, agents: list[str]) -> Listing:
    """The conversations that match the query or, without one, the most recent."""
    asked = call.request
    listed = Listing(await call.archive.facets(call.limits), agents, call.indexed, call.hindrance)
    if not asked.query:
        recent = await call.archive.recent(
            call.filters, RECENT_A_PAGE + 1, asked.offset, oldest=asked.sort == "oldest"
        )
        listed.recent = [describe.recent(*each) for each in recent[:RECENT_A_PAGE]]
        listed.next_offset = asked.offset + RECENT_A_PAGE if len(recent) > RECENT_A_PAGE else None
        return listed
    try:
        await _add_results(await _as_typed(call), listed)
    except RequestError as error:
        listed.problem = str(error)
    listed.named = await _named(call)
    return listed


async def _add_results(call: Call, listed: Listing) -> None:
    offset = min(call.request.offset, fast.DEEPEST_OFFSET)
    found = await retrieve.conversations(call, RESULTS_A_PAGE, offset)
    listed.retrieval, listed.highlighter = found.retrieval, found.highlighter
    for hit in found.hits:
        result = fast.result(found, hit)
        # The tool's own marks, >>> and <<<, are also things that transcripts say.
        result.snippet = _glimpse(hit.anchor, found.highlighter)
        listed.results.append(result)
    if found.has_more and offset + RESULTS_A_PAGE <= fast.DEEPEST_OFFSET:
        listed.next_offset = offset + RESULTS_A_PAGE


def _glimpse(best: Passage, highlighter: Highlighter) -> str:
    text, start = best.message.text, best.start + highlighter.best_start(best.text, _GLIMPSE_CHARS)
    glimpse = shorten(text[start:], _GLIMPSE_CHARS)
    if glimpse.endswith("…") and (space := glimpse.rfind(" ", -20)) > 0:
        glimpse = f"{glimpse[:space]}…"
    return f"…{glimpse}" if start else glimpse


async def _as_typed(call: Call) -> Call:
    """The first letters of a word, too few for the search to complete, stand for any word that they start."""
    query = call.request.query
    if not (2 <= len(query) <= 3 and query.isascii() and query.isalpha() and query.islower()):
        return call
    if any(word.counts.prose for word in (await call.index.inflections([query]))[query]):
        return call
    return replace(call, request=call.request.model_copy(update={"query": f"{query}*"}))


async def _named(call: Call) -> Located | None:
    query = call.request.query
    with suppress(RequestError):
        if cited := _citation.fullmatch(query):
            return await locate(call, Anchor(around_message_id=int(cited[1])))
        if _session_id.fullmatch(query):
            return await locate(call, Anchor(session_id=query, around_message_id=None))
    return None


async def conversation(call: Call) -> Conversation:
    """The page around the named message, else around the best match, else the first."""
    located = await locate(call, call.request.all_anchors[0])
    thread = await thread_of(call, located.session)
    found = await _find(call, located.session, MOST_MATCHES)
    hits = found.hits if found else []
    focus = located.message or (hits[0].anchor.message if hits else None)
    point = thread.point(focus) if focus else thread.start
    earlier, previous = await _onward(thread, point, thread.start) if focus else ([], None)
    later, following = await _onward(thread, point, thread.end)
    messages = [*reversed(earlier), *filter(None, [focus]), *later]
    ordered = sorted((thread.point(hit.anchor.message), hit.anchor.message.id) for hit in hits)
    first = await thread.between(thread.start, thread.end, 1, EVERY_ROLE)
    last = await thread.between(thread.end, thread.start, 1, EVERY_ROLE)
    return Conversation(
        session=located.session,
        sessions=list(thread.sessions),
        parent=await _parent(call, thread.sessions[0]),
        children=await call.archive.children(list(thread.sessions), call.limits),
        focus=focus.id if focus else None,
        first=first[0].id if first else None,
        last=last[0].id if last else None,
        matches=Occurrences(
            [id for _, id in ordered], hits[0].match_count if hits else 0, bisect_left(ordered, (point, 0))
        ),
        page=await _page(thread, previous, messages, found, previous is not None, following is not None),
    )


async def page_before(call: Call) -> Page:
    thread, anchor, found = await _resumed(call)
    messages, previous = await _onward(thread, thread.point(anchor), thread.start)
    return await _page(thread, previous, messages[::-1], found, previous is not None, False)


async def page_after(call: Call) -> Page:
    thread, anchor, found = await _resumed(call)
    messages, following = await _onward(thread, thread.point(anchor), thread.end)
    return await _page(thread, anchor, messages, found, False, following is not None)


async def message(call: Call) -> StoredMessage:
    located = await locate(call, Anchor(around_message_id=call.request.around_message_id))
    assert located.message
    return located.message


async def _resumed(call: Call) -> tuple[Thread, StoredMessage, retrieve.Found | None]:
    anchor = await message(call)
    session = await session_named(call.archive, anchor.session_id, call.limits)
    return await thread_of(call, session), anchor, await _find(call, session, 1)


async def _find(call: Call, session: StoredSession, count: int) -> retrieve.Found | None:
    # A query with nothing to search for must not keep the conversation from opening.
    with suppress(RequestError):
        return await retrieve.messages(await _as_typed(call), session, count) if call.request.query else None
    return None


async def _onward(
    thread: Thread, start: Point, bound: Point
) -> tuple[list[StoredMessage], StoredMessage | None]:
    """A page, nearest first, and the message beyond it. It ends on a turn, to keep tool runs whole."""
    rows = await thread.between(start, bound, _MOST_ROWS_A_PAGE + 1, EVERY_ROLE)
    ends = [count for count, row in enumerate(rows[:_MOST_ROWS_A_PAGE], 1) if row.role != "tool"]
    is_cut = len(ends) >= _TURNS_A_PAGE or len(rows) > _MOST_ROWS_A_PAGE
    count = ends[:_TURNS_A_PAGE][-1] if ends and is_cut else _MOST_ROWS_A_PAGE
    return rows[:count], next(iter(rows[count:]), None)


async def _page(
    thread: Thread,
    previous: StoredMessage | None,
    messages: list[StoredMessage],
    found: retrieve.Found | None,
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
        )
        for before, each in zip([previous, *messages], messages, strict=False)
    ]
    return Page(entries, len(starts), has_earlier, has_later, found.highlighter if found else None)


async def _parent(call: Call, session: StoredSession) -> StoredSession | None:
    """None also when the settings hide it."""
    if session.parent_session_id is None:
        return None
    found = await call.archive.with_prefix(session.parent_session_id, call.limits, 1)
    return next((each for each in found if each.key == session.parent), None)
