"""The second stage: scores the shortlisted episodes in full, orders them, and picks each one's anchor."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from session_recall.archive import index, slots
from session_recall.archive.index import Episode
from session_recall.archive.layout import EPISODE_GAP
from session_recall.model import StoredMessage
from session_recall.search import weights
from session_recall.search.candidates import Search, date_boost, evidence_within, shortlist
from session_recall.search.evidence import Evidence, Floats
from session_recall.search.proximity import Proximity

Match = Literal["title", "all", "partial", "meaning"]


@dataclass(slots=True)
class Hit:
    episode: Episode
    message: StoredMessage
    match: Match
    score: float
    held: NDArray[np.bool_]
    """Which terms the conversation has."""
    together: Floats
    """How near each term stands to the best place in it: 1 in that message, 0 if not close."""
    match_count: int
    cosine: float | None
    passage_at: float
    """Where in the message its meaning matched best, as a share of its length."""
    is_being_asked: bool = False


@dataclass(slots=True)
class _Candidate:
    episode: Episode
    columns: slice
    score: float
    held: NDArray[np.bool_]
    has_title: bool
    is_own: bool
    is_being_asked: bool
    has_all: bool = False
    features: dict[str, float] = field(default_factory=dict)

    def order(self) -> tuple[bool, bool, bool, bool, float, int]:
        full = self.has_all
        return (
            not self.is_being_asked,
            full,
            full and self.is_own,
            full and self.has_title,
            self.score,
            self.episode.key,
        )


class Scorer:
    """The evidence within some episodes, with the scores of their messages as anchors."""

    def __init__(self, search: Search, evidence: Evidence, being_asked: Collection[int] = ()) -> None:
        self.search = search
        self.evidence = evidence
        self.required = search.needs("required")
        self.is_asking = np.isin(evidence.slots, list(being_asked))
        self.is_title = np.equal(evidence.slots & slots.VOICE_MASK, slots.VOICES["title"])
        self.is_match = evidence.holds[~search.needs("framing")].any(axis=0)
        self.neighbourhood = evidence.neighbourhood()
        self.cosines = np.zeros(len(evidence.slots))
        self.passage_at = np.zeros(len(evidence.slots))
        self.nearness = np.zeros(len(evidence.slots))
        if near := search.near:
            known = np.isin(near.slots, evidence.slots)
            columns = evidence.slots.searchsorted(near.slots[known])
            self.cosines[columns] = near.cosines[known]
            self.passage_at[columns] = (near.passages / near.counts)[known]
            # In units of the whole query's worth, above what an ordinary turn scores.
            ordinary = min(float(np.quantile(near.cosines, 0.25)), weights.ORDINARY_COSINE)
            self.nearness = np.maximum(0, self.cosines - ordinary) * evidence.credit * search.idf.sum()
        self.closeness = np.zeros(len(evidence.slots))
        self.literal = np.zeros(len(evidence.slots))
        self.anchor = (
            weights.ANCHOR_MESSAGE * evidence.message
            + weights.ANCHOR_NEIGHBOURHOOD * self.neighbourhood * evidence.credit * self.is_match
            + weights.ANCHOR_MEANING * self.nearness
        ) * np.where(self.is_title | self.is_asking, 1e-6, 1)
        self.messages: dict[int, StoredMessage] = {}
        self._proximity = Proximity(search.terms, search.idf.tolist(), search.query.literals)

    def best_columns(self, columns: slice, count: int) -> list[int]:
        best: list[int] = (columns.start + np.argsort(-self.anchor[columns], kind="stable")[:count]).tolist()
        return best

    async def read(self, columns: list[int]) -> None:
        """Fetch these messages, and let what their text shows count."""
        unread = {
            int(self.evidence.slots[column]): column for column in columns if column not in self.messages
        }
        found = await index.messages_at(self.search.archive, list(unread)) if unread else {}
        for slot, column in unread.items():
            self.messages[column] = found[slot]
            if self.is_title[column] or self.is_asking[column] or not self.is_match[column]:
                continue
            terms_held = self.evidence.holds[:, column]
            if terms_held.sum() == 1 and not self.search.query.literals:
                passage, adjacent, literal = float(self.search.idf @ terms_held), 0.0, 0.0
            else:
                passage, adjacent, literal = self._proximity.measure(found[slot].text)
            credit = self.evidence.credit[column]
            self.closeness[column] = (weights.PASSAGE * passage + weights.ADJACENT * adjacent) * credit
            self.literal[column] = literal
            self.anchor[column] += weights.ANCHOR_CLOSENESS * self.closeness[column]
            self.anchor[column] *= 1 + weights.LITERAL * literal


async def rank(search: Search, wanted: int, being_asked: Collection[int] = ()) -> tuple[list[Hit], bool]:
    """The best `wanted` hits, and whether there are more."""
    chosen, episodes, has_more = await shortlist(search, wanted)
    if not chosen:
        return [], False
    scorer = Scorer(search, await evidence_within(search, chosen, episodes), being_asked)
    candidates = sorted(_candidates(scorer, episodes), key=_Candidate.order, reverse=True)
    leaders = candidates[: weights.EPISODES_READ]
    await scorer.read(
        [n for each in leaders for n in scorer.best_columns(each.columns, weights.MESSAGES_READ)]
    )
    for each in leaders:
        each.score += scorer.closeness[each.columns].max() * (1 if each.is_own else weights.BACKGROUND)
        each.score *= 1 + weights.LITERAL * scorer.literal[each.columns].max()
    seated = _seated(scorer, candidates, episodes)
    if search.sort != "relevance":
        seated = await _by_time(scorer, seated)
    page = seated[:wanted]
    await scorer.read([n for each in page for n in scorer.best_columns(each.columns, weights.MESSAGES_READ)])
    return [_hit(scorer, each) for each in page], has_more or len(seated) > wanted


def _candidates(scorer: Scorer, episodes: dict[int, Episode]) -> list[_Candidate]:
    search, evidence = scorer.search, scorer.evidence
    rows = [episodes[key] for key in evidence.episodes.tolist()]
    sizes = np.array([episode.size for episode in rows], dtype=float)
    scores = (
        weights.BEST_MESSAGE * evidence.best(evidence.message)
        + weights.BEST_NEIGHBOURHOOD * evidence.best(scorer.neighbourhood)
        + weights.WHOLE_EPISODE * evidence.episode(sizes / max(1.0, sizes.mean()))
        + weights.MEANING * evidence.best(scorer.nearness)
    )
    is_own = ~evidence.is_background()
    scores *= np.where(is_own, 1, weights.BACKGROUND)
    scores *= date_boost(search.query.period, *np.array([(e.started_at, e.ended_at) for e in rows]).T)
    held, has_title = evidence.terms_by_episode(), evidence.title_terms()[scorer.required].all(axis=0)
    is_match = scorer.is_match | (scorer.cosines >= weights.RELATED_COSINE)
    matches = np.logical_or.reduceat(is_match, evidence.starts)
    is_settled = np.logical_or.reduceat(is_match & ~scorer.is_asking, evidence.starts)
    in_conversation: dict[int, NDArray[np.bool_]] = {}
    for number, episode in enumerate(rows):
        in_conversation[episode.conversation] = held[:, number] | in_conversation.get(
            episode.conversation, False
        )
    return [
        _Candidate(
            *(episode, evidence.columns(n), float(scores[n]), in_conversation[episode.conversation]),
            *(bool(has_title[n]), bool(is_own[n]), not is_settled[n]),
            has_all=search.query.is_strict
            or bool(in_conversation[episode.conversation][scorer.required].all()),
        )
        for n, episode in enumerate(rows)
        if matches[n]
    ]


def _seated(scorer: Scorer, candidates: list[_Candidate], episodes: dict[int, Episode]) -> list[_Candidate]:
    """One slot a conversation; a long one gets more, for episodes that match by themselves and lie apart."""
    turns = Counter[int]()
    for episode in episodes.values():
        turns[episode.conversation] += episode.turns
    taken: dict[int, list[_Candidate]] = {}
    for each in sorted(candidates, key=_Candidate.order, reverse=True):
        mine, earlier = each.episode, taken.setdefault(each.episode.conversation, [])
        if earlier:
            held = scorer.evidence.holds[:, each.columns].any(axis=1)
            gaps = (
                max(mine.started_at - o.episode.ended_at, o.episode.started_at - mine.ended_at)
                for o in earlier
            )
            if (
                turns[mine.conversation] < weights.FEWEST_TURNS_FOR_TWO_SLOTS
                or min(gaps) < EPISODE_GAP
                or each.score < weights.GOOD_MATCH * earlier[0].score
            ):
                continue
            each.held, each.has_all = held, scorer.search.query.is_strict or bool(held[scorer.required].all())
        earlier.append(each)
    if scorer.search.sort == "relevance":
        for same in taken.values():
            for number, each in enumerate(same):
                each.score *= weights.FURTHER_EPISODE**number
    return sorted((each for same in taken.values() for each in same), key=_Candidate.order, reverse=True)


async def _by_time(scorer: Scorer, seated: list[_Candidate]) -> list[_Candidate]:
    """Time orders the good matches; the rest follow by relevance."""
    peers = [each for each in seated if each.order()[:3] == seated[0].order()[:3]]
    # Holding every term of a short query is good, however often a session repeats them.
    floor = weights.GOOD_MATCH * max((each.score for each in peers), default=0)
    good = [each for each in peers if each.score >= floor * (weights.GOOD_MATCH if each.has_all else 1.5)]
    await scorer.read([n for each in good for n in scorer.best_columns(each.columns, weights.MESSAGES_READ)])
    good.sort(
        key=lambda each: scorer.messages[scorer.best_columns(each.columns, 1)[0]].at,
        reverse=scorer.search.sort == "newest",
    )
    return good + [each for each in seated if not any(each is other for other in good)]


def _hit(scorer: Scorer, candidate: _Candidate) -> Hit:
    columns, evidence = candidate.columns, scorer.evidence
    (anchor,) = scorer.best_columns(columns, 1)
    nearby = evidence.nearby(evidence.holds * (evidence.credit > 0).astype(float))[:, columns]
    has_words = bool(scorer.is_match[columns].any())
    match: Match = "partial" if has_words else "meaning"
    if candidate.has_all:
        match = "title" if candidate.has_title else "all"
    elif not scorer.is_match[anchor]:
        match = "meaning"
    return Hit(
        episode=candidate.episode,
        message=scorer.messages[anchor],
        match=match,
        score=candidate.score,
        held=candidate.held,
        together=nearby[:, (scorer.search.idf @ nearby).argmax()],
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
    is_match = (
        scorer.is_match if scorer.is_match.any() else scorer.cosines >= weights.RELATED_COSINE
    ) & ~scorer.is_title
    await scorer.read(scorer.best_columns(slice(0, None), weights.EPISODES_READ * weights.MESSAGES_READ))
    has_all = evidence.holds[scorer.required].all(axis=0)
    by = {"relevance": -scorer.anchor, "newest": -evidence.slots, "oldest": evidence.slots}[search.sort]
    order = np.lexsort((by, ~has_all))
    page = order[is_match[order]][first : first + count].tolist()
    await scorer.read(page)
    episodes = await index.episodes(
        search.archive, list({int(evidence.slots[n]) >> slots.EPISODE_SHIFT for n in page})
    )
    nearby, total = evidence.nearby(evidence.holds.astype(float)), int(is_match.sum())
    return [
        Hit(
            episode=episodes[int(evidence.slots[n]) >> slots.EPISODE_SHIFT],
            message=scorer.messages[n],
            match="all" if has_all[n] else "partial" if scorer.is_match[n] else "meaning",
            score=float(scorer.anchor[n]),
            held=evidence.holds[:, n],
            together=nearby[:, n],
            match_count=total,
            cosine=float(scorer.cosines[n]) if search.near else None,
            passage_at=float(scorer.passage_at[n]),
        )
        for n in page
    ], total
