"""The first stage: from a query to the evidence within a few dozen promising episodes."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from session_recall.archive import index, slots
from session_recall.archive.index import Episode, Slots
from session_recall.archive.reader import Snapshot
from session_recall.archive.scope import Scope
from session_recall.search import importance, weights
from session_recall.search.evidence import Evidence, Flags, Floats, Weighting, in_all, in_any
from session_recall.search.forms import Sought, seek
from session_recall.search.gather import Gatherer, Postings
from session_recall.search.meaning import Meaning, Nearness
from session_recall.search.query import Query, leaves
from session_recall.search.strict import satisfying
from session_recall.text.dates import DAY, Period
from session_recall.text.tokens import is_unspaced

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
    weighting: Weighting
    near: Nearness | None

    @property
    def terms(self) -> list[Sought]:
        return [postings.sought for postings in self.postings]

    @property
    def idf(self) -> Floats:
        """Each term's share of the query: its inverse document frequency, adjusted and normalised."""
        return self.weighting.terms

    def needs(self, *needs: str) -> Flags:
        return np.array([postings.sought.term.need in needs for postings in self.postings])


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
    postings = _without_straddles(await gatherer.rarest_first(terms))
    usual_size = max(1, archive.meta.get("size", 0) / max(1, archive.meta.get("turns", 0)))
    shares = importance.shares(query, gatherer, postings)
    weighting = Weighting.of(shares, usual_size, about_the_user=importance.is_about_the_user(query))
    near = None
    if meaning and not query.condition and set(roles) != {"tool"}:
        near = await meaning.nearest(archive, query.text, scope)
    return Search(archive, query, sort, gatherer, postings, weighting, near and _admitted(near, gatherer))


def _without_straddles(gathered: list[Postings]) -> list[Postings]:
    """In an unspaced script, a pair of characters that occurs nowhere, between two that do, spans two words."""
    pairs = [each.sought.term.words for each in gathered if len(each.found) or not each.is_whole]
    ends, starts = ({words[n] for words in pairs if len(words) == 2} for n in (1, 0))
    return [
        each
        for each in gathered
        if (words := each.sought.term.words) in pairs
        or not (len(words) == 2 and is_unspaced(words[0]) and words[0] in ends and words[1] in starts)
    ]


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


def luck(turns: Floats) -> Floats:
    return np.asarray(np.maximum(1, turns / weights.SHORT_SESSION_TURNS) ** weights.LUCK)


def promising(search: Search) -> Slots:
    """Episode keys, best first, judged without what only their rows and their text can tell."""
    evidence = Evidence([postings.found for postings in search.postings], search.weighting)
    if not len(evidence.slots):
        return evidence.slots
    held, turns, is_own = (
        evidence.held(),
        evidence.fewest_turns(),
        ~evidence.is_background(),
    )
    scores = evidence.best(evidence.message + weights.PASSAGE * evidence.coverage * evidence.credit)
    scores += weights.WHOLE_EPISODE * evidence.episode() + weights.OPENING * evidence.opening()
    day = (evidence.episodes >> slots.DAY_SHIFT) * float(DAY)
    scores *= (
        date_boost(search.query.period, day, day + DAY)
        * np.where(is_own, 1, weights.BACKGROUND)
        / luck(turns)
    )
    required = search.needs("required")
    is_known = np.array([each.is_whole or len(each.found) > 0 for each in search.postings]) & required
    # With a term unread, holding the rest is no promise of a full match, and the scores choose better.
    has_all = in_all(held[required]) if is_known[required].all() else np.zeros(len(scores), dtype=bool)
    has_title = evidence.title_has(is_known) & is_known.any()
    tier = (has_all | has_title) * (1 + 2 * is_own + has_title)
    if search.sort != "relevance":
        is_good = (tier + 1) // 2 == (tier.max() + 1) // 2
        is_good &= scores >= weights.GOOD_MATCH * scores[is_good].max()
        recency = np.arange(len(scores)) / len(scores)
        tier = is_good.astype(int)
        scores = np.where(is_good, recency if search.sort == "newest" else 1 - recency, scores)
    # One key sorts far faster than three: the tier, then the score, then among equals the newest.
    order = np.argsort(-(tier * 10 + scores + np.arange(len(scores)) * 1e-12))
    return evidence.episodes[order[in_any(held[~search.needs("framing")])[order]]]


async def shortlist(search: Search, wanted: int) -> tuple[list[int], dict[int, Episode], bool]:
    """Episodes of at least `wanted` conversations; every episode of those; and whether others match too."""
    ordered, by_meaning = promising(search), list[int]()
    if search.near:
        keys = search.near.slots[np.argsort(-search.near.cosines)] >> slots.EPISODE_SHIFT
        by_meaning = list(dict.fromkeys(keys.tolist()))[: max(_BY_MEANING, wanted)]
    count = weights.CANDIDATE_EPISODES
    while True:
        by_words = ordered[:count].tolist()
        chosen = list(dict.fromkeys(by_words + by_meaning))
        episodes = await index.episodes(search.archive, chosen, with_siblings=True)
        if count >= len(ordered) or len({episodes[key].conversation for key in by_words}) > wanted:
            return chosen, episodes, count < len(ordered)
        count *= 2


async def evidence_within(search: Search, chosen: list[int], episodes: Collection[int]) -> Evidence:
    """All terms in the chosen episodes and, as far as is cheap, in the rest of their conversations."""
    probed = list(dict.fromkeys([*chosen, *episodes]))[: max(len(chosen), _MOST_PROBES)]
    common = [postings.sought for postings in search.postings if not postings.is_whole]
    looked_up = iter(await search.gatherer.within(common, probed))
    inside = Scope(0, np.sort(np.fromiter(episodes, dtype=np.int64)))
    lists = [p.found[inside.admits(p.found)] if p.is_whole else next(looked_up) for p in search.postings]
    return Evidence(
        lists, search.weighting, [search.near.slots[inside.admits(search.near.slots)]] if search.near else ()
    )
