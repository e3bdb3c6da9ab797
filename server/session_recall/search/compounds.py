"""Finds a compound however it is spaced: `health check`, `health-check` and `healthcheck`."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from session_recall.model.filters import Filters
from session_recall.search.forms import IndexedTerm, total
from session_recall.stores.base import Counts, Index, Lookup, Phrase, Preference, Scope
from session_recall.text.english import PARTICLES, STOP_WORDS
from session_recall.text.tokens import words

_LONGEST_COMPOUND = 30
_SHORTEST_AFTER_A_LETTER = 4
# A word that more turns have than this is how the user spells it.
_RARE = 20
# Beside words this much commoner, a closed form is some identifier, whose parts are indexed anyway.
_LEAST_SHARE = 0.05
# "not able" is no way to write "notable".
_NO_PART = STOP_WORDS - PARTICLES


async def respaced(index: Index, terms: Sequence[IndexedTerm], texts: Sequence[str]) -> list[IndexedTerm]:
    """Return the terms, each with the forms that differ from these texts by one space."""
    single = {each.term.words[0]: each for each in terms if each.term.kind == "word"}
    said = {word: 0 if each.corrected else _said(each.lookup) for word, each in single.items()}
    pairs = {pair for text in texts for pair in pairwise(words(text)) if _may_join(*pair)}
    closed = await index.inflections(head + tail for head, tail in pairs)
    for head, tail in sorted(pairs):
        parts = [word for word in (head, tail) if word in single]
        least = _LEAST_SHARE * min((said[word] for word in parts), default=0)
        for form in closed[head + tail]:
            if form.text.startswith(head + tail[:-1]) and form.counts.prose >= least:
                single |= {word: _widened(single[word], [(form.text,)], form.counts) for word in parts}
    rare = [word for word, each in single.items() if said[word] <= _RARE and each.term.need == "required"]
    for word, (forms, counts) in (await _open_forms(index, rare)).items():
        if counts.prose or (any(counts) and not said[word]):
            single[word] = _widened(single[word], forms, counts)
    by_term = {each.term: each for each in single.values()}
    return [by_term.get(each.term, each) for each in terms]


async def _open_forms(index: Index, closed: Sequence[str]) -> dict[str, tuple[Sequence[Phrase], Counts]]:
    """Return, for the words that are two of the archive's, those pairs and how many passages have one."""
    splits = {word: _splits(word) for word in closed}
    parts = {part for its_own in splits.values() for split in its_own for part in split}
    listed = {each.text for each in await index.listed(parts)} if parts else set()
    forms = {word: tuple(filter(listed.issuperset, its_own)) for word, its_own in splits.items()}
    if not (lookups := {word: Lookup(its_own) for word, its_own in forms.items() if its_own}):
        return {}
    found = await index.find(list(lookups.values()), Scope(Filters()), 0, Preference())
    return {word: (forms[word], counts) for word, counts in zip(lookups, found.counts, strict=True)}


def _splits(word: str) -> list[Phrase]:
    cuts = range(1, len(word)) if len(word) <= _LONGEST_COMPOUND else ()
    return [(word[:cut], word[cut:]) for cut in cuts if _may_join(word[:cut], word[cut:])]


def _may_join(head: str, tail: str) -> bool:
    if not head.isalpha() or head in _NO_PART or tail in _NO_PART:
        return False
    return tail.isdigit() or len(tail) >= (2 if len(head) > 1 else _SHORTEST_AFTER_A_LETTER)


def _said(lookup: Lookup) -> int:
    return (lookup.counts or Counts()).prose


def _widened(each: IndexedTerm, forms: Sequence[Phrase], counts: Counts) -> IndexedTerm:
    """The word was no typo, so any correction goes."""
    lookup = Lookup((each.term.words,), counts=Counts()) if each.corrected else each.lookup
    together = lookup.counts and total([lookup.counts, counts])
    return IndexedTerm(each.term, replace(lookup, forms=(*lookup.forms, *forms), counts=together))
