"""Finds the session and message that an anchor names."""

from msgspec import Struct

from session_recall.model.filters import Filters
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.stores.base import Archive
from session_recall.text.wording import hint, refusal
from session_recall.tool.call import Call
from session_recall.tool.request import Anchor
from session_recall.tool.thread import Thread


class Located(Struct):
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
    message = (await call.archive.messages([wanted])).get(wanted)
    if message and named and message.session_id == named.id:
        return Located(named, message)
    holders = await call.archive.with_prefix(message.session_id, call.limits, 1) if message else []
    if not (message and holders and holders[0].id == message.session_id):
        raise refusal("unknown_message", message=wanted)
    if named is None:
        return Located(holders[0], message)
    if await _root(call.archive, named) != await _root(call.archive, holders[0]):
        raise refusal("message_elsewhere", message=wanted, named=named.id)
    return Located(holders[0], message, hint("rebound", message=wanted, actual=holders[0].id, named=named.id))


async def _session(call: Call, session_id: str) -> StoredSession:
    """Where sessions share their tool's id, the filters say which one is meant."""
    asked = call.request
    if asked.project or asked.profile or asked.source:
        passing = await call.archive.with_prefix(session_id, call.filters, 2)
        if len(passing) == 1 and passing[0].native_id == session_id:
            return passing[0]
    if call.indexed is not None and not await call.archive.with_prefix(session_id, call.limits, 1):
        raise refusal("session_not_indexed_yet", session=session_id)
    return await session_named(call.archive, session_id, call.limits)


async def session_named(archive: Archive, session_id: str, limits: Filters) -> StoredSession:
    """Return the session with this id, or the only one whose id starts with it."""
    found = await archive.with_prefix(session_id, limits, 1)
    if not found:
        raise refusal("unknown_session", session=session_id)
    (first,) = found
    if first.id != session_id and (
        others := await archive.with_prefix(session_id, limits, 1, besides=first.id)
    ):
        raise refusal("ambiguous_session", session=session_id, one=first.id, other=others[0].id)
    return first


async def _root(archive: Archive, session: StoredSession) -> int:
    """Return the key of the session's oldest ancestor, which relatives share."""
    line = {session.key}
    while session.parent and session.parent not in line:
        line.add(session.parent)
        session = (await archive.sessions([session.parent]))[session.parent]
    return min(line) if session.parent else session.key


async def thread_of(call: Call, session: StoredSession) -> Thread:
    return Thread(call.archive, await call.archive.conversation(session.conversation, call.limits))
