"""Parses a query: plain words, a whole question, or FTS5 syntax. No string is a syntax error."""

import re
from collections import deque
from dataclasses import dataclass, replace
from typing import Literal

from session_recall.search.terms import Term, literal, loose, whole
from session_recall.text.dates import Period, named_period
from session_recall.text.english import STOP_WORDS
from session_recall.text.tokens import words
from session_recall.text.wording import refusal

MOST_QUERY_CHARS = 10_000
MOST_STRICT_TERMS = 64
_DEEPEST_NESTING = 24
_DEFAULT_NEAR = 10
_OPERATORS = ("AND", "OR", "NOT")

_token = re.compile(r'NEAR\([^()]*\)|"[^"]*"\*?|[()]|[^\s()"]+')
_prefix = re.compile(r"[^*]*\w\*")
_near = re.compile(r"NEAR\((.*?)(?:,\s*(\d{1,4})\s*)?\)", re.DOTALL)


@dataclass(slots=True, frozen=True)
class Clause:
    operator: Literal["AND", "OR", "NOT"]
    operands: tuple["Clause | Term", ...]
    """For NOT: the first, without any of the others."""


@dataclass(slots=True, frozen=True)
class Query:
    text: str
    terms: tuple[Term, ...]
    """What scores."""
    condition: Clause | Term | None = None
    """What a conversation must satisfy."""
    is_strict: bool = False
    """The condition is the whole query, so whatever satisfies it is a full match."""
    literals: tuple[str, ...] = ()
    period: Period | None = None


def leaves(node: Clause | Term | None, *, negated_too: bool = True) -> list[Term]:
    if not isinstance(node, Clause):
        return [node] if node else []
    operands = node.operands if negated_too or node.operator != "NOT" else node.operands[:1]
    return [term for operand in operands for term in leaves(operand, negated_too=negated_too)]


def parse(text: str) -> Query:
    if len(text) > MOST_QUERY_CHARS:
        raise refusal("query_too_long", chars=f"{len(text):,}", most=f"{MOST_QUERY_CHARS:,}")
    text = text.replace("“", '"').replace("”", '"').strip()
    tokens = _token.findall(text)
    marked = [token for token in tokens if _is_marked(token)]
    is_sentence = any(token.lower() in STOP_WORDS for token in tokens)
    if any(token in _OPERATORS for token in tokens) or (marked and not is_sentence):
        query = _strict(text, tokens)
    else:
        query = _plain(text, marked)
    if not query.terms:
        raise refusal("query_has_no_word")
    if len(leaves(query.condition)) > MOST_STRICT_TERMS:
        raise refusal("too_many_terms", most=MOST_STRICT_TERMS)
    return query


def _is_marked(token: str) -> bool:
    return bool(token.startswith(('"', "NEAR(")) or _prefix.fullmatch(token)) and bool(words(token))


def _leaf(token: str) -> Term | None:
    if near := _near.fullmatch(token):
        term = whole(near[1], "exact")
        return term and replace(term, near=int(near[2] or _DEFAULT_NEAR))
    if token.endswith("*") and _is_marked(token):
        return whole(token[:-1], "prefix")
    return whole(token, "exact" if token.startswith('"') else "word")


def _plain(text: str, marked: list[str]) -> Query:
    """In a sentence, what is quoted must be there, and the other words rank."""
    required = [term for token in marked if (term := _leaf(token))]
    rest = _token.sub(lambda token: " " if token[0] in marked else token[0], text)
    chunks, period = rest.split(), named_period(rest)
    is_sentence = any(chunk.lower() in STOP_WORDS for chunk in chunks)
    terms = [term for chunk in chunks for term in loose(chunk, in_sentence=is_sentence)]
    if period:
        dating = set(words(period.phrase))
        terms = [replace(term, need="framing") if dating.issuperset(term.words) else term for term in terms]
    if not required and all(term.need == "framing" for term in terms):
        terms = terms or [term for chunk in chunks for term in loose(chunk, keep_stop_words=True)]
        terms = [replace(term, need="required") for term in terms]
    distinct: dict[tuple[str, ...], Term] = {}
    for term in sorted([*required, *terms], key=lambda term: term.need != "required"):
        distinct.setdefault(term.words, term)
    return Query(
        text,
        tuple(dict.fromkeys([*required, *distinct.values()])),
        _joined("AND", list(required)),
        literals=tuple(filter(None, map(literal, chunks))),
        period=period,
    )


def _strict(text: str, tokens: list[str]) -> Query:
    condition = _any_of(deque(_without_stray_closers(tokens)), 0)
    terms = tuple(dict.fromkeys(leaves(condition, negated_too=False)))
    return Query(text, terms, condition, is_strict=True, literals=tuple(filter(None, map(literal, tokens))))


def _without_stray_closers(tokens: list[str]) -> list[str]:
    kept, depth = [], 0
    for token in tokens:
        if token != ")" or depth:
            depth += (token == "(") - (token == ")")
            kept.append(token)
    return kept


def _joined(operator: Literal["AND", "OR"], operands: list[Clause | Term | None]) -> Clause | Term | None:
    present = tuple(operand for operand in operands if operand)
    return Clause(operator, present) if len(present) > 1 else next(iter(present), None)


def _any_of(waiting: deque[str], depth: int) -> Clause | Term | None:
    """Read up to the closing parenthesis. An operator that lacks an operand is dropped."""
    if depth > _DEEPEST_NESTING:
        raise refusal("nested_too_deep", most=_DEEPEST_NESTING)
    alternatives = [_all_of(waiting, depth)]
    while waiting and waiting.popleft() == "OR":
        alternatives.append(_all_of(waiting, depth))
    return _joined("OR", alternatives)


def _all_of(waiting: deque[str], depth: int) -> Clause | Term | None:
    wanted: list[Clause | Term | None] = []
    unwanted: list[Clause | Term] = []
    negated = False
    while waiting and waiting[0] not in ("OR", ")"):
        token = waiting.popleft()
        if token in _OPERATORS:
            negated |= token == "NOT"
        elif operand := _any_of(waiting, depth + 1) if token == "(" else _leaf(token):
            (unwanted if negated else wanted).append(operand)
            negated = False
    kept = _joined("AND", wanted)
    if unwanted and not kept:
        raise refusal("nothing_before_not")
    return Clause("NOT", (kept, *unwanted)) if kept and unwanted else kept
