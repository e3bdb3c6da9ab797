"""Browse: recent conversations, most recently active first."""

from session_recall.archive import catalog
from session_recall.modes import budget, describe
from session_recall.modes.call import Call
from session_recall.modes.hints import nothing_in_scope
from session_recall.replies import BrowseReply

_DEFAULT_LIMIT, _MOST_RESULTS = 10, 50


async def browse(call: Call) -> BrowseReply:
    asked = call.request
    limit = min(asked.limit or _DEFAULT_LIMIT, _MOST_RESULTS)
    live = call.caller.session_id if call.caller else None
    found = await catalog.recent(
        call.archive, call.filters, limit + 1, asked.offset, oldest=asked.sort == "oldest", hide=live
    )
    results = [describe.recent(*each) for each in found[:limit]]
    reply = BrowseReply(
        count=len(results),
        has_more=len(found) > limit,
        next_offset=asked.offset + limit if len(found) > limit else None,
        hint=None if results or asked.offset else await nothing_in_scope(call),
        indexing=call.indexing,
        results=results,
    )
    budget.drop_last_results(reply, call.budget(budget.LIST_CHARS), asked.offset)
    return reply
