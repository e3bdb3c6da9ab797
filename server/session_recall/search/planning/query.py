"""Parses a query: plain words, a whole question, or FTS5 syntax, or pasted code."""

import re
from collections import deque
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from session_recall.ingest.clean import clean
from session_recall.search.planning.terms import Term, bare, loose, whole, with_units_joined
from session_recall.text.dates import Period, named_period
from session_recall.text.language.english import STOP_WORDS
from session_recall.text.matching.phrases import has_json_key, without_locations
from session_recall.text.patterns import regex
from session_recall.text.tokens import words
from session_recall.text.wording import refusal

MOST_QUERY_CHARS = 10_000
MOST_STRICT_TERMS = 64
_DEEPEST_NESTING = 24
_DEFAULT_NEAR = 10
# Of so few chosen words each one matters, even one that would be filler in a sentence.
FEW_WORDS = 3
_FILLER_EVEN_THEN = STOP_WORDS - {"up", "down", "off", "out", "over", "under", "not", "no", "all"}
# The stop lists of other languages hold nouns too, so their longer words are still searched, as framing.
_SURELY_FILLER_CHARS = 3
_OPERATORS = ("AND", "OR", "NOT")

_token = regex(r'NEAR\([^()]*\)|"[^"]*"\*?|[()]|[^\s()"]+')
_prefix = regex(r"[^*]*\w\*")
_quoted = regex(r'(?<![^\s(])"[^"]*"\*?(?![^\s)])|NEAR\([^()]*\)')
# Outside quotes, no search syntax has these: a call, an assignment or comparison, a statement's end, a block.
_code = regex(r"\w(?<!AND)(?<!OR)(?<!NOT)\(|=|;|[{}]")
_chained_command = regex(r'[^"].* (?:\|\|?|&&) [a-z]|.*2>&1').match
# A chunk that could be a search term, such as `timeout=30` or `fs.read()`, and not a piece of a statement.
_term_like = regex(r'[^";{}]*[^\W_][^";{}]*(?<![:,(])')
_label_and_words = regex(r"\S: \W*\w+\W+\w")
# Keywords with a list's or a regular expression's joints in place of spaces.
_joint = regex(r"(?<=\w)(?:[,|+]|\.[*+])(?=[^\W\d]|[-.]+\w\w)")
_fence = regex(r"(?<!\S)```\w+\r?\n")
_near = regex(r"NEAR\((.*?)(?:,\s*(\d{1,4})\s*)?\)", re.DOTALL)


class Clause(Struct, frozen=True):
    operator: Literal["AND", "OR", "NOT"]
    operands: tuple["Clause | Term", ...]
    """For NOT: the first, without any of the others."""


class Query(Struct, frozen=True):
    text: str
    terms: tuple[Term, ...]
    """What scores."""
    condition: Clause | Term | None = None
    """What a conversation must satisfy."""
    is_strict: bool = False
    """The condition is the whole query, so whatever satisfies it is a full match."""
    period: Period | None = None

    @property
    def is_short(self) -> bool:
        """Whether it has only a few words. A date beside keywords is none of them."""
        if self.period is None:
            return _is_short(self.text)
        rest = re.sub(rf"(?:\b(?:on|in|from) )?{re.escape(self.period.phrase)}", " ", self.text.lower())
        return _is_short(rest if rest.strip() and STOP_WORDS.isdisjoint(rest.split()) else self.text)


def _unjoined(text: str) -> str:
    """Return `a,b,c` or `a|b|c` as words with spaces between them."""
    return _joint.sub(" ", text) if " " not in text and len(_joint.findall(text)) > 1 else text


def _is_short(text: str) -> bool:
    """Return whether it has only a few words. A dash or a question mark that stands alone is none."""
    return sum(any(map(str.isalnum, chunk)) for chunk in _unjoined(text).split()) <= FEW_WORDS


def leaves(node: Clause | Term | None, *, negated_too: bool = True) -> list[Term]:
    if not isinstance(node, Clause):
        return [node] if node else []
    operands = node.operands if negated_too or node.operator != "NOT" else node.operands[:1]
    return [term for operand in operands for term in leaves(operand, negated_too=negated_too)]


def cleaned(text: str) -> str:
    """Return the text as the archive would keep it, and with plain quotes. One that is too long is refused."""
    if len(text) > MOST_QUERY_CHARS:
        raise refusal("query_too_long", chars=f"{len(text):,}", most=f"{MOST_QUERY_CHARS:,}")
    return clean(text).replace("“", '"').replace("”", '"')


def parse(
    text: str, *, operators: bool = True, is_pasted: bool = False, filler: frozenset[str] = frozenset()
) -> Query:
    """Without `operators`, AND, OR and NOT are words. If `is_pasted`, so are quotes.

    `filler` has the function words of its language, if that is not English.
    """
    text = cleaned(text)
    tokens = _token.findall(text)
    marked = [token for token in tokens if _is_marked(token)]
    has_operators = any(token in _OPERATORS for token in tokens)
    if is_pasted or _is_pasted(text, tokens, has_operators) or (has_operators and not operators):
        query = _plain(text, [], filler)
        query = replace(query, terms=tuple(dict.fromkeys([*query.terms, *_keyword_phrases(tokens)])))
    elif has_operators or (marked and not _is_loose(tokens, marked) and not _is_phrase_and_date(text)):
        query = _strict(text, tokens)
    else:
        query = _plain(text, marked, filler)
    if not query.terms:
        raise refusal("query_has_no_word")
    if (
        sum(1 if term.near is None else len(term.words) for term in leaves(query.condition))
        > MOST_STRICT_TERMS
    ):
        raise refusal("too_many_terms", most=MOST_STRICT_TERMS)
    return query


def _is_loose(tokens: list[str], marked: list[str]) -> bool:
    """Return whether only what is marked binds, as in a sentence or beside several keywords."""
    others = [token.lower() for token in tokens if token not in marked and words(token)]
    return len(others) >= FEW_WORDS or not STOP_WORDS.isdisjoint(others)


def _is_phrase_and_date(text: str) -> bool:
    """Return whether all that stands outside the quotes is a date in words."""
    period = named_period(rest := _quoted.sub(" ", text).strip().lower())
    return period is not None and period.phrase == rest and not period.is_in_figures


def doubtful_operators(text: str) -> list[str]:
    """Return the stretches in which an operator may be a word: SQL's `NOT NULL`, or a sentence's `do NOT push`."""
    chunks = text.split()
    stressed = []
    if not _is_alternating(chunks) and any(chunk in STOP_WORDS for chunk in chunks):
        places = (n for n, chunk in enumerate(chunks) if chunk in _OPERATORS)
        stressed = [bare(" ".join(chunks[max(0, n - 1) : n + 2])) for n in places]
    return [*_keyword_pairs(_token.findall(text)), *stressed]


def may_be_a_message(text: str) -> bool:
    """Return whether the quotes may be a program's, as in `Error: unknown flag "quiet"`."""
    has_syntax = any(
        token in _OPERATORS or token.startswith("NEAR(") or token.endswith("*")
        for token in _token.findall(text)
    )
    return not has_syntax and _label_and_words.search(_quoted.sub(" ", text)) is not None


def _keyword_pairs(tokens: list[str]) -> list[str]:
    """Return each operator that has a word in capitals after it, with that word."""
    pairs = pairwise(tokens)
    return [
        f"{first} {bare(second)}" for first, second in pairs if first in _OPERATORS and _is_keyword(second)
    ]


def _keyword_phrases(tokens: list[str]) -> list[Term]:
    """Return `OR REPLACE` as a phrase, since its first word alone is filler."""
    return [Term(pair, tuple(words(pair)), "exact") for pair in _keyword_pairs(tokens)]


def _is_keyword(token: str) -> bool:
    return bare(token).isalpha() and token.isupper() and token[0] != '"' and token not in _OPERATORS


def _is_pasted(text: str, tokens: list[str], has_operators: bool) -> bool:
    """Return whether the text is code or a program's message, whose quotes and capitals are not our syntax."""
    unquoted = _quoted.sub(" ", text)
    if has_operators and tokens[0] != "NOT" and _is_alternating(tokens):
        return False
    if has_json_key(text) and not has_operators:
        return True
    if (has_operators or unquoted != text) and _is_list_of_terms(unquoted):
        return False
    if _code.search(unquoted) or "\n" in unquoted or _chained_command(text[:1] + unquoted):
        return True
    if has_operators:
        return ": " in unquoted or (tokens[0] == "NOT" and _is_keyword("".join(tokens[1:2])))
    return without_locations(unquoted) != unquoted


def _is_alternating(tokens: list[str]) -> bool:
    """Return whether an operator stands between every two terms, as in `timeout=30 OR retries=5`."""
    return all({a, b} & {*_OPERATORS, "(", ")"} for a, b in pairwise(tokens))


def _is_list_of_terms(unquoted: str) -> bool:
    """Return whether it is one line of terms, with none of the signs and small words that join a statement."""
    chunks = [chunk for chunk in unquoted.split() if chunk.strip("()") not in ("", *_OPERATORS)]
    return "\n" not in unquoted and all(
        _term_like.fullmatch(chunk) and chunk.lower() not in STOP_WORDS and not _is_keyword(chunk)
        for chunk in chunks
    )


def _is_marked(token: str) -> bool:
    return bool(token.startswith(('"', "NEAR(")) or _prefix.fullmatch(token)) and bool(words(token))


def _leaf(token: str) -> Term | None:
    if near := _near.fullmatch(token):
        term = whole(near[1], "exact")
        return term and replace(term, typed=None, near=int(near[2] or _DEFAULT_NEAR))
    if token.endswith("*") and _is_marked(token):
        return whole(token[:-1], "prefix")
    return whole(token, "exact" if token.startswith('"') else "word")


def _plain(text: str, marked: list[str], filler: frozenset[str]) -> Query:
    """In a sentence, what is quoted must be there, and the other words rank."""
    required = [term for token in marked if (term := _leaf(token))]
    rest = _token.sub(lambda token: " " if token[0] in marked else token[0], _fence.sub(" ", text))
    rest = _unjoined(rest)
    # An address that is the whole query is meant.
    chunks, period = without_locations(rest).split() or rest.split(), named_period(rest)
    is_sentence = any(chunk.lower() in STOP_WORDS for chunk in chunks)
    is_short = _is_short(text)
    sure_filler = {word for word in filler if len(word) <= _SURELY_FILLER_CHARS}
    stop_words = _FILLER_EVEN_THEN if is_short else STOP_WORDS | sure_filler
    terms = [
        term
        for chunk in with_units_joined(chunks)
        for term in loose(chunk, in_sentence=is_sentence, stop_words=stop_words)
    ]
    if is_short:
        terms = [replace(term, need="required") if term.need == "framing" else term for term in terms]
    else:
        terms = [replace(term, need="framing") if filler.issuperset(term.words) else term for term in terms]
    if period:
        dating = set(words(period.phrase))
        # Apart from each other, the numbers of a date match any timestamp.
        terms = [term for term in terms if not (term.part_of and dating.issuperset(term.part_of))]
        terms = [replace(term, need="framing") if dating.issuperset(term.words) else term for term in terms]
    if not required and all(term.need == "framing" for term in terms):
        terms = terms or [term for chunk in chunks for term in loose(chunk, stop_words=())]
        terms = [replace(term, need="required") for term in terms]
    distinct: dict[tuple[str, ...], Term] = {}
    for term in sorted([*required, *terms], key=lambda term: term.need != "required"):
        distinct.setdefault(term.words, term)
    return Query(
        text,
        tuple(dict.fromkeys([*required, *distinct.values()])),
        _joined("AND", list(required)),
        period=period,
    )


def _strict(text: str, tokens: list[str]) -> Query:
    condition = _any_of(deque(_without_stray_closers(tokens)), 0)
    terms = tuple(dict.fromkeys(leaves(condition, negated_too=False)))
    return Query(text, terms, condition, is_strict=True)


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
