"""Reading sessions: by id, by conversation, and by recency."""

from collections.abc import Iterable, Sequence

from session_recall.model.filters import Filters
from session_recall.model.stored import StoredSession
from session_recall.model.transcript import BACKGROUND_SOURCES
from session_recall.stores.sqlite.read.filters import Condition, episodes_overlap, sessions_where
from session_recall.stores.sqlite.read.reader import Snapshot

_MOST_SORTED = 50
_COLUMNS = (
    ", ".join(f"s.{name}" for name in StoredSession.__struct_fields__[:-3])
    + ", (SELECT id FROM sessions WHERE key = s.parent)"
)
_IN_ORDER = "ORDER BY s.depth, s.started_at, s.key"


class Catalog:
    """The methods of `Archive` that read sessions."""

    _columns = _COLUMNS

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    async def sessions(self, keys: Iterable[int]) -> dict[int, StoredSession]:
        where = Condition()
        where.clauses.append(where.among("s.key", keys))
        return {session.key: session for session in await self._select(where)}

    async def passing(self, filters: Filters) -> list[StoredSession]:
        where = await sessions_where(self._snapshot, filters)
        if filters.after is not None:
            where.clauses.append(f"s.last_active >= {where.bind(filters.after)}")
        if filters.before is not None:
            where.clauses.append(f"s.last_active < {where.bind(filters.before)}")
        return await self._select(where, "ORDER BY s.started_at, s.key")

    async def with_prefix(
        self, prefix: str, filters: Filters, count: int, *, besides: str | None = None
    ) -> list[StoredSession]:
        where = await sessions_where(self._snapshot, filters)
        start = where.bind(prefix)
        where.clauses.append(f"s.id >= {start} AND s.id < {start} || char(1114111)")
        if besides:
            other = where.bind(besides)
            where.clauses.append(
                f"s.id != {other} AND NOT (s.relation IS 'subagent' AND instr(s.id, {other}) = 1)"
            )
        return await self._select(where, f"ORDER BY s.id LIMIT {count}")

    async def conversation(self, key: int, limits: Filters) -> list[StoredSession]:
        where = await sessions_where(self._snapshot, limits)
        where.clauses.append(f"s.conversation = {where.bind(key)}")
        return await self._select(where, _IN_ORDER)

    async def children(self, parents: Sequence[StoredSession], limits: Filters) -> list[StoredSession]:
        where = await sessions_where(self._snapshot, limits)
        named = where.among("s.parent_id", [parent.native_id for parent in parents])
        forked = where.among("s.family", [parent.family for parent in parents if parent.family])
        where.clauses.append(f"({named} OR {forked})")
        keys = {parent.key for parent in parents}
        related = await self._select(where, _IN_ORDER)
        return [child for child in related if child.parent in keys and child.key not in keys]

    async def recent(
        self,
        filters: Filters,
        count: int,
        offset: int,
        *,
        oldest: bool = False,
        hide: str | None = None,
        with_background: bool = False,
    ) -> list[tuple[StoredSession, int]]:
        where = await sessions_where(self._snapshot, filters, delegated_too=True)
        table = "sessions s"
        if where.clauses and await self._many_pass(where):
            # Walking back in time fills a page sooner than sorting them all, which SQLite would choose.
            table += " INDEXED BY sessions_by_activity"
        if not (with_background or (filters.source or "").lower() in BACKGROUND_SOURCES):
            where.clauses.append(f"({where.among('s.source', BACKGROUND_SOURCES)}) IS NOT TRUE")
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
        total = f"(SELECT sum(o.message_count - iif(o.depth, o.inherited, 0)) {same_conversation})"
        order = "ASC" if oldest else "DESC"
        found = await self._snapshot.rows(
            f"SELECT {total}, {self._columns} FROM {table} WHERE {where.sql} "
            f"ORDER BY s.last_active {order}, s.key {order} LIMIT {count} OFFSET {offset}",
            where.parameters,
        )
        return [(StoredSession(*row[1:]), row[0]) for row in found]

    async def facets(self, limits: Filters) -> dict[str, list[str]]:
        memos, where = self._snapshot.memos, await sessions_where(self._snapshot, limits)
        if (key := ("facets", limits)) not in memos:
            memos[key] = await self._snapshot.rows(
                f"SELECT profile, agent, source, project FROM sessions s WHERE {where.sql} "
                "GROUP BY 1, 2, 3, 4 ORDER BY max(last_active) DESC",
                where.parameters,
            )
        columns = {"profile": (0,), "source": (1, 2), "project": (3,)}
        return {
            name: list(dict.fromkeys(row[n] for n in numbers for row in memos[key] if row[n]))
            for name, numbers in columns.items()
        }

    async def branches(self, filters: Filters, count: int) -> list[str]:
        where = await sessions_where(self._snapshot, filters)
        return await self._snapshot.column(
            "SELECT coalesce(b.name, s.branch) AS named FROM sessions s LEFT JOIN branches b ON b.session = s.key "
            f"WHERE named NOTNULL AND {where.sql} GROUP BY named ORDER BY max(s.last_active) DESC LIMIT {count}",
            where.parameters,
        )

    async def _select(self, where: Condition, order: str = "") -> list[StoredSession]:
        query = f"SELECT {self._columns} FROM sessions s WHERE {where.sql} {order}"
        return [StoredSession(*row) for row in await self._snapshot.rows(query, where.parameters)]

    async def _many_pass(self, where: Condition) -> bool:
        query = f"SELECT 1 FROM sessions s WHERE {where.sql} LIMIT 1 OFFSET {_MOST_SORTED}"
        return bool(await self._snapshot.rows(query, where.parameters))
