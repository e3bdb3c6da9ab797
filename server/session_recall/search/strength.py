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


def signs(search: Search, hit: Hit) -> dict[str, float]:
    absent = ~_occurs(search) & ~search.needs("framing")
    terms = [sought.term for sought in search.terms]
    names = np.array([is_name(search.query, term) or is_identifier(term) for term in terms])
    return {
        "one": 1,
        "coverage": hit.coverage,
        "lead": min(max(hit.lead, 0), weights.MOST_LEAD),
        "absent": float(search.idf @ absent),
        "absent_name": float((absent & names & search.needs("required")).any()),
        "guessed": float(any(sought.corrected for sought in search.terms)),
        "meaning": 0 if hit.cosine is None else max(hit.cosine, 0.2) - weights.TYPICAL_COSINE,
        "held": float(search.idf @ hit.held),
        "full": float(hit.match in ("all", "title")),
        "n": float(np.log(1 / (search.idf @ search.idf))),
    }


def _log_odds(search: Search, hit: Hit) -> float:
    s = signs(search, hit)
    return (
        weights.PRIOR_ODDS
        + weights.COVERAGE * s["coverage"]
        + weights.LEAD * s["lead"]
        + weights.ABSENT * s["absent"]
        + weights.ABSENT_NAME * s["absent_name"]
        + weights.GUESSED * s["guessed"]
        + weights.CLOSE_IN_MEANING * s["meaning"]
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
    return Verdict(
        "strong" if odds >= 0 else "weak" if odds >= weights.STRAY or hit.match == "meaning" else "none",
        missing,
    )
