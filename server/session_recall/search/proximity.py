"""Reads a message's text for what posting lists do not show: how close together the terms stand."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from session_recall.search import weights
from session_recall.search.forms import Sought
from session_recall.text.tokens import fold, tokenise

# Past this a message is a pasted file or log, and scores on its posting lists alone.
_MOST_CHARS = 12_000
# "reconnect of the socket" is as adjacent as "socket reconnect".
_ADJACENT_WORDS = 3


class Closeness(NamedTuple):
    passage: float = 0.0
    adjacent: float = 0.0
    literal: float = 0.0


class Proximity:
    def __init__(self, terms: Sequence[Sought], idf: Sequence[float], literals: Sequence[str]) -> None:
        self._idf = idf
        self._literals = literals
        self._by_first_word: dict[bytes, list[tuple[int, list[bytes]]]] = defaultdict(list)
        for number, sought in enumerate(terms):
            for form in sought.spellings:
                self._by_first_word[form[0].encode()].append((number, [word.encode() for word in form]))

    def measure(self, text: str) -> Closeness:
        tokens = tokenise(text[:_MOST_CHARS]).split()
        starts = self._by_first_word
        found = [
            (at, number)
            for at in [at for at, token in enumerate(tokens) if token in starts]
            for number, form in starts[tokens[at]]
            if len(form) == 1 or tokens[at : at + len(form)] == form
        ]
        literal = 0.0
        if self._literals:
            folded = fold(text)
            literal = sum(typed in folded for typed in self._literals) / len(self._literals)
        return Closeness(self._best_passage(found), self._adjacent(found), literal)

    def _best_passage(self, found: list[tuple[int, int]]) -> float:
        inside = [0] * len(self._idf)
        best = score = 0.0
        first = 0
        for at, number in found:
            score += self._idf[number] * (not inside[number])
            inside[number] += 1
            while at - found[first][0] > weights.PASSAGE_WORDS:
                leaving = found[first][1]
                inside[leaving] -= 1
                score -= self._idf[leaving] * (not inside[leaving])
                first += 1
            best = max(best, score)
        return best

    def _adjacent(self, found: list[tuple[int, int]]) -> float:
        pairs = {
            (min(one, other), max(one, other))
            for (at, one), (later, other) in pairwise(found)
            if abs(one - other) == 1 and 0 < later - at <= _ADJACENT_WORDS
        }
        return sum(min(self._idf[one], self._idf[other]) for one, other in pairs)
