"""Orders conversations by time."""

from session_recall.search.contenders import WORTH_SHOWING, Contender, anchor_of
from session_recall.search.scores import Scores
from session_recall.stores.base import Sort

# In log-odds: how far behind the best a partial match may be.
_GOOD = 2.5


def by_time(scores: Scores, results: list[Contender], sort: Sort) -> list[Contender]:
    """Time orders the good matches; the rest follow by relevance."""
    good, rest = list[Contender](), list[Contender]()
    for each in results:
        behind = results[0].odds - each.odds
        is_close = each.tier == results[0].tier and behind <= _GOOD
        # Any long session has the common words of a longer query somewhere together.
        is_meant = (
            each.is_sure or each.quotes or scores.evidence.plan.query.is_strict or behind <= WORTH_SHOWING
        )
        (good if is_close or (each.is_full and is_meant) else rest).append(each)
    good.sort(
        key=lambda each: scores.evidence.passages.at[anchor_of(scores, each.columns)],
        reverse=sort == "newest",
    )
    return sorted(good, key=lambda each: (each.tier, each.is_full), reverse=True) + rest
