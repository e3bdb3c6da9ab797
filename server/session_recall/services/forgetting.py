"""What `forget` would erase, and where words of it would stay."""

from session_recall.model.filters import Filters
from session_recall.model.reports import Forgotten
from session_recall.services import selection
from session_recall.stores.sqlite.read import report
from session_recall.stores.sqlite.read.reader import Snapshot
from session_recall.tool import describe
from session_recall.tool.call import Call


async def plan(
    session_id: str | None, filters: Filters, call: Call, snapshot: Snapshot
) -> tuple[list[int], Forgotten]:
    """Return the keys of the sessions to erase, and what the user is told of them."""
    archive, everything = call.archive, Filters()
    sessions = await selection.chosen(archive, session_id, filters)
    if session_id is None:  # A named session has brought its subagents already.
        sessions = await selection.with_subagents(archive, sessions, everything)
    ids = {session.id for session in sessions}
    children = await archive.children(sessions, everything)
    return [session.key for session in sessions], Forgotten(
        sessions=[describe.recent(session, session.message_count) for session in sessions],
        messages=sum(session.message_count for session in sessions),
        branches_kept=[child.id for child in children if child.id not in ids] or None,
        quoted_in=await report.quoting(snapshot, ids) or None,
    )
