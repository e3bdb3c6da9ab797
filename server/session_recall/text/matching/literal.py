"""Finds text as a browser's own find does: in any case, and anywhere in a word."""

import re

from session_recall.text.matching.highlighter import Form, Highlighter, Mark

# What Markdown takes off the screen, so that a reader does not type it.
_HIDDEN_SIGNS = "*`"


class Literal(Highlighter):
    def __init__(self, text: str) -> None:
        super().__init__([Form(0, (text,), 1.0)])
        characters = [r"\s++" if each.isspace() else re.escape(each) for each in re.findall(r"\s+|.", text)]
        between = "" if set(text) & set(_HIDDEN_SIGNS) else f"[{_HIDDEN_SIGNS}]*+"
        self._pattern = re.compile(between.join(characters), re.IGNORECASE)

    def marks(self, text: str) -> list[Mark]:
        return [(*found.span(), 0) for found in self._pattern.finditer(text)]
