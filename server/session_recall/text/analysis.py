"""All the work on a message's text that indexing needs, in a form that can cross to another process."""

import msgspec

from session_recall.text.languages import Inflection, inflections
from session_recall.text.passages import passage_ends
from session_recall.text.tokens import tokenise_passages


class Analysis(msgspec.Struct, array_like=True, gc=False):
    """Where each passage ends, its tokens, and the message's words that are not English."""

    ends: list[int]
    tokens: list[bytes]
    inflections: list[Inflection]


def analyse(role: str, text: str) -> Analysis:
    tokens = tokenise_passages(text, ends := passage_ends(text))
    return Analysis(ends, tokens, [] if role == "tool" else inflections(text, tokens))
