"""Reads posting lists within a scope, doing bounded work however common the words are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from session_recall.errors import IndexDamagedError
from session_recall.model.passage import VOICES
from session_recall.stores.base import Counts, Integers, Lookup, Scope
from session_recall.stores.sqlite.index import keys, outlines
from session_recall.stores.sqlite.index.extent import Extent, among, numbers
from session_recall.stores.sqlite.read.reader import Snapshot, as_json

# How many postings are read to choose episodes, rarest terms first. Commoner terms are looked up in those alone.
_BUDGET, _BUDGET_PER_TERM = 17_000, 1_000
# Past this many passages even rare words have long lists, and the budget grows by this power of the size.
_LARGE_INDEX, _BUDGET_GROWTH = 500_000, 0.7
# Up to this many episodes, seeking to each is cheaper than scanning past the others.
FEW_EPISODES = 24
_FEWEST_SAMPLED = 600
_ENOUGH_EPISODES = 50
# A word that more passages of files hold is part of the code, and says nothing of a conversation.
_RARE_IN_FILES = 30
# Of a term that only suggests passages, the newest so many have their text checked.
_MOST_VERIFIED = 400
_WORDS_A_PASSAGE = 40  # at least
_NOTHING = numbers(None)


def union(*lists: Integers) -> Integers:
    """Return the distinct values of the lists, in order."""
    merged: Integers = np.concatenate([_NOTHING, *lists])
    if len(merged) < 2 or (merged[1:] > merged[:-1]).all():
        return merged
    merged.sort(kind="stable")
    return merged.compress(np.append(True, merged[1:] != merged[:-1]))


def _episode_count(found: Integers) -> int:
    return int(np.count_nonzero(np.diff(found >> keys.EPISODE_SHIFT, prepend=-1)))


def _expression(term: Lookup) -> str:
    # Tokens hold only letters and digits, so no text can leave its quotes.
    whole = [f'"{" ".join(form)}"' for form in term.forms]
    return " OR ".join([*whole, *(f'"{" ".join(form)}"*' for form in term.prefixes)])


@dataclass(slots=True)
class Postings:
    term: Lookup
    found: Integers
    counts: Counts
    is_whole: bool = True
    """False for a term too common to read in full: `found` is then a sample, or empty."""


class PostingReader:
    def __init__(
        self, snapshot: Snapshot, scope: Scope, extent: Extent, size: Counts, *, newest: bool = True
    ) -> None:
        self._snapshot, self._scope, self._extent, self._size = snapshot, scope, extent, size
        self._newest = newest

    async def whole(self, terms: Sequence[Lookup]) -> list[Postings]:
        """Return every passage in scope that holds each term."""
        plain = [term for term in terms if term.near is None]
        lists = dict(
            zip(plain, await self._fetch([(_expression(t), self._tables(t)) for t in plain]), strict=True)
        )
        # A phrase may be rare in files although its words are not.
        if self._scope.roles is None and (
            unseen := [
                t for t in plain if not t.is_counted and not any(map(len, lists[t])) and self._may_hold(t, 2)
            ]
        ):
            lists.update(zip(unseen, await self._fetch([(_expression(t), [2]) for t in unseen]), strict=True))
        gathered = []
        for term in terms:
            by_table = lists[term] if term.near is None else await self._near(term, term.near)
            if term.locate and not term.is_required:
                by_table = [found[-_MOST_VERIFIED:] for found in by_table]
            if term.locate:
                by_table = [await outlines.verified(self._snapshot, found, term.locate) for found in by_table]
            counts = term.counts if term.is_counted else None
            share = self._extent.share or 1
            counts = counts or Counts(*(round(len(found) / share) for found in by_table))
            gathered.append(Postings(term, union(*by_table), counts))
        return gathered

    async def rarest_first(self, terms: Sequence[Lookup]) -> list[Postings]:
        """Return the rare terms' postings in full, and of the others enough to choose some episodes."""
        if self._is_narrow:
            return await self.whole(terms)
        growth = max(1, sum(self._size) / _LARGE_INDEX) ** _BUDGET_GROWTH
        room, rare = max(_BUDGET, _BUDGET_PER_TERM * len(terms)) * growth, []
        for term in sorted(terms, key=lambda term: self._cost(term) / term.weight):
            if self._cost(term) <= room or term.locate:
                rare.append(term)
                room -= 0 if term.locate else self._cost(term)
        read = dict(zip(rare, await self.whole(rare), strict=True))
        gathered = [
            read.get(term) or Postings(term, _NOTHING, term.counts or Counts(), False) for term in terms
        ]
        self._check(gathered)
        await self._sample(gathered)
        return gathered

    async def within(self, terms: Sequence[Lookup], episodes: Sequence[int]) -> list[Integers]:
        asked = [(_expression(term), self._tables(term)) for term in terms]
        return [union(*by_table) for by_table in await self._read(asked, list(map(keys.span, episodes)))]

    def _may_hold(self, term: Lookup, table: int) -> bool:
        is_current = not self._snapshot.meta.get("bulk_batches")
        return bool((term.counts if term.counts and is_current else self._size)[table])

    def _tables(self, term: Lookup) -> list[int]:
        """Return the places in FTS_TABLES of the tables to read."""
        roles, counts = self._scope.roles, term.counts
        if roles is None:
            is_rare = counts is None or counts.files <= _RARE_IN_FILES or not (counts.prose or counts.tools)
            wanted = (True, True, is_rare)
        else:
            wanted = (roles != {"tool"}, "tool" in roles, "tool" in roles)
        return [table for table, is_wanted in enumerate(wanted) if is_wanted and self._may_hold(term, table)]

    def _cost(self, term: Lookup) -> float:
        postings = sum(term.counts[table] for table in self._tables(term)) if term.counts else 0
        # A phrase is usually far rarer than its words, and FTS5 skips along the rarest of them.
        return postings * self._extent.share / (1 if term.is_counted else 2)

    async def _near(self, term: Lookup, distance: int) -> list[Integers]:
        """Return the passages that hold the first word, and have each of the others in or beside them."""
        tables = self._tables(term)
        first, *others = await self._fetch([(_expression(Lookup((form,))), tables) for form in term.forms])
        reach = (1 + distance // _WORDS_A_PASSAGE + 1) << keys.NUMBER_SHIFT
        for other in others:
            first = [
                mine[theirs.searchsorted(mine - reach) < theirs.searchsorted(mine + reach)]
                for mine, theirs in zip(first, map(np.sort, other), strict=True)
            ]
        return first

    async def _sample(self, gathered: list[Postings]) -> None:
        """Where the rare terms name too few episodes, let the common ones name their most recent."""
        common = sorted(
            (p for p in gathered if not p.is_whole), key=lambda p: self._cost(p.term) / p.term.weight
        )
        common = [p for p in common if p.term.is_required] or common[:1]
        rare = [p.found for p in gathered if p.is_whole]
        if not common or any(_episode_count(found) >= _ENOUGH_EPISODES for found in rare):
            return
        together = " AND ".join(f"({_expression(postings.term)})" for postings in common)
        expressions = dict.fromkeys([_expression(common[0].term), together])
        asked = [(expression, self._tables(common[0].term)) for expression in expressions]
        limit = _FEWEST_SAMPLED if any(map(len, rare)) else _BUDGET // 2
        samples = [union(*by_table) for by_table in await self._fetch(asked, limit)]
        if _episode_count(samples[0]) < _ENOUGH_EPISODES:
            # The filters, or one huge session, used the sample up.
            samples = [union(*by_table) for by_table in await self._fetch(asked)]
        for postings in common:
            postings.found = samples[-1]
        common[0].found = union(*samples)

    def _check(self, gathered: list[Postings]) -> None:
        if self._extent.episodes is None and self._scope.roles is None:
            for each in gathered:
                if each.is_whole and each.term.is_counted and any(each.counts) and not len(each.found):
                    raise IndexDamagedError("The search index lacks a word that its vocabulary lists.")

    @property
    def _is_narrow(self) -> bool:
        return self._extent.episodes is not None and len(self._extent.episodes) <= FEW_EPISODES

    async def _fetch(
        self, asked: list[tuple[str, list[int]]], limit: int | None = None
    ) -> list[list[Integers]]:
        extent = self._extent
        if self._is_narrow and extent.episodes is not None:
            return await self._read(asked, list(map(keys.span, extent.episodes.tolist())))
        if tokens := " OR ".join(f'"{token}"' for token in extent.filter_tokens):
            asked = [(f"({expression}) AND ({tokens})", tables) for expression, tables in asked]
        return await self._read(asked, [extent.span], limit)

    async def _read(
        self, asked: list[tuple[str, list[int]]], spans: list[tuple[int, int]], limit: int | None = None
    ) -> list[list[Integers]]:
        """Return, for each FTS5 expression and each table, the keys that match within the spans."""
        found = [[_NOTHING] * len(keys.FTS_TABLES) for _ in asked]
        for number, table in enumerate(keys.FTS_TABLES):
            if not (wanted := [n for n, (_, tables) in enumerate(asked) if number in tables and spans]):
                continue
            parameters = {"terms": as_json(asked[n][0] for n in wanted), "spans": as_json(spans)}
            listings = await self._snapshot.column(
                self._query(table, spans != [(0, keys.LAST_KEY)], limit), parameters
            )
            for n, listing in zip(wanted, listings, strict=True):
                found[n][number] = self._admitted(numbers(listing))
        return found

    def _query(self, table: str, has_spans: bool, limit: int | None) -> str:
        """Return SQL that lists the matching keys for each of `:terms`."""
        matches = f"{table} WHERE {table} MATCH term.value"
        if has_spans:
            matches += " AND rowid BETWEEN low AND high"
        if limit:
            order = "DESC" if self._newest else "ASC"
            matches = f"(SELECT rowid FROM {matches} ORDER BY rowid {order} LIMIT {limit})"
        listing = f"(SELECT group_concat(rowid) FROM {matches})"
        if not has_spans:
            return f"SELECT {listing} FROM json_each(:terms) term"
        # SQLite checks the bounds again on every row, so they must not be parsed from JSON each time.
        return (
            "WITH span (low, high) AS MATERIALIZED "
            "(SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(:spans)) "
            f"SELECT (SELECT group_concat({listing}) FROM span) FROM json_each(:terms) term"
        )

    def _admitted(self, found: Integers) -> Integers:
        if self._extent.episodes is not None:
            found = found[among(found >> keys.EPISODE_SHIFT, self._extent.episodes)]
        roles = self._scope.roles
        if roles is not None and ("user" in roles) != ("assistant" in roles):
            found = found[np.isin(found & keys.VOICE_MASK, [VOICES[role] for role in roles])]
        return found
