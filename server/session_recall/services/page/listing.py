"""The page's list: recent conversations, or those that match, with their highlights."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from session_recall.errors import RequestError
from session_recall.model.passage import Passage
from session_recall.model.replies import Recent, Result, Retrieval
from session_recall.model.stored import StoredSession
from session_recall.model.transcript import EVERY_ROLE
from session_recall.search.planning.logs import has_complaint
from session_recall.search.rank import Hit
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.passages import PASSAGE_CHARS
from session_recall.text.patterns import regex
from session_recall.text.shortening import shorten
from session_recall.tool import describe, fast
from session_recall.tool.call import Call
from session_recall.tool.locate import Located, locate
from session_recall.tool.record import evidence
from session_recall.tool.record.deeds import follow_up_deeds
from session_recall.tool.record.origin import asked_about
from session_recall.tool.request import Anchor
from session_recall.tool.results import result_of
from session_recall.tool.thread import Thread

RECENT_A_PAGE, RESULTS_A_PAGE = 30, 20
_GLIMPSE_CHARS = 160
_PASSAGES_A_PAGE, _FURTHER_PASSAGES = 20, 2
# The first result is there to answer, and the others to be recognised.
_ANSWER_CHARS, _MOST_ANSWERING_PASSAGES = 1_500, 5
_MOST_NAMED = 10
# A highlighter leaves out some marks of a text that has thousands.
_MOST_MARKS = 1_000
# A title shorter than this, such as `ls`, seldom names a subject.
_TELLING_CHARS, _OPENING_TURNS = 30, 6
_AROUND_NAMES = "[](){}<>`'\"“”‘’,.; \n"
_citation = regex(r"#(\d{1,18})(?!\d)")
_session_id = regex(r"(?=.*\d)\S{6,200}")


class Glimpse(Struct, frozen=True):
    """Plain text from a message."""

    message: int
    text: str
    occurrence: int | None
    """Which of the message's marks to open it at, from 1. None leaves that to the reader's pane."""
    has_failed: bool


class Listing(Struct):
    facets: dict[str, list[str]]
    agents: list[str]
    """The values of the facet `source` that are agents; the others are platforms."""
    indexed: float | None
    """The share done, while transcripts are being read."""
    hindrance: str | None
    recent: list[Recent] = []
    subjects: dict[str, str] = {}
    """By session id, an early turn that says what a recent conversation is about, if its title does not."""
    results: list[Result] = []
    glimpses: list[list[Glimpse]] = []
    """For each result: its anchor, then its best other passages."""
    retrieval: Retrieval | None = None
    is_only_a_guess: bool = False
    """The history has none of the words, only others like them, whose results are not listed."""
    is_only_mentioned: bool = False
    """The query names a pull request that no conversation on record opened."""
    highlighter: Highlighter | None = None
    named: list[Located] = []
    """What the query names, if it is made of citations or is a session's id."""
    next_offset: int | None = None
    problem: str | None = None


async def listing(call: Call, agents: list[str]) -> Listing:
    """The conversations that match the query or, without one, the most recent."""
    asked = call.request
    listed = Listing(await call.archive.facets(call.limits), agents, call.indexed, call.hindrance)
    if not asked.query:
        recent = await call.archive.recent(
            call.filters, RECENT_A_PAGE + 1, asked.offset, oldest=asked.sort == "oldest"
        )
        listed.recent = [describe.recent(*each) for each in recent[:RECENT_A_PAGE]]
        for session, _ in recent[:RECENT_A_PAGE]:
            if len(session.label) < _TELLING_CHARS and (subject := await _subject(call, session)):
                listed.subjects[session.id] = subject
        listed.next_offset = asked.offset + RECENT_A_PAGE if len(recent) > RECENT_A_PAGE else None
        return listed
    try:
        await _add_results(await as_typed(call), listed)
    except RequestError as error:
        listed.problem = str(error)
    listed.named = await _named(call)
    return listed


async def _subject(call: Call, session: StoredSession) -> str | None:
    thread = Thread(call.archive, [session])
    turns = await thread.between(thread.start, thread.end, _OPENING_TURNS, own_words=True)
    telling = (turn.text for turn in turns if len(turn.text) >= _TELLING_CHARS)
    return shorten(next(telling, ""), _GLIMPSE_CHARS) or None


async def _add_results(call: Call, listed: Listing) -> None:
    offset = min(call.request.offset, fast.DEEPEST_OFFSET)
    # A commit is made by a tool call, so its maker is sought even while tool calls are left out.
    is_made = bool(await evidence.made(call))
    roles = None if is_made else call.request.role_filter
    call = replace(call, request=call.request.model_copy(update={"offset": offset, "role_filter": roles}))
    found, event = await evidence.conversations(call, RESULTS_A_PAGE, _PASSAGES_A_PAGE)
    listed.retrieval, listed.highlighter = found.retrieval, found.highlighter
    plan = found.search.plan
    if found.retrieval.corrected and all(each.corrected for each in compress(plan.terms, plan.is_required)):
        listed.is_only_a_guess = True
        return
    await follow_up_deeds(call, found.hits)
    listed.results = [result_of(found, hit) for hit in found.hits]
    listed.glimpses = [_glimpses(hit, found.highlighter) for hit in found.hits]
    if event:
        listed.results[0].event = event
        anchor, *further = listed.glimpses[0]
        # The passages beside a commit are its request, which it quotes itself.
        further = [each for each in further if event.kind == "error" and each.message != event.id]
        listed.glimpses[0] = [anchor, *further]
    elif found.hits and not offset and found.retrieval.strength != "none":
        # A few words are as often typed to find a conversation, so more of the list stays in view.
        room = _ANSWER_CHARS // 2 if plan.query.is_short else _ANSWER_CHARS
        listed.glimpses[0] = _answer(found.hits[0], found.highlighter, room)
        listed.is_only_mentioned = (
            not is_made and not call.is_filtered and evidence.names_a_pull_request(call)
        )
    if found.has_more and offset + RESULTS_A_PAGE <= fast.DEEPEST_OFFSET:
        listed.next_offset = offset + RESULTS_A_PAGE


def _glimpses(hit: Hit, highlighter: Highlighter) -> list[Glimpse]:
    """Return a little of the hit's anchor, and of the best passages of other messages."""
    passages = _distinct(hit, lambda each: each.message.id)[: 1 + _FURTHER_PASSAGES]
    return [_glimpse(each, highlighter, _GLIMPSE_CHARS) for each in passages]


def _answer(hit: Hit, highlighter: Highlighter, room: int) -> list[Glimpse]:
    """Return the hit's anchor and its best other passages, whole as far as the room goes."""
    glimpses = []
    for each in _distinct(hit, lambda each: each.text.strip())[:_MOST_ANSWERING_PASSAGES]:
        if room >= _GLIMPSE_CHARS:
            glimpses.append(_glimpse(each, highlighter, room))
            room -= len(glimpses[-1].text)
    return glimpses


def _distinct(hit: Hit, key: Callable[[Passage], object]) -> list[Passage]:
    """Return the anchor and then the passages, less each that has the key of an earlier one."""
    firsts: dict[object, Passage] = {}
    for each in (hit.anchor, *hit.passages):
        firsts.setdefault(key(each), each)
    return list(firsts.values())


def _glimpse(best: Passage, highlighter: Highlighter, chars: int) -> Glimpse:
    text, start = best.message.text, best.start + highlighter.best_start(best.text, chars)
    end = max(best.end, start + _GLIMPSE_CHARS)
    shown = shorten(text[start:end], chars)
    if shown != " ".join(text[start:end].split()) or best.end < end < len(text):
        shown = f"{shown[:space] if (space := shown.rfind(' ', -20)) > 0 else shown.rstrip('…')}…"
    elif text[end:].strip():
        shown += " …"
    occurrence = _occurrence(text[:end], start, highlighter) if len(text) > PASSAGE_CHARS else None
    return Glimpse(best.message.id, f"…{shown}" if start else shown, occurrence, best.message.failed)


def _occurrence(text: str, start: int, highlighter: Highlighter) -> int | None:
    """Return the number of the first mark from `start` on, or else of the last. None if there are too many."""
    marks = [first for first, _, _ in highlighter.marks(text)]
    return max(1, min(bisect_left(marks, start) + 1, len(marks))) if len(marks) <= _MOST_MARKS else None


async def as_typed(call: Call) -> Call:
    """Return the call as a person means it.

    Pasted lines, an error and a question about an edit are sought in tool calls too. The first letters of a word,
    too few for the search to complete, stand for any word that they start.
    """
    query = call.request.query
    if "\n" in query or has_complaint(query) or asked_about(query):
        return replace(call, request=call.request.model_copy(update={"role_filter": EVERY_ROLE}))
    if not (2 <= len(query) <= 3 and query.isascii() and query.isalpha() and query.islower()):
        return call
    if any(word.counts.prose for word in (await call.index.inflections([query]))[query]):
        return call
    return replace(call, request=call.request.model_copy(update={"query": f"{query}*"}))


async def _named(call: Call) -> list[Located]:
    query, named = call.request.query, []
    if not _citation.sub("", query).strip(_AROUND_NAMES):
        for cited in list(dict.fromkeys(_citation.findall(query)))[:_MOST_NAMED]:
            with suppress(RequestError):
                named.append(await locate(call, Anchor(around_message_id=int(cited))))
    elif _session_id.fullmatch(name := query.strip(_AROUND_NAMES)):
        for spelling in dict.fromkeys((name, name.lower())):
            named += map(Located, await call.archive.with_prefix(spelling, call.limits, _MOST_NAMED))
    return named
