"""Orders conversations by when they first or last took up the query."""

from typing import NamedTuple

import numpy as np

from session_recall.model.passage import Genre
from session_recall.search.contenders import WORTH_SHOWING, Contender, anchor_of
from session_recall.search.planning.plan import Plan
from session_recall.search.planning.query import FEW_WORDS, Clause
from session_recall.search.planning.terms import Term
from session_recall.search.scores import Scores
from session_recall.stores.arrays import Flags, Integers
from session_recall.stores.base import Sort

# In log-odds: how far behind the best a partial match may be.
_GOOD = 2.5
# A listing, a file, a report or a recap has the words of much that its conversation was not about.
_IN_PASSING = (Genre.OUTPUT, Genre.FILE, Genre.DOCUMENT, Genre.SECONDHAND, Genre.ECHO)


class _Mentions(NamedTuple):
    """A flag for each passage."""

    is_mention: Flags
    """It has what the query needs, or quotes it."""
    is_direct: Flags
    """It is a mention, and not one in passing."""
    is_in_talk: Flags
    """It lies in a chat whose turns have every term. They are often too short for one to have all."""
    is_then: Flags
    """It is of the time that the query names, or the query names none."""


def by_time(scores: Scores, results: list[Contender], sort: Sort) -> list[Contender]:
    """Time orders the good matches, each of which then starts with its first or last mention. The rest follow."""
    mentions, at = _mentions(scores), scores.evidence.passages.at
    precedence = at if sort == "newest" else -at
    good, rest = list[Contender](), list[Contender]()
    for each in results:
        (good if _is_good(scores, each, results[0], mentions) else rest).append(each)
    for each in good:
        if len(columns := _telling_mentions(scores, each, mentions)):
            foremost = columns[precedence[columns].argmax()]
            each.columns = np.append(foremost, each.columns[each.columns != foremost])

    def order(each: Contender) -> tuple[object, ...]:
        anchor, first = anchor_of(scores, each.columns), each.columns[0]
        is_about_it = mentions.is_direct[first] or mentions.is_in_talk[first] or each.has_title
        group = each.quotes, mentions.is_then[anchor], each.tier, each.is_full, is_about_it
        return not each.is_being_asked, group, precedence[anchor]

    return sorted(good, key=order, reverse=True) + rest


def _mentions(scores: Scores) -> _Mentions:
    evidence = scores.evidence
    plan, passages, quotes = evidence.plan, evidence.passages, scores.quotes > 0
    has_all = _satisfy(plan, evidence.context == 1) & scores.has_words
    is_mention = (has_all | quotes) & ~scores.is_being_asked
    # Pasted text is meant wherever it stands, and so is anything in the roles that were asked for.
    is_meant = (quotes & (plan.joined_name is None)) | (plan.scope.roles is not None)
    is_direct = is_mention & (is_meant | ~np.isin(passages.genre, _IN_PASSING))
    in_turns = evidence.episode_max(evidence.holds & (passages.genre == Genre.TURN)) > 0
    is_talk = _satisfy(plan, in_turns | evidence.in_title) & (
        evidence.episode_max(passages.leads_to_tool) == 0
    )
    spans = plan.query.period.spans if plan.query.period else [(-np.inf, np.inf)]
    is_then = np.any([(start <= passages.at) & (passages.at < end) for start, end in spans], axis=0)
    return _Mentions(is_mention, is_direct, is_talk[passages.episode], is_then)


def _satisfy(plan: Plan, holds: Flags) -> Flags:
    """Return which columns have what the query needs, given a row for each term."""

    def meet(node: Clause | Term) -> Flags:
        if isinstance(node, Term):
            return np.asarray(holds[[each.term.words == node.words for each in plan.terms]].any(axis=0))
        met = list(map(meet, node.operands[:1] if node.operator == "NOT" else node.operands))
        return np.asarray(np.any(met, axis=0) if node.operator == "OR" else np.all(met, axis=0))

    if plan.query.is_strict and plan.query.condition:
        return meet(plan.query.condition)
    return np.asarray(holds[plan.is_required].all(axis=0))


def _is_good(scores: Scores, result: Contender, best: Contender, mentions: _Mentions) -> bool:
    plan, behind = scores.evidence.plan, best.odds - result.odds
    if result.is_beside_the_point:
        return False
    if result.tier == best.tier and behind <= _GOOD:
        return True
    has_the_few = plan.is_required.sum() <= FEW_WORDS and mentions.is_direct[result.columns].any()
    is_meant = result.is_sure or result.quotes or plan.query.is_strict or has_the_few
    # Any long session has the common words of a longer query somewhere together.
    return result.is_full and bool(is_meant or behind <= WORTH_SHOWING)


def _telling_mentions(scores: Scores, result: Contender, mentions: _Mentions) -> Integers:
    """Return those of its mentions that tell best when it took the query up."""
    columns = result.columns[mentions.is_mention[result.columns]]
    is_closest = scores.quotes == result.quotes
    for preferred in (is_closest, mentions.is_then, mentions.is_direct, scores.evidence.is_prose):
        if preferred[columns].any():
            columns = columns[preferred[columns]]
    return columns
