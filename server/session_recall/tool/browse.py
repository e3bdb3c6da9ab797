"""Browse: recent conversations, most recently active first, each with its card."""

from session_recall.model.replies import BrowseReply
from session_recall.text.wording import hint
from session_recall.tool import budget, describe
from session_recall.tool.advice import nothing_passes
from session_recall.tool.call import Call
from session_recall.tool.record import cards

_DEFAULT_LIMIT, _MOST_RESULTS = 10, 50


async def browse(call: Call) -> BrowseReply:
    asked = call.request
    is_dated = (asked.after, asked.before) != (None, None)
    # A summary of a period has no query to recap for, but every card of that period answers it.
    is_period = asked.mode == "summary" and is_dated
    limit = min(asked.limit or (_MOST_RESULTS if is_period else _DEFAULT_LIMIT), _MOST_RESULTS)
    live = call.caller.session_id if call.caller else None
    found = await call.archive.recent(
        call.filters, limit + 1, asked.offset, oldest=asked.sort == "oldest", hide=live
    )
    results = [describe.recent(*each) for each in found[:limit]]
    reply = BrowseReply(
        count=len(results),
        has_more=len(found) > limit,
        next_offset=asked.offset + limit if len(found) > limit else None,
        hint=await _advice(call, bool(results)),
        indexing=call.indexing,
        results=results,
    )
    # The default budget grows with the list, and keeps a third for the cards, or they would get nothing.
    grown = min(budget.READING_CHARS, budget.LIST_CHARS * limit // _DEFAULT_LIMIT)
    chars, for_results = (call.budget(max(budget.LIST_CHARS, each)) for each in (grown, grown * 2 // 3))
    reply = budget.fitted(reply, for_results, asked.offset)
    sessions = [session for session, _ in found[: reply.count]]
    records = await cards.records(call, sessions)
    if is_dated:
        _note_work_beyond_dates(call, reply, records, chars)
    cards.fill(reply.results, records, chars - len(reply.to_json()))
    return reply


def _note_work_beyond_dates(call: Call, reply: BrowseReply, records: list[cards.Record], chars: int) -> None:
    """A report of one day would otherwise claim the commits of another."""
    beyond = [each.session.id for each in records if not all(map(call.filters.admits_time, each.times))]
    if beyond:
        usual = reply.hint
        reply.hint = " ".join(filter(None, (usual, hint("cards_beyond_dates", sessions=", ".join(beyond)))))
        if not budget.fits(reply, chars):
            reply.hint = usual


async def _advice(call: Call, has_results: bool) -> str | None:
    asked = call.request
    if has_results and asked.mode == "summary":
        return hint("not_a_summary")
    if has_results:
        return hint("browse_ignores") if asked.query or asked.all_anchors else None
    if asked.offset:
        return hint("past_end")
    if await call.archive.recent(call.filters, 1, 0, with_background=True):
        return hint("only_unlisted")
    return await nothing_passes(call)
