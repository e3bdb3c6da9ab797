"""Finds how each term is written in the archive: its inflections, else a completion, else a correction."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from string import ascii_lowercase

from msgspec import Struct
from msgspec.structs import replace

from session_recall.search.planning.terms import Term, is_hash
from session_recall.stores.base import Counts, Index, Lookup, Phrase, Word
from session_recall.text.language.english import STOP_WORDS
from session_recall.text.language.languages import possible_languages
from session_recall.text.language.spellings import (
    acronym_variants,
    arabic_variants,
    english_variants,
    unspaced_variants,
)
from session_recall.text.matching.phrases import Haystack, Span, has_symbols
from session_recall.text.patterns import regex
from session_recall.text.tokens import LONGEST_PHRASE, fold, in_vocabulary, is_unspaced, words

_MOST_FORMS = 12
# Each form costs a seek, and one this much rarer than the commonest of a common word adds nothing.
_COMMON, _RARE_FORM = 2_000, 0.02
_MOST_REPAIRS = 6
_SHORTEST_COMPLETED = 4
_SHORTEST_CORRECTED = 5
_LONGEST_CORRECTED = 24
# The lengths to which git shortens a hash.
_SHORT_HASHES = range(7, 13)

_numbered_name = regex(r"([a-z]{2,})(\d+)")


class IndexedTerm(Struct):
    """A term with the forms that the archive has of it."""

    term: Term
    lookup: Lookup
    corrected: str | None = None


async def as_indexed(index: Index, terms: Sequence[Term], text: str, *, repair: bool) -> list[IndexedTerm]:
    """`text` is where the terms come from. With `repair`, a word that the archive lacks is completed or corrected."""
    asked = {word for term in terms for word in (*term.words, *term.spelling, *_spellings(term))}
    writings = {term: _other_writings(term) for term in terms}
    asked.update(word for its_own in writings.values() for phrase in its_own for word in phrase)
    families = await index.inflections(asked, possible_languages(text, index.languages))
    listed = {word.text: word.counts for family in families.values() for word in family}
    # During a large sync the vocabulary lags, so a word that it lacks may be no typo.
    repairs = _MOST_REPAIRS if repair and index.lists_every_word else 0
    found = []
    for term in terms:
        family = _family(term, families)
        indexed = IndexedTerm(term, _of_words(term, family) if family else _as_written(term, listed))
        if term.kind == "prefix" and len(term.words) == 1 and in_vocabulary(term.words[0]):
            counts = total([word.counts for word in await index.completions(term.words[0], _MOST_FORMS)])
            # Words with digits are not listed, so any table may have one.
            indexed.lookup = replace(indexed.lookup, counts=Counts(*(count + 1 for count in counts)))
        if term.spelling and all(word in listed for word in term.spelling):
            indexed.lookup = _with_uncounted(indexed.lookup, term.spelling, listed)
        elif term.kind == "word" and term.need == "required" and not family and repairs:
            repairs -= 1
            indexed = await _repaired(index, indexed)
        elif (
            term.is_name
            and term.kind == "exact"
            and not term.typed
            and term.words[-1] not in listed
            and repairs
        ):
            repairs -= 1
            indexed = await _with_end_completed(index, indexed)
        # Where the archive has `COM3`, it is not the `com 3` of some link.
        for phrase in writings[term] if term.quantity or not family else ():
            if phrase not in indexed.lookup.forms and _at_most(phrase, listed) != Counts():
                indexed.lookup = _with_uncounted(indexed.lookup, phrase, listed)
        found.append(indexed)
    return found


def with_form(lookup: Lookup, form: Phrase, more: Counts | None) -> Lookup:
    """Return the lookup with a further form, which so many passages have."""
    counts = lookup.counts and more and total([lookup.counts, more])
    return replace(lookup, forms=(*lookup.forms, form), counts=counts)


def _with_uncounted(lookup: Lookup, phrase: Phrase, listed: Mapping[str, Counts]) -> Lookup:
    return replace(with_form(lookup, phrase, _at_most(phrase, listed)), is_counted=False)


def _other_writings(term: Term) -> list[Phrase]:
    """Return how else a term with figures is written: `30 sec` for `30s`, `utf 8` for `utf8`."""
    if measured := term.quantity:
        return [tuple(words(each)) for each in measured.writings()]
    is_listable = term.kind == "word" and in_vocabulary(term.words[0])
    numbered = _numbered_name.fullmatch(term.words[0]) if is_listable else None
    return [numbered.groups()] if numbered else []


def _spellings(term: Term) -> list[str]:
    """Return the ways to write a single word: with the accents that it was typed with, and its variants."""
    if term.kind != "word":
        return []
    (word,) = term.words
    return [
        word,
        *([term.label] if not term.label.isascii() and fold(term.label) == word else []),
        *(english_variants(word) if word.isascii() else arabic_variants(word)),
        *acronym_variants(term.label),
    ]


def _family(term: Term, families: Mapping[str, list[Word]]) -> list[Word]:
    # "doing" stems to "do", and "beings" to "be": such a form would match everything.
    related = {word for spelling in _spellings(term) for word in families[spelling]}
    return [word for word in related if word.text == term.words[0] or word.text not in STOP_WORDS]


def total(counts: Sequence[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def _of_words(term: Term, family: Sequence[Word]) -> Lookup:
    ordered = sorted(family, key=lambda word: (word.text != term.words[0], -word.counts.prose, word))
    most = max(word.counts.prose for word in family)
    least = most * _RARE_FORM if most > _COMMON else 0
    kept = [ordered[0], *(word for word in ordered[1:_MOST_FORMS] if word.counts.prose >= least)]
    return Lookup(
        tuple((word.text,) for word in kept), counts=total([word.counts for word in kept]), is_counted=True
    )


def _at_most(phrase: Phrase, listed: Mapping[str, Counts]) -> Counts | None:
    """Return the counts of the phrase's rarest word, or None if it has one that is never listed."""
    if not all(map(in_vocabulary, phrase)):
        return None
    return Counts(*map(min, zip(*(listed.get(word, Counts()) for word in phrase), strict=True)))


def _as_written(term: Term, listed: Mapping[str, Counts]) -> Lookup:
    phrase, typed, is_prefix = term.words, term.typed, term.kind == "prefix"
    if (distance := term.near) is not None:
        by_rarity = sorted(phrase, key=lambda word: sum(listed.get(word, Counts())))
        return Lookup(
            tuple((word,) for word in by_rarity),
            near=distance,
            locate=lambda text: Haystack(text).near(phrase, distance),
            counts=_at_most(phrase, listed),
        )
    if typed and (len(phrase) > LONGEST_PHRASE or has_symbols(typed)):
        # The index knows no symbols, and a longer phrase may run on into the next passage.
        runs = [phrase[n : n + LONGEST_PHRASE] for n in range(max(1, len(phrase) - LONGEST_PHRASE + 1))]
        rarest = runs[-1] if is_prefix else min(runs, key=lambda run: sum(_at_most(run, listed) or ()))
        return replace(
            _as_written(replace(term, words=rarest, typed=None), listed),
            locate=lambda text: Haystack(text).typed(typed, is_prefix=is_prefix),
        )
    if term.version:
        return Lookup((phrase,), locate=_version_finder(term.version), counts=_at_most(phrase, listed))
    if is_prefix:
        return Lookup((), (phrase,), counts=_at_most(phrase[:-1], listed) if phrase[1:] else None)
    if term.kind == "word" and is_hash(phrase[0]):
        shorter = (
            ()
            if phrase[0].isdigit()
            else tuple((phrase[0][:n],) for n in _SHORT_HASHES if n < len(phrase[0]))
        )
        return Lookup(shorter, (phrase,))
    if is_unspaced(phrase[0]) and not typed and (variants := unspaced_variants("".join(phrase))):
        return Lookup((phrase, *(tuple(words(variant)) for variant in variants)))
    return Lookup((phrase,), counts=_at_most(phrase, listed))


@lru_cache(maxsize=64)
def _version_finder(numbers: tuple[str, ...]) -> Callable[[str], list[Span]]:
    """The index cannot tell `2.2.0` from `2 - 2 = 0`. Cached, so that every wording's lookup of it is the same."""
    written = re.compile(rf"(?<!\d)(?<!\d\.){'[._-]'.join(numbers)}(?!\d)")
    return lambda text: [found.span() for found in written.finditer(text)]


async def _repaired(index: Index, indexed: IndexedTerm) -> IndexedTerm:
    term, (typed,) = indexed.term, indexed.term.words
    if len(typed) < _SHORTEST_COMPLETED or typed.isdigit() or indexed.lookup.prefixes:
        return indexed
    if not typed.isalpha():
        # The start of an id. A near miss there is another thing, not a typo.
        return IndexedTerm(term, Lookup((), (term.words,)))
    if completions := await index.completions(typed, _MOST_FORMS):
        return IndexedTerm(term, _of_words(term, completions), completions[0].text)
    if _SHORTEST_CORRECTED <= len(typed) <= _LONGEST_CORRECTED:
        slips = await index.listed(set(_one_slip_from(typed)) - STOP_WORDS)
        if meant := max(
            sorted(word for word in slips if word.counts.prose), key=lambda word: word.counts, default=None
        ):
            family = (await index.inflections([meant.text]))[meant.text]
            return IndexedTerm(term, _of_words(term, family), meant.text)
    return indexed


async def _with_end_completed(index: Index, indexed: IndexedTerm) -> IndexedTerm:
    """A path or a qualified name may be cut short."""
    term = indexed.term
    if len(term.words[-1]) < _SHORTEST_COMPLETED or not await index.completions(term.words[-1], 1):
        return indexed
    return IndexedTerm(term, Lookup((), (term.words,)), f"{term.label}*")


def _one_slip_from(word: str) -> Iterator[str]:
    """Yield the word with a letter dropped, added, swapped or mistyped."""
    alphabet = (
        ascii_lowercase
        if word.isascii()
        else [chr(c) for c in range(ord(min(word)) - 16, ord(max(word)) + 16)][:96]
    )
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        if head:
            yield head + tail[1:]
            yield from (head + letter + tail for letter in alphabet)
        if head and len(word) > _SHORTEST_CORRECTED:
            yield from (head + letter + tail[1:] for letter in alphabet)
