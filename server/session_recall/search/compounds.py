"""Finds a compound however it is spaced: `health check`, `health-check` and `healthcheck`."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from session_recall.search.forms import IndexedTerm, total
from session_recall.stores.base import Counts, Index, Lookup, Phrase, Preference, Scope, Word
from session_recall.text.english import PARTICLES, STOP_WORDS
from session_recall.text.tokens import words

_LONGEST_COMPOUND = 30
_SHORTEST_AFTER_A_LETTER = 4
# Beside words this much commoner, a closed form is some identifier, whose parts are indexed anyway.
_LEAST_SHARE = 0.05
# "not able" is no way to write "notable".
_NO_PART = STOP_WORDS - PARTICLES


async def respaced(
    index: Index, terms: Sequence[IndexedTerm], texts: Sequence[str], scope: Scope
) -> list[IndexedTerm]:
    """Return the terms, each with the forms that differ from these wordings by one space. The first is the query."""
    single = {each.term.words[0]: each for each in terms if each.term.kind == "word"}
    said = {word: _counts(each).prose for word, each in single.items()}
    pairs = {pair for text in texts for pair in pairwise(words(text)) if _may_join(*pair)}
    closed = await index.inflections(head + tail for head, tail in pairs)
    for head, tail in sorted(pairs):
        parts = [word for word in (head, tail) if word in single]
        least = _LEAST_SHARE * min((said[word] for word in parts), default=0)
        for form in closed[head + tail]:
            if form.text.startswith(head + tail[:-1]) and form.counts.prose >= least:
                single |= {word: _with_form(single[word], form) for word in parts}
    unknown = [word for word in words(texts[0]) if word in single and _is_unknown(single[word])]
    # Only a guess, as a correction is: "work out" is no workout.
    for split, counts in (await _said_apart(index, unknown, scope)).items():
        each = single[word := "".join(split)]
        single[word] = IndexedTerm(each.term, Lookup((split,), counts=counts), " ".join(split))
    by_term = {each.term: each for each in single.values()}
    return [by_term.get(each.term, each) for each in terms]


async def _said_apart(index: Index, unknown: Sequence[str], scope: Scope) -> dict[Phrase, Counts]:
    """Return the pairs of words in some turn that spell one of these, and how many passages have each."""
    if not (splits := [split for word in dict.fromkeys(unknown) for split in _splits(word)]):
        return {}
    listed = {each.text for each in await index.listed(part for split in splits for part in split)}
    if not (splits := list(filter(listed.issuperset, splits))):
        return {}
    found = await index.find([Lookup((split,)) for split in splits], scope, 0, Preference())
    return {split: counts for split, counts in zip(splits, found.counts, strict=True) if counts.prose}


def _splits(word: str) -> list[Phrase]:
    cuts = range(1, len(word)) if len(word) <= _LONGEST_COMPOUND else ()
    return [(word[:cut], word[cut:]) for cut in cuts if _may_join(word[:cut], word[cut:])]


def _may_join(head: str, tail: str) -> bool:
    if not head.isalpha() or head in _NO_PART or tail in _NO_PART:
        return False
    return tail.isdigit() or len(tail) >= (2 if len(head) > 1 else _SHORTEST_AFTER_A_LETTER)


def _counts(each: IndexedTerm) -> Counts:
    """Return those of the word as it was typed."""
    return Counts() if each.corrected else each.lookup.counts or Counts()


def _is_unknown(each: IndexedTerm) -> bool:
    return each.term.need == "required" and each.lookup.counts == Counts()


def _with_form(each: IndexedTerm, form: Word) -> IndexedTerm:
    """The word was no typo, so any correction goes."""
    lookup = Lookup((each.term.words,), counts=Counts()) if each.corrected else each.lookup
    counts = lookup.counts and total([lookup.counts, form.counts])
    return IndexedTerm(each.term, replace(lookup, forms=(*lookup.forms, (form.text,)), counts=counts))
