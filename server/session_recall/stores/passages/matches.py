"""Joins posting lists with outlines, into what the ranking reads."""

from collections.abc import Sequence

import numpy as np

from session_recall.model.passage import VOICES, Genre
from session_recall.stores.arrays import Flags, Integers
from session_recall.stores.base import Matches, Passages, Scope
from session_recall.stores.passages.outlines import Outlines
from session_recall.stores.passages.postings import Postings, among


def matches(
    outline: Outlines,
    gathered: Sequence[Postings],
    scope: Scope,
    here: Integers,
    *,
    has_more: bool,
    by_meaning: bool = False,
) -> Matches:
    """Return the episodes' prose, their tool passages that hold a term and, `by_meaning`, all their documents."""
    holds = np.zeros((len(gathered), len(outline.records)), dtype=bool)
    in_title = np.zeros((len(gathered), len(outline.episodes)), dtype=bool)
    for number, postings in enumerate(gathered if outline.episodes else ()):
        passages, titles = outline.places(postings.found)
        holds[number, passages] = in_title[number, titles] = True
    is_shown = (outline.records["voice"] != VOICES["tool"]) | holds.any(axis=0)
    if by_meaning:
        is_shown |= outline.records["genre"] == Genre.DOCUMENT
    is_shown &= _in_scope(outline, scope)
    return Matches(
        episodes=outline.episodes,
        passages=_passages(outline, is_shown),
        holds=holds[:, is_shown],
        in_title=in_title,
        counts=[postings.counts for postings in gathered],
        cosines=None,
        is_here=among(outline.episode_keys, here),
        has_more=has_more,
    )


def _in_scope(outline: Outlines, scope: Scope) -> Flags:
    """An episode may straddle a date, so each passage's own time decides."""
    at, filters = outline.records["at"], scope.filters
    is_in = (at >= (filters.after or 0)) & (at < (filters.before or np.inf))
    if scope.roles is not None:
        is_in &= np.isin(outline.records["voice"], [VOICES[role] for role in scope.roles])
    return np.asarray(is_in)


def _passages(outline: Outlines, is_shown: Flags) -> Passages:
    records, shown = outline.records, np.flatnonzero(is_shown)
    firsts = np.flatnonzero(records["start"] == 0)
    messages = firsts.searchsorted(shown, side="right") - 1
    following = np.append(firsts[1:], len(records))[messages]
    episode = np.repeat(np.arange(len(outline.sizes)), outline.sizes)
    is_tool_next = records["voice"].take(following, mode="clip") == VOICES["tool"]
    return Passages(
        episode=episode[shown],
        at=records["at"][shown],
        **{
            name: records[name][shown].astype(np.int64)
            for name in ("message", "position", "start", "end", "voice", "genre")
        },
        number=shown,
        piece=shown - firsts[messages],
        message_chars=records["end"][following - 1].astype(np.int64),
        leads_to_tool=is_tool_next & (np.append(episode, -1)[following] == episode[shown]),
    )
