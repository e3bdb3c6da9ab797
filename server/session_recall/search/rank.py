"""The second stage: scores the shortlisted episodes in full, orders them, and picks each one's anchor."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from session_recall.archive import index
from session_recall.archive.index import Episode, Slots
from session_recall.archive.layout import EPISODE_GAP
from session_recall.model import StoredMessage
from session_recall.search import weights
from session_recall.search.anchors import Anchors, best_anchors
from session_recall.search.candidates import Search, date_boost, evidence_within, luck, shortlist
from session_recall.search.evidence import Flags, Floats, in_all
from session_recall.search.scoring import Scorer

Match = Literal["title", "all", "partial", "meaning"]


@dataclass(slots=True)
class Hit:
    episode: Episode
    message: StoredMessage
    match: Match
    held: Flags
    """Which terms it has."""
    coverage: float
    """The largest share of the query in any one of its messages."""
    lead: float
    """How far it outscores the third best."""
    match_count: int
    cosine: float | None
    passage_at: float
    """Where in the message its meaning matched best, as a share of its length."""
    is_being_asked: bool = False


@dataclass(slots=True)
class _Candidate:
    episode: Episode
    number: int
    """Its place among the episodes of the evidence."""
    score: float
    held: Flags
    is_full: bool
    """It holds every term, and holds them together."""
    has_title: bool
    is_own: bool
    is_being_asked: bool

    @property
    def tier(self) -> tuple[bool, bool, bool]:
        return not self.is_being_asked, self.is_full, self.is_full and self.is_own

    def order(self) -> tuple[tuple[bool, bool, bool], bool, float, int]:
        return self.tier, self.has_title, self.score, self.episode.key


async def rank(search: Search, wanted: int, being_asked: Collection[int] = ()) -> tuple[list[Hit], bool]:
    """The best `wanted` hits, and whether there are more."""
    chosen, episodes, has_more = await shortlist(search, wanted)
    if not chosen:
        return [], False
    scorer = Scorer(search, await evidence_within(search, chosen, episodes), being_asked)
    rows = [episodes[key] for key in scorer.evidence.episodes.tolist()]
    turns = Counter[int]()
    for episode in episodes.values():
        turns[episode.conversation] += episode.turns
    seated = _seated(scorer, _candidates(scorer, rows, await _scores(scorer, rows), turns), turns)
    if search.sort != "relevance":
        seated = await _by_time(scorer, seated)
    third = sorted([0.0, 0.0, 0.0, *(each.score for each in seated)])[-3]
    hits: list[Hit] = []
    anchors = await best_anchors(scorer, {each.number: each.episode for each in seated[:wanted]})
    for each in seated[:wanted]:
        follows_partial = bool(hits) and hits[-1].match in ("partial", "meaning")
        hits.append(_hit(scorer, each, anchors[each.number], each.score - third, follows_partial))
    return hits, has_more or len(seated) > wanted


async def _scores(scorer: Scorer, rows: list[Episode]) -> Floats:
    """By episode. The texts of the messages most likely to decide the order are read on the way."""
    evidence = scorer.evidence
    sizes = np.array([episode.size for episode in rows], dtype=float)
    rest = weights.WHOLE_EPISODE * evidence.episode(sizes / max(1.0, sizes.mean()))
    rest += weights.OPENING * evidence.opening() + weights.MEANING * evidence.best(scorer.nearness)
    factor = np.where(evidence.is_background(), weights.BACKGROUND, 1) / luck(
        np.array([e.turns for e in rows])
    )
    factor *= date_boost(scorer.search.query.period, *np.array([(e.started_at, e.ended_at) for e in rows]).T)
    owner = evidence.owner

    def by_strength() -> tuple[Floats, Slots]:
        """The strengths with each episode's strongest first, and their columns."""
        strength = scorer.strength()
        order = np.lexsort((-strength, owner))
        return strength[order], order

    standing = np.arange(len(owner)) - evidence.starts[owner]
    strength, order = by_strength()
    promise = (strength + rest[owner]) * factor[owner] * (standing < weights.MESSAGES_READ_PER_EPISODE)
    likeliest = np.argsort(-promise, kind="stable")[: weights.MESSAGES_READ]
    await scorer.read(order[likeliest[promise[likeliest] > 0]].tolist())
    strength, _ = by_strength()
    second = evidence.best(strength * (standing == 1))
    return np.asarray((strength[evidence.starts] + weights.SECOND_MESSAGE * second + rest) * factor)


def _candidates(scorer: Scorer, rows: list[Episode], scores: Floats, turns: Counter[int]) -> list[_Candidate]:
    evidence, required = scorer.evidence, scorer.search.needs("required")
    held, together = evidence.held(), evidence.together(required)
    has_title, is_background = evidence.title_has(required), evidence.is_background()
    is_settled = evidence.anywhere(scorer.is_match & ~scorer.is_asking)
    in_conversation: dict[int, Flags] = {}
    for number, episode in enumerate(rows):
        in_conversation[episode.conversation] = held[:, number] | in_conversation.get(
            episode.conversation, False
        )
    candidates = []
    for n in np.flatnonzero(evidence.anywhere(scorer.is_match)).tolist():
        conversation = rows[n].conversation
        is_short = turns[conversation] < weights.LONG_CONVERSATION_TURNS
        is_full = together[n] or (is_short and in_conversation[conversation][required].all())
        candidates.append(
            _Candidate(
                episode=rows[n],
                number=n,
                score=float(scores[n]),
                held=in_conversation[conversation],
                is_full=bool(is_full) or scorer.search.query.is_strict,
                has_title=bool(has_title[n]),
                is_own=not is_background[n],
                is_being_asked=not is_settled[n],
            )
        )
    return candidates


def _seated(scorer: Scorer, candidates: list[_Candidate], turns: Counter[int]) -> list[_Candidate]:
    """One slot a conversation; a long one gets more, for episodes that match by themselves and lie apart."""
    taken: dict[int, list[_Candidate]] = {}
    for each in sorted(candidates, key=_Candidate.order, reverse=True):
        mine, earlier = each.episode, taken.setdefault(each.episode.conversation, [])
        if earlier:
            gaps = (
                max(mine.started_at - o.episode.ended_at, o.episode.started_at - mine.ended_at)
                for o in earlier
            )
            is_long = turns[mine.conversation] >= weights.LONG_CONVERSATION_TURNS
            is_good = each.is_full or each.score >= weights.GOOD_MATCH * earlier[0].score
            if not (is_long and is_good and min(gaps) >= EPISODE_GAP):
                continue
            columns = scorer.evidence.columns(each.number)
            each.held = np.asarray(scorer.evidence.holds[:, columns].any(axis=1))
        earlier.append(each)
    if scorer.search.sort == "relevance":
        for same in taken.values():
            for number, each in enumerate(same):
                each.score *= weights.FURTHER_EPISODE**number
    return sorted((each for same in taken.values() for each in same), key=_Candidate.order, reverse=True)


async def _by_time(scorer: Scorer, seated: list[_Candidate]) -> list[_Candidate]:
    """Time orders the good matches; the rest follow by relevance."""
    peers = [each for each in seated if each.tier == seated[0].tier]
    # A match that holds every term together is good, however much more often another repeats them.
    floor = (1 - weights.GOOD_MATCH) * max((each.score for each in peers), default=0)
    good = [each for each in seated if each.is_full or (each.tier == seated[0].tier and each.score >= floor)]
    anchors = await best_anchors(scorer, {each.number: each.episode for each in good})
    times = {each.episode.key: scorer.messages[anchors[each.number]].at for each in good}
    good.sort(key=lambda each: times[each.episode.key], reverse=scorer.search.sort == "newest")
    good.sort(key=lambda each: each.tier, reverse=True)
    return good + [each for each in seated if each.episode.key not in times]


def _hit(scorer: Scorer, candidate: _Candidate, anchor: int, lead: float, follows_partial: bool) -> Hit:
    evidence, held = scorer.evidence, candidate.held
    columns = evidence.columns(candidate.number)
    is_scattered = not candidate.is_full and bool(held[scorer.search.needs("required")].all())
    match: Match = "partial" if scorer.has_words[anchor] else "meaning"
    if candidate.is_full or (is_scattered and not follows_partial):
        match = "title" if candidate.has_title else "all"
    elif is_scattered:
        # Its terms lie so far apart that a partial match beat it: it has only those near its anchor.
        is_near = abs(evidence.places - evidence.places[anchor]) <= weights.TOGETHER_TURNS // 2
        held = np.asarray(evidence.holds[:, is_near].any(axis=1))
    return Hit(
        episode=candidate.episode,
        message=scorer.messages[anchor],
        match=match,
        held=held,
        coverage=float(evidence.coverage[columns].max()),
        lead=lead,
        match_count=int((scorer.is_match & ~scorer.is_title)[columns].sum()),
        cosine=float(scorer.cosines[columns].max()) if scorer.search.near else None,
        passage_at=float(scorer.passage_at[anchor]),
        is_being_asked=candidate.is_being_asked,
    )


async def matching_messages(search: Search, first: int, count: int) -> tuple[list[Hit], int]:
    """A page of all the matching messages in a narrow scope, and their number."""
    scope = search.gatherer.scope
    keys = [] if scope.episodes is None else scope.episodes.tolist()
    evidence = await evidence_within(search, keys, keys)
    if not len(evidence.slots):
        return [], 0
    scorer = Scorer(search, evidence)
    is_listed = (scorer.has_words if scorer.has_words.any() else scorer.is_match) & ~scorer.is_title
    episodes = await index.episodes(search.archive, evidence.episodes.tolist())
    rows = [episodes[key] for key in evidence.episodes.tolist()]
    anchors = await Anchors.of(scorer, dict(enumerate(rows)))
    likeliest = np.argsort(-anchors.scores(across_episodes=True), kind="stable")[: weights.MESSAGES_READ]
    await scorer.read(likeliest.tolist())
    has_all = in_all(evidence.holds[search.needs("required")])
    by = {
        "relevance": -anchors.scores(across_episodes=True),
        "newest": -evidence.slots,
        "oldest": evidence.slots,
    }
    order = np.lexsort((by[search.sort], ~has_all))
    page = order[is_listed[order]][first : first + count].tolist()
    await scorer.read(page)
    total = int(is_listed.sum())
    return [
        Hit(
            episode=rows[evidence.owner[n]],
            message=scorer.messages[n],
            match="all" if has_all[n] else "partial" if scorer.has_words[n] else "meaning",
            held=evidence.holds[:, n],
            coverage=float(evidence.coverage[n]),
            # The caller chose the session, so it has no rival.
            lead=weights.MOST_LEAD,
            match_count=total,
            cosine=float(scorer.cosines[n]) if search.near else None,
            passage_at=float(scorer.passage_at[n]),
        )
        for n in page
    ], total
