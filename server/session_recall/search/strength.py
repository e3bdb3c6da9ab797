"""Says whether a hit is strong, weak or no evidence, and what it lacks."""

import math
from typing import Literal

from msgspec import Struct

from session_recall.search import weights
from session_recall.search.rank import Hit
from session_recall.search.search import Search

Strength = Literal["strong", "weak", "none"]

# The least estimated chance that the hit is right, for `strong` and for `weak`.
_STRONG, _WEAK = 0.7, 0.08


class Verdict(Struct, frozen=True):
    strength: Strength
    missing: list[str]
    """The query's own terms that the hit lacks."""


def missing_terms(search: Search, hit: Hit | None) -> list[str]:
    plan = search.plan
    if hit is None and plan.query.condition:
        # An unmet condition leaves nothing to search, so that every term would seem to be missing.
        return [term.label for term in plan.absent]
    held = hit.held if hit else search.evidence.holds.any(axis=1)
    return [
        each.term.label for each, lacks in zip(plan.terms, plan.is_required & ~held, strict=True) if lacks
    ]


def judge(search: Search, hit: Hit | None) -> Verdict:
    query, missing = search.plan.query, missing_terms(search, hit)
    if hit is None:
        return Verdict("none", missing)
    if hit.is_being_asked:
        return Verdict("weak", missing)
    if query.is_strict:
        return Verdict("strong", [])
    # Of a few chosen words each one matters; a whole question always has some that its answer lacks.
    is_guess = any(each.corrected for each in search.plan.terms)
    is_capped = (bool(missing) or is_guess) and query.is_short
    message = hit.anchor.message
    if (period := query.period) and not period.holds(message.at) and period.phrase not in message.text:
        # A date in figures is meant exactly, as is one of a few words. In "what did I do yesterday" it is the question.
        is_capped |= period.is_in_figures or query.is_short or search.plan.is_required.sum() == 1
        if period.is_in_figures and period.phrase not in missing:
            missing.append(period.phrase)
    chance = 1 / (1 + math.exp(-sum(weights.STRENGTH[name] * value for name, value in hit.signs().items())))
    if chance >= _STRONG and not is_capped:
        return Verdict("strong", missing)
    return Verdict("weak" if chance >= _WEAK or hit.match == "meaning" else "none", missing)
