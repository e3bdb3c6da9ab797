"""From scored passages to ordered results, each with its anchor and its best passages."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.passage import BARE_REPLY_CHARS, Genre, Passage
from session_recall.model.stored import EPISODE_GAP, Episode
from session_recall.search.scores import Scores
from session_recall.search.signs import Signs, signs
from session_recall.stores.arrays import Flags, Integers
from session_recall.stores.base import Passages, Sort

Match = Literal["title", "all", "partial", "meaning"]

# In log-odds: how far behind the best a partial match ordered by time may be; and a full one, or a passage.
_GOOD, _WORTH_SHOWING = 2.5, 6.0
# The share of all the results' odds below which a partial match is a long shot.
_LONG_SHOT = 0.06
# In log-odds: how far behind the best a full match may be, and still be on the same subject.
_SAME_SUBJECT = 4.0


class Hit(Struct):
    episode: Episode
    anchor: Passage
    """The best passage of a turn; of a tool row only if no turn is in scope."""
    match: Match
    held: Flags
    """Which terms it has. If it has them all but far apart, those near its best passage or in its anchor."""
    match_count: int
    signs: Callable[[], Signs]
    """Worked out on demand, since only the best of many hits is judged."""
    passages: list[Passage] = []
    """Best first."""
    anywhere: Flags | bool = False
    """Which terms it has, however far from the others."""
    is_being_asked: bool = False
    is_scattered: bool = False
    """It has every term, but its best passage and those before it do not."""
    is_striking: bool = False
    """Its anchor is far closer in meaning than the other passages."""
    is_long_shot: bool = False
    """It matches in part, and is far less likely to hold the answer than the results before it."""
    peers_after: int = 0
    """How many later conversations match in full and are on the same subject. Only the candidates count."""


class _Result(Struct):
    episode: Episode
    columns: Integers
    """Its passages, best first."""
    odds: float
    """The log-odds that some passage of it holds the answer."""
    held: Flags
    is_full: bool
    """It holds every term, and holds them together."""
    has_title: bool
    quotes: int
    is_being_asked: bool

    is_sure: bool = False
    """It has all of a few words together, which outweighs any score."""
    gives_way: bool = False
    """Nobody started it, and a session of the user's own is a full match."""

    @property
    def tier(self) -> tuple[bool, int, bool, bool]:
        return not self.is_being_asked, self.quotes, self.is_sure, not self.gives_way

    def order(self) -> tuple[object, ...]:
        return self.tier, self.is_sure and self.has_title, self.odds, self.episode.key


async def rank(scores: Scores, wanted: int, sort: Sort, most_passages: int) -> tuple[list[Hit], bool]:
    """Return the best `wanted` conversations, and whether more of the scored ones match."""
    order = by_score(scores)
    results = _one_a_conversation(_matching_episodes(scores, order), order)
    if sort != "relevance":
        results = _by_time(scores, results, sort)
    page = results[:wanted]
    columns = [_anchor(scores, each.columns) for each in page]
    anchors = await scores.passages(columns)
    hits: list[Hit] = []
    least = max((each.odds for each in results), default=0) - _SAME_SUBJECT
    peers = {each.episode.conversation for each in results if each.is_full and each.odds > least}
    for result, column, anchor in zip(page, columns, anchors, strict=True):
        # The anchor may lie in another episode of the conversation.
        result.episode = scores.evidence.episodes[scores.evidence.passages.episode[column]]
        hit = _hit(scores, result, anchor, column, _lead(scores, result, results))
        hit.is_long_shot = sort == "relevance" and _is_long_shot(result, results)
        peers.discard(result.episode.conversation)
        hit.peers_after = len(peers)
        hits.append(hit)
    await _add_passages(scores, page, hits, most_passages)
    return hits, len(results) > wanted


def best_first(hits: list[Hit]) -> list[Passage]:
    """Return the passages of all the hits, in order of score."""
    return sorted((each for hit in hits for each in hit.passages), key=lambda each: -each.score)


def by_score(scores: Scores) -> Integers:
    """Return every passage, best first.

    Quoting the query beats any score, as does having all of a few words. The turn that is asking loses to any.
    """
    plan = scores.evidence.plan
    has_the_few = scores.evidence.holds[plan.is_required].all(axis=0) & plan.is_few_words
    return np.lexsort((-scores.total, ~has_the_few, -scores.quotes, scores.is_being_asked))


def _matching_episodes(scores: Scores, order: Integers) -> list[_Result]:
    evidence, required = scores.evidence, scores.evidence.plan.is_required
    owner, held = evidence.passages.episode, evidence.episode_holds()
    has_title = np.asarray(evidence.in_title[required].all(axis=0))
    is_match = evidence.episode_max(scores.is_match) > 0
    is_settled = evidence.episode_max(scores.is_match & ~scores.is_being_asked) > 0
    is_settled |= ~is_match & (evidence.episode_max(scores.is_being_asked) == 0)
    is_match |= evidence.in_title[~evidence.plan.is_framing].any(axis=0)
    is_together = evidence.episode_max(evidence.together()) > 0
    quotes = evidence.episode_max(np.where(scores.is_being_asked, 0.0, scores.quotes))
    best = scores.total.max()
    counted = np.exp(scores.total - best) * _counts_for_its_episode(evidence.passages, order)
    odds = np.log(np.bincount(owner, counted, len(is_match)) + 1e-300) + best
    said, in_conversation = evidence.episode_says(), dict[int, Flags]()
    for number, episode in enumerate(evidence.episodes):
        in_conversation[episode.conversation] = said[:, number] | in_conversation.get(
            episode.conversation, False
        )
    results, owners_in_order = [], owner[order]
    for number, episode in enumerate(evidence.episodes):
        if is_match[number] and len(columns := order[owners_in_order == number]):
            is_short, its_words = episode.is_in_short_conversation, in_conversation[episode.conversation]
            its_terms = held[:, number] | (its_words & is_short)
            is_full = is_together[number] or (is_short and its_words[required].all())
            is_full = bool(is_full) or evidence.plan.query.is_strict
            results.append(
                _Result(
                    episode,
                    columns,
                    odds[number],
                    its_terms,
                    is_full,
                    has_title[number],
                    int(quotes[number]),
                    not is_settled[number],
                )
            )
    has_own = any(each.is_full and not each.episode.is_background for each in results)
    for each in results:
        each.is_sure = each.is_full and evidence.plan.is_few_words
        each.gives_way = has_own and each.episode.is_background
    return results


def _counts_for_its_episode(passages: Passages, order: Integers) -> Flags:
    """A document says its subject's words all through, so only its best passage counts."""
    counts: Flags = passages.genre != Genre.DOCUMENT
    if len(documents := order[~counts[order]]):
        counts[documents[np.unique(passages.message[documents], return_index=True)[1]]] = True
    return counts


def _one_a_conversation(episodes: list[_Result], order: Integers) -> list[_Result]:
    """Join a conversation's episodes. In a long one, an episode that matches by itself and lies apart stays apart."""
    by_conversation: dict[int, list[_Result]] = {}
    for each in sorted(episodes, key=_Result.order, reverse=True):
        kept = by_conversation.setdefault(each.episode.conversation, [])
        if not kept or _stands_apart(each, kept):
            kept.append(each)
        else:
            kept[0].columns = order[np.isin(order, np.append(kept[0].columns, each.columns))]
            kept[0].odds = np.logaddexp(kept[0].odds, each.odds)
    return sorted(
        (each for kept in by_conversation.values() for each in kept), key=_Result.order, reverse=True
    )


def _stands_apart(result: _Result, kept: list[_Result]) -> bool:
    mine = result.episode
    gap = min(
        max(mine.started_at - each.episode.ended_at, each.episode.started_at - mine.ended_at) for each in kept
    )
    return result.is_full and gap >= EPISODE_GAP and not mine.is_in_short_conversation


def _by_time(scores: Scores, results: list[_Result], sort: Sort) -> list[_Result]:
    """Time orders the good matches; the rest follow by relevance."""
    good, rest = list[_Result](), list[_Result]()
    for each in results:
        behind = results[0].odds - each.odds
        is_close = each.tier == results[0].tier and behind <= _GOOD
        # Any long session has the common words of a longer query somewhere together.
        is_meant = (
            each.is_sure or each.quotes or scores.evidence.plan.query.is_strict or behind <= _WORTH_SHOWING
        )
        (good if is_close or (each.is_full and is_meant) else rest).append(each)
    good.sort(
        key=lambda each: scores.evidence.passages.at[_anchor(scores, each.columns)], reverse=sort == "newest"
    )
    return sorted(good, key=lambda each: (each.tier, each.is_full), reverse=True) + rest


def _anchor(scores: Scores, columns: Integers) -> int:
    """Return the best matching turn. Where a tool row has the query as no turn does, the turn that follows it."""
    evidence, matching = scores.evidence, columns[scores.is_match[columns]]
    if not len(matching):
        # Only the title matches, and the first prompt stands for it.
        return int(np.min(columns[evidence.is_prompt[columns]], initial=columns.max()))
    best = int(matching[0])
    if (
        evidence.is_prose[best]
        or evidence.plan.scope.roles is not None
        or not evidence.is_prose[columns].any()
    ):
        return best
    if not scores.quotes[best] and len(said := matching[evidence.is_prose[matching]]):
        required = evidence.plan.is_required
        if evidence.holds[required, said[0]].all() or not evidence.holds[required, best].all():
            return int(said[0])
    telling = columns[(evidence.is_prose & (evidence.passages.message_chars > BARE_REPLY_CHARS))[columns]]
    return int(evidence.turns_beside(matching[:1], among=telling if len(telling) else columns)[0])


def _lead(scores: Scores, result: _Result, results: list[_Result]) -> float:
    """Return the log-odds of this conversation against the others.

    One that quotes the query, or has its few words within a few passages, is right whatever others have.
    """
    context = scores.evidence.context[scores.evidence.plan.is_required]
    is_short = scores.evidence.plan.query.is_short
    is_close = is_short and result.is_full and context[:, result.columns].all(axis=0).any()
    rivals = [each.odds for each in results if each.episode.conversation != result.episode.conversation]
    if result.quotes or is_close or not rivals:
        return np.inf
    return result.odds - float(np.logaddexp.reduce(rivals))


def _is_long_shot(result: _Result, results: list[_Result]) -> bool:
    if result.is_full or result.quotes:
        return False
    return bool(np.exp(result.odds - np.logaddexp.reduce([each.odds for each in results])) < _LONG_SHOT)


def _hit(scores: Scores, result: _Result, anchor: Passage, anchor_column: int, lead: float) -> Hit:
    evidence, columns, held = scores.evidence, result.columns, result.held
    matching = columns[scores.is_match[columns]]
    if evidence.plan.scope.roles is None and evidence.is_prose[matching].any():
        matching = matching[evidence.is_prose[matching]]
    match: Match = "title" if result.has_title else "all"
    is_scattered = False
    if not result.is_full:
        match = "partial" if held[~evidence.plan.is_framing].any() else "meaning"
        if held[evidence.plan.is_required].all():
            held = evidence.context[:, columns[0]] > 0
            is_scattered = not held[evidence.plan.is_required].all()
            match = match if is_scattered else "all"
            # The snippet shows these, so they cannot be called missing.
            held |= evidence.holds[:, anchor_column]
    its_signs = partial(signs, scores, columns, lead)
    count = len(set(evidence.passages.message[matching].tolist()))
    hit = Hit(result.episode, anchor, match, held, count, its_signs, anywhere=result.held)
    hit.is_being_asked, hit.is_scattered = result.is_being_asked, is_scattered
    hit.is_striking = bool(scores.is_striking[anchor_column])
    return hit


async def _add_passages(scores: Scores, results: list[_Result], hits: list[Hit], most: int) -> None:
    """Give each hit its best passage, and share the rest of `most` by score."""
    is_relevant = scores.is_match | (scores.features["exchange"] > 0)
    scored: list[tuple[float, int, int]] = []
    floor, leading = -np.inf, set()
    for number, result in reversed(list(enumerate(results))):
        # A passage with the words leads, even where one that follows it scores higher.
        first = result.columns[scores.is_match[result.columns]][:1].tolist() or [
            _anchor(scores, result.columns)
        ]
        others = result.columns[is_relevant[result.columns] & (result.columns != first[0])]
        columns = np.append(first, others[:most])
        leading.add(first[0])
        # Whatever put a result or a passage ahead of its score, such as time or a quotation, also earns it room.
        floor = max(floor, result.odds)
        values = np.maximum.accumulate(scores.total[columns][::-1])[::-1] + floor - result.odds
        scored += [
            (value, number, column) for value, column in zip(values.tolist(), columns.tolist(), strict=True)
        ]
    scored.sort(key=lambda each: -each[0])
    chosen = [
        (value, number, column)
        for place, (value, number, column) in enumerate(scored)
        if column in leading or (place < most and value >= scored[0][0] - _WORTH_SHOWING)
    ]
    for (value, number, _), passage in zip(
        chosen, await scores.passages(each[2] for each in chosen), strict=True
    ):
        hits[number].passages.append(replace(passage, score=value))
