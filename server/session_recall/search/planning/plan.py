"""From the wordings of a query to what the index is asked."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from session_recall.errors import RequestError
from session_recall.search import weights
from session_recall.search.planning.compounds import respaced
from session_recall.search.planning.forms import IndexedTerm, as_indexed
from session_recall.search.planning.logs import gist
from session_recall.search.planning.narrowing import narrowings
from session_recall.search.planning.paste import is_distinctive, paste_in
from session_recall.search.planning.query import (
    MOST_QUERY_CHARS,
    Clause,
    Query,
    cleaned,
    doubtful_operators,
    leaves,
    may_be_a_message,
    parse,
)
from session_recall.search.planning.strict import satisfying
from session_recall.search.planning.terms import Term
from session_recall.stores.arrays import Flags, Floats
from session_recall.stores.base import Counts, Index, Lookup, Preference, Scope
from session_recall.text.language.english import STOP_WORDS
from session_recall.text.language.languages import function_words, possible_languages
from session_recall.text.matching.highlighter import Form, Highlighter
from session_recall.text.matching.phrases import Haystack, Span, has_symbols, longest_run, without_locations
from session_recall.text.passages import PASSAGE_CHARS
from session_recall.text.tokens import words

_MOST_TERMS_A_WORDING = 32
_MOST_DOUBTFUL_OPERATORS = 4
_FEW_TERMS = 4
_SHORT_COMPOUND_WORDS = 4
# The index finds a phrase only within one passage.
_LONGEST_PHRASE_CHARS = 2 * PASSAGE_CHARS
_SENTENCE_WORDS = range(6, 60)
# Assumed of a hash or a long number, which the vocabulary does not list.
_UNLISTED_COUNT = 20


class Plan(Struct):
    wordings: list[Query]
    """The query, then each `also` that differs."""
    terms: list[IndexedTerm]
    emphasis: Floats
    """How much each wording (a row) makes of each term (a column), before rarity."""
    is_required: Flags
    """By term: the query itself needs it."""
    is_framing: Flags
    """By term: it only says how the user asks."""
    scope: Scope
    paste: str
    """The query, or the pasted text that it asks about."""
    absent: list[Term] = []
    """The terms of the query's condition that nothing in scope holds."""
    whole: str | None = None
    """All that was pasted, if the query is only its gist. It is then the second wording."""
    narrowed: dict[str, str] = {}
    """Each chunk that was typed and that the history lacks, with the part of it that the query has in its place."""

    @property
    def query(self) -> Query:
        return self.wordings[0]

    @property
    def has_guess(self) -> bool:
        """Whether something is searched in place of what was typed."""
        return bool(self.narrowed) or any(each.corrected for each in self.terms)

    @property
    def is_in_paste(self) -> Flags:
        """By term: the query needs it, and whatever has the paste has it."""
        if self.paste == self.query.text:
            return self.is_required
        inside = set(words(self.paste))
        return np.asarray(self.is_required & [inside.issuperset(each.term.words) for each in self.terms])

    @property
    def is_dating(self) -> Flags:
        """By term: it is a word of the date that the query names."""
        named = set(words(self.query.period.phrase)) if self.query.period else set()
        return np.asarray(self.is_framing & [named.issuperset(each.term.words) for each in self.terms])

    @property
    def is_identifier(self) -> Flags:
        """By term: it is an identifier in the query itself.

        None is where operators say what is needed, or where a role filter hides who has it.
        """
        applies = self.scope.roles is None and not self.query.is_strict
        return np.asarray(self.is_required & [applies and each.term.is_identifier for each in self.terms])

    @property
    def is_few_words(self) -> bool:
        """Whether the caller gave only a few words, and so means every one of them."""
        return len(self.wordings) == 1 and self.query.is_short

    @property
    def is_one_name(self) -> bool:
        """Whether all that the caller gave is an identifier or a file's name. A path is not: people shorten it."""
        required = [each.term for each in self.terms if each.term.need == "required"]
        return self.is_few_words and len(required) == 1 and required[0].is_name and "/" not in self.query.text

    @property
    def joined_name(self) -> Lookup | None:
        """For a query of one name such as `newCommit`, that very word. Its term matches "new commit" too."""
        if not self.is_one_name or self.is_quotable or self.query.is_strict:
            return None
        name = next(each for each in self.terms if each.term.need == "required")
        return Lookup((name.term.words,), counts=name.lookup.counts, weight=len(self.terms), is_decisive=True)

    @property
    def is_quotable(self) -> bool:
        """Whether text that has the query word for word is what it means."""
        return not self.query.is_strict and is_distinctive(self.paste)

    @property
    def is_sentence(self) -> bool:
        """Whether the query may be a sentence from memory, which can lack a word or two."""
        typed = words(self.query.text)
        return self.is_quotable and len(typed) in _SENTENCE_WORDS and not STOP_WORDS.isdisjoint(typed)

    @property
    def _is_worth_a_phrase(self) -> bool:
        """Looking a long phrase up is costly. A question is seldom pasted, and many terms single out one that is."""
        text = self.paste
        is_asked = text.endswith("?") and self.is_required.sum() > _FEW_TERMS and not has_symbols(text)
        return self.is_quotable and len(text) <= _LONGEST_PHRASE_CHARS and not is_asked

    def lookups(self) -> list[Lookup]:
        """Return a lookup for each term and, for a quotable query, one by its longest run of words and one as typed."""
        lookups = [
            replace(each.lookup, weight=weight, is_required=is_required, is_identifier=is_identifier)
            for each, weight, is_required, is_identifier in zip(
                self.terms,
                self.emphasis.mean(axis=0).tolist(),
                self.is_required.tolist(),
                self.is_identifier.tolist(),
                strict=True,
            )
        ]
        text, decisive = self.paste, partial(Lookup, weight=len(self.terms), is_decisive=True)
        sought = [text] if self.is_quotable and not self.is_few_words else []
        # The history may have the margins too, as in a diff or a file that was read.
        sought += [self.whole] if self.whole else []
        if sought and (phrase := longest_run(text)):
            lookups += [decisive((phrase,), locate=_finder_of_moved(each)) for each in sought]
        if self._is_worth_a_phrase:
            locate = (lambda message: Haystack(message).typed(text)) if has_symbols(text) else None
            known = [each.counts for each in lookups if each.counts and each.is_required]
            counts = Counts(*map(min, zip(*known, strict=True))) if known else None
            lookups.append(decisive((tuple(words(text)),), locate=locate, counts=counts))
        return [*lookups, name] if (name := self.joined_name) else lookups

    def highlighter(self, shares: Sequence[float], occurs: Sequence[object]) -> Highlighter:
        """The pieces of a compound are marked only if the compound itself does not occur."""
        whole = {each.term.words for each, is_there in zip(self.terms, occurs, strict=True) if is_there}
        forms = []
        for number, each in enumerate(self.terms):
            term, lookup = each.term, each.lookup
            if self.is_framing[number] or (term.part_of in whole and term.part_of != term.words):
                continue
            if term.typed and lookup.locate:
                forms.append(Form(number, term.words, shares[number], term.kind == "prefix", term.typed))
            else:
                forms += [Form(number, form, shares[number]) for form in lookup.forms]
                forms += [Form(number, form, shares[number], is_prefix=True) for form in lookup.prefixes]
        return Highlighter(forms)


async def plan(index: Index, query: str, also: Sequence[str], scope: Scope) -> Plan:
    """Only the query's own quotes and operators are binding; the other wordings just rank."""
    if core := gist(query := cleaned(query)):
        wordings, narrowed = _with_others(core, [query, *also]), dict[str, str]()
    else:
        parsed, narrowed = await _narrowed(index, query, scope)
        wordings = _with_others(parsed, also)
    absent: list[Term] = []
    if condition := wordings[0].condition:
        conversations, absent = await satisfying(index, condition, scope)
        scope = replace(scope, conversations=frozenset(conversations))
    own = await as_indexed(index, wordings[0].terms, wordings[0].text, repair=not wordings[0].is_strict)
    # The other wordings are guesses, and a guess that the archive lacks is no typo.
    by_wording = [
        own,
        *[await as_indexed(index, each.terms, each.text, repair=False) for each in wordings[1:]],
    ]

    terms: dict[object, IndexedTerm] = {}
    emphasis: list[dict[object, float]] = []
    required, telling = set(), set()
    for number, found in enumerate(by_wording):
        emphasis.append({})
        is_strict = wordings[number].is_strict
        kept = found if is_strict else _most_telling(await _without_straddles(index, found, scope))
        for each, weight in zip(kept, _emphases(kept), strict=True):
            # "plant" beside "plants" is one term.
            key = frozenset(each.lookup.forms), each.lookup.prefixes, each.term.near, each.lookup.locate
            terms.setdefault(key, each)
            emphasis[-1][key] = max(emphasis[-1].get(key, 0), weight)
            if each.term.need == "required" and number == 0:
                required.add(key)
            if each.term.need != "framing":
                telling.add(key)
    merged = list(terms.values())
    if not wordings[0].is_strict:
        merged = await respaced(index, merged, [each.text for each in wordings], scope)
    return Plan(
        wordings,
        merged,
        np.array([[row.get(key, 0.0) for key in terms] for row in emphasis]),
        np.array([key in required for key in terms]),
        np.array([key not in telling for key in terms]),
        scope,
        paste_in(wordings[0].text),
        absent,
        query if core else None,
        narrowed,
    )


def _with_others(query: Query, also: Sequence[str]) -> list[Query]:
    wordings = {query.text.lower(): query}
    for text in also:
        try:
            # Saying the same again is no second opinion.
            wordings.setdefault(text.strip().lower(), parse(text, operators=False))
        except RequestError:
            if len(text) > MOST_QUERY_CHARS:
                raise
    return list(wordings.values())


async def _narrowed(index: Index, text: str, scope: Scope) -> tuple[Query, dict[str, str]]:
    query = await _parsed(index, text, scope)
    if not (narrowed := await narrowings(index, query, Scope(scope.filters.limits()))):
        return query, {}
    for chunk, part in narrowed.items():
        text = text.replace(chunk, part)
    return await _parsed(index, text, scope), narrowed


async def _parsed(index: Index, text: str, scope: Scope) -> Query:
    """An operator is a word if the history has it in capitals before the same word, as in `OR REPLACE`.

    The quotes of a program's message are text if the history has none of their phrases.
    """
    everywhere = Scope(scope.filters.limits())
    filler = frozenset(function_words(text, possible_languages(text, index.languages)))
    for pair in doubtful_operators(text[:MOST_QUERY_CHARS])[:_MOST_DOUBTFUL_OPERATORS]:
        if await index.conversations(_in_capitals(pair), everywhere):
            return parse(text, operators=False, filler=filler)
    query = parse(text, filler=filler)
    quoted = tuple(term for term in leaves(query.condition) if term.typed)
    if (
        quoted
        and may_be_a_message(text)
        and not (await satisfying(index, Clause("OR", quoted), everywhere))[0]
    ):
        return parse(text, is_pasted=True, filler=filler)
    return query


def _finder_of_moved(typed: str) -> Callable[[str], list[Span]]:
    """Return a function that finds the typed text in a message, whatever its line numbers."""
    unplaced = without_locations(typed)
    plain_words = {word for word in unplaced.lower().split() if word.isascii() and word.isalnum()}

    def find(message: str) -> list[Span]:
        if message.isascii() and not all(map(message.lower().__contains__, plain_words)):
            return []  # Far sooner told than the message is read.
        return Haystack(without_locations(message) if unplaced != typed else message).typed(unplaced)

    return find


def _in_capitals(pair: str) -> Lookup:
    return Lookup((tuple(words(pair)),), locate=lambda text: [(0, len(text))] if pair in text else [])


async def _without_straddles(index: Index, terms: list[IndexedTerm], scope: Scope) -> list[IndexedTerm]:
    """In an unspaced script, a pair of characters that occurs nowhere, between two that do, spans two words."""
    pairs = [each for each in terms if each.term.is_pair]
    if len(pairs) < 3:
        return terms
    counts = (await index.find([each.lookup for each in pairs], scope, 0, Preference())).counts
    known = [each.term.words for each, found in zip(pairs, counts, strict=True) if any(found)]
    ends, starts = {last for _, last in known}, {first for first, _ in known}
    straddles = [
        each
        for each in pairs
        if (pair := each.term.words) not in known and pair[0] in ends and pair[1] in starts
    ]
    return [each for each in terms if each not in straddles]


def _most_telling(terms: list[IndexedTerm]) -> list[IndexedTerm]:
    """Of a pasted stack trace, the rarest words that the archive has are what identifies it."""

    def order(each: IndexedTerm) -> tuple[bool, float]:
        counts = each.lookup.counts
        return each.term.need != "required", _UNLISTED_COUNT if counts is None else sum(counts) or math.inf

    kept = sorted(terms, key=order)[:_MOST_TERMS_A_WORDING]
    return [each for each in terms if each in kept]


def _emphases(terms: list[IndexedTerm]) -> list[float]:
    """Beside other telling terms, the pieces of a long path or id count as two, or they would outweigh those."""
    emphases = list(map(_emphasis, terms))
    if emphases.count(1.0) < 2:
        return emphases
    compounds = [each.term.part_of for each in terms if each.term.need == "part"]
    pieces = Counter(each for each in compounds if len(each) > _SHORT_COMPOUND_WORDS)
    return [
        weight * 2 / max(2, pieces[each.term.part_of]) for each, weight in zip(terms, emphases, strict=True)
    ]


def _emphasis(each: IndexedTerm) -> float:
    is_minor = each.term.need != "required" or each.term.is_everyday
    return weights.MINOR_TERM if is_minor else 1.0
