"""Finds the session and message that an anchor names."""

from dataclasses import dataclass

from session_recall.archive import catalog, transcripts
from session_recall.archive.catalog import StoredSession
from session_recall.archive.transcripts import Thread
from session_recall.model import StoredMessage
from session_recall.modes.call import Call
from session_recall.modes.request import Anchor
from session_recall.text.wording import hint, refusal


@dataclass(slots=True)
class Located:
    session: StoredSession
    message: StoredMessage | None = None
    warning: str | None = None


async def locate(call: Call, anchor: Anchor) -> Located:
    named = await _session(call, anchor.session_id) if anchor.session_id else None
    wanted = anchor.around_message_id
    if wanted is None:
        if named is None:
            raise refusal("empty_anchor")
        return Located(named)
    message = await transcripts.message(call.archive, wanted)
    if message and named and message.session_id == named.id:
        return Located(named, message)
    holders = await catalog.with_prefix(call.archive, message.session_id, call.limits, 1) if message else []
    if not (message and holders and holders[0].id == message.session_id):
        raise refusal("unknown_message", message=wanted)
    if named is None:
        return Located(holders[0], message)
    if await catalog.root(call.archive, named) != await catalog.root(call.archive, holders[0]):
        raise refusal("message_elsewhere", message=wanted, named=named.id)
    return Located(holders[0], message, hint("rebound", message=wanted, actual=holders[0].id, named=named.id))


async def _session(call: Call, session_id: str) -> StoredSession:
    """Where sessions share their tool's id, the filters say which one is meant."""
    asked = call.request
    if asked.project or asked.profile or asked.source:
        passing = await catalog.with_prefix(call.archive, session_id, call.filters, 2)
        if len(passing) == 1 and passing[0].native_id == session_id:
            return passing[0]
    if call.indexing and not await catalog.with_prefix(call.archive, session_id, call.limits, 1):
        raise refusal("session_not_indexed_yet", session=session_id)
    return await catalog.find(call.archive, session_id, call.limits)


async def thread_of(call: Call, session: StoredSession) -> Thread:
    return Thread(call.archive, await catalog.conversation(call.archive, session.conversation, call.limits))
