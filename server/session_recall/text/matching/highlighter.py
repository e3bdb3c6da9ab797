"""Finds a query's terms in a message's own text, and cuts the stretch that shows them best."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from session_recall.text.matching.phrases import Haystack, Span
from session_recall.text.patterns import regex

# How far beyond a passage a phrase that crosses its edge is looked for.
_PHRASE_REACH = 200

# The full stop in a list's "1." ends no sentence.
_sentence_start = regex(r"(?:(?<!^\d)[.!?]\s+|[。！？।\n]\s*)(?=\S)", re.MULTILINE)

Mark = tuple[int, int, int]
"""Start, end, and the number of the term."""


class Form(NamedTuple):
    """One way in which a term of the query is written."""

    term: int
    words: tuple[str, ...]
    weight: float
    is_prefix: bool = False
    typed: str | None = None
    """If given, only this text counts, with its symbols."""


class Highlighter:
    def __init__(self, forms: Sequence[Form]) -> None:
        self._forms = forms
        self._weights = {form.term: form.weight for form in forms}

    def marks(self, text: str) -> list[Mark]:
        """Return where the terms stand, in order; of two that overlap, the longer."""
        haystack = Haystack(text)
        found = [
            (start, end, form.term)
            for form in self._forms
            for start, end in (
                haystack.typed(form.typed, is_prefix=form.is_prefix)
                if form.typed
                else haystack.form(form.words, is_prefix=form.is_prefix)
            )
        ]
        kept: list[Mark] = []
        for mark in sorted(found, key=lambda mark: (mark[0], -mark[1])):
            if not kept or mark[0] >= kept[-1][1]:
                kept.append(mark)
            elif mark[1] > kept[-1][1]:
                kept[-1] = (kept[-1][0], mark[1], kept[-1][2])
        return kept

    def terms_in(self, text: str) -> set[int]:
        return {term for _, _, term in self.marks(text)}

    def may_be_in(self, text: str) -> set[int]:
        """As `terms_in`, but far sooner, and for parts of words too."""
        text = text.lower()
        return {term for word, term in self._shortest_forms if word in text}

    @cached_property
    def _shortest_forms(self) -> list[tuple[str, int]]:
        """Each form's longest word with its term, unless it only lengthens another word of that term."""
        found = {(max(form.words, key=len), form.term) for form in self._forms if form.words}
        return [
            (word, term)
            for word, term in found
            if all((word[:n], term) not in found for n in range(len(word)))
        ]

    def share(self, terms: set[int]) -> float:
        """Return how much of the query these terms are, from 0 to 1."""
        return sum(self._weights[term] for term in terms) / (sum(self._weights.values()) or 1)

    def best_start(self, text: str, chars: int, marks: list[Mark] | None = None) -> int:
        """Return where a stretch of this length should begin: at a sentence, a little before the densest terms."""
        if len(text) <= chars or not (marks := self.marks(text) if marks is None else marks):
            return 0
        at = self._densest(marks, chars)
        earliest = max(0, min(at - chars * 3 // 10, len(text) - chars))
        if earliest == 0:
            return 0
        sentence = _sentence_start.search(text, earliest, at + 1)
        return sentence.end() if sentence else text.find(" ", earliest, at) + 1 or earliest

    def phrase_start(self, text: str, at: int) -> int:
        """Return where the phrase that this offset cuts begins, or the offset if it cuts none."""
        if not at or all(len(form.words) == 1 for form in self._forms):
            return at
        return self._marks_within(text, at, at + 1)[0]

    def best_sentences(self, text: str, chars: int) -> Span | None:
        """Return the whole sentences or lines around the densest terms that fit, if even one does."""
        if len(text) <= chars:
            return 0, len(text)
        marks = self.marks(text)
        at = self._densest(marks, chars) if marks else 0
        bounds = [0, *(found.end() for found in _sentence_start.finditer(text)), len(text)]
        start = max(bound for bound in bounds if bound <= at)
        end = max(bound for bound in bounds if bound <= start + max(0, chars))
        return (min(bound for bound in bounds if bound >= end - chars), end) if end > start else None

    def snippet(self, text: str, chars: int, within: Span | None = None) -> str:
        """Return the best stretch of the text, or of a part of it, on one line and with its terms marked."""
        low, high, marks = self._marks_within(text, *(within or (0, len(text))))
        part = text[low:high]
        start = self.best_start(part, chars, marks)
        end = min(len(part), start + chars)
        if end < len(part) and (space := part.rfind(" ", end - 30, end)) > start:
            end = space
        pieces, at = ["…" if low + start else ""], start
        for first, last, _ in marks:
            if start <= first < end:
                end = max(end, min(last, end + 80))
                pieces += [part[at:first], ">>>", part[first : min(last, end)], "<<<"]
                at = min(last, end)
        return " ".join("".join([*pieces, part[at:end]]).split()) + ("…" if low + end < len(text) else "")

    def _marks_within(self, text: str, low: int, high: int) -> tuple[int, int, list[Mark]]:
        """Return the part's bounds, widened to any phrase that they cut, and its marks counted from its start."""
        origin = max(0, low - _PHRASE_REACH)
        nearby = self.marks(text[origin : high + _PHRASE_REACH])
        marks = [mark for mark in nearby if origin + mark[0] < high and origin + mark[1] > low]
        if marks:
            low, high = min(low, origin + marks[0][0]), max(high, origin + marks[-1][1])
        shift = origin - low
        return low, high, [(start + shift, end + shift, term) for start, end, term in marks]

    def _densest(self, marks: list[Mark], chars: int) -> int:
        def worth(first: int) -> float:
            within = {m[2] for m in marks[first : first + 40] if m[1] - marks[first][0] <= chars * 0.7}
            return sum(self._weights[term] for term in within)

        return marks[max(range(len(marks)), key=worth)][0]
