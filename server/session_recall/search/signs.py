"""What tells whether a result is the conversation that was asked for, or only the best of a history that lacks it."""

import numpy as np

from session_recall.search.scores import Scores
from session_recall.stores.arrays import Integers

Signs = dict[str, float]

# In log-odds. Past these, a lead says no more.
_LEAST_LEAD, _MOST_LEAD = -1, 3
# About the median of right results.
_TYPICAL_COSINE = 0.65
# A history of so few passages lacks many a word by chance, so that one which it lacks says half as much.
_SMALL_HISTORY = 100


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
    is_unknown = ~held & [not (counts.prose or counts.tools) for counts in evidence.counts]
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
