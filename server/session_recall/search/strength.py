"""Says whether a hit is strong, weak or no evidence, and what it lacks."""

from typing import Literal

import numpy as np
from msgspec import Struct

from session_recall.search import weights
from session_recall.search.planning.paste import only_asks
from session_recall.search.planning.plan import Plan
from session_recall.search.planning.query import FEW_WORDS, Clause
from session_recall.search.rank import Hit
from session_recall.search.search import Search
from session_recall.search.signs import chance_of
from session_recall.stores.arrays import Flags
from session_recall.text.dates import Period

Strength = Literal["strong", "weak", "none"]

# The least estimated chance that the hit is right, for `strong` and for `weak`.
_STRONG, _WEAK = 0.7, 0.08
_FEW_CONVERSATIONS = 10


class Verdict(Struct, frozen=True):
    strength: Strength
    missing: list[str]
    """The query's own terms that the hit lacks."""


def missing_terms(search: Search, hit: Hit | None) -> list[str]:
    plan = search.plan
    if hit is None and plan.query.condition:
        # An unmet condition leaves nothing to search, so that every term would seem to be missing.
        return [term.label for term in plan.absent]
    held = (
        _with_amounts_read(plan, hit, hit.held | hit.anywhere) if hit else search.evidence.holds.any(axis=1)
    )
    labels: list[str] = []
    previous = None
    for each, lacks in zip(plan.terms, plan.is_required & ~held, strict=True):
        # A long run of an unspaced script is searched by pairs of characters, which read better joined again.
        if lacks and previous and each.term.is_pair and previous.words[-1] == each.term.words[0]:
            labels[-1] += each.term.words[1]
        elif lacks:
            labels.append(each.term.label)
        previous = each.term if lacks and each.term.is_pair else None
    return labels


def _with_amounts_read(plan: Plan, hit: Hit, held: Flags) -> Flags:
    """Return the terms that the hit holds, going by its text for each number with a unit where that settles it."""
    held, texts = held.copy(), {each.message.text for each in (hit.anchor, *hit.passages)}
    for number, each in enumerate(plan.terms):
        if (asked := each.term.quantity) and asked.unit:
            is_doubtful = not held[number] or any(map(asked.has_look_alike, texts))
            held[number] = not is_doubtful or any(map(asked.is_in, texts))
    return held


def _indispensable(search: Search) -> Flags:
    """Return the terms that a strong hit must have. A whole question always has some that its answer lacks.

    Each of a few chosen words matters, and so does one that every wording keeps. Among a few terms, one that
    nobody ever said is what is asked about. So, among any number, is a name from code that nothing has,
    and what a question says beside the text that it quotes.
    """
    plan, is_telling = search.plan, search.plan.emphasis > weights.MINOR_TERM
    is_kept = is_telling.all(axis=0) & (len(plan.wordings) > 1)
    is_unsaid = np.array([not counts.prose for counts in search.evidence.counts_beyond_echoes])
    is_new = is_telling[0] & is_unsaid & (plan.is_required.sum() <= FEW_WORDS)
    is_unknown = np.array([not any(counts) for counts in search.evidence.counts_beyond_echoes])
    is_other_name = is_unknown & [each.term.is_name for each in plan.terms]
    outside = zip(plan.terms, plan.is_required & ~plan.is_in_paste, strict=True)
    is_beside = [is_outside and not only_asks(each.term.words[0]) for each, is_outside in outside]
    return np.asarray(plan.is_required & (plan.query.is_short | is_kept | is_new | is_other_name | is_beside))


def is_in_period(hit: Hit, period: Period) -> bool:
    """Return whether the hit is of that time, or has the words that name it."""
    texts = (each.message.text for each in (hit.anchor, *hit.passages[:1]))
    return period.holds(hit.anchor.message.at) or any(period.phrase in text for text in texts)


def _is_wide_net(plan: Plan) -> bool:
    """Return whether the query is many alternatives that many conversations satisfy, which then proves little."""
    top = plan.query.condition
    is_many = isinstance(top, Clause) and top.operator == "OR" and len(top.operands) > FEW_WORDS
    return is_many and len(plan.scope.conversations or ()) > _FEW_CONVERSATIONS


def judge(search: Search, hit: Hit | None) -> Verdict:
    query, missing = search.plan.query, missing_terms(search, hit)
    if hit is None:
        return Verdict("none", missing)
    if hit.is_being_asked or hit.is_echo:
        return Verdict("weak", missing)
    if query.is_strict:
        return Verdict(
            "weak" if _is_wide_net(search.plan) and chance_of(hit.signs()) < _STRONG else "strong", []
        )
    is_guess = bool(search.plan.narrowed) or (query.is_short and search.plan.has_guess)
    is_capped = is_guess or (query.is_short and hit.is_scattered)
    is_capped |= bool((_indispensable(search) & ~_with_amounts_read(search.plan, hit, hit.held)).any())
    if (period := query.period) and not is_in_period(hit, period):
        # A date in figures is meant exactly, as is one of a few words. In "what did I do yesterday" it is the question.
        is_capped |= period.is_in_figures or query.is_short or search.plan.is_required.sum() == 1
        if period.is_in_figures and period.phrase not in missing:
            missing.append(period.phrase)
    chance = chance_of(hit.signs())
    if chance >= _STRONG and not is_capped:
        return Verdict("strong", missing)
    has_identifier = (search.evidence.is_rare_identifier & (hit.held | hit.anywhere)).any()
    is_worth_reading = chance >= _WEAK or hit.match == "meaning" or hit.is_striking or has_identifier
    return Verdict("weak" if is_worth_reading else "none", missing)
