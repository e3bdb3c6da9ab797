"""Finds every cue of a text in one pass, and hands each to its rules."""

from collections import defaultdict
from collections.abc import Callable

from ahocorasick_rs import BytesAhoCorasick, Implementation

from session_recall.ingest.secrets import Span, labelled, labels, shapes
from session_recall.ingest.secrets.idioms import IDIOMS
from session_recall.text import printed_json

Rule = Callable[[str, int, int], Span | None]
"""Given a text and where a cue starts and ends in it, returns where the secret lies."""


def _rules_by_cue() -> dict[str, list[Rule]]:
    rules = defaultdict[str, list[Rule]](list)
    for cue in shapes.PREFIX_CUES:
        rules[cue].append(shapes.prefixed_key)
    for cue in shapes.INNER_CUES:
        rules[cue].append(shapes.key_marked_inside)
    for cue in labels.ENGLISH_CUES:
        rules[cue].append(labelled.after_english_label)
    for cue in labels.OTHER_LANGUAGES:
        rules[cue].append(labelled.after_other_label)
    for idiom in IDIOMS:
        for cue in idiom.cues.split("|"):
            rules[cue].append(idiom.secret)
    return rules


_LABEL_REACH = 40
_SHORTEST_STRING = 8
_RULES = _rules_by_cue()
_ASCII_CUES = [cue for cue in _RULES if cue.isascii()]
_ASCII_RULES = [_RULES[cue] for cue in _ASCII_CUES]
_ASCII_SEARCH = BytesAhoCorasick([cue.encode() for cue in _ASCII_CUES], implementation=Implementation.DFA)
# Listing the spellings is cheaper than lowering the case of a text that is not ASCII.
_SPELLINGS = {
    spelling: _RULES[cue]
    for cue in _RULES
    if not cue.isascii()
    for spelling in (cue, cue.capitalize(), cue.title(), cue.upper())
}
_OTHER_CUES = list(_SPELLINGS)
_OTHER_RULES = list(_SPELLINGS.values())
_OTHER_SEARCH = BytesAhoCorasick([cue.encode() for cue in _OTHER_CUES], implementation=Implementation.DFA)


def secrets(text: str) -> list[Span]:
    """Return where the secrets lie, in no order. Two may overlap."""
    if not printed_json.opens_as_json(text):
        return _in_plain_text(text)
    # What strings hold goes first, or the signs around one would be taken for part of its secret.
    in_strings = [
        (offset + start, offset + end)
        for offset, string in printed_json.strings(text)
        if len(string) >= _SHORTEST_STRING
        for start, end in _behind_escapes(string)
    ]
    # A key in another script may be all escapes.
    return in_strings or _in_plain_text(text) or (_behind_escapes(text) if "\\u" in text else [])


def _behind_escapes(text: str) -> list[Span]:
    spans = _in_plain_text(printed_json.unescaped(text))
    offsets = printed_json.escaped_offsets(text) if spans else []
    return [(offsets[start], offsets[end]) for start, end in spans]


def _in_plain_text(text: str) -> list[Span]:
    # One byte for each character, so that a position means the same in both.
    folded = text.encode("ascii", "replace").lower()
    cues = _ASCII_SEARCH.find_matches_as_indexes(folded, overlapping=True)
    spans = _follow(text, cues, _ASCII_RULES)
    if "PRIVATE KEY" in text:
        spans += shapes.private_keys(text)
    if not text.isascii():
        spans += _follow(text, _other_cues(text), _OTHER_RULES)
    return spans


def _other_cues(text: str) -> list[tuple[int, int, int]]:
    encoded = text.encode(errors="replace")
    cues, byte, start = [], 0, 0
    for cue, its_byte, _ in _OTHER_SEARCH.find_matches_as_indexes(encoded):
        start, byte = start + len(encoded[byte:its_byte].decode()), its_byte
        cues.append((cue, start, start + len(_OTHER_CUES[cue])))
    return cues


def _follow(text: str, cues: list[tuple[int, int, int]], rules: list[list[Rule]]) -> list[Span]:
    spans: list[Span] = []
    for cue, start, end in cues:
        # A long secret that is full of cues would be read again for each. One near its end may announce another.
        if spans and spans[-1][0] <= start and end < spans[-1][1] - _LABEL_REACH:
            continue
        for rule in rules[cue]:
            if span := rule(text, start, end):
                spans.append(span)
    return spans
