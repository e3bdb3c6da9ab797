"""The part of the index that a search may see, in terms of episodes and slots."""

import time
from dataclasses import dataclass, replace

import numpy as np

from session_recall.archive import slots
from session_recall.archive.filters import Filters, episodes_overlap, sessions_where
from session_recall.archive.index import Slots, Span, among, numbers
from session_recall.archive.reader import Snapshot

# Past this, asking FTS5 to skip the other shelves costs more than it saves.
_MOST_SHELVES = 12
# How long after a prompt the search that it sets off may arrive.
ASKING_SECONDS = 300

_ENTRIES_OF = (
    f"entries x ON x.slot BETWEEN e.key << {slots.EPISODE_SHIFT} "
    f"AND ((e.key + 1) << {slots.EPISODE_SHIFT}) - 1"
)


@dataclass(slots=True, frozen=True)
class Scope:
    sessions: int
    episodes: Slots | None = None
    """None means all of them."""
    hidden: Slots | None = None
    shelves: tuple[str, ...] = ()
    share: float = 1.0
    """Roughly how much of a term's postings FTS5 will return within `span` and `shelves`."""

    @property
    def span(self) -> Span:
        if self.episodes is None:
            return 0, slots.LAST_SLOT
        if not len(self.episodes):
            return 0, 0
        return slots.span(int(self.episodes[0]))[0], slots.span(int(self.episodes[-1]))[1]

    def admits(self, found: Slots) -> "np.typing.NDArray[np.bool_]":
        allowed = np.ones(len(found), dtype=bool)
        if self.episodes is not None:
            allowed &= among(found >> slots.EPISODE_SHIFT, self.episodes)
        if self.hidden is not None:
            allowed &= ~among(found, self.hidden)
        return allowed

    def without(self, hidden: Slots) -> "Scope":
        if not len(hidden):
            return self
        return replace(
            self, hidden=np.sort(hidden) if self.hidden is None else np.union1d(self.hidden, hidden)
        )


async def resolve(archive: Snapshot, filters: Filters) -> Scope:
    if filters not in archive.memos:
        archive.memos[filters] = await _resolve(archive, filters)
    scope: Scope = archive.memos[filters]
    return scope


async def _resolve(archive: Snapshot, filters: Filters) -> Scope:
    if filters == Filters():
        return Scope(*await archive.column("SELECT count(*) FROM sessions"))
    where = await sessions_where(archive, filters)
    dated = episodes_overlap(filters, where)
    join = "JOIN" if where.clauses else "LEFT JOIN"  # SQLite omits a left join that nothing uses
    passing = f"episodes e {join} sessions s ON s.key = e.session"
    ((keys, sessions, shelves, turns),) = await archive.rows(
        "SELECT group_concat(e.key), count(DISTINCT e.session), group_concat(DISTINCT e.shelf), "
        f"total(e.turns) FROM {passing} WHERE {where.sql} AND {dated}",
        where.parameters,
    )
    scope = Scope(sessions, np.sort(numbers(keys)))
    names = tuple(shelves.split(",")) if shelves else ()
    by_shelf = bool(where.clauses) and len(names) <= _MOST_SHELVES
    if by_shelf or not where.clauses:
        scope = replace(
            scope, shelves=names if by_shelf else (), share=turns / max(1, archive.meta.get("turns", 0))
        )
    if dated == "1":
        return scope
    after, before = where.bind(filters.after or 0), where.bind(filters.before or float("inf"))
    (outside,) = await archive.column(
        f"SELECT group_concat(x.slot) FROM {passing} CROSS JOIN {_ENTRIES_OF} WHERE {where.sql} AND {dated} "
        f"AND (e.started_at < {after} OR e.ended_at >= {before}) AND (x.at < {after} OR x.at >= {before})",
        where.parameters,
    )
    return scope.without(numbers(outside))


async def _slots_from(archive: Snapshot, session: int, position: int) -> Slots:
    (found,) = await archive.column(
        f"SELECT group_concat(x.slot) FROM episodes e CROSS JOIN {_ENTRIES_OF} "
        "WHERE e.session = ?1 AND (e.last_position >= ?2 OR e.title NOTNULL) "
        "AND (x.slot & ?3 = ?4 OR (SELECT position FROM messages WHERE id = x.message) >= ?2)",
        (session, position, slots.VOICE_MASK, slots.VOICES["title"]),
    )
    return numbers(found)


async def in_context(archive: Snapshot, native_id: str) -> Slots:
    """What the caller's own session still has in its context: everything since its last compaction."""
    found = await archive.rows(
        "SELECT key, coalesce((SELECT max(position) FROM messages WHERE session = key "
        "AND role != 'tool' AND kind = 'summary'), 1) FROM sessions WHERE native_id = ?",
        (native_id,),
    )
    return np.concatenate([numbers(None), *[await _slots_from(archive, *row) for row in found]])


async def being_asked(archive: Snapshot, query: str) -> tuple[Slots, Slots]:
    """The turns that are calling us, and other prompts just typed and not yet answered, which may be.

    A client may write its call to the transcript only after our reply. So an open question counts as calling
    too, as does a prompt that is the query word for word.
    """
    found = await archive.rows(
        "SELECT s.key, instr(coalesce(m.tool, ''), 'session_search'), p.position, p.at >= ?1 - ?2, "
        "p.text GLOB '*[?？]*' OR (instr(?3, ' ') AND lower(p.text) = lower(?3)) "
        "FROM sessions s CROSS JOIN messages m ON m.session = s.key AND m.position = s.message_count "
        "CROSS JOIN messages p ON p.session = s.key AND p.position = "
        "(SELECT max(position) FROM messages WHERE session = s.key AND role = 'user') "
        "WHERE s.last_active BETWEEN ?1 - ?2 AND ?1 + ?2 AND m.role != 'assistant' "
        "ORDER BY s.last_active DESC LIMIT 10",
        (time.time(), ASKING_SECONDS, query),
    )
    calling, unanswered = [numbers(None)], [numbers(None)]
    for session, is_calling, prompt, is_recent, asks in found:
        if is_calling or is_recent:
            (calling if is_calling or asks else unanswered).append(
                await _slots_from(archive, session, prompt)
            )
    return np.concatenate(calling), np.concatenate(unanswered)
