"""From scored passages to ordered results, each with its anchor and its best passages."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.passage import Passage
from session_recall.model.stored import Episode
from session_recall.search.chronology import by_time
from session_recall.search.contenders import WORTH_SHOWING, Contender, anchor_of, contenders
from session_recall.search.precedence import in_order
from session_recall.search.scores import Scores
from session_recall.search.signs import Signs, is_first_plausible, lead_of, signs
from session_recall.stores.arrays import Flags, Integers
from session_recall.stores.base import Sort

Match = Literal["title", "all", "partial", "meaning"]

# The share of all the results' odds below which a partial match is a long shot.
_LONG_SHOT = 0.06
# In log-odds: how far behind the best a full match may be, and still be on the same subject.
_SAME_SUBJECT = 4.0
# How many of a result's best passages a reply nearly always has room for.
_SURELY_SHOWN = 3
# In passages: a prompt, a remark on where to look, and a short reply.
_BRIEF_EXCHANGE = 4


class Hit(Struct):
    episode: Episode
    anchor: Passage
    """The best passage of a turn or, by time, its first or last mention; of a tool row only if no turn is in scope."""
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
    is_echo: bool = False
    """What matches best is an earlier attempt to recall."""
    is_scattered: bool = False
    """It has every term, but its best passage and those before it do not."""
    is_striking: bool = False
    """Its anchor is far closer in meaning than the other passages."""
    is_long_shot: bool = False
    """It matches in part, and is far less likely to hold the answer than the results before it."""
    is_out_of_order: bool = False
    """Ordered by time, it would come before the previous hit, had it matched as well."""
    peers_after: int = 0
    """How many later conversations match in full and are on the same subject. Only the candidates count."""


async def rank(scores: Scores, wanted: int, sort: Sort, most_passages: int) -> tuple[list[Hit], bool]:
    """Return the best `wanted` conversations, and whether more of the scored ones match."""
    results = in_order(contenders(scores, by_score(scores)), scores)
    if sort != "relevance":
        results = by_time(scores, results, sort)
    page = results[:wanted]
    columns = [anchor_of(scores, each.columns) for each in page]
    anchors = await scores.passages(columns)
    hits: list[Hit] = []
    least = max((each.odds_as_answer for each in results), default=0) - _SAME_SUBJECT
    peers = {each.episode.principal for each in results if each.is_full and each.odds > least}
    for result, column, anchor in zip(page, columns, anchors, strict=True):
        # The anchor may lie in another episode of the conversation.
        result.episode = scores.evidence.episodes[scores.evidence.passages.episode[column]]
        hit = _hit(scores, result, anchor, column, lead_of(scores, result, results))
        hit.is_long_shot = sort == "relevance" and _is_long_shot(result, results)
        peers.discard(result.episode.principal)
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
    has_the_few &= ~scores.evidence.is_echo
    return np.lexsort((-scores.total, ~has_the_few, -scores.quotes, scores.is_being_asked))


def _is_long_shot(result: Contender, results: list[Contender]) -> bool:
    if result.is_full or result.quotes:
        return False
    all_odds = np.logaddexp.reduce([each.odds_as_answer for each in results])
    return bool(np.exp(result.odds_as_answer - all_odds) < _LONG_SHOT)


def _hit(scores: Scores, result: Contender, anchor: Passage, anchor_column: int, lead: float) -> Hit:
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
    hit.is_echo = result.is_echo
    hit.is_striking = bool(scores.is_striking[anchor_column])
    return hit


def _has_quoted_phrase(scores: Scores) -> Flags:
    is_phrase = [bool(each.term.typed) and len(each.term.words) > 1 for each in scores.evidence.plan.terms]
    return np.asarray(scores.evidence.holds[is_phrase].any(axis=0))


def _leading(scores: Scores, columns: Integers, has_phrase: Flags) -> int:
    """Return the best passage with a phrase that was put in quotes, or else with any of the words.

    One with a rare identifier of the query comes between those, unless the best few have it anyway.
    """
    has_identifier = np.asarray(scores.evidence.holds[scores.evidence.is_rare_identifier].any(axis=0))
    is_left_out = not has_identifier[columns[:_SURELY_SHOWN]].any()
    for is_preferred in (has_phrase, has_identifier & is_left_out, scores.is_match):
        if len(preferred := columns[is_preferred[columns]]):
            return int(preferred[0])
    return anchor_of(scores, columns)


def _may_only_ask(scores: Scores, results: list[Contender]) -> bool:
    """Return whether the first result is one brief exchange, and the next may well be the one with the answer."""
    evidence = scores.evidence
    # A role filter hides how long it is.
    if not results or evidence.plan.scope.roles is not None:
        return False
    is_brief = evidence.is_prose[results[0].columns].sum() <= _BRIEF_EXCHANGE
    return bool(is_brief) and is_first_plausible(scores, results[1:])


async def _add_passages(scores: Scores, results: list[Contender], hits: list[Hit], most: int) -> None:
    """Give each hit its best passage, and share the rest of `most` by score."""
    is_relevant = scores.is_match | (scores.features["exchange"] > 0)
    has_phrase = _has_quoted_phrase(scores)
    scored: list[tuple[float, int, int]] = []
    floor, leading = -np.inf, set()
    for number, result in reversed(list(enumerate(results))):
        first = _leading(scores, result.columns, has_phrase)
        others = result.columns[is_relevant[result.columns] & (result.columns != first)]
        columns = np.append(first, others[:most])
        leading.add(first)
        # Whatever put a result or a passage ahead of its score, such as time or a quotation, also earns it room.
        floor = max(floor, result.odds_as_answer)
        values = np.maximum.accumulate(scores.total[columns][::-1])[::-1] + floor - result.odds
        scored += [
            (value, number, column) for value, column in zip(values.tolist(), columns.tolist(), strict=True)
        ]
    scored.sort(key=lambda each: -each[0])
    # The same question may have been put before in vain, so that its wording leads far ahead of any answer.
    passed_over = 1 if _may_only_ask(scores, results) else 0
    least = max((value for value, number, _ in scored if number >= passed_over), default=0) - WORTH_SHOWING
    chosen = [
        (value, number, column)
        for place, (value, number, column) in enumerate(scored)
        if column in leading or (place < most and value >= least)
    ]
    for (value, number, _), passage in zip(
        chosen, await scores.passages(each[2] for each in chosen), strict=True
    ):
        hits[number].passages.append(replace(passage, score=value))
