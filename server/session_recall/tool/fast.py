"""Fast: the best passages of the matching conversations, or each matching message of one session."""

from collections import defaultdict

from session_recall.model.replies import Neighbour, Result, SearchReply
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.search.rank import Hit
from session_recall.search.strength import missing_terms
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint, refusal
from session_recall.tool import budget, describe, retrieve
from session_recall.tool.call import Call
from session_recall.tool.locate import locate
from session_recall.tool.quoting import is_listed_only, quotations, room_needed
from session_recall.tool.record import evidence
from session_recall.tool.record.written import add_written
from session_recall.tool.retrieve import Found

DEFAULT_LIMIT, MOST_RESULTS = 3, 10
MOST_MESSAGES_LISTED = 50
DEEPEST_OFFSET = 1_000
_SNIPPET_CHARS, _SHORT_SNIPPET_CHARS = 300, 140
# Beside passages, the snippet only shows where the words are, and one neighbour what came before.
_POINTER_CHARS = 80
_NEIGHBOUR_CHARS, _SHORT_NEIGHBOUR_CHARS = 100, 40
# About what a result's fields and its shortest passage take.
_CHARS_A_RESULT = 700
_SHORTEST_PASSAGES = 250
# The second is about what passages get of a default reply.
_ALWAYS_LISTED, _ROOM_FOR_AN_ANSWER = 5, 3_500
_ECHOED_QUERY_CHARS = 200
# Guided mode usually shows this much of a long anchor, so a match before it needs no offset.
_SURELY_SHOWN_CHARS = 4_000
_FEWEST_CHARS_FOR_AN_EVENT = 2_500
_TERMS_NAMED = 8


async def fast(call: Call) -> SearchReply:
    asked = call.request
    if not asked.query:
        raise refusal("fast_needs_query")
    if anchors := asked.all_anchors:
        return await _within_session(call, (await locate(call, anchors[0])).session)
    further = min(asked.limit or DEFAULT_LIMIT, MOST_RESULTS) - DEFAULT_LIMIT
    chars = call.budget(min(budget.LIST_CHARS, budget.FAST_CHARS + _CHARS_A_RESULT * max(0, further)))
    found, event = await evidence.conversations(call, _page_size(call), chars // _SHORTEST_PASSAGES)
    await add_written(call, found)
    await evidence.mark_failures(call, found.hits)
    reply = envelope(call, found, [result(found, hit, _POINTER_CHARS) for hit in found.hits])
    if event and chars >= _FEWEST_CHARS_FOR_AN_EVENT:
        reply.results[0].event = event
    around = await _neighbours(call, reply.results)
    for number, (each, hit) in enumerate(zip(reply.results, found.hits, strict=True)):
        if not is_listed_only(hit, number):
            each.context = _context(around[each.match_message_id][:1], _SHORT_NEIGHBOUR_CHARS)
    if not asked.limit and not asked.offset:
        _leave_out_long_shot(reply, found.hits, chars)
    _shorten_long_page(reply, found.hits, chars, asked.offset)
    if not budget.fits(reply, chars - _SHORTEST_PASSAGES * reply.count):
        reply.truncated = hint("context_cut")
        for each in reply.results:
            each.context = None
    # An answer is worth more than a further result, so passages get half of a tight budget.
    is_tight = chars < budget.FAST_CHARS and not asked.limit
    reserve = chars // 2 if is_tight else 2 * _SHORTEST_PASSAGES
    budget.drop_last_results(reply, chars - reserve, asked.offset)
    if reply.results and not budget.fits(reply, chars - _SHORTEST_PASSAGES):
        reply = budget.pared(reply, _POINTER_CHARS)
    reply = _with_passages(budget.fitted(reply, chars, asked.offset), found, chars)
    # Whatever room the passages left goes to the neighbours that they do not show.
    room = chars - len(reply.to_json())
    for each in reply.results:
        quoted = {quotation.id for quotation in each.passages or ()}
        fuller = _context(
            [turn for turn in around[each.match_message_id] if turn.id not in quoted], _NEIGHBOUR_CHARS
        )
        if each.context and fuller and (more := _chars(fuller) - _chars(each.context)) <= room:
            each.context, room = fuller, room - more
    return reply


def _leave_out_long_shot(reply: SearchReply, hits: list[Hit], chars: int) -> None:
    """Leave the third result to the next page if it is unlikely, and the passages do not all fit.

    The runner-up always stays, so that the reader sees what the best result is up against.
    """
    is_long_shot = reply.count == DEFAULT_LIMIT and hits[-1].is_long_shot
    if is_long_shot and not budget.fits(reply, chars - room_needed(hits)):
        budget.leave_last_for_next_page(reply, offset=0)


def _shorten_long_page(reply: SearchReply, hits: list[Hit], chars: int, offset: int) -> None:
    """Leave unlikely results at its end to the next page, where their fields would crowd the answer out."""
    while reply.count > _ALWAYS_LISTED and hits[reply.count - 1].is_long_shot:
        if budget.fits(reply, chars - min(_ROOM_FOR_AN_ANSWER, room_needed(hits[: reply.count]))):
            return
        budget.leave_last_for_next_page(reply, offset)
        reply.truncated = hint("results_cut", offset=reply.next_offset)


async def matching_conversations(call: Call) -> Found:
    return await retrieve.conversations(call, _page_size(call), call.request.offset)


def _page_size(call: Call) -> int:
    asked = call.request
    if asked.offset > DEEPEST_OFFSET:
        raise refusal("offset_too_deep", most=DEEPEST_OFFSET)
    return min(asked.limit or DEFAULT_LIMIT, MOST_RESULTS)


async def _within_session(call: Call, session: StoredSession) -> SearchReply:
    asked = call.request
    count = min(asked.limit or MOST_MESSAGES_LISTED, MOST_MESSAGES_LISTED)
    found = await retrieve.messages(call, session, count, asked.offset)
    await evidence.mark_failures(call, found.hits)
    results = [result(found, hit, _SHORT_SNIPPET_CHARS) for hit in found.hits]
    for later in results[1:]:
        later.title = later.agent = later.source = later.profile = later.project = later.model = None
        later.match_count = later.parent_session_id = None
    chars = call.budget(budget.LIST_CHARS)
    # The first page keeps room for an answer, however many messages match.
    reserve = 0 if asked.offset or asked.limit else chars // 4
    reply = envelope(call, found, results)
    budget.drop_last_results(reply, chars - reserve, asked.offset)
    return _with_passages(budget.fitted(reply, chars, asked.offset), found, chars)


def _with_passages(reply: SearchReply, found: Found, chars: int) -> SearchReply:
    quoted = quotations(found.hits[: reply.count], found.highlighter, chars - len(reply.to_json()))
    for each, its_own in zip(reply.results, quoted, strict=True):
        each.passages = its_own or None
    return reply


def echo(call: Call) -> str:
    return shorten(call.request.query, _ECHOED_QUERY_CHARS)


def envelope(call: Call, found: Found, results: list[Result]) -> SearchReply:
    return SearchReply(
        mode="fast",
        query=echo(call),
        count=len(results),
        has_more=found.has_more,
        next_offset=call.request.offset + len(results) if found.has_more else None,
        sessions_searched=found.sessions_searched,
        retrieval=found.retrieval,
        results=results,
    )


def result(found: Found, hit: Hit, chars: int = _SNIPPET_CHARS) -> Result:
    anchor = hit.anchor
    snippet = found.highlighter.snippet(anchor.message.text, chars, (anchor.start, anchor.end))
    shown = described(found.sessions[hit.episode.session], anchor.message, snippet)
    shown.match, shown.match_count, shown.note = hit.match, hit.match_count, _note(hit)
    if hit.match == "partial":
        shown.missing_terms = missing_terms(found.search, hit)[:_TERMS_NAMED] or None
    if anchor.start > _SURELY_SHOWN_CHARS:
        shown.match_offset = anchor.start + found.highlighter.best_start(anchor.text, chars)
    return shown


def _note(hit: Hit) -> str | None:
    if hit.is_being_asked:
        return hint("just_typed")
    return hint(f"is_{hit.anchor.message.kind}") if hit.anchor.message.is_secondhand else None


def described(session: StoredSession, message: StoredMessage, snippet: str) -> Result:
    return Result(
        session_id=session.id,
        title=session.label,
        when=describe.when(message.at),
        at=describe.iso(message.at),
        agent=session.agent,
        source=describe.label(session.source),
        profile=describe.label(session.profile),
        project=describe.label(session.project),
        owner=session.owner,
        machine=session.machine,
        model=describe.label(session.model),
        matched_role=message.role,
        match_message_id=message.id,
        position=message.position,
        message_count=session.message_count,
        match="all",
        snippet=snippet,
        parent_session_id=session.parent_session_id,
        source_deleted=bool(session.gone) or None,
    )


async def add_context(call: Call, results: list[Result]) -> None:
    around = await _neighbours(call, results)
    for each in results:
        each.context = _context(around[each.match_message_id], _NEIGHBOUR_CHARS)


async def _neighbours(call: Call, results: list[Result]) -> dict[int, list[StoredMessage]]:
    """Return, by each result's anchor, the turns before and after it."""
    around = defaultdict(list)
    found = await call.archive.neighbours([each.match_message_id for each in results])
    for anchor, turn in sorted(found, key=lambda pair: pair[1].position):
        around[anchor].append(turn)
    return around


def _context(turns: list[StoredMessage], chars: int) -> list[Neighbour] | None:
    return [
        Neighbour(id=turn.id, role=turn.role, content=shorten(turn.text, chars)) for turn in turns
    ] or None


def _chars(context: list[Neighbour]) -> int:
    return sum(len(neighbour.to_json()) + 1 for neighbour in context)
