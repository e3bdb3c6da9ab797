"""What tells whether a result is the conversation that was asked for, or only the best of a history that lacks it."""

import math

import numpy as np

from session_recall.search import weights
from session_recall.search.contenders import Contender
from session_recall.search.scores import Scores
from session_recall.stores.arrays import Integers

Signs = dict[str, float]

# The least chance of being right at which a result may be the one that is meant.
_PLAUSIBLE = 0.15
# In log-odds. Past these, a lead says no more.
_LEAST_LEAD, _MOST_LEAD = -1, 3
# About the median of right results.
_TYPICAL_COSINE = 0.65
# A history of so few passages lacks many a word by chance, so that one which it lacks says half as much.
_SMALL_HISTORY = 100


def chance_of(its_signs: Signs) -> float:
    """Return how likely it is that a result with these signs is the right conversation."""
    return 1 / (1 + math.exp(-sum(weights.STRENGTH[name] * value for name, value in its_signs.items())))


def is_first_plausible(scores: Scores, results: list[Contender]) -> bool:
    """Return whether the first of these results may well be the right conversation, judged against these alone."""
    required = scores.evidence.plan.is_required
    # In a small history, a stray word has no rival and so a fair chance.
    if not results or 2 * (first := results[0]).held[required].sum() <= required.sum():
        return False
    return chance_of(signs(scores, first.columns, lead_of(scores, first, results))) >= _PLAUSIBLE


def lead_of(scores: Scores, result: Contender, results: list[Contender]) -> float:
    """Return the log-odds of this conversation against the others. A subagent is no rival of the one it worked for.

    One that quotes the query, or has its few words within a few passages, is right whatever others have.
    """
    context = scores.evidence.context[scores.evidence.plan.is_required]
    is_short = scores.evidence.plan.query.is_short
    is_close = is_short and result.is_full and context[:, result.columns].all(axis=0).any()
    # Lying in the caller's project puts it first, but is no evidence: a neighbour of a lost session lies there too.
    rivals = [
        each.odds + (weights.HERE if result.is_here and not each.is_here else 0)
        for each in results
        if each.episode.principal != result.episode.principal and not each.only_repeats
    ]
    if result.quotes or is_close or not rivals:
        return np.inf
    return result.odds - float(np.logaddexp.reduce(rivals))


def signs(scores: Scores, columns: Integers, lead: float) -> Signs:
    """Return the signs of a result with these passages, best first, and this lead over the other conversations."""
    evidence, features = scores.evidence, scores.features
    # Lying in the project or on the branch that was named is no sign of being about the rest.
    worth = evidence.worth * ~evidence.is_given[:, evidence.passages.episode[columns[0]]]
    if evidence.plan.query.period:
        # Nor does a conversation say its own date.
        worth *= ~evidence.plan.is_dating
    shares = worth / np.maximum(1e-9, worth.sum(axis=1, keepdims=True))
    coverage = (shares @ evidence.context[:, columns]).max()
    held = np.asarray(evidence.holds[:, columns].any(axis=1))
    is_unknown = ~held & [not (counts.prose or counts.tools) for counts in evidence.counts_beyond_echoes]
    # The other wordings are guesses, and one that misses does not count against a hit with the whole query.
    judged = shares[:1] if held[evidence.plan.is_required].all() else shares
    said = evidence.size.prose
    return {
        "prior": 1.0,
        "lead": float(np.clip(lead, _LEAST_LEAD, _MOST_LEAD) * coverage),
        "held": float((judged @ held).mean()),
        "unknown": float((judged @ is_unknown).mean()) * said / (said + _SMALL_HISTORY),
        "as_worded": float(features["wording"][columns].max()),
        "several_wordings": float(len(shares) > 1),
        "close_in_meaning": features["episode_meaning"][columns[0]] - _TYPICAL_COSINE
        if "meaning" in features
        else 0,
    }
