"""Markdown rules that keep the characters which a transcript does not mean as formatting."""

import re

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_cell_border = re.compile(r"(?<!\\)\|")
_code_before = re.compile(r"(?:[\w/\\.=]|\w[(\[])\Z", re.ASCII).search
_code_after = re.compile(r"[\w/\\]", re.ASCII).match


def keep_ragged_tables(state: StateCore) -> None:
    """Show a table as code if a row has more cells than its head, since those would be dropped."""
    lines, kept, skipping = state.src.split("\n"), [], False
    for token in state.tokens:
        if token.type == "table_open" and token.map:
            head, *rest = rows = lines[slice(*token.map)]
            if skipping := max(map(_cells, rest)) > _cells(head):
                kept.append(Token("fence", "code", 0, content="\n".join(rows) + "\n"))
        if not skipping:
            kept.append(token)
        skipping = skipping and token.type != "table_close"
    state.tokens = kept


def _cells(row: str) -> int:
    return len(_cell_border.split(row.strip(" \t>").removeprefix("|").removesuffix("|")))


def keep_stars_in_code(state: StateCore) -> None:
    """Undo emphasis that touches code, as in `build/*/cache/*` or `f(**a, b**2)`, and that of `__init__`."""
    for tokens in (block.children for block in state.tokens if block.children):
        opened: list[int] = []
        for index, token in enumerate(tokens):
            if token.type in ("em_open", "strong_open"):
                opened.append(index)
            elif token.type in ("em_close", "strong_close"):
                first = opened.pop()
                before, after = _text_at(tokens, first - 1), _text_at(tokens, index + 1)
                if token.markup == "__" or _code_before(before[-2:]) or _code_after(after):
                    for sign in (first, index):
                        tokens[sign] = Token("text", "", 0, content=token.markup)


def _text_at(tokens: list[Token], index: int) -> str:
    return tokens[index].content if 0 <= index < len(tokens) and tokens[index].type == "text" else ""
