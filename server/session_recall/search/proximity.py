"""Reads a message's text for what posting lists do not show: how often the terms occur, and how close."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from session_recall.search import weights
from session_recall.search.forms import Sought
from session_recall.text.tokens import fold, tokenise

# Past this a message is a pasted file or log, and the rest of it counts only through its posting lists.
_MOST_CHARS = 12_000
_MOST_MENTIONS = 12
# Room for a short word or two: "reconnect of the socket" is as adjacent as "socket reconnect".
_ADJACENT_CHARS = 11

_Mention = tuple[int, int, int]
"""Start, end, and the number of the term."""


class Closeness(NamedTuple):
    frequency: float
    passage: float
    adjacent: float
    literal: float


class _Finder:
    """Finds one term in tokenised text. Searching for the start that its forms share is the fast way."""

    def __init__(self, sought: Sought) -> None:
        self._is_prefix = sought.is_prefix
        self._words = {form[0].encode() for form in sought.spellings if len(form) == 1}
        shared = bytes(
            same[0] for same in takewhile(lambda c: len(set(c)) == 1, zip(*self._words, strict=False))
        )
        self._starts = [b" " + start for start in ([shared] if len(shared) > 2 else self._words)]
        phrases = [" +".join(form) for form in sought.spellings if len(form) > 1]
        self._phrases = (
            f" (?:{'|'.join(phrases)}){'' if sought.is_prefix else '(?= )'}".encode() if phrases else None
        )

    def spans(self, tokens: bytes) -> list[tuple[int, int]]:
        found = (
            [each.span() for each in re.finditer(self._phrases, tokens)][:_MOST_MENTIONS]
            if self._phrases
            else []
        )
        for start in self._starts:
            at = tokens.find(start)
            while at >= 0 and len(found) < _MOST_MENTIONS:
                end = tokens.find(b" ", at + 1)
                if self._is_prefix or tokens[at + 1 : end] in self._words:
                    found.append((at, end))
                at = tokens.find(start, end)
        return found


class Proximity:
    def __init__(self, terms: Sequence[Sought], shares: Sequence[float], literals: Sequence[str]) -> None:
        self._shares = shares
        self._literals = literals
        self._finders = [_Finder(sought) for sought in terms]

    def measure(self, text: str, held: Sequence[bool], length_norm: float) -> Closeness:
        tokens = tokenise(text[:_MOST_CHARS])
        mentions: list[_Mention] = []
        frequency = 0.0
        for number, is_held in enumerate(held):
            if is_held:
                spans = self._finders[number].spans(tokens)
                mentions += [(start, end, number) for start, end in spans]
                count = len(spans) or 1
                frequency += self._shares[number] * count * (weights.SATURATION + 1) / (count + length_norm)
        mentions.sort()
        literal = 0.0
        if self._literals:
            folded = fold(text)
            literal = sum(typed in folded for typed in self._literals) / len(self._literals)
        return Closeness(frequency, self._best_passage(mentions), self._adjacent(mentions), literal)

    def _best_passage(self, mentions: list[_Mention]) -> float:
        inside = [0] * len(self._shares)
        best = score = 0.0
        first = 0
        for start, _, number in mentions:
            score += self._shares[number] * (not inside[number])
            inside[number] += 1
            while start - mentions[first][0] > weights.PASSAGE_CHARS:
                leaving = mentions[first][2]
                inside[leaving] -= 1
                score -= self._shares[leaving] * (not inside[leaving])
                first += 1
            best = max(best, score)
        return best

    def _adjacent(self, mentions: list[_Mention]) -> float:
        firsts = {
            min(one, other)
            for (_, end, one), (start, _, other) in pairwise(mentions)
            if abs(one - other) == 1 and 0 <= start - end <= _ADJACENT_CHARS
        }
        return sum(min(self._shares[first : first + 2]) for first in firsts)
