"""Orders episodes by promise, from bare posting lists. It only has to get the right one among the first."""

import math
from collections.abc import Sequence

import numpy as np

from session_recall.model.passage import VOICES
from session_recall.model.stored import SHORT_CONVERSATION_TURNS
from session_recall.stores.arrays import Flags, Floats, Integers
from session_recall.stores.base import Counts, Preference
from session_recall.stores.passages import keys
from session_recall.stores.passages.postings import Postings, among
from session_recall.text.dates import DAY

# A rough stand-in for the ranking, in units of the whole query: what mentions anywhere in the episode add, what
# its length costs, and what a passage loses by its voice (user, assistant, tool, title), depth and place.
_IN_EPISODE, _LENGTH_COST = 0.6, 0.05
_VOICE_COSTS, _DEPTH_COST, _PAST_OPENING_COST = np.array([0, 0.08, 0.2, 0]), 0.15, 0.1
_OPENING_PASSAGES = 2
# As in the ranking, a named date counts for less with each day that it is off.
_DAYS_OF_DOUBT = 7
# Ordered by time, a partial match has to come this close to the best.
_CLOSE = 0.3
# A long episode has most terms somewhere, but of so few it is worth a look at how near they are.
_FEW_TERMS = 3
_KEPT_OF_HERE, _KEPT_FOR_AN_IDENTIFIER = 5, 3


def candidates(ordered: Integers, count: int, here: Integers) -> list[int]:
    """Return the first `count` episodes, and the first few of the caller's project wherever they stand."""
    of_here = ordered[among(ordered, here)][:_KEPT_OF_HERE]
    return list(dict.fromkeys([*ordered[:count].tolist(), *of_here.tolist()]))


def promising(
    gathered: Sequence[Postings], size: Counts, prefer: Preference, day_shift: int = keys.DAY_SHIFT
) -> Integers:
    """Return the keys of the episodes that hold any term, best first."""
    lengths = [len(postings.found) for postings in gathered]
    postings = np.concatenate([each.found for each in gathered])
    if not len(postings):
        return postings
    # Every posting in key order, with its term; then where each passage and each episode starts among them.
    order = np.argsort(postings, kind="stable")
    postings, terms = postings[order], np.repeat(np.arange(len(gathered)), lengths)[order]
    is_new = _changes(postings)
    found, passage = postings[is_new], is_new.cumsum() - 1
    is_first = _changes(found >> keys.EPISODE_SHIFT)
    starts, episode = np.flatnonzero(is_first), (is_first.cumsum() - 1)[passage]
    episodes = found[starts] >> keys.EPISODE_SHIFT

    shares, is_required = (
        np.array(_shares(gathered, size)),
        np.array([each.term.is_required for each in gathered]),
    )
    is_prose = postings & keys.VOICE_MASK != VOICES["tool"]
    # A mention in a tool row counts as held, and for next to nothing else.
    mentions = np.bincount(terms * len(starts) + episode, is_prose + 1e-6, len(gathered) * len(starts))
    mentions = mentions.reshape(len(gathered), -1)
    numbers = found >> keys.NUMBER_SHIFT & keys.NUMBER_MASK
    # An episode is at least as long as the number of its last match.
    sizes = numbers[np.append(starts[1:], len(found)) - 1]
    in_passage = np.bincount(passage, shares[terms]) - _costs(found, numbers)
    scores = np.maximum.reduceat(in_passage, starts) - _LENGTH_COST * np.log(sizes + 5)
    scores += _IN_EPISODE * np.einsum("t,te->e", shares, mentions / (mentions + 2))
    if any(is_rare_identifier := [each.term.is_identifier and each.counts.are_few for each in gathered]):
        named = np.flatnonzero(mentions[is_rare_identifier].any(axis=0))
        scores[named[np.argsort(-scores[named])[:_KEPT_FOR_AN_IDENTIFIER]]] += 1
    is_then = np.zeros(len(episodes), dtype=bool)
    for start, end in prefer.periods:
        day = episodes >> day_shift
        days_off = np.maximum(start // DAY - 1 - day, day - end // DAY - 1).clip(0)
        scores += np.exp(-days_off / _DAYS_OF_DOUBT)
        is_then |= days_off == 0

    # As in the end, the user's own full matches come first, and of those the ones with a matching title.
    required = is_required.sum()
    is_full = mentions[is_required].all(axis=0) & (required > 0)
    if prefer.sort == "relevance" and not is_full.any():
        return episodes[np.argsort(-scores - np.arange(len(scores)) * 1e-11)]
    has_all = np.bincount(passage, is_required[terms]) == required
    is_together, is_own = np.logical_or.reduceat(has_all, starts), found[starts] & keys.BACKGROUND == 0
    has_title = has_all[starts] & (found[starts] & keys.VOICE_MASK == keys.TITLE_VOICE)
    # Common words may not have been read in the tool output that quotes the query.
    quotes = mentions[[each.term.is_decisive for each in gathered]].any(axis=0)
    if prefer.sort == "relevance":
        is_full &= is_together | (sizes < SHORT_CONVERSATION_TURNS) | (required <= _FEW_TERMS)
        tier = np.where((is_full | quotes) & is_own, 1 + has_title * (not prefer.periods), 0)
        return episodes[_best_first(tier, scores)]
    tier = np.where(is_full | quotes, 2 + is_together + 2 * is_own, scores >= scores.max() - _CLOSE)
    tier += 6 * (is_then & (tier > 0)) + 12 * quotes
    recency = np.linspace(0, 1, len(scores))
    scores = np.where(tier, recency if prefer.sort == "newest" else 1 - recency, scores)
    # A turn beats a listing but not a command, and a key does not tell those two apart. So both orders take turns.
    is_said = np.logical_or.reduceat(has_all & (found & keys.VOICE_MASK != VOICES["tool"]), starts)
    places = [_best_first(each, scores).argsort() for each in (tier, 2 * tier + is_said)]
    return episodes[np.argsort(np.minimum(*places), kind="stable")]


def _best_first(tier: Integers, scores: Floats) -> Integers:
    """One key sorts far faster than three: the tier, then the score, then among equals the newest."""
    return np.argsort(-(tier * 1e3 + scores + np.arange(len(scores)) * 1e-11))


def _costs(found: Integers, numbers: Integers) -> Floats:
    depths = found >> keys.DEPTH_SHIFT & keys.DEPTH_MASK
    by_voice: Floats = _VOICE_COSTS[found & keys.VOICE_MASK]
    return by_voice + _DEPTH_COST * depths + np.where(numbers > _OPENING_PASSAGES, _PAST_OPENING_COST, 0)


def _changes(values: Integers) -> Flags:
    """Return, for each value, whether it differs from the one before."""
    is_new = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    return is_new


def _shares(gathered: Sequence[Postings], size: Counts) -> list[float]:
    worth = [
        each.term.weight * math.sqrt(math.log(1 + sum(size) / sum(each.counts))) if any(each.counts) else 0
        for each in gathered
    ]
    # A quotation comes on top. As part of the whole, it would leave the other episodes to be chosen by their costs.
    whole = math.hypot(*(its for each, its in zip(gathered, worth, strict=True) if not each.term.is_decisive))
    return [each / (whole or 1) for each in worth]
