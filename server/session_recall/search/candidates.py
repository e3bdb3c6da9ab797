"""The first stage: from a query to the evidence within a few dozen promising episodes."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from session_recall.archive import index, slots
from session_recall.archive.index import Episode, Slots
from session_recall.archive.reader import Snapshot
from session_recall.archive.scope import Scope
from session_recall.search import weights
from session_recall.search.evidence import Evidence, Floats
from session_recall.search.forms import Sought, seek
from session_recall.search.gather import Gatherer, Postings
from session_recall.search.meaning import Meaning, Nearness
from session_recall.search.query import Query, leaves
from session_recall.search.strict import satisfying
from session_recall.text.dates import DAY, Period

Sort = Literal["relevance", "newest", "oldest"]

_MOST_TERMS = 32
_MOST_PROBES = 64
_BY_MEANING = 8


@dataclass(slots=True)
class Search:
    """A query whose terms have been looked up within a scope."""

    archive: Snapshot
    query: Query
    sort: Sort
    gatherer: Gatherer
    postings: list[Postings]
    idf: Floats
    near: Nearness | None

    @property
    def terms(self) -> list[Sought]:
        return [postings.sought for postings in self.postings]

    def needs(self, *needs: str) -> NDArray[np.bool_]:
        return np.array([sought.term.need in needs for sought in self.terms])

    def evidence(self, lists: list[Slots], extra: list[Slots] | None = None) -> Evidence:
        meta = self.archive.meta
        return Evidence(
            lists, self.idf, max(1, meta.get("size", 0) / max(1, meta.get("turns", 0))), extra or ()
        )


async def look_up(
    archive: Snapshot, query: Query, scope: Scope, roles: Collection[str], sort: Sort, meaning: Meaning | None
) -> Search:
    gatherer = Gatherer(archive, scope, roles, newest=sort != "oldest")
    if query.condition:
        demanded = await gatherer.whole(await seek(archive, list(set(leaves(query.condition))), repair=False))
        episodes = await satisfying(archive, query.condition, {p.sought.term: p.found for p in demanded})
        gatherer = replace(gatherer, scope=replace(scope, episodes=episodes))
    terms = await seek(archive, query.terms, repair=not query.is_strict)
    if len(terms) > _MOST_TERMS and not query.is_strict:
        # A pasted stack trace: its rarest words that the archive has are what identifies it.
        telling = sorted(terms, key=lambda s: (s.term.need != "required", gatherer.size(s) or math.inf))[
            :_MOST_TERMS
        ]
        terms = [sought for sought in terms if any(sought is kept for kept in telling)]
    postings = await gatherer.rarest_first(terms)
    idf = np.array([_idf(gatherer, each) * each.sought.term.weight * each.sought.trust for each in postings])
    near = None
    if meaning and not query.condition and set(roles) != {"tool"}:
        near = await meaning.nearest(archive, query.text, scope)
    return Search(archive, query, sort, gatherer, postings, idf, near and _admitted(near, gatherer))


def _idf(gatherer: Gatherer, postings: Postings) -> float:
    meta = gatherer.archive.meta
    total = meta.get("turns", 0) + meta.get("tool_rows", 0) * ("tool" in gatherer.roles)
    holders: float = gatherer.size(postings.sought)
    if postings.is_whole and not postings.sought.is_counted:
        holders = min(holders or math.inf, len(postings.found) / (gatherer.scope.share or 1))
    holders = min(holders, total)
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _admitted(near: Nearness, gatherer: Gatherer) -> Nearness | None:
    kept = np.isin(near.slots, gatherer.admitted(near.slots))
    return (
        Nearness(near.slots[kept], near.cosines[kept], near.passages[kept], near.counts[kept])
        if kept.any()
        else None
    )


def date_boost(period: Period | None, starts: Floats, ends: Floats) -> Floats | float:
    if period is None:
        return 1.0
    away = np.min(
        [np.maximum(0, np.maximum(start - ends, starts - end)) for start, end in period.spans], axis=0
    )
    return np.asarray(1 + weights.NAMED_DATE * np.exp(-away / (weights.NAMED_DATE_FADE_DAYS * DAY)))


def promising(search: Search) -> list[int]:
    """Episode keys, best first, judged without what only the episodes' own rows can tell."""
    evidence = search.evidence([postings.found for postings in search.postings])
    if not len(evidence.slots):
        return []
    held = evidence.terms_by_episode()
    scores = (weights.BEST_MESSAGE + weights.BEST_NEIGHBOURHOOD) * evidence.best(evidence.message)
    scores += weights.WHOLE_EPISODE * evidence.episode()
    day = (evidence.episodes >> slots.DAY_SHIFT) * float(DAY)
    scores *= date_boost(search.query.period, day, day + DAY)
    is_own = ~evidence.is_background()
    scores *= np.where(is_own, 1, weights.BACKGROUND)
    seen = search.needs("required") & held.any(axis=1)
    has_all = held[seen].all(axis=0)
    tier = has_all * (1 + 2 * is_own + evidence.title_terms()[seen].all(axis=0))
    if search.sort != "relevance":
        is_good = (tier >> 1 == tier.max() >> 1) & (has_all == has_all.any())
        is_good &= scores >= weights.GOOD_MATCH * scores[is_good].max()
        tier = is_good.astype(int)
        scores = np.where(is_good, evidence.episodes * (1 if search.sort == "newest" else -1), scores)
    order = np.lexsort((-evidence.episodes, -scores, -tier))
    keys: list[int] = evidence.episodes[order[held[~search.needs("framing")].any(axis=0)[order]]].tolist()
    return keys


async def shortlist(search: Search, wanted: int) -> tuple[list[int], dict[int, Episode], bool]:
    """Episodes of at least `wanted` conversations; every episode of those; and whether others match too."""
    ordered, by_meaning = promising(search), list[int]()
    if search.near:
        keys = search.near.slots[np.argsort(-search.near.cosines)] >> slots.EPISODE_SHIFT
        by_meaning = list(dict.fromkeys(keys.tolist()))[: max(_BY_MEANING, wanted)]
    count = weights.CANDIDATE_EPISODES
    while True:
        chosen = list(dict.fromkeys(ordered[:count] + by_meaning))
        episodes = await index.episodes(search.archive, chosen, with_siblings=True)
        if count >= len(ordered) or len({episodes[key].conversation for key in ordered[:count]}) > wanted:
            return chosen, episodes, count < len(ordered)
        count *= 2


async def evidence_within(search: Search, chosen: list[int], episodes: Collection[int]) -> Evidence:
    """All terms in the chosen episodes and, as far as is cheap, in the rest of their conversations."""
    probed = list(dict.fromkeys([*chosen, *episodes]))[: max(len(chosen), _MOST_PROBES)]
    common = [postings.sought for postings in search.postings if not postings.is_whole]
    looked_up = iter(await search.gatherer.within(common, probed))
    inside = Scope(0, np.sort(np.fromiter(episodes, dtype=np.int64)))
    lists = [p.found[inside.admits(p.found)] if p.is_whole else next(looked_up) for p in search.postings]
    return search.evidence(
        lists, [search.near.slots[inside.admits(search.near.slots)]] if search.near else None
    )
