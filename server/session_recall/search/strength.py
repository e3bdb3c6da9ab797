"""Judges how far the best hit can be trusted."""

from dataclasses import dataclass
from typing import Literal

from session_recall.search import weights
from session_recall.search.candidates import Search
from session_recall.search.rank import Hit

Strength = Literal["strong", "weak", "none"]


@dataclass(slots=True, frozen=True)
class Verdict:
    strength: Strength
    missing: list[str]
    """The required terms that the hit lacks."""


def confidence(search: Search, hit: Hit) -> float:
    telling = search.idf * ~search.needs("framing")
    return float(telling @ (0.5 * hit.held + 0.5 * hit.together) / telling.sum())


def judge(search: Search, hit: Hit | None) -> Verdict:
    missing = [
        sought.term.label
        for number, sought in enumerate(search.terms)
        if sought.term.need == "required"
        and not (
            hit.held[number] if hit else search.gatherer.size(sought) and len(search.postings[number].found)
        )
    ]
    if hit is None:
        return Verdict("none", missing)
    if search.query.is_strict:
        return Verdict("weak" if hit.is_being_asked else "strong", [])
    level = confidence(search, hit)
    if level >= weights.STRONG and not hit.is_being_asked:
        return Verdict("strong", missing)
    return Verdict("weak" if level >= weights.NOTHING or hit.match == "meaning" else "none", missing)
