"""`Index` on OpenSearch."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from session_recall.model.filters import Filters
from session_recall.stores.arrays import Integers
from session_recall.stores.base import Counts, Lookup, Matches, Preference, Scope
from session_recall.stores.opensearch.mappings import DAY_SHIFT, Json
from session_recall.stores.opensearch.queries import all_of, among, buckets, tally
from session_recall.stores.opensearch.read.episodes import Episodes, outlined
from session_recall.stores.opensearch.read.filters import Narrowing, dated
from session_recall.stores.opensearch.read.postings import ClusterReader
from session_recall.stores.opensearch.read.view import View
from session_recall.stores.opensearch.read.vocabulary import Vocabulary
from session_recall.stores.passages import keys
from session_recall.stores.passages.matches import matches
from session_recall.stores.passages.postings import NOTHING, union
from session_recall.stores.passages.shortlist import candidates, promising

_MOST_LANGUAGES = 100


class OpenSearchIndex(Vocabulary):
    lists_every_word = True

    def __init__(self, view: View, narrowing: Narrowing) -> None:
        super().__init__(view)
        self._narrowing = narrowing

    @property
    def size(self) -> Counts:
        return Counts(*(int(self._totals["aggregations"][name]["value"]) for name in Counts._fields))

    @property
    def languages(self) -> Sequence[str]:
        return sorted(each["key"] for each in buckets(self._totals))

    async def session_count(self, filters: Filters) -> int:
        return self._view.count(
            "sessions", all_of(*self._narrowing.clauses(filters), *dated("spans", filters))
        )

    async def conversations(self, term: Lookup, scope: Scope) -> set[int]:
        reader = ClusterReader(self._view, scope, self._narrowed(scope), self.size)
        return set(self._narrowing.conversations_of(await reader.sessions(term)))

    async def messages(self, term: Lookup, scope: Scope) -> set[int]:
        (postings,) = await ClusterReader(self._view, scope, self._narrowed(scope), self.size).whole([term])
        outline = Episodes(self._view).outlines(union(postings.found >> keys.EPISODE_SHIFT).tolist())
        return set(outline.records["message"][outline.places(outlined(postings.found, outline))[0]].tolist())

    async def find(self, terms: Sequence[Lookup], scope: Scope, count: int, prefer: Preference) -> Matches:
        narrowed = self._narrowed(scope)
        reader = ClusterReader(self._view, scope, narrowed, self.size, newest=prefer.sort != "oldest")
        gathered = await reader.rarest_first(terms)
        ordered = promising(gathered, self.size, prefer, DAY_SHIFT)
        here = self._episodes_passing(prefer.here) if prefer.here else NOTHING
        outline = Episodes(self._view).outlines(candidates(ordered, count, here), narrowed)
        await reader.complete(gathered, outline.episode_keys.tolist())
        for postings in gathered:
            postings.found = outlined(postings.found, outline)
        return matches(outline, gathered, scope, here, has_more=len(ordered) > count)

    async def embedded_share(self) -> float | None:
        return 0.0

    @cached_property
    def _totals(self) -> Json:
        body = tally("languages", _MOST_LANGUAGES)
        body["aggs"] |= {name: {"sum": {"field": name}} for name in Counts._fields}
        return self._view.search("sessions", body)

    def _episodes_passing(self, filters: Filters) -> Integers:
        sessions = self._view.values("sessions", all_of(*self._narrowing.clauses(filters)), "session")
        episodes = self._view.values("episodes", among("session", sessions), "episode")
        return np.array(sorted(episodes), dtype=np.int64)

    def _narrowed(self, scope: Scope) -> list[Json]:
        clauses = self._narrowing.clauses(scope.filters)
        if scope.conversations is not None:
            clauses.append(self._narrowing.in_conversations(scope.conversations))
        return clauses
