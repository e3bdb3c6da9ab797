"""Chooses whole sessions, to forget or to export."""

from msgspec.structs import replace

from session_recall.errors import RequestError
from session_recall.model.filters import Filters
from session_recall.model.stored import StoredSession
from session_recall.model.transcript import Session
from session_recall.stores.base import Archive
from session_recall.text import paths
from session_recall.tool.locate import session_named
from session_recall.tool.request import parse_request


def asked_for(session_id: str | None, **filters: str | None) -> tuple[str | None, Filters]:
    """Return the session or the filters that were given. No filter is dropped, but a blank one beside a session.

    The tool takes "", "none" and the like for "not given". Here that would widen what is erased or written out.
    """
    given = {name: value for name, value in filters.items() if value is not None}
    if session_id:
        given = {"session_id": session_id} | {name: value for name, value in given.items() if value}
    request = parse_request(given)
    for name, value in given.items():
        if getattr(request, name) in (None, ""):
            raise RequestError(f"`{name}` needs a value, not {value!r}.")
    if request.project and not paths.comparable(request.project).strip("/"):
        raise RequestError(
            f"`project` needs a folder's name or path; {request.project!r} would be every project."
        )
    if request.session_id and len(given) > 1:
        raise RequestError("Give either a session or filters, not both.")
    return request.session_id, Filters(**{name: getattr(request, name) for name in filters})


async def chosen(archive: Archive, session_id: str | None, filters: Filters) -> list[StoredSession]:
    """A named session brings its whole conversation, and the subagents that worked for it."""
    if session_id is None:
        return await archive.passing(filters)
    limits = filters.limits()
    named = await session_named(archive, session_id, limits)
    return await with_subagents(archive, await archive.conversation(named.conversation, limits), limits)


async def with_subagents(
    archive: Archive, sessions: list[StoredSession], limits: Filters
) -> list[StoredSession]:
    """Return the sessions and then the subagents that worked for them, in whatever folder."""
    found = {session.key: session for session in sessions}
    while sessions:
        children, sessions = await archive.children(sessions, limits), []
        for child in children:
            if child.relation == "subagent" and child.key not in found:
                members = await archive.conversation(child.conversation, limits)
                found.update((member.key, member) for member in members)
                sessions += members
    return list(found.values())


async def whole(stored: StoredSession, archive: Archive) -> Session | None:
    """Return the session with its messages, as a source would yield it. None if it has been erased since."""
    now = (await archive.sessions([stored.key])).get(stored.key)
    if now is None or now.id != stored.id:
        return None
    return replace(header_of(stored), messages=await archive.transcript(stored.key))


def header_of(stored: StoredSession) -> Session:
    """Return the session without its messages."""
    return Session(
        id=stored.native_id,
        agent=stored.agent,
        title=stored.title,
        source=stored.source,
        profile=stored.profile,
        project=stored.project,
        model=stored.model,
        started_at=stored.started_at,
        parent_id=stored.parent_id,
        relation=stored.relation,
        family=stored.family,
        resume=stored.resume,
        branch=stored.branch,
        repository=stored.repository,
    )
