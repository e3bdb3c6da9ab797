"""Judges how far a hit can be trusted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from session_recall.search import weights
from session_recall.search.candidates import Search
from session_recall.search.evidence import Flags
from session_recall.search.importance import is_identifier, is_name
from session_recall.search.rank import Hit

Strength = Literal["strong", "weak", "none"]


@dataclass(slots=True, frozen=True)
class Verdict:
    strength: Strength
    missing: list[str]
    """The required terms that the hit lacks."""


def _occurs(search: Search) -> Flags:
    return np.array([len(postings.found) > 0 or not postings.is_whole for postings in search.postings])


def _log_odds(search: Search, hit: Hit) -> float:
    """That this hit is what was asked for, rather than the best of a history that lacks it."""
    absent = ~_occurs(search) & ~search.needs("framing")
    required = search.needs("required")
    names = np.array([is_name(search.query, s.term) or is_identifier(s.term) for s in search.terms])
    return float(
        weights.PRIOR_ODDS
        + weights.COVERAGE * hit.coverage
        + weights.FULL_MATCH * (hit.match in ("all", "title"))
        # Leading a field of poor matches proves little.
        + weights.LEAD * np.clip(hit.lead, 0, weights.MOST_LEAD) * (search.idf @ hit.held)
        + weights.ABSENT * (search.idf @ absent)
        + weights.ABSENT_NAME * (absent & names & required).any()
        + weights.GUESSED * any(sought.corrected for sought in search.terms)
        + weights.CLOSE_IN_MEANING * max(0, (hit.cosine or 0) - weights.TYPICAL_COSINE)
    )


def judge(search: Search, hit: Hit | None) -> Verdict:
    lacking = ~(hit.held if hit else _occurs(search)) & search.needs("required")
    missing = [sought.term.label for sought, lacks in zip(search.terms, lacking, strict=True) if lacks]
    if hit is None:
        return Verdict("none", missing)
    if hit.is_being_asked:
        return Verdict("weak", missing)
    if search.query.is_strict:
        return Verdict("strong", [])
    odds = _log_odds(search, hit)
    # Of a few chosen words each one matters; a whole question always has some that its answer lacks.
    lacks_a_key_word = missing and len(search.query.text.split()) <= weights.FEW_WORDS
    period, is_mistimed = search.query.period, False
    if period and not period.holds(hit.message.at) and period.phrase not in hit.message.text:
        # A date in figures is meant exactly, and in "what did I work on yesterday" the date is the question.
        is_mistimed = period.is_in_figures or search.needs("required").sum() == 1
        missing = list(dict.fromkeys(missing + [period.phrase] * period.is_in_figures))
    if odds >= 0 and not (lacks_a_key_word or is_mistimed):
        return Verdict("strong", missing)
    is_related = hit.match == "meaning" or (hit.cosine or 0) >= weights.RELATED_COSINES[1]
    return Verdict("weak" if odds >= weights.STRAY or is_related else "none", missing)
