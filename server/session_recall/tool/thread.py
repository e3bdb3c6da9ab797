"""A conversation's sessions, read as one."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from session_recall.model.stored import EPISODE_GAP, StoredMessage, StoredSession
from session_recall.model.transcript import EVERY_ROLE, PROSE
from session_recall.stores.base import Archive, Stretch

_END = 1 << 40

Point = tuple[int, int]
"""A session's number in its thread, and a position in that session."""


class Thread(Struct, frozen=True):
    """What a continuation copied from its parent is passed over."""

    archive: Archive
    sessions: Sequence[StoredSession]

    @property
    def start(self) -> Point:
        return 0, 0

    @property
    def end(self) -> Point:
        return len(self.sessions) - 1, _END

    def point(self, message: StoredMessage) -> Point:
        return [session.id for session in self.sessions].index(message.session_id), message.position

    def session_of(self, message: StoredMessage) -> StoredSession:
        return self.sessions[self.point(message)[0]]

    async def between(
        self,
        start: Point,
        bound: Point,
        count: int,
        roles: Collection[str] = PROSE,
        *,
        own_words: bool = False,
        skip: int = 0,
    ) -> list[StoredMessage]:
        """Return up to `count` messages strictly between two points, nearest to `start` first."""
        step = 1 if start <= bound else -1
        low, high = sorted((start, bound))
        messages: list[StoredMessage] = []
        for number in range(start[0], bound[0] + step, step):
            if len(messages) >= count:
                break
            after, before = low[1] if number == low[0] else 0, high[1] if number == high[0] else _END
            stretch = Stretch(self.sessions[number].key, after, before, roles, number == 0, own_words)
            found = await self.archive.read(stretch, count - len(messages), skip=skip, backwards=step < 0)
            if skip:
                skip = 0 if found else skip - await self.archive.count(stretch)
            messages += found
        return messages

    async def everything(self, start: Point, bound: Point) -> list[StoredMessage]:
        return await self.between(start, bound, _END, EVERY_ROLE)

    async def during(self, after: float | None, before: float | None) -> tuple[Point, Point]:
        """Return the points just outside the messages of this time."""
        end = self.end if before is None else await self._first_since(before)
        if after is None:
            return self.start, end
        number, position = await self._first_since(after)
        return min((number, position - 1), end), end

    async def episodes(self) -> list[tuple[Point, Point]]:
        """Return the points just outside each episode. One that a compaction split in two is joined again."""
        numbers = {session.key: number for number, session in enumerate(self.sessions)}
        episodes = await self.archive.episodes(numbers)
        bounds: list[tuple[Point, Point]] = []
        previous_end = 0.0
        for each in sorted(episodes, key=lambda each: (numbers[each.session], each.first_position)):
            start = numbers[each.session], each.first_position - 1
            if bounds and each.started_at - previous_end < EPISODE_GAP:
                start = bounds.pop()[0]
            bounds.append((start, (numbers[each.session], each.last_position + 1)))
            previous_end = each.ended_at
        return bounds

    async def episode_around(self, point: Point) -> tuple[Point, Point, str | None]:
        """Return the bounds of the episode at this point and, if there are others, which one it is."""
        episodes = await self.episodes() or [(self.start, self.end)]
        number = max(1, sum(start < point for start, _ in episodes))
        start, end = episodes[number - 1]
        which = f"{number} of {len(episodes)}" if len(episodes) > 1 else None
        return self.start if number == 1 else start, end, which

    async def tools_called(self, messages: Sequence[StoredMessage]) -> dict[int, list[str]]:
        return await self.archive.tools_called([message.id for message in messages])

    async def _first_since(self, at: float) -> Point:
        for number, session in enumerate(self.sessions):
            if position := await self.archive.first_position(session.key, at):
                return number, position
        return self.end
