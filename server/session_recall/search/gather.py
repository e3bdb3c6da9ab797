"""Fetches posting lists within a scope, doing bounded work however common the words are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from session_recall.archive import index, slots
from session_recall.archive.index import Slots
from session_recall.archive.reader import Snapshot
from session_recall.archive.scope import Scope
from session_recall.errors import IndexDamagedError
from session_recall.search import weights
from session_recall.search.forms import Sought

# Up to this many episodes, seeking to each is cheaper than scanning past the others.
_FEW_EPISODES = 24
_FEWEST_SAMPLED = 600
_ENOUGH_EPISODES = 50


def union(*lists: Slots) -> Slots:
    merged = np.sort(np.concatenate(lists), kind="stable")
    return merged[np.append(True, merged[1:] != merged[:-1])] if len(merged) else merged


def episode_count(found: Slots) -> int:
    """Of a posting list, in which an episode's slots stand together."""
    keys = found >> slots.EPISODE_SHIFT
    return int(np.count_nonzero(keys[1:] != keys[:-1])) + bool(len(keys))


@dataclass(slots=True)
class Postings:
    sought: Sought
    found: Slots
    is_whole: bool
    """False for a term too common to read in full: `found` is then a sample, or empty."""


@dataclass(slots=True, frozen=True)
class Gatherer:
    archive: Snapshot
    scope: Scope
    roles: Collection[str]
    newest: bool = True

    def size(self, sought: Sought) -> int:
        return sought.in_prose * self._wants_prose + sought.in_tools * ("tool" in self.roles)

    async def whole(self, terms: Sequence[Sought]) -> list[Postings]:
        lists = await self._fetch([sought.expression for sought in terms])
        return [Postings(sought, found, True) for sought, found in zip(terms, lists, strict=True)]

    async def rarest_first(self, terms: Sequence[Sought]) -> list[Postings]:
        if self._is_narrow:
            return await self.whole(terms)
        room, rare, common = self._budget, list[Sought](), list[Sought]()
        for sought in sorted(terms, key=lambda sought: (sought.term.need == "framing", self.size(sought))):
            cost = self.size(sought) * self.scope.share
            # A phrase is usually far rarer than its words, and FTS5 skips along the rarest of them.
            cost /= 1 if sought.is_counted else 2
            (rare if cost <= room else common).append(sought)
            room -= cost * (cost <= room)
        gathered = await self.whole(rare) + [
            Postings(sought, index.numbers(None), False) for sought in common
        ]
        self._check(gathered)
        await self._sample(gathered)
        by_term = {id(postings.sought): postings for postings in gathered}
        return [by_term[id(sought)] for sought in terms]

    async def some(self, terms: Sequence[Sought]) -> list[Slots]:
        return await self._fetch([sought.expression for sought in terms], _FEWEST_SAMPLED)

    async def within(self, terms: Sequence[Sought], episodes: Sequence[int]) -> list[Slots]:
        return await self._read(
            [sought.expression for sought in terms], [slots.span(key) for key in episodes]
        )

    async def _sample(self, gathered: list[Postings]) -> None:
        """Where the rare terms name too few candidates, let the common ones name their most recent."""
        common = [p for p in gathered if not p.is_whole and p.sought.term.need != "framing"]
        rare = [p.found for p in gathered if p.is_whole and p.sought.term.need != "framing"]
        if not common or (rare and max(map(episode_count, rare)) >= _ENOUGH_EPISODES):
            return
        limit = _FEWEST_SAMPLED if any(map(len, rare)) else weights.POSTINGS_BUDGET // 2
        together = " AND ".join(f"({postings.sought.expression})" for postings in common)
        expressions = list(dict.fromkeys([common[0].sought.expression, together]))
        samples = await self._fetch(expressions, limit)
        if episode_count(samples[0]) < _ENOUGH_EPISODES:
            # The filters, or one huge session, used the sample up.
            samples = await self._fetch(expressions)
        for postings in common:
            postings.found = samples[-1]
        common[0].found = union(*samples)

    def _check(self, gathered: list[Postings]) -> None:
        unfiltered = (
            self.scope.episodes is None
            and self.scope.hidden is None
            and {"user", "assistant"} <= {*self.roles}
        )
        for postings in gathered:
            sought = postings.sought
            if (
                unfiltered
                and postings.is_whole
                and sought.is_counted
                and self.size(sought)
                and not len(postings.found)
            ):
                raise IndexDamagedError("The search index lacks a word that its vocabulary lists.")

    @property
    def _budget(self) -> float:
        growth = max(1, self.archive.meta.get("turns", 0) / weights.BUDGET_TURNS) ** weights.BUDGET_GROWTH
        return float(weights.POSTINGS_BUDGET * growth)

    @property
    def _wants_prose(self) -> bool:
        return "user" in self.roles or "assistant" in self.roles

    @property
    def _is_narrow(self) -> bool:
        return self.scope.episodes is not None and len(self.scope.episodes) <= _FEW_EPISODES

    async def _fetch(self, expressions: list[str], limit: int = -1) -> list[Slots]:
        if self._is_narrow and self.scope.episodes is not None:
            return await self._read(expressions, [slots.span(key) for key in self.scope.episodes.tolist()])
        if shelves := " OR ".join(f'"{shelf}"' for shelf in self.scope.shelves):
            expressions = [f"({expression}) AND ({shelves})" for expression in expressions]
        return await self._read(expressions, [self.scope.span], limit)

    async def _read(self, expressions: list[str], spans: list[index.Span], limit: int = -1) -> list[Slots]:
        tables = [False] * self._wants_prose + [True] * ("tool" in self.roles)
        newest = self.newest and limit > 0
        parts = [
            await index.postings(self.archive, expressions, spans, tools=tools, limit=limit, newest=newest)
            for tools in tables
        ]
        return [self.admitted(np.concatenate(lists)) for lists in zip(*parts, strict=True)]

    def admitted(self, found: Slots) -> Slots:
        if self.scope.episodes is not None or self.scope.hidden is not None:
            found = found[self.scope.admits(found)]
        if ("user" in self.roles) != ("assistant" in self.roles):
            found = found[np.isin(found & slots.VOICE_MASK, [slots.VOICES[role] for role in self.roles])]
        return found
