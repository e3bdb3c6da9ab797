"""Reads posting lists within a scope, doing bounded work however common the words are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec import Struct

from session_recall.stores.arrays import Flags, Integers
from session_recall.stores.base import Counts, Lookup, Scope
from session_recall.stores.passages import keys
from session_recall.stores.passages.outlines import Outlines
from session_recall.text.tokens import LONGEST_PHRASE

Asked = tuple[tuple[Lookup, ...], list[int]]
"""Terms that a passage must all hold, and the tables to look in: places in `Counts`."""

# How many postings are read to choose episodes, rarest terms first. Commoner terms are looked up in those alone.
_BUDGET, _BUDGET_PER_TERM = 17_000, 1_000
# Past this many passages even rare words have long lists, and the budget grows by this power of the size.
_LARGE_INDEX, _BUDGET_GROWTH = 500_000, 0.7
_FEWEST_SAMPLED = 600
_ENOUGH_EPISODES = 50
# A word that more passages of files hold is part of the code, and says nothing of a conversation.
_RARE_IN_FILES = 30
# Of a term that only suggests passages, the text is checked newest first, in steps, until one finds it.
_VERIFIED_A_STEP, _MOST_VERIFIED = 400, 4_000
_WORDS_A_PASSAGE = 40  # at least
_MESSAGES_A_STEP = 500
_PROSE, _FILES = 0, 2
NOTHING: Integers = np.zeros(0, dtype=np.int64)


def union(*lists: Integers) -> Integers:
    """Return the distinct values of the lists, in order."""
    merged: Integers = np.concatenate([NOTHING, *lists])
    if len(merged) < 2 or (merged[1:] > merged[:-1]).all():
        return merged
    merged.sort(kind="stable")
    return merged.compress(np.append(True, merged[1:] != merged[:-1]))


def among(values: Integers, ordered: Integers) -> Flags:
    """`np.isin` for a sorted list, in a fraction of its time."""
    if not len(ordered):
        return np.zeros(len(values), dtype=bool)
    return np.equal(ordered.take(ordered.searchsorted(values), mode="clip"), values)


def _episode_count(found: Integers) -> int:
    return int(np.count_nonzero(np.diff(found >> keys.EPISODE_SHIFT, prepend=-1)))


class Postings(Struct):
    term: Lookup
    found: Integers
    counts: Counts
    unread: list[int] = []
    """The tables in which the term is too common to read in full. Of those, `found` has at most a sample."""

    @property
    def is_whole(self) -> bool:
        return not self.unread


class PostingReader(ABC):
    """Decides which lists to read, and how far. A store says how they are read."""

    def __init__(
        self, scope: Scope, size: Counts, share: float, *, is_narrow: bool = False, is_current: bool = True
    ) -> None:
        """`share` is roughly how much of a list is in scope. `is_current` is False while the vocabulary lags."""
        self._scope, self._size, self._share = scope, size, share
        self._is_narrow, self._is_current = is_narrow, is_current

    @abstractmethod
    async def _fetch(self, asked: list[Asked], limit: int | None = None) -> list[list[Integers]]:
        """Return, for each thing asked and each table, the keys in scope: in order, unless there is a limit."""

    @abstractmethod
    async def _within(self, asked: list[Asked], episodes: Sequence[int]) -> list[list[Integers]]:
        """As `_fetch`, for these episodes alone."""

    @abstractmethod
    async def _outlines(self, episodes: Sequence[int]) -> Outlines: ...

    @abstractmethod
    async def _titles(self, episodes: Sequence[int]) -> dict[int, str | None]: ...

    @abstractmethod
    async def _texts(self, messages: Sequence[int]) -> Iterable[tuple[int, str]]: ...

    async def whole(self, terms: Sequence[Lookup]) -> list[Postings]:
        """Return every passage in scope that holds each term."""
        plain = [term for term in terms if term.near is None]
        lists = await self._located([((term,), self._tables(term)) for term in plain])
        if further := [term for term in plain if self._is_worth_the_files(term, lists[term])]:
            for term, in_files in (await self._located([((term,), [_FILES]) for term in further])).items():
                lists[term] = [*lists[term][:_FILES], in_files[_FILES]]
        gathered = []
        for term in terms:
            by_table = (
                lists[term]
                if term.near is None
                else await self._checked(term, await self._near(term, term.near))
            )
            counts = term.counts if term.is_counted else None
            share = self._share or 1
            counts = counts or Counts(*(round(len(found) / share) for found in by_table))
            gathered.append(Postings(term, union(*by_table), counts))
        return gathered

    async def rarest_first(self, terms: Sequence[Lookup]) -> list[Postings]:
        """Return the rare terms' postings in full, and of the others enough to choose some episodes."""
        if self._is_narrow:
            return await self.whole(terms)
        affordable = self._affordable(terms)
        rare = [term for term, tables in affordable.items() if tables == self._tables(term)]
        read = dict(zip(rare, await self.whole(rare), strict=True))
        in_prose = [term for term in affordable if term not in read]
        lists = await self._fetch([((term,), [_PROSE]) for term in in_prose]) if in_prose else []
        said = {term: by_table[_PROSE] for term, by_table in zip(in_prose, lists, strict=True)}
        for term in set(terms).difference(rare):
            unread = [table for table in self._tables(term) if table not in affordable.get(term, ())]
            read[term] = Postings(term, union(said.get(term, NOTHING)), term.counts or Counts(), unread)
        gathered = [read[term] for term in terms]
        await self._sample(gathered)
        return gathered

    async def complete(self, gathered: Sequence[Postings], episodes: Sequence[int]) -> None:
        """Look up in these episodes the terms that were too common to read in full."""
        common = [postings for postings in gathered if not postings.is_whole]
        asked: list[Asked] = [((each.term,), each.unread) for each in common]
        for postings, by_table in zip(common, await self._within(asked, episodes), strict=True):
            postings.found = union(postings.found, *by_table)

    async def _located(self, asked: list[Asked]) -> dict[Lookup, list[Integers]]:
        fetched = zip(asked, await self._fetch(asked), strict=True)
        return {term: await self._checked(term, by_table) for ((term,), _), by_table in fetched}

    async def _checked(self, term: Lookup, by_table: list[Integers]) -> list[Integers]:
        """Return those of the candidates whose text has the term, if only the text can tell."""
        if not term.locate:
            return by_table
        verify = self._verified if term.is_required else self._newest_verified
        return [await verify(found, term.locate) for found in by_table]

    def _affordable(self, terms: Sequence[Lookup]) -> dict[Lookup, list[int]]:
        """Return the tables that the budget allows for each term, shortest lists first.

        A word that tool output repeats endlessly may still be rare in what was said, and is then read there alone.
        """
        growth = max(1, sum(self._size) / _LARGE_INDEX) ** _BUDGET_GROWTH
        room = max(_BUDGET, _BUDGET_PER_TERM * len(terms)) * growth
        choices = [(term, [_PROSE]) for term in terms if term.is_counted and _PROSE in self._tables(term)]
        choices += [(term, self._tables(term)) for term in terms]
        chosen: dict[Lookup, list[int]] = {}
        for term, tables in sorted(choices, key=lambda choice: self._cost(*choice) / choice[0].weight):
            more = 0 if term.locate else self._cost(term, tables) - self._cost(term, chosen.get(term, []))
            if more <= room:
                chosen[term] = tables
                # A long phrase seldom stands anywhere, so it must not take the room of a word.
                room -= 0 if any(len(form) >= LONGEST_PHRASE for form in term.forms) else more
        return chosen

    def _is_worth_the_files(self, term: Lookup, by_table: list[Integers]) -> bool:
        """A phrase may be rare in files although its words are not, and whoever edited a rare identifier has it."""
        if self._scope.roles is not None or _FILES in self._tables(term) or not self._may_hold(term, _FILES):
            return False
        found = Counts(*map(len, by_table))
        return found.are_few if term.is_identifier else not (term.is_counted or any(found))

    def _may_hold(self, term: Lookup, table: int) -> bool:
        return bool((term.counts if term.counts and self._is_current else self._size)[table])

    def _tables(self, term: Lookup) -> list[int]:
        """Return the places in `Counts` of the tables to read."""
        roles, counts = self._scope.roles, term.counts
        if roles is None:
            is_rare = counts is None or counts.files <= _RARE_IN_FILES or not (counts.prose or counts.tools)
            wanted = (True, True, is_rare)
        else:
            wanted = (roles != {"tool"}, "tool" in roles, "tool" in roles)
        return [table for table, is_wanted in enumerate(wanted) if is_wanted and self._may_hold(term, table)]

    def _cost(self, term: Lookup, tables: list[int]) -> float:
        postings = sum(term.counts[table] for table in tables) if term.counts else 0
        # A phrase is usually far rarer than its words, and an index skips along the rarest of them.
        return postings * self._share / (1 if term.is_counted else 2)

    async def _near(self, term: Lookup, distance: int) -> list[Integers]:
        """Return the passages that hold the first word, and have each of the others in or beside them."""
        tables = self._tables(term)
        first, *others = await self._fetch([((Lookup((form,)),), tables) for form in term.forms])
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
            (p for p in gathered if not p.is_whole),
            key=lambda p: self._cost(p.term, self._tables(p.term)) / p.term.weight,
        )
        common = [p for p in common if p.term.is_required] or common[:1]
        rare = [p.found for p in gathered if p.is_whole]
        if not common or any(_episode_count(found) >= _ENOUGH_EPISODES for found in rare):
            return
        alone_and_together = dict.fromkeys([(common[0].term,), tuple(postings.term for postings in common)])
        asked: list[Asked] = [(terms, self._tables(common[0].term)) for terms in alone_and_together]
        limit = _FEWEST_SAMPLED if any(map(len, rare)) else _BUDGET // 2
        samples = [union(*by_table) for by_table in await self._fetch(asked, limit)]
        if _episode_count(samples[0]) < _ENOUGH_EPISODES:
            # The filters, or one huge session, used the sample up.
            samples = [union(*by_table) for by_table in await self._fetch(asked)]
        for postings in common:
            postings.found = union(postings.found, samples[-1])
        common[0].found = union(common[0].found, samples[0])

    async def _newest_verified(
        self, found: Integers, locate: Callable[[str], list[tuple[int, int]]]
    ) -> Integers:
        """As `_verified`, for the newest keys that include any such."""
        newest = found[::-1][:_MOST_VERIFIED]
        for first in range(0, len(newest), _VERIFIED_A_STEP):
            if len(kept := await self._verified(newest[first : first + _VERIFIED_A_STEP], locate)):
                return kept
        return NOTHING

    async def _verified(self, found: Integers, locate: Callable[[str], list[tuple[int, int]]]) -> Integers:
        """Return those keys whose own text has part of what `locate` finds in its message."""
        if not len(found):
            return found
        found = np.sort(found)
        is_title = found & keys.VOICE_MASK == keys.TITLE_VOICE
        titles, found = found[is_title], found[~is_title]
        titled = await self._titles((titles >> keys.EPISODE_SHIFT).tolist()) if len(titles) else {}
        kept = [key for key in titles.tolist() if locate(titled.get(key >> keys.EPISODE_SHIFT) or "")]
        outlines = await self._outlines(np.unique(found >> keys.EPISODE_SHIFT).tolist())
        found = self._outlined(found, outlines)
        records = outlines.records[outlines.places(found)[0]]
        messages, spans = np.unique(records["message"]).tolist(), dict[int, list[tuple[int, int]]]()
        for first in range(0, len(messages), _MESSAGES_A_STEP):
            texts = await self._texts(messages[first : first + _MESSAGES_A_STEP])
            spans.update((message, locate(text)) for message, text in texts)
        for key, (message, start, end) in zip(
            found.tolist(), records[["message", "start", "end"]].tolist(), strict=True
        ):
            if any(first < end and start < last for first, last in spans.get(message, ())):
                kept.append(key)
        return np.array(kept, dtype=np.int64)

    def _outlined(self, found: Integers, outlines: Outlines) -> Integers:
        """Return the keys that the outlines have. In a store that reads one unchanging state, all are."""
        return found
