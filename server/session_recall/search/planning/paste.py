"""Tells which part of a query the history may have word for word."""

import re

from session_recall.search.planning.query import FEW_WORDS
from session_recall.text.language.english import EVERYDAY_STEMS, RECALL_WORDS, STOP_WORDS, TROUBLE_STEMS, stem
from session_recall.text.matching.phrases import has_json_key, has_symbols
from session_recall.text.patterns import regex
from session_recall.text.tokens import words

_ASKING_STEMS = EVERYDAY_STEMS | TROUBLE_STEMS

_one_code_span = regex(r"([^`]*)`+([^`]+)`+([^`]*)")
_one_fence = regex(r"([^`]*)```\w*\n((?:(?!```).)+)```([^`]*)", re.DOTALL)
_chunk = regex(r"\S+")


def is_distinctive(text: str) -> bool:
    """Return whether it is long or symbolic enough that whatever has it word for word is what it means."""
    return len(words(text)) > FEW_WORDS or has_symbols(text) or has_json_key(text)


def paste_in(query: str) -> str:
    """Return the code or message that the query asks about, if it is little more than that, or else the query."""
    if marked := _one_fence.fullmatch(query) or _one_code_span.fullmatch(query):
        before, inner, after = marked.groups()
        is_most = _telling(inner) >= 2 * _telling(f"{before} {after}")
        return _if_distinctive(inner, query) if is_most else query
    first, *others = query.split("\n")
    if others and _is_bare_question(first):
        return _if_distinctive("\n".join(others), query)
    if others and _is_bare_question(others[-1]):
        return _if_distinctive("\n".join([first, *others[:-1]]), query)
    if not query.endswith("?"):
        return query
    kept = [chunk for chunk in _chunk.finditer(query[:-1]) if not only_asks(chunk[0].rstrip(",").lower())]
    inner = query[kept[0].start() : kept[-1].end()] if kept else ""
    return inner if is_distinctive(inner) and (has_symbols(inner) or ":" in inner) else query


def _is_bare_question(line: str) -> bool:
    return line.rstrip().endswith("?") and not _telling(line)


def _if_distinctive(paste: str, query: str) -> str:
    return paste.strip() if is_distinctive(paste) else query


def _telling(text: str) -> int:
    return sum(not only_asks(word) for word in words(text))


def only_asks(word: str) -> bool:
    """Return whether, beside pasted text, the word says nothing of which conversation is meant."""
    return word in STOP_WORDS or word in RECALL_WORDS or stem(word) in _ASKING_STEMS
