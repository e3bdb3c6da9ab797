"""One search: asks the index for promising episodes, and ranks what it gives."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from session_recall.model.filters import Filters
from session_recall.model.passage import Passage
from session_recall.search.features import Evidence
from session_recall.search.listing import Listing
from session_recall.search.planning.plan import Plan
from session_recall.search.rank import Hit, best_first, rank
from session_recall.search.scores import Scores
from session_recall.stores.arrays import Vector
from session_recall.stores.base import Archive, Index, Preference, Sort
from session_recall.text.matching.highlighter import Highlighter

FEWEST_EPISODES = 16
_SECOND_DEPTH = 20
_EVERY_EPISODE = 1 << 30


class Search:
    evidence: Evidence
    """That of the last ranking."""

    def __init__(self, archive: Archive, index: Index, plan: Plan, sort: Sort = "relevance") -> None:
        self.archive, self.index, self.plan, self.sort = archive, index, plan, sort
        self.vector: Vector | None = None
        self.here: Filters | None = None
        """What the sessions of the caller's project pass, if those are preferred."""
        self.hidden: Mapping[int, int] = {}
        """For some sessions, the position from which on they are left out."""
        self.being_asked: Mapping[int, int] = {}
        """For some sessions, the position of a prompt that may be this very question."""
        self._listing: Listing | None = None
        self._scores: Scores | None = None

    async def conversations(self, page: int, wanted: int, most_passages: int) -> tuple[list[Hit], bool]:
        """Return the best `wanted` hits, and whether there are more. `page` is how many the first page had."""
        hits, has_more = await self._ranked(page, most_passages)
        depth = _SECOND_DEPTH
        while has_more and len(hits) < wanted:
            # A deeper ranking may reorder the candidates, so append only new hits, keeping earlier pages stable.
            if depth > len(hits):
                deeper, has_more = await self._ranked(depth, most_passages * depth // page)
                hits += _not_among(hits, deeper)
            depth *= 4
        for earlier, hit in pairwise(hits) if self.sort != "relevance" else ():
            later = hit.anchor.message.at - earlier.anchor.message.at
            hit.is_out_of_order = later > 0 if self.sort == "newest" else later < 0
        return hits[:wanted], has_more or len(hits) > wanted

    async def whole(self, most_passages: int) -> list[Hit]:
        """Return every hit in a narrow scope."""
        scores, _ = await self.scored(_EVERY_EPISODE)
        return (await rank(scores, _EVERY_EPISODE, self.sort, most_passages))[0] if scores else []

    async def messages(self, first: int, count: int) -> tuple[list[Hit], Hit | None, int]:
        """Return a page of the matching messages in a narrow scope, the best one, and their number."""
        self._scores = scores = (await self.scored(_EVERY_EPISODE))[0]
        if scores is None:
            return [], None, 0
        listing = Listing(scores, self.sort)
        if not (total := len(listing.anchors)):
            # Only tool rows or the title match, so a turn stands in for them.
            hits, _ = await rank(scores, 1, self.sort, count)
            return hits[first:], next(iter(hits), None), len(hits)
        self._listing, hits = listing, await listing.page(first, count)
        return hits, (hits if first == 0 else await listing.page(0, 1))[0], total

    async def best_passages(self, most: int) -> list[Passage]:
        """Return the best of all that `messages` looked through, whether or not it listed their messages."""
        return (
            best_first((await rank(self._scores, _EVERY_EPISODE, "relevance", most))[0])
            if self._scores
            else []
        )

    def places(self, count: int) -> list[tuple[int, int, int]]:
        """Return the session, position and id of the best matches that `messages` counted, without reading them."""
        if self._listing is None:
            return []
        table, columns = self.evidence.passages, self._listing.anchors[:count]
        sessions = np.array([episode.session for episode in self.evidence.episodes])[table.episode[columns]]
        return list(
            zip(
                sessions.tolist(),
                table.position[columns].tolist(),
                table.message[columns].tolist(),
                strict=True,
            )
        )

    async def scored(self, episodes: int) -> tuple[Scores | None, bool]:
        """Return the scores of so many promising episodes, if any has a passage, and whether there are more."""
        plan, period = self.plan, self.plan.query.period
        prefer = Preference(self.sort, period.spans if period else (), self.vector, self.here)
        matches = await self.index.find(plan.lookups(), plan.scope, episodes, prefer)
        self.evidence = Evidence(plan, matches, self.index.size, self.hidden)
        if not len(self.evidence.passages.at):
            return None, matches.has_more
        scores = Scores(self.archive, self.evidence, self.being_asked)
        await scores.refine(self.sort)
        return scores, matches.has_more

    def highlighter(self) -> Highlighter:
        return self.plan.highlighter(self.evidence.shares.tolist(), list(map(np.any, self.evidence.holds)))

    async def _ranked(self, wanted: int, most_passages: int) -> tuple[list[Hit], bool]:
        # Ordered by time, many a candidate turns out to have the words only in passing.
        episodes = max(FEWEST_EPISODES, 2 * wanted) * (1 if self.sort == "relevance" else 2)
        while True:
            scores, has_unscored = await self.scored(episodes)
            hits, has_more = await rank(scores, wanted, self.sort, most_passages) if scores else ([], False)
            if has_more or not has_unscored:
                return hits, has_more
            episodes *= 4


def _not_among(earlier: list[Hit], hits: list[Hit]) -> list[Hit]:
    """A conversation with one result is the same result whichever of its episodes stands for it."""
    results = Counter(hit.episode.conversation for hit in hits)
    episodes = {hit.episode.key for hit in earlier}
    listed = {hit.episode.conversation for hit in earlier if results[hit.episode.conversation] == 1}
    return [hit for hit in hits if hit.episode.key not in episodes and hit.episode.conversation not in listed]
