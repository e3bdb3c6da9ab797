"""Finds the session and message that an anchor names."""

from dataclasses import dataclass

from session_recall.archive import catalog, transcripts
from session_recall.archive.catalog import StoredSession
from session_recall.archive.transcripts import Thread
from session_recall.errors import RequestError
from session_recall.model import StoredMessage
from session_recall.modes.call import Call
from session_recall.modes.hints import hint
from session_recall.modes.request import Anchor


@dataclass(slots=True)
class Located:
    session: StoredSession
    message: StoredMessage | None = None
    warning: str | None = None


async def locate(call: Call, anchor: Anchor) -> Located:
    named = await catalog.find(call.archive, anchor.session_id, call.limits) if anchor.session_id else None
    wanted = anchor.around_message_id
    if wanted is None:
        if named is None:
            raise RequestError("an anchor needs a session_id, an around_message_id, or both")
        return Located(named)
    message = await transcripts.message(call.archive, wanted)
    if message and named and message.session_id == named.id:
        return Located(named, message)
    holders = await catalog.with_prefix(call.archive, message.session_id, call.limits, 1) if message else []
    if not (message and holders and holders[0].id == message.session_id):
        raise RequestError(
            f"no message has the id {wanted}; use a match_message_id, or an id from a window, not a position"
        )
    if named is None:
        return Located(holders[0], message)
    if await catalog.root(call.archive, named) != await catalog.root(call.archive, holders[0]):
        raise RequestError(
            f"message {wanted} is not in session {named.id}; use an id from that session, not a position"
        )
    return Located(holders[0], message, hint("rebound", message=wanted, actual=holders[0].id, named=named.id))


async def thread_of(call: Call, session: StoredSession) -> Thread:
    return Thread(call.archive, await catalog.conversation(call.archive, session.conversation, call.limits))
