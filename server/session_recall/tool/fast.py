"""Fast: the best passages of the matching conversations, or each matching message of one session."""

from session_recall.model.passage import Passage
from session_recall.model.replies import Neighbour, SearchReply
from session_recall.model.stored import StoredSession
from session_recall.search.rank import Hit
from session_recall.text.wording import hint, refusal
from session_recall.tool import budget, retrieve
from session_recall.tool.call import Call
from session_recall.tool.locate import locate
from session_recall.tool.quoting.quotations import quotations, room_needed
from session_recall.tool.quoting.reactions import add_reactions
from session_recall.tool.record import evidence
from session_recall.tool.record.deeds import follow_up_deeds
from session_recall.tool.record.lines import add_lines
from session_recall.tool.record.written import add_written
from session_recall.tool.request import Request
from session_recall.tool.results import NEIGHBOUR_CHARS, context, envelope, neighbours, result_of
from session_recall.tool.retrieve import Found

DEFAULT_LIMIT, MOST_RESULTS = 3, 10
MOST_MESSAGES_LISTED = 50
DEEPEST_OFFSET = 1_000
_SHORT_SNIPPET_CHARS = 140
# Beside passages, the snippet only shows where the words are, and one neighbour what came before.
_POINTER_CHARS = 80
_SHORT_NEIGHBOUR_CHARS = 40
# About what a result's fields and its shortest passage take.
_CHARS_A_RESULT = 700
_SHORTEST_PASSAGES = 250
# However unlikely they are. The runner-up shows the reader what the best result is up against.
_KEPT_BY_DEFAULT, _KEPT_OF_A_LIMIT = 2, 5
# More than passages get beside three results, in a reply of the default size.
_ROOM_FOR_AN_ANSWER = 5_000
# Enough to see that the results are about something else.
_ROOM_FOR_STRAY_WORDS = 1_000
_FEWEST_CHARS_FOR_AN_EVENT = 2_500
# With less than this left, passages need all of it.
_ROOM_FOR_A_HINT = 2_000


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
    await add_reactions(call, found)
    await add_lines(call, found)
    await follow_up_deeds(call, found.hits)
    reply = envelope(call, found, [result_of(found, hit, _POINTER_CHARS) for hit in found.hits])
    if event and chars >= _FEWEST_CHARS_FOR_AN_EVENT:
        reply.results[0].event = event
    around = await neighbours(call, reply.results)
    # Past the usual number, results are only listed from the first unlikely one on.
    unlikely = (n for n, hit in enumerate(found.hits) if n >= DEFAULT_LIMIT and hit.is_long_shot)
    leading = next(unlikely, len(found.hits))
    for each in reply.results[:leading]:
        each.context = context(around[each.match_message_id][:1], _SHORT_NEIGHBOUR_CHARS)
    _leave_out_long_shots(reply, found.hits, chars, asked)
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
    reply = budget.fitted(reply, chars, asked.offset)
    _note_peers(call, reply, found.hits, chars)
    # With one wording, `none` may only mean that the answer is put in other words.
    if found.retrieval.strength == "none" and asked.also and not asked.max_chars:
        chars = min(chars, len(reply.to_json()) + _ROOM_FOR_STRAY_WORDS)
    reply = _with_passages(reply, found, chars, leading)
    _note_repeats(reply, found.hits, chars)
    # Whatever room the passages left goes to the neighbours that they do not show.
    room = chars - len(reply.to_json())
    for each in reply.results:
        quoted = {quotation.id for quotation in each.passages or ()}
        fuller = context(
            [turn for turn in around[each.match_message_id] if turn.id not in quoted], NEIGHBOUR_CHARS
        )
        if each.context and fuller and (more := _chars(fuller) - _chars(each.context)) <= room:
            each.context, room = fuller, room - more
    return reply


def _note_peers(call: Call, reply: SearchReply, hits: list[Hit], chars: int) -> None:
    """`has_more` is true for any stray word, so it does not show that a list would be incomplete."""
    peers = hits[reply.count - 1].peers_after if reply.results and not reply.results[0].event else 0
    if peers and reply.retrieval.strength != "none" and budget.fits(reply, chars - _ROOM_FOR_A_HINT):
        note = hint(
            "more_peers_paged" if call.request.limit or call.request.offset else "more_peers", count=peers
        )
        reply.retrieval.hint = " ".join(filter(None, (reply.retrieval.hint, note)))


def _note_repeats(reply: SearchReply, hits: list[Hit], chars: int) -> None:
    """A text is quoted once, so a later result that has nothing else would show no reason for being there."""
    quoted = "\n".join(passage.text for result in reply.results for passage in result.passages or ())
    for result, hit in zip(reply.results, hits, strict=False):
        if hit.passages and not (result.passages or result.note) and hit.passages[0].text.strip() in quoted:
            result.note = hint("same_text")
            if not budget.fits(reply, chars):
                result.note = None


def _leave_out_long_shots(reply: SearchReply, hits: list[Hit], chars: int, asked: Request) -> None:
    """Leave unlikely results at the page's end to the next page, where their fields would crowd the answer out."""
    kept = _KEPT_OF_A_LIMIT if asked.limit or asked.offset else _KEPT_BY_DEFAULT
    while reply.count > kept and hits[reply.count - 1].is_long_shot:
        if budget.fits(reply, chars - min(_ROOM_FOR_AN_ANSWER, room_needed(hits[: reply.count]))):
            return
        budget.leave_last_for_next_page(reply, asked.offset)
        if asked.limit:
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
    results = [result_of(found, hit, _SHORT_SNIPPET_CHARS) for hit in found.hits]
    for later in results[1:]:
        later.title = later.agent = later.source = later.profile = later.project = later.model = None
        later.match_count = later.parent_session_id = None
    chars = call.budget(budget.LIST_CHARS)
    # The first page keeps room for an answer, however many messages match.
    reserve = 0 if asked.offset or asked.limit else chars * 3 // 8
    reply = envelope(call, found, results)
    budget.drop_last_results(reply, chars - reserve, asked.offset)
    reply = budget.fitted(reply, chars, asked.offset)
    if reply.results and not asked.offset:
        _share_out(await found.search.best_passages(chars // _SHORTEST_PASSAGES), found.hits[: reply.count])
        await add_lines(call, found)
    await follow_up_deeds(call, found.hits)
    return _with_passages(reply, found, chars, DEFAULT_LIMIT)


def _share_out(best: list[Passage], hits: list[Hit]) -> None:
    """Give each passage to the hit of its message, or else to the first. The answer may lie in an unlisted one."""
    owners = {hit.passages[0].message.id: hit for hit in hits if hit.passages}
    for each in best:
        own = owners.get(each.message.id, hits[0]).passages
        if all((other.message.id, other.start) != (each.message.id, each.start) for other in own):
            own.append(each)


def _with_passages(reply: SearchReply, found: Found, chars: int, leading: int) -> SearchReply:
    quoted = quotations(found.hits[: reply.count], found.highlighter, chars - len(reply.to_json()), leading)
    for each, its_own in zip(reply.results, quoted, strict=True):
        each.passages = its_own or None
    return reply


def _chars(turns: list[Neighbour]) -> int:
    return sum(len(neighbour.to_json()) + 1 for neighbour in turns)
