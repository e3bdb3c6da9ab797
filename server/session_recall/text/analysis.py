"""All the work on a message's text that indexing needs, in a form that can cross to another process."""

from itertools import accumulate, pairwise

import msgspec

from session_recall.text.boilerplate import without_boilerplate
from session_recall.text.language.languages import Inflection, inflections
from session_recall.text.passages import passage_ends
from session_recall.text.printed_json import has_escaped_patch, is_escaped_json, unescaped
from session_recall.text.tokens import tokenise_passages

# A token that no text yields, so that no phrase runs from one reading into the other.
_GAP = "§".encode()


class Analysis(msgspec.Struct, array_like=True, gc=False):
    """Where each passage ends, its tokens, and the message's words that are not English."""

    ends: list[int]
    tokens: list[bytes]
    inflections: list[Inflection]


def analyse(role: str, text: str) -> Analysis:
    ends = passage_ends(text := without_boilerplate(text))
    tokens = indexed_tokens(role, text, ends)
    return Analysis(ends, tokens, [] if role == "tool" else inflections(text, tokens))


def indexed_tokens(role: str, text: str, ends: list[int]) -> list[bytes]:
    """Return each passage's tokens, both to add it to the index and to take it out."""
    printed = tokenise_passages(text, ends)
    if role != "tool" or not (is_escaped_json(text) or has_escaped_patch(text)):
        return printed
    # Escapes hide letters and join words, yet a query may be pasted with them. So both readings are indexed.
    passages = [unescaped(text[start:end]) for start, end in pairwise([0, *ends])]
    decoded = tokenise_passages("".join(passages), list(accumulate(map(len, passages))))
    return [
        one if one.split() == other.split() else one + _GAP + other
        for one, other in zip(printed, decoded, strict=True)
    ]
