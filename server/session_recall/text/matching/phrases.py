"""Finds typed text in a message: its words in order and, where it has them, its symbols."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from session_recall.text.patterns import regex
from session_recall.text.printed_json import escaped_offsets, is_escaped_json, unescaped
from session_recall.text.tokens import UNSPACED, fold, fold_with_offsets, is_unspaced, words

Span = tuple[int, int]

_MOST_SPANS = 5_000
_MOST_FORGOTTEN = 4
# Fewer words of code stand everywhere, and more only cost time to look up.
_SHORTEST_RUN, _LONGEST_RUN = 4, 24
# What prose and Markdown put between words. Anything else is a symbol, and has to be there.
_PUNCTUATION = r"""[\s`"',]|[.:;!?]+(?![^\s`"'*])"""
_ANY_GAP, _PLAIN_GAP = r"[\W_]*", rf"(?:{_PUNCTUATION}|\*)*"

_punctuation = regex(_PUNCTUATION)
_run = regex(r"([^\W_]+)")
_word = regex(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
# The numbers in `main.go:12:5`, `a.py:3-9`, `app.ts(12,5)` and `line 12`, and addresses. They differ from run to run.
# Eight hex digits are no address but an error code, such as 0x80070005.
_LOCATION = (
    r"(\.[a-z]\w{0,5})(?::\d+(?:[:-]\d+)?|\(\d+(?:, ?\d+)?\))(?!\w)"
    r"|\b(line|column|col) \d+\b|\b0x[0-9a-f]{9,}\b"
)
_RUNNING_TIME = r"(?:(?:(?<=\bin )|(?<=[(\[]))\d+\.\d+|\b\d+\.\d{3,}) ?m?s\b"
_location = regex(_LOCATION, re.IGNORECASE)
_location_or_time = regex(f"{_LOCATION}|{_RUNNING_TIME}", re.IGNORECASE)
_printed = regex(r"[:\t\n]")
_json_key = regex(r'"[^"\s]+":')


def without_locations(text: str) -> str:
    """Return the text with spaces in place of its line numbers, addresses and running times."""
    return _varying(text).sub(lambda found: (found[1] or found[2] or "").ljust(len(found[0])), text)


def longest_run(text: str) -> tuple[str, ...]:
    """Return the longest run of words between line ends and line numbers. None for one line without such a number.

    What comes before a number in the first line is the last resort: it is usually a path, which far more text has.
    """
    varying = _varying(text)
    first = varying.search(text.partition("\n")[0])
    if not first and "\n" not in text:
        return ()
    for part in (text[first.end() if first else 0 :], text):
        lines = varying.sub(lambda found: f"{found[1] or found[2] or ''}\n", part).split("\n")
        if len(phrase := max(map(words, lines), key=len)) >= (2 if first else _SHORTEST_RUN):
            return tuple(phrase[:_LONGEST_RUN])
    return ()


def _varying(text: str) -> re.Pattern[str]:
    """In a few typed words, a time is meant."""
    return _location_or_time if _printed.search(text) else _location


def _words_in(text: str) -> Iterator[re.Match[str]]:
    # The pattern for every script takes milliseconds to compile.
    return (_run if text.isascii() else _word).finditer(text)


def _symbols(gap: str, has_word_before: bool, has_word_after: bool) -> str:
    """Return the symbols of a gap. The joints of a name and a dash are not among them."""
    if has_word_before and has_word_after and (gap in ("_", ".", "/", "\\") or gap.strip() == "-"):
        return ""
    # What follows decides whether a full stop ends a sentence or, as in `.env`, starts a name.
    return _punctuation.sub("", gap + ("x" if has_word_after else "")).removesuffix("x")


def has_symbols(typed: str) -> bool:
    gaps = _run.split(fold(typed))[::2]
    return any(_symbols(gap, n > 0, n < len(gaps) - 1) for n, gap in enumerate(gaps))


def has_json_key(typed: str) -> bool:
    return _json_key.search(typed) is not None


@lru_cache(maxsize=64)
def _as_typed(typed: str, is_prefix: bool) -> re.Pattern[str]:
    pieces = _run.split(fold(typed))
    for n in range(0, len(pieces), 2):
        pieces[n] = _gap_pattern(pieces[n], n > 0, n < len(pieces) - 1)
    return re.compile("".join(pieces) + (r"[^\W_]*" if is_prefix else ""))


def _gap_pattern(gap: str, has_word_before: bool, has_word_after: bool) -> str:
    symbols = _symbols(gap, has_word_before, has_word_after)
    is_inner = has_word_before and has_word_after
    if not symbols:
        return _ANY_GAP if is_inner else ""
    pattern = _PLAIN_GAP.join(map(re.escape, symbols))
    # At either end, a symbol that was typed against its word has to touch it, as in `$HOME` or `i++`.
    if is_inner or (has_word_before and gap[0] != symbols[0]):
        pattern = _PLAIN_GAP + pattern
    if is_inner or (has_word_after and gap[-1] != symbols[-1]):
        pattern += _PLAIN_GAP
    return pattern


@lru_cache(maxsize=256)
def _as_indexed(form: tuple[str, ...], is_prefix: bool) -> re.Pattern[str]:
    spelt = (
        re.sub("(?<=.)sharp$", "(?:#|sharp)", re.sub("(?<=.)plusplus$", r"(?:\\+\\+|plusplus)", w))
        for w in form
    )
    return re.compile(_ANY_GAP.join(spelt) + (r"[^\W_]*" if is_prefix and not is_unspaced(form[-1]) else ""))


class Haystack:
    """A text, folded once for many searches. Spans are offsets in the original."""

    def __init__(self, text: str) -> None:
        self._text, self._printed = text, _Reading(text)
        self._decoded = _Reading(unescaped(text)) if is_escaped_json(text) else None

    def typed(self, typed: str, *, is_prefix: bool = False) -> list[Span]:
        """Return where the text stands as it was typed, but for case, spacing and punctuation."""
        return self._find(lambda reading: reading.typed(typed, is_prefix))

    def nearly(self, typed: str) -> list[Span]:
        """Return the first stretch that has the typed words in order, with only a few others among them."""
        return self._find(lambda reading: reading.nearly(typed))[:1]

    def form(self, form: tuple[str, ...], *, is_prefix: bool = False) -> list[Span]:
        """Return where these indexed words stand in a row."""
        return self._find(lambda reading: reading.form(form, is_prefix))

    def near(self, wanted: Sequence[str], distance: int) -> list[Span]:
        """Return the stretches that have all these words, with at most `distance` between the first and last."""
        return self._find(lambda reading: reading.near(wanted, distance))

    def _find(self, search: Callable[["_Reading"], list[Span]]) -> list[Span]:
        spans = search(self._printed)
        if self._decoded and (hidden := search(self._decoded)):
            return sorted({*spans, *((self._offsets[start], self._offsets[end]) for start, end in hidden)})
        return spans

    @cached_property
    def _offsets(self) -> list[int]:
        return escaped_offsets(self._text)


class _Reading:
    """A text as it is printed, or with the escapes of its JSON decoded."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._folded, self._offsets = fold_with_offsets(text)

    def typed(self, typed: str, is_prefix: bool) -> list[Span]:
        if not all(word in self._folded for word in _run.findall(fold(typed))):
            return []  # Far sooner told than the pattern is compiled.
        return self._whole_words(found.span() for found in _as_typed(typed, is_prefix).finditer(self._folded))

    def nearly(self, typed: str) -> list[Span]:
        wanted = [word[0] for word in _words_in(fold(typed))]
        if not all(word in self._folded for word in wanted):
            return []
        found = list(_words_in(self._folded))
        for first in (n for n, word in enumerate(found) if word[0] == wanted[0]):
            matched = 0
            for word in found[first : first + len(wanted) + _MOST_FORGOTTEN]:
                if word[0] == wanted[matched]:
                    matched += 1
                if matched == len(wanted):
                    return [(self._offsets[found[first].start()], self._offsets[word.end()])]
        return []

    def form(self, form: tuple[str, ...], is_prefix: bool) -> list[Span]:
        is_symbolic = form[0].endswith(("plusplus", "sharp"))
        if form[0] not in self._folded and not is_symbolic:
            return []
        if len(form) == 1 and not (is_prefix or is_symbolic):
            return self._whole_words(self._occurrences(form[0]))
        return self._whole_words(
            found.span() for found in _as_indexed(form, is_prefix).finditer(self._folded)
        )

    def near(self, wanted: Sequence[str], distance: int) -> list[Span]:
        last_seen: dict[str, tuple[int, int]] = {}
        spans = []
        for number, found in enumerate(_words_in(self._folded)):
            if found[0] in wanted:
                last_seen[found[0]] = number, found.start()
                first, start = min(last_seen.values())
                if len(last_seen) == len(set(wanted)) and number - first - 1 <= distance:
                    spans.append((self._offsets[start], self._offsets[found.end()]))
        return spans

    def _occurrences(self, word: str) -> Iterator[Span]:
        at = self._folded.find(word)
        while at >= 0:
            yield at, at + len(word)
            at = self._folded.find(word, at + 1)

    def _whole_words(self, spans: Iterator[Span]) -> list[Span]:
        kept = []
        for first, last in islice(spans, _MOST_SPANS):
            if self._is_boundary(start := self._offsets[first]) and self._is_boundary(
                end := self._offsets[last]
            ):
                kept.append((start, end))
        return kept

    def _is_boundary(self, at: int) -> bool:
        text = self._text
        if at in (0, len(text)):
            return True
        before, after = text[at - 1], text[at]
        if not (before.isalnum() and after.isalnum()) or is_unspaced(before) or is_unspaced(after):
            return True
        return after.isupper() and (not before.isupper() or text[at + 1 : at + 2].islower())
