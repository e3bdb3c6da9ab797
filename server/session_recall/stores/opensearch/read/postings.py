"""Reads posting lists from OpenSearch, which only matches: the ranking is ours."""

from collections.abc import Iterable, Sequence

import numpy as np

from session_recall.model.passage import VOICES
from session_recall.stores.arrays import Integers
from session_recall.stores.base import Counts, Lookup, Scope
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import all_of, among, any_of, buckets, starting, tally, within
from session_recall.stores.opensearch.read.episodes import Episodes, outlined
from session_recall.stores.opensearch.read.filters import dated
from session_recall.stores.opensearch.read.view import View
from session_recall.stores.passages import keys
from session_recall.stores.passages.outlines import Outlines
from session_recall.stores.passages.postings import Asked, PostingReader

# A cluster returns at most 65,535 buckets, unless it is set up otherwise.
_POSTINGS_A_PAGE = 40_000
# A prefix after another word is expanded from all the words of a shard. The limit only bounds the node's memory.
_MOST_EXPANSIONS = 100_000


class ClusterReader(PostingReader):
    def __init__(
        self, view: View, scope: Scope, narrowed: list[Json], size: Counts, *, newest: bool = True
    ) -> None:
        """`narrowed` are the clauses that choose the scope's sessions."""
        self._view, self._newest = view, newest
        self._clauses = [*narrowed, *dated("at", scope.filters)]
        share = view.count("passages", all_of(*self._clauses)) / max(1, sum(size)) if self._clauses else 1
        roles = scope.roles
        if roles is not None and ("user" in roles) != ("assistant" in roles):
            self._clauses.append(among("voice", [VOICES[role] for role in roles]))
        super().__init__(scope, size, share)

    async def sessions(self, term: Lookup) -> list[int]:
        """Return every session in scope that holds the term."""
        if term.locate is None and term.near is None:
            # As in `whole`, a phrase may be rare in files although its words are not.
            also_files = self._scope.roles is None and not term.is_counted
            for tables in (self._tables(term), [2] if also_files else []):
                if tables and (
                    found := self._view.values("passages", self._query(((term,), tables)), "session")
                ):
                    return found
            return []
        (postings,) = await self.whole([term])
        episodes = np.unique(postings.found >> keys.EPISODE_SHIFT).tolist()
        return self._view.values("episodes", among("episode", episodes), "session")

    async def _fetch(self, asked: list[Asked], limit: int | None = None) -> list[list[Integers]]:
        return self._read([self._query(each) for each in asked], limit)

    async def _within(self, asked: list[Asked], episodes: Sequence[int]) -> list[list[Integers]]:
        return self._read([all_of(self._query(each), among("episode", episodes)) for each in asked], None)

    async def _outlines(self, episodes: Sequence[int]) -> Outlines:
        return Episodes(self._view).outlines(episodes)

    async def _titles(self, episodes: Sequence[int]) -> dict[int, str | None]:
        return Episodes(self._view).titles(episodes)

    async def _texts(self, messages: Sequence[int]) -> Iterable[tuple[int, str]]:
        found = self._view.scan("messages", among("id", messages), ["id"], ["id", "text"])
        return [(each["id"], each["text"]) for each in found]

    def _outlined(self, found: Integers, outlines: Outlines) -> Integers:
        return outlined(found, outlines)

    def _query(self, asked: Asked) -> Json:
        terms, tables = asked
        return all_of(*map(_holding, terms), among("table", tables), *self._clauses)

    def _read(self, queries: list[Json], limit: int | None) -> list[list[Integers]]:
        """A tally of the postings is several times faster than a hit for each."""
        order = {"_key": "desc" if limit and self._newest else "asc"}
        page = limit or _POSTINGS_A_PAGE
        listing = tally("posting", page, shard_size=page, order=order)
        lists = []
        responses = self._view.search_all("passages", [{**listing, "query": query} for query in queries])
        for query, response in zip(queries, responses, strict=True):
            found = last_page = [each["key"] for each in buckets(response)]
            while not limit and len(last_page) == page:
                rest = {**listing, "query": all_of(query, within("posting", gt=found[-1]))}
                last_page = [each["key"] for each in buckets(self._view.search("passages", rest))]
                found = found + last_page
            lists.append(_by_table(np.array(found, dtype=np.int64)))
        return lists


def _holding(term: Lookup) -> Json:
    clauses: list[Json] = [{"match_phrase": {"tokens": " ".join(form)}} for form in term.forms]
    for form in term.prefixes:
        phrase = {
            "match_phrase_prefix": {"tokens": {"query": " ".join(form), "max_expansions": _MOST_EXPANSIONS}}
        }
        clauses.append(phrase if len(form) > 1 else starting("tokens", form[0]))
    return any_of(*clauses)


def _by_table(postings: Integers) -> list[Integers]:
    found, is_file = postings >> 1, postings & 1 == 1
    is_tool = found & keys.VOICE_MASK == VOICES["tool"]
    return [found[~is_tool], found[is_tool & ~is_file], found[is_file]]
