"""Choosing the stretch of a long message that is worth showing."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

CUT = "…"
_HITS_PER_TERM = 500


def passage(text: str, terms: Sequence[str], room: int) -> str:
    """At most `room` characters, verbatim: where most terms meet, or else the start and the end."""
    text = text.strip()
    if len(text) <= room:
        return text
    if room < 8:
        return CUT[: max(room, 0)]
    width = room - 2 * len(CUT)
    span = _densest(text, terms, width)
    if span is None:
        tail = width // 3
        return f"{_stretch(text, 0, width - tail - 1)} {_stretch(text, len(text) - tail, len(text))}"
    # What follows a match, its answer, is worth more than what leads up to it.
    lead = max(width - (span[1] - span[0]), 0) // 3
    start = max(min(span[0] - lead, len(text) - width), 0)
    return _stretch(text, start, start + width, span)


def terms_held(text: str, terms: Sequence[str]) -> int:
    lowered = text.lower()
    return sum(term in lowered for term in terms)


def _densest(text: str, terms: Sequence[str], width: int) -> tuple[int, int] | None:
    hits = sorted(
        (*found.span(), term)
        for term in set(filter(None, terms))
        for found in islice(re.finditer(re.escape(term), text, re.IGNORECASE), _HITS_PER_TERM)
    )
    best, most, first = None, 0, 0
    inside: Counter[str] = Counter()
    for last, (_, end, term) in enumerate(hits):
        inside[term] += 1
        while first < last and end - hits[first][0] > width:
            inside[hits[first][2]] -= 1
            first += 1
        if len(+inside) > most:
            best, most = (hits[first][0], end), len(+inside)
    return best


def _stretch(text: str, start: int, end: int, keep: tuple[int, int] | None = None) -> str:
    """`text[start:end]` with its cuts marked, and moved inwards to a nearby space."""
    slack = min(20, (end - start) // 4)
    latest_start, earliest_end = keep or (end, start)
    if start > 0 and (space := text.find(" ", start - 1, min(start + slack, latest_start))) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", max(end - slack, earliest_end), end + 1)) >= 0:
        end = space
    return CUT * (start > 0) + text[start:end] + CUT * (end < len(text))
