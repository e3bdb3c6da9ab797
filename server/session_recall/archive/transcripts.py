"""Reading messages in order. Every query here costs what it returns, however long the session."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from session_recall.archive.catalog import StoredSession
from session_recall.archive.layout import EPISODE_GAP
from session_recall.archive.reader import Snapshot, as_json
from session_recall.archive.rows import Standing
from session_recall.model import Message, StoredMessage

COLUMNS = "m.id, s.id, m.position, m.role, m.kind, m.tool, m.at, m.text"
_FROM = "FROM messages m JOIN sessions s ON s.key = m.session"
_END = 1 << 40
_MOST_TOOLS_NAMED = 8
PROSE = ("user", "assistant")

Place = tuple[int, int]
"""A session's index in its thread, and a position in that session."""


@dataclass(slots=True, frozen=True)
class Thread:
    """A conversation's sessions, read as one. What a continuation copied from its parent is passed over."""

    archive: Snapshot
    sessions: Sequence[StoredSession]

    @property
    def start(self) -> Place:
        return 0, 0

    @property
    def end(self) -> Place:
        return len(self.sessions) - 1, _END

    def place(self, message: StoredMessage) -> Place:
        return [session.id for session in self.sessions].index(message.session_id), message.position

    def session_of(self, message: StoredMessage) -> StoredSession:
        return self.sessions[self.place(message)[0]]

    async def between(
        self,
        origin: Place,
        bound: Place,
        count: int,
        roles: Collection[str] = PROSE,
        *,
        own_words: bool = False,
        skip: int = 0,
    ) -> list[StoredMessage]:
        """Up to `count` messages strictly between two places, nearest to `origin` first."""
        step = 1 if origin <= bound else -1
        low, high = sorted((origin, bound))
        messages: list[StoredMessage] = []
        for index in range(origin[0], bound[0] + step, step):
            if len(messages) >= count:
                break
            worst = Standing.ASKS_RECALL if own_words else Standing.ECHO if index else Standing.COPY
            where = (
                "m.session = ? AND m.position > ? AND m.position < ? AND m.standing <= ? "
                "AND instr(?, m.role)" + " AND m.kind = 'turn'" * own_words
            )
            positions = (low[1] if index == low[0] else 0, high[1] if index == high[0] else _END)
            parameters = (self.sessions[index].key, *positions, int(worst), ",".join(roles))
            found = await self.archive.rows(
                f"SELECT {COLUMNS} {_FROM} WHERE {where} "
                f"ORDER BY m.position {'ASC' if step > 0 else 'DESC'} LIMIT ? OFFSET ?",
                (*parameters, count - len(messages), skip),
            )
            if skip:
                query = f"SELECT count(*) FROM messages m WHERE {where}"
                skip = 0 if found else skip - (await self.archive.column(query, parameters))[0]
            messages += [StoredMessage(*row) for row in found]
        return messages

    async def everything(self, origin: Place, bound: Place) -> list[StoredMessage]:
        return await self.between(origin, bound, _END, (*PROSE, "tool"))

    async def during(self, after: float | None, before: float | None) -> tuple[Place, Place]:
        """The places just outside the messages of this time."""
        end = self.end if before is None else await self._first_from(before)
        if after is None:
            return self.start, end
        index, position = await self._first_from(after)
        return min((index, position - 1), end), end

    async def _first_from(self, at: float) -> Place:
        for index, session in enumerate(self.sessions):
            if found := await self.archive.column(
                "SELECT position FROM messages WHERE session = ?1 AND at >= ?2 AND position >= "
                "(SELECT min(first_position) FROM episodes WHERE session = ?1 AND +ended_at >= ?2) "
                "ORDER BY position LIMIT 1",
                (session.key, at),
            ):
                return index, found[0]
        return self.end

    async def episodes(self) -> list[tuple[Place, Place]]:
        """The places just outside each episode. One that a compaction split in two is joined again."""
        order = {session.key: index for index, session in enumerate(self.sessions)}
        found = await self.archive.rows(
            "SELECT session, first_position, last_position, started_at, ended_at FROM episodes "
            "WHERE session IN (SELECT value FROM json_each(?))",
            (as_json(order),),
        )
        bounds: list[tuple[Place, Place]] = []
        previous_end = 0.0
        for index, first, last, started_at, ended_at in sorted((order[row[0]], *row[1:]) for row in found):
            joins = bounds and started_at - previous_end < EPISODE_GAP
            bounds.append((bounds.pop()[0] if joins else (index, first - 1), (index, last + 1)))
            previous_end = ended_at
        return bounds

    async def episode_around(self, place: Place) -> tuple[Place, Place, str | None]:
        """The bounds of the episode at this place and, if there are others, which one it is."""
        episodes = await self.episodes() or [(self.start, self.end)]
        number = max(1, sum(start < place for start, _ in episodes))
        start, end = episodes[number - 1]
        which = f"{number} of {len(episodes)}" if len(episodes) > 1 else None
        return self.start if number == 1 else start, end, which

    async def tools_called(self, messages: Sequence[StoredMessage]) -> dict[int, list[str]]:
        """By message id, the tools that were called after it and before the next turn."""
        found = await self.archive.rows(
            "SELECT m.id, (SELECT group_concat(DISTINCT c.tool) FROM messages c WHERE c.session = m.session "
            " AND c.position > m.position AND c.position < coalesce((SELECT min(position) FROM messages n "
            "  WHERE n.session = m.session AND n.position > m.position AND n.role != 'tool'), ?)) "
            "FROM messages m WHERE m.id IN (SELECT value FROM json_each(?)) AND m.role != 'tool'",
            (_END, as_json(message.id for message in messages)),
        )
        return {message: names.split(",")[:_MOST_TOOLS_NAMED] for message, names in found if names}


async def message(archive: Snapshot, message_id: int) -> StoredMessage | None:
    found = await archive.rows(f"SELECT {COLUMNS} {_FROM} WHERE m.id = ?", (message_id,))
    return StoredMessage(*found[0]) if found else None


async def neighbours(archive: Snapshot, message_ids: Sequence[int]) -> list[tuple[int, StoredMessage]]:
    """The turn before and the turn after each message, each with that message's id."""
    nearest = (
        "(SELECT id FROM messages n WHERE n.session = a.session AND n.position {} a.position "
        "AND n.role != 'tool' AND n.kind = 'turn' ORDER BY n.position {} LIMIT 1)"
    )
    found = await archive.rows(
        f"SELECT a.id, {COLUMNS} FROM json_each(?) j CROSS JOIN messages a ON a.id = j.value "
        f"CROSS JOIN messages m ON m.id IN ({nearest.format('<', 'DESC')}, {nearest.format('>', 'ASC')}) "
        "CROSS JOIN sessions s ON s.key = m.session",
        (as_json(message_ids),),
    )
    return [(row[0], StoredMessage(*row[1:])) for row in found]


async def as_read(archive: Snapshot, session: int) -> list[Message]:
    """The session's messages as a source would yield them."""
    query = "SELECT role, text, at, kind, tool, files FROM messages WHERE session = ? ORDER BY position"
    return [
        Message(role, text, at, kind, tool, tuple(files.split("\n")) if files else ())
        for role, text, at, kind, tool, files in await archive.rows(query, (session,))
    ]


async def recap(archive: Snapshot, key: str) -> str | None:
    return next(iter(await archive.column("SELECT value FROM recaps WHERE key = ?", (key,))), None)
