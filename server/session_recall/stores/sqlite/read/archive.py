"""`Archive` on SQLite. Every query of messages costs what it returns, however long the session."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from session_recall.model.stored import SHORT_CONVERSATION_TURNS, Episode, OpenPrompt, StoredMessage
from session_recall.model.transcript import HEADLESS_SOURCES, ONE_SHOT_MESSAGES, Message
from session_recall.stores.base import Stretch
from session_recall.stores.sqlite.read.catalog import Catalog
from session_recall.stores.sqlite.read.events import EventReader
from session_recall.stores.sqlite.read.reader import as_json
from session_recall.stores.sqlite.rows import Standing
from session_recall.text.boilerplate import without_boilerplate

_COLUMNS = "m.id, s.id, m.position, m.role, m.kind, m.tool, m.at, m.text, m.call_id, m.failed"
_SELECT = f"SELECT {_COLUMNS} FROM messages m JOIN sessions s ON s.key = m.session"
# Whether the conversation of `sessions s` is short. Its turns are counted only as far as that needs.
IS_SHORT = (
    "(SELECT coalesce(sum(turns), 0) FROM (SELECT turns FROM sessions k CROSS JOIN episodes ON session = k.key "
    f"WHERE k.conversation = s.conversation AND turns LIMIT {SHORT_CONVERSATION_TURNS})) < {SHORT_CONVERSATION_TURNS}"
)
_IS_BACKGROUND = (
    f"e.background OR (s.source IN {HEADLESS_SOURCES} AND s.message_count <= {ONE_SHOT_MESSAGES}) IS TRUE"
)
_WORKS_FOR = (
    "CASE s.source WHEN 'subagent' "
    "THEN coalesce((SELECT conversation FROM sessions WHERE key = s.parent), s.conversation) END"
)
EPISODE_COLUMNS = (
    "e.key, e.session, s.conversation, e.first_position, e.last_position, e.started_at, e.ended_at, e.turns, "
    f"{IS_SHORT}, {_IS_BACKGROUND}, s.project, s.repository, s.branch, {_WORKS_FOR}"
)
_MOST_TOOLS_NAMED = 8
_MOST_OPEN_PROMPTS = 10


class SqliteArchive(Catalog, EventReader):
    async def episodes(self, sessions: Iterable[int]) -> list[Episode]:
        query = (
            f"SELECT {EPISODE_COLUMNS} FROM json_each(?) j CROSS JOIN sessions s ON s.key = j.value "
            "CROSS JOIN episodes e ON e.session = s.key"
        )
        return [Episode(*row) for row in await self._snapshot.rows(query, (as_json(sessions),))]

    async def messages(self, ids: Iterable[int]) -> dict[int, StoredMessage]:
        query = f"{_SELECT} WHERE m.id IN (SELECT value FROM json_each(?))"
        return {row[0]: _stored(*row) for row in await self._snapshot.rows(query, (as_json(ids),))}

    async def read(
        self, stretch: Stretch, count: int, *, skip: int = 0, backwards: bool = False
    ) -> list[StoredMessage]:
        where, values = _within(stretch)
        query = (
            f"{_SELECT} WHERE {where} ORDER BY m.position {'DESC' if backwards else 'ASC'} LIMIT ? OFFSET ?"
        )
        return [_stored(*row) for row in await self._snapshot.rows(query, (*values, count, skip))]

    async def count(self, stretch: Stretch) -> int:
        where, values = _within(stretch)
        (count,) = await self._snapshot.column(f"SELECT count(*) FROM messages m WHERE {where}", values)
        return int(count)

    async def first_position(self, session: int, since: float) -> int | None:
        found = await self._snapshot.column(
            "SELECT position FROM messages WHERE session = :session AND at >= :since AND position >= "
            "(SELECT min(first_position) FROM episodes WHERE session = :session AND +ended_at >= :since) "
            "ORDER BY position LIMIT 1",
            {"session": session, "since": since},
        )
        return found[0] if found else None

    async def neighbours(self, message_ids: Sequence[int]) -> list[tuple[int, StoredMessage]]:
        nearest = (
            "(SELECT id FROM messages n WHERE n.session = a.session AND n.position {} a.position "
            "AND n.role != 'tool' AND n.kind = 'turn' ORDER BY n.position {} LIMIT 1)"
        )
        found = await self._snapshot.rows(
            f"SELECT a.id, {_COLUMNS} FROM json_each(?) j CROSS JOIN messages a ON a.id = j.value "
            f"CROSS JOIN messages m ON m.id IN ({nearest.format('<', 'DESC')}, {nearest.format('>', 'ASC')}) "
            "CROSS JOIN sessions s ON s.key = m.session",
            (as_json(message_ids),),
        )
        return [(row[0], _stored(*row[1:])) for row in found]

    async def tools_called(self, message_ids: Sequence[int]) -> dict[int, list[str]]:
        found = await self._snapshot.rows(
            "SELECT m.id, (SELECT group_concat(DISTINCT c.tool) FROM messages c WHERE c.session = m.session "
            " AND c.position > m.position AND c.position < coalesce((SELECT min(position) FROM messages n "
            "  WHERE n.session = m.session AND n.position > m.position AND n.role != 'tool'), 1 << 40)) "
            "FROM messages m WHERE m.id IN (SELECT value FROM json_each(?)) AND m.role != 'tool'",
            (as_json(message_ids),),
        )
        return {message: names.split(",")[:_MOST_TOOLS_NAMED] for message, names in found if names}

    async def in_context(self, native_id: str) -> dict[int, int]:
        found = await self._snapshot.rows(
            "SELECT key, coalesce((SELECT max(position) FROM messages WHERE session = key "
            "AND role != 'tool' AND kind = 'summary'), 1) FROM sessions WHERE native_id = ?",
            (native_id,),
        )
        return dict(found)

    async def open_prompts(self, after: float, before: float) -> list[OpenPrompt]:
        found = await self._snapshot.rows(
            "SELECT s.key, p.position, p.at, p.text, instr(coalesce(m.tool, ''), 'session_search') > 0 "
            "FROM sessions s CROSS JOIN messages m ON m.session = s.key AND m.position = s.message_count "
            "CROSS JOIN messages p ON p.session = s.key AND p.position = "
            "(SELECT max(position) FROM messages WHERE session = s.key AND role = 'user') "
            "WHERE s.last_active BETWEEN ? AND ? AND m.role != 'assistant' ORDER BY s.last_active DESC LIMIT ?",
            (after, before, _MOST_OPEN_PROMPTS),
        )
        return [OpenPrompt(*row) for row in found]

    async def transcript(self, session: int) -> list[Message]:
        found = await self._snapshot.rows(
            "SELECT role, text, at, kind, tool, files, call_id, failed, branch FROM messages "
            "WHERE session = ? ORDER BY position",
            (session,),
        )
        return [
            Message(
                *(role, text, at, kind, tool, tuple(files.split("\n")) if files else ()),
                call_id=call_id,
                failed=bool(failed),
                branch=branch,
            )
            for role, text, at, kind, tool, files, call_id, failed, branch in found
        ]


def _stored(*columns: Any) -> StoredMessage:
    message = StoredMessage(*columns)
    text = without_boilerplate(message.text)
    return message if text is message.text else replace(message, text=text)


def _within(stretch: Stretch) -> tuple[str, tuple[object, ...]]:
    """Return the stretch as a condition on `messages m`, and its values."""
    where = "m.session = ? AND m.position > ? AND m.position < ? AND m.standing <= ? AND instr(?, m.role)"
    worst = Standing.COPY if stretch.with_copies else Standing.ECHO
    if stretch.own_words:
        where, worst = f"{where} AND m.kind = 'turn'", Standing.ASKS_RECALL
    return where, (stretch.session, stretch.after, stretch.before, int(worst), ",".join(stretch.roles))
