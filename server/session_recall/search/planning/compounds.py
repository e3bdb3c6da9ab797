"""Finds a compound however it is spaced: `health check`, `health-check` and `healthcheck`."""

from collections.abc import Sequence
from itertools import pairwise

from session_recall.search.planning.forms import IndexedTerm, with_form
from session_recall.stores.base import Counts, Index, Lookup, Phrase, Preference, Scope
from session_recall.text.language.english import PARTICLES, PREFIXES, STOP_WORDS
from session_recall.text.tokens import words

_LONGEST_COMPOUND = 30
_SHORTEST_AFTER_A_LETTER = 4
# Beside words this much commoner, a closed form is some identifier, whose parts are indexed anyway.
_LEAST_SHARE = 0.05
# A word in more passages than this is written closed by custom, and looking for it apart only takes time.
_RARE = 200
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
                single |= {word: _also_as(single[word], (form.text,), form.counts) for word in parts}
    typed = [single[word] for word in dict.fromkeys(words(texts[0])) if word in single]
    splits = [split for each in typed for split in _splits(each)]
    for split, counts in (await _said_apart(index, splits, scope)).items():
        each = single[word := "".join(split)]
        if split[0] in PREFIXES:
            single[word] = _also_as(each, split, counts)
        else:
            # Only a guess, as a correction is: "work out" is no workout.
            single[word] = IndexedTerm(each.term, Lookup((split,), counts=counts), " ".join(split))
    by_term = {each.term: each for each in single.values()}
    return [by_term.get(each.term, each) for each in terms]


async def _said_apart(index: Index, splits: Sequence[Phrase], scope: Scope) -> dict[Phrase, Counts]:
    """Return those of the pairs of words that some turn has, and how many passages have each."""
    if not splits:
        return {}
    listed = {each.text for each in await index.listed(part for split in splits for part in split)}
    if not (splits := list(filter(listed.issuperset, splits))):
        return {}
    found = await index.find([Lookup((split,)) for split in splits], scope, 0, Preference())
    return {split: counts for split, counts in zip(splits, found.counts, strict=True) if counts.prose}


def _splits(each: IndexedTerm) -> list[Phrase]:
    """Return the pairs that the word may be: any if the archive lacks it, and a prefix and a word if it is rare."""
    (word,), cuts = each.term.words, list[int]()
    if _is_unknown(each) and len(word) <= _LONGEST_COMPOUND:
        cuts = list(range(1, len(word)))
    elif _counts(each).prose < _RARE:
        cuts = [len(prefix) for prefix in PREFIXES if word.startswith(prefix) and word[len(prefix) + 2 :]]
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


def _also_as(each: IndexedTerm, form: Phrase, more: Counts) -> IndexedTerm:
    """The word was no typo, so any correction goes."""
    lookup = Lookup((each.term.words,), counts=Counts()) if each.corrected else each.lookup
    return IndexedTerm(each.term, with_form(lookup, form, more))
