"""Chooses whole sessions, to forget or to export."""

from session_recall.archive import catalog, transcripts
from session_recall.archive.catalog import StoredSession
from session_recall.archive.filters import Filters
from session_recall.archive.reader import Snapshot
from session_recall.model import Session


async def chosen(archive: Snapshot, session_id: str | None, filters: Filters) -> list[StoredSession]:
    """A named session brings its whole conversation, and the subagents that worked for it."""
    if session_id is None:
        return await catalog.matching(archive, filters)
    limits = filters.limits()
    named = await catalog.find(archive, session_id, limits)
    sessions: dict[int, StoredSession] = {}
    waiting = [named]
    for session in waiting:
        if session.key not in sessions:
            members = await catalog.conversation(archive, session.conversation, limits)
            sessions.update((member.key, member) for member in members)
            waiting += [
                kin for kin in await catalog.children(archive, members, limits) if kin.relation == "subagent"
            ]
    return list(sessions.values())


async def whole(archive: Snapshot, stored: StoredSession) -> Session:
    return Session(
        id=stored.native_id,
        agent=stored.agent,
        messages=await transcripts.as_read(archive, stored.key),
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
    )
