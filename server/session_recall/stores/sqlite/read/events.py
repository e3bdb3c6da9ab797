"""Reading the work record."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from session_recall.model.events import (
    MESSAGE_CHARS,
    QUOTING_KINDS,
    EventFilters,
    EventKind,
    Participant,
    Place,
    StoredEvent,
    Tally,
)
from session_recall.model.filters import Filters
from session_recall.stores.sqlite.read.filters import Condition, names_file, sessions_where
from session_recall.stores.sqlite.read.reader import Snapshot, as_json
from session_recall.text.dates import QUARTER_HOUR, by_local_day

_TEXT = (
    f"iif(v.kind IN {QUOTING_KINDS} AND v.text = '', "
    f"(SELECT substr(text, 1, {MESSAGE_CHARS}) FROM messages WHERE id = v.message), v.text)"
)
_COLUMNS = f"v.session, v.kind, {{}}, v.at, v.message, {_TEXT}, v.key, v.call, v.branch"
_EVENT = _COLUMNS.format("v.position")


class EventReader:
    """The methods of `Archive` that read events."""

    _snapshot: Snapshot

    async def events(
        self, wanted: EventFilters, count: int, offset: int = 0, *, newest: bool = False
    ) -> list[StoredEvent]:
        table, where = await self._passing(wanted)
        order = ", ".join(
            f"v.{name}{' DESC' if newest else ''}" for name in ("at", "session", "position", "number")
        )
        found = await self._snapshot.rows(
            f"SELECT {_EVENT} FROM (SELECT v.* FROM {table} WHERE {where.sql} ORDER BY {order} "
            f"LIMIT {count} OFFSET {offset}) v ORDER BY {order}",
            where.parameters,
        )
        return list(map(StoredEvent._make, found))

    async def tally(self, wanted: EventFilters) -> Tally:
        of_each_kind = "".join(f", count(*) FILTER (WHERE v.kind = {kind!r})" for kind in wanted.kinds)
        ((sessions, *counts),) = await self._counted(wanted, f"count(DISTINCT v.session){of_each_kind}")
        return Tally(
            {kind: count for kind, count in zip(wanted.kinds, counts, strict=True) if count}, sessions
        )

    async def days(self, wanted: EventFilters) -> dict[str, int]:
        columns = f"CAST(v.at / {QUARTER_HOUR} AS INTEGER), count(*)"
        return by_local_day(await self._counted(wanted, columns, "GROUP BY 1"))

    async def latest_events(self, sessions: Collection[int], kinds: Sequence[EventKind]) -> list[StoredEvent]:
        found = await self._snapshot.rows(
            f"SELECT {_COLUMNS.format('max(v.position)')} FROM json_each(?) j CROSS JOIN json_each(?) k "
            "CROSS JOIN events v ON v.session = j.value AND v.kind = k.value "
            "GROUP BY v.session, v.kind, coalesce(v.key, v.position) ORDER BY v.at, 3, v.number",
            (as_json(sessions), as_json(kinds)),
        )
        return list(map(StoredEvent._make, found))

    async def nearest_events(
        self, places: Sequence[Place], count: int = 1, *, backwards: bool = False
    ) -> list[list[StoredEvent]]:
        side, order = ("<", "DESC") if backwards else (">", "ASC")
        session, kind, position = (f"json_extract(j.value, '$[{number}]')" for number in range(3))
        same = f"session = {session} AND kind = {kind}"
        found = await self._snapshot.rows(
            f"SELECT j.key, {_EVENT} FROM json_each(?) j CROSS JOIN events v ON {same} AND position IN "
            f"(SELECT position FROM events WHERE {same} AND position {side} {position} "
            f"ORDER BY position {order} LIMIT {count})",
            (as_json(places),),
        )
        nearest: list[list[StoredEvent]] = [[] for _ in places]
        for row in sorted(found, key=lambda row: row[3], reverse=backwards):
            nearest[row[0]].append(StoredEvent._make(row[1:]))
        return nearest

    async def participants(self, conversations: Collection[int], limits: Filters) -> list[Participant]:
        where = await sessions_where(self._snapshot, limits)
        listed = f"json_each({where.bind(as_json(conversations))}) j"
        found = await self._snapshot.rows(
            f"SELECT s.conversation, s.key, 0, s.depth, s.started_at FROM {listed} "
            f"CROSS JOIN sessions s ON s.conversation = j.value WHERE {where.sql} UNION ALL "
            f"SELECT p.conversation, s.key, 1, p.depth, s.started_at FROM {listed} "
            "CROSS JOIN sessions p ON p.conversation = j.value CROSS JOIN sessions s ON s.parent_id = p.native_id "
            f"WHERE s.parent = p.key AND s.relation = 'subagent' AND {where.sql} ORDER BY 4, 5, 2",
            where.parameters,
        )
        return [
            Participant(conversation, session, bool(is_subagent))
            for conversation, session, is_subagent, *_ in found
        ]

    async def _counted(self, wanted: EventFilters, columns: str, grouping: str = "") -> list[Any]:
        """Counting visits every event that passes, so a broad count is kept until the archive changes."""
        is_broad = wanted.messages is None and wanted.sessions is None
        memos, key = (self._snapshot.memos, (wanted, columns)) if is_broad else ({}, None)
        if key not in memos:
            table, where = await self._passing(wanted)
            query = f"SELECT {columns} FROM {table} WHERE {where.sql} {grouping}"
            memos[key] = await self._snapshot.rows(query, where.parameters)
        return list(memos[key])

    async def _passing(self, wanted: EventFilters) -> tuple[str, Condition]:
        """Return what to select from, as `v`, and the condition."""
        filters = wanted.filters
        where = await sessions_where(self._snapshot, replace(filters, file=None))
        # The kinds are our own words, and SQLite must see them to use an index of some kinds only.
        kinds = f"v.kind IN ({', '.join(map(repr, wanted.kinds))})"
        if where.clauses:
            where.clauses = [f"v.session IN (SELECT s.key FROM sessions s WHERE {where.sql})"]
        if wanted.sessions is not None:
            where.clauses.append(where.among("v.session", wanted.sessions))
        table = "events v" if where.clauses else "events v INDEXED BY events_by_time"
        where.clauses += [kinds, "v.kind != 'answer'" if "answer" not in wanted.kinds else "1"]
        if filters.after is not None:
            where.clauses.append(f"v.at >= {where.bind(filters.after)}")
        if filters.before is not None:
            where.clauses.append(f"v.at < {where.bind(filters.before)}")
        if filters.branch:
            of_session = "(SELECT branch FROM sessions WHERE key = v.session)"
            where.clauses.append(f"coalesce(v.branch, {of_session}) = {where.bind(filters.branch)}")
        if filters.file:
            table = "events v"
            where.clauses += ["v.name NOTNULL", names_file(filters.file, where, "v.name", "v.path")]
        if wanted.messages is not None:
            ids = f"(SELECT value FROM json_each({where.bind(as_json(wanted.messages))}))"
            table = "events v"
            where.clauses.append(f"v.session IN (SELECT session FROM messages WHERE id IN {ids})")
            where.clauses.append(f"(+v.message IN {ids} OR +v.call IN {ids})")
        if wanted.commit:
            name = where.bind(wanted.commit)
            where.clauses.append(f"(instr(v.key, {name}) = 1 OR instr({name}, v.key) = 1)")
        if wanted.key_ending:
            ending = where.bind(wanted.key_ending.lower())
            where.clauses.append(f"lower(substr(v.key, -length({ending}))) = {ending}")
        if wanted.text:
            where.clauses.append(f"v.text = {where.bind(wanted.text)}")
        if set(wanted.kinds) <= {"commit", "pull_request"}:
            table = "events v INDEXED BY events_of_git"
            where.clauses.append("v.kind IN ('commit', 'pull_request', 'push')")
        return table, where
