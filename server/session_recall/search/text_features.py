"""Measures in a passage's text what posting lists do not show."""

from collections import Counter
from itertools import filterfalse, pairwise
from typing import NamedTuple

from session_recall.search.features import Evidence
from session_recall.text.language.english import STOP_TOKENS
from session_recall.text.tokens import tokenise, words


class TextFeatures(NamedTuple):
    wording: float
    """How often the terms recur, and how many of them stand side by side as they do in the wordings."""
    sentences: float
    """The share of function words, which code and logs lack."""
    query_pairs: int
    """How many of the query's own pairs of terms it has."""


class TextReader:
    def __init__(self, evidence: Evidence) -> None:
        self._shares = evidence.shares.tolist()
        self._term_of = {
            form[0].encode(): number
            for number, each in enumerate(evidence.plan.terms)
            for form in each.lookup.forms
            if len(form) == 1
        }
        self._pairs = []
        for wording in evidence.plan.wordings:
            terms = self._terms([word.encode() for word in words(wording.text)])
            self._pairs.append({pair for pair in pairwise(terms) if None not in pair})
        self.query_pairs = len(self._pairs[0])

    def measure(self, text: str) -> TextFeatures:
        tokens = tokenise(text).split()
        terms = self._terms(tokens)
        repeats = sum(
            self._shares[term] * (count - 1) / (count + 1)
            for term, count in Counter(terms).items()
            if term is not None
        )
        found = [len(pairs.intersection(pairwise(terms))) for pairs in self._pairs]
        # Each pair joins two terms.
        paired = sum(2 * count / (len(pairs) + 1) for count, pairs in zip(found, self._pairs, strict=True))
        function_words = len(tokens) - len(terms)
        return TextFeatures(repeats + paired / len(found), function_words / (len(tokens) + 5), found[0])

    def _terms(self, tokens: list[bytes]) -> list[int | None]:
        """Return, for each token but the function words, the number of its term if it has one."""
        return list(map(self._term_of.get, filterfalse(STOP_TOKENS.__contains__, tokens)))
