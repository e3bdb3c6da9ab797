"""Finds the terms in a message's own text, and cuts the passage that shows them best."""

import re
from collections.abc import Sequence

from session_recall.search.forms import Sought
from session_recall.text.tokens import fold, is_unspaced

_MOST_MARKS = 2_000
_BETWEEN_WORDS = r"[\W_]{0,8}"
_full_width = re.compile("[\uff01-\uff5e]")
_sentence_start = re.compile(r"(?:[.!?]\s+|[。！？\n]\s*)(?=\S)")

Mark = tuple[int, int, int]
"""Start, end, and the number of the term."""


def _word_pattern(word: str) -> str:
    for spelt, symbol in (("plusplus", r"\+\+"), ("sharp", "#")):
        if word.endswith(spelt) and word != spelt:
            return f"{word.removesuffix(spelt)}(?:{symbol}|{spelt})"
    return word


def _is_boundary(text: str, at: int) -> bool:
    if at in (0, len(text)):
        return True
    before, after = text[at - 1], text[at]
    if not (before.isalnum() and after.isalnum()) or is_unspaced(before) or is_unspaced(after):
        return True
    return after.isupper() and (not before.isupper() or text[at + 1 : at + 2].islower())


class Highlighter:
    def __init__(self, terms: Sequence[Sought], idf: Sequence[float]) -> None:
        self._idf = idf
        self._forms = [
            (number, form, sought.is_prefix)
            for number, sought in enumerate(terms)
            if sought.term.need != "framing"
            for form in sought.spellings
        ]

    @property
    def words(self) -> list[str]:
        return list(
            dict.fromkeys(("" if is_unspaced(form[0]) else " ").join(form) for _, form, _ in self._forms)
        )

    def marks(self, text: str) -> list[Mark]:
        """Where the terms stand, in order; of two that overlap, the longer."""
        folded = fold(_full_width.sub(lambda letter: chr(ord(letter[0]) - 0xFEE0), text))
        found = [
            (start, end, number)
            for number, form, is_prefix in self._forms
            for start, end in _occurrences(text, folded, form, is_prefix)
        ]
        kept: list[Mark] = []
        for mark in sorted(found, key=lambda mark: (mark[0], -mark[1])):
            if not kept or mark[0] >= kept[-1][1]:
                kept.append(mark)
            elif mark[1] > kept[-1][1]:
                kept[-1] = (kept[-1][0], mark[1], kept[-1][2])
        return kept

    def best_start(self, text: str, chars: int, marks: list[Mark] | None = None) -> int:
        """Where a passage of this length should begin: at a sentence, a little before the densest terms."""
        marks = self.marks(text) if marks is None else marks
        if not marks or len(text) <= chars:
            return 0

        def worth(first: int) -> float:
            within = {m[2] for m in marks[first : first + 40] if m[1] - marks[first][0] <= chars * 0.7}
            return sum(self._idf[number] for number in within)

        at = marks[max(range(len(marks)), key=worth)][0]
        earliest = max(0, min(at - chars * 3 // 10, len(text) - chars))
        if earliest == 0:
            return 0
        sentence = _sentence_start.search(text, earliest, at + 1)
        return sentence.end() if sentence else text.find(" ", earliest, at) + 1 or earliest

    def snippet(self, text: str, chars: int) -> str:
        marks = self.marks(text)
        start = self.best_start(text, chars, marks)
        end = min(len(text), start + chars)
        if end < len(text) and (space := text.rfind(" ", end - 30, end)) > start:
            end = space
        pieces, at = ["…"] * (start > 0), start
        for first, last, _ in marks:
            if start <= first < end:
                end = max(end, min(last, end + 80))
                pieces += [text[at:first], ">>>", text[first : min(last, end)], "<<<"]
                at = min(last, end)
        return " ".join("".join([*pieces, text[at:end], "…" * (end < len(text))]).split())


def _occurrences(text: str, folded: str, form: tuple[str, ...], is_prefix: bool) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    if len(form) == 1 and not is_prefix and _word_pattern(form[0]) == form[0]:
        # The usual case, spared the cost of compiling a pattern.
        at = folded.find(form[0])
        while at >= 0 and len(spans) < _MOST_MARKS:
            spans.append((at, at + len(form[0])))
            at = folded.find(form[0], at + 1)
    else:
        tail = r"[^\W_]*" * (is_prefix and not is_unspaced(form[-1]))
        pattern = re.compile(_BETWEEN_WORDS.join(map(_word_pattern, form)) + tail)
        spans = [found.span() for found, _ in zip(pattern.finditer(folded), range(_MOST_MARKS), strict=False)]
    return [(start, end) for start, end in spans if _is_boundary(text, start) and _is_boundary(text, end)]
