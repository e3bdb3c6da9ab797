"""Reading sessions: by id, by conversation, and by recency."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from session_recall.archive.filters import Condition, Filters, episodes_overlap, sessions_where
from session_recall.archive.reader import Snapshot, as_json
from session_recall.model import BACKGROUND_SOURCES, Relation
from session_recall.text.wording import refusal

_TITLE_CHARS = 80
_MOST_SORTED = 50


@dataclass(slots=True, frozen=True)
class StoredSession:
    key: int
    id: str
    native_id: str
    agent: str
    profile: str | None
    title: str | None
    source: str | None
    project: str | None
    model: str | None
    resume: str | None
    parent_id: str | None
    relation: Relation | None
    family: str | None
    gone: bool
    parent: int | None
    conversation: int
    preview: str | None
    started_at: float
    last_active: float
    message_count: int
    parent_session_id: str | None
    """The parent's id in the archive; `parent_id` is the one that the source gave."""

    @property
    def label(self) -> str:
        text = self.title or self.preview or "Untitled"
        limit = 2 * _TITLE_CHARS if self.title else _TITLE_CHARS
        return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


_SELECT = (
    f"SELECT {', '.join(f's.{column.name}' for column in fields(StoredSession)[:-1])}, "
    "(SELECT id FROM sessions WHERE key = s.parent) FROM sessions s"
)
_IN_ORDER = "ORDER BY s.depth, s.started_at, s.key"


async def by_keys(archive: Snapshot, keys: Iterable[int]) -> dict[int, StoredSession]:
    found = await archive.rows(f"{_SELECT} WHERE s.key IN (SELECT value FROM json_each(?))", (as_json(keys),))
    return {row[0]: StoredSession(*row) for row in found}


async def matching(archive: Snapshot, filters: Filters) -> list[StoredSession]:
    """Every session that passes, oldest first; here `before` asks that the session had ended by then."""
    where = await sessions_where(archive, filters)
    if filters.after is not None:
        where.clauses.append(f"s.last_active >= {where.bind(filters.after)}")
    if filters.before is not None:
        where.clauses.append(f"s.last_active < {where.bind(filters.before)}")
    found = await archive.rows(f"{_SELECT} WHERE {where.sql} ORDER BY s.started_at, s.key", where.parameters)
    return [StoredSession(*row) for row in found]


async def with_prefix(
    archive: Snapshot, prefix: str, limits: Filters, count: int, *, besides: str | None = None
) -> list[StoredSession]:
    """`besides` leaves out that session, and the subagents whose ids start with its id."""
    where = await sessions_where(archive, limits)
    start = where.bind(prefix)
    where.clauses.append(f"s.id >= {start} AND s.id < {start} || char(1114111)")
    if besides:
        other = where.bind(besides)
        where.clauses.append(
            f"s.id != {other} AND NOT (s.relation IS 'subagent' AND instr(s.id, {other}) = 1)"
        )
    found = await archive.rows(f"{_SELECT} WHERE {where.sql} ORDER BY s.id LIMIT {count}", where.parameters)
    return [StoredSession(*row) for row in found]


async def find(archive: Snapshot, session_id: str, limits: Filters) -> StoredSession:
    """The session with this id, or the only one that starts with it."""
    found = await with_prefix(archive, session_id, limits, 1)
    if not found:
        raise refusal("unknown_session", session=session_id)
    (first,) = found
    if first.id != session_id and (
        others := await with_prefix(archive, session_id, limits, 1, besides=first.id)
    ):
        raise refusal("ambiguous_session", session=session_id, one=first.id, other=others[0].id)
    return first


async def conversation(archive: Snapshot, key: int, limits: Filters) -> list[StoredSession]:
    """A conversation's sessions in reading order."""
    where = await sessions_where(archive, limits)
    query = f"{_SELECT} WHERE s.conversation = {where.bind(key)} AND {where.sql} {_IN_ORDER}"
    return [StoredSession(*row) for row in await archive.rows(query, where.parameters)]


async def root(archive: Snapshot, session: StoredSession) -> int:
    """The key of the session's oldest ancestor, which relatives share."""
    (key,) = await archive.column(
        "WITH RECURSIVE line(key, parent) AS (SELECT ?, ? UNION SELECT s.key, s.parent FROM line "
        "JOIN sessions s ON s.key = line.parent) SELECT key FROM line ORDER BY parent NOTNULL, key LIMIT 1",
        (session.key, session.parent),
    )
    return int(key)


async def children(archive: Snapshot, parents: list[StoredSession], limits: Filters) -> list[StoredSession]:
    where = await sessions_where(archive, limits)
    named = where.among("s.parent_id", [parent.native_id for parent in parents])
    forked = where.among("s.family", [parent.family for parent in parents if parent.family])
    found = await archive.rows(
        f"{_SELECT} WHERE ({named} OR {forked}) AND {where.sql} {_IN_ORDER}", where.parameters
    )
    keys = {parent.key for parent in parents}
    return [child for row in found if (child := StoredSession(*row)).parent in keys and child.key not in keys]


async def recent(
    archive: Snapshot,
    filters: Filters,
    count: int,
    offset: int,
    *,
    oldest: bool = False,
    hide: str | None = None,
    with_background: bool = False,
) -> list[tuple[StoredSession, int]]:
    """The latest passing session of each conversation, with the conversation's number of messages."""
    where = await sessions_where(archive, filters, delegated_too=True)
    by_activity = " INDEXED BY sessions_by_activity" * await _are_many(archive, where)
    if not (with_background or (filters.source or "").lower() in BACKGROUND_SOURCES):
        where.clauses.append(f"({where.among('s.source', list(BACKGROUND_SOURCES))}) IS NOT TRUE")
    where.clauses.append(
        f"NOT EXISTS (SELECT 1 FROM (SELECT * FROM sessions s WHERE {where.sql}) o "
        "WHERE o.conversation = s.conversation "
        "AND (o.last_active, o.depth, o.key) > (s.last_active, s.depth, s.key))"
    )
    same_conversation = "FROM sessions o WHERE o.conversation = s.conversation"
    if filters.after is not None or filters.before is not None:
        where.clauses.append(
            f"EXISTS (SELECT 1 {same_conversation} AND EXISTS "
            f"(SELECT 1 FROM episodes e WHERE e.session = o.key AND {episodes_overlap(filters, where)}))"
        )
    if hide:
        where.clauses.append(f"s.native_id != {where.bind(hide)}")
    total = f"(SELECT sum(o.message_count - iif(o.depth, o.inherited, 0)) {same_conversation}), "
    order = "ASC" if oldest else "DESC"
    found = await archive.rows(
        f"{_SELECT.replace('SELECT ', f'SELECT {total}', 1)}{by_activity} WHERE {where.sql} "
        f"ORDER BY s.last_active {order}, s.key {order} LIMIT {count} OFFSET {offset}",
        where.parameters,
    )
    return [(StoredSession(*row[1:]), row[0]) for row in found]


async def _are_many(archive: Snapshot, where: Condition) -> bool:
    """Then walking back in time finds a page sooner than sorting them all, which SQLite would choose."""
    query = f"SELECT 1 FROM sessions s WHERE {where.sql} LIMIT 1 OFFSET {_MOST_SORTED}"
    return bool(where.clauses) and bool(await archive.rows(query, where.parameters))


async def facets(archive: Snapshot, limits: Filters) -> dict[str, list[str]]:
    """The values that `profile`, `source` and `project` can take, most recently used first."""
    where = await sessions_where(archive, limits)
    if (key := ("facets", limits)) not in archive.memos:
        archive.memos[key] = await archive.rows(
            f"SELECT profile, agent, source, project FROM sessions s WHERE {where.sql} "
            "GROUP BY 1, 2, 3, 4 ORDER BY max(last_active) DESC",
            where.parameters,
        )
    columns = {"profile": (0,), "source": (1, 2), "project": (3,)}
    return {
        name: list(dict.fromkeys(row[n] for n in numbers for row in archive.memos[key] if row[n]))
        for name, numbers in columns.items()
    }
