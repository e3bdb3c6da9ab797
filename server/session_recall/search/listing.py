"""The matching messages of one conversation, in order."""

from functools import partial

import numpy as np

from session_recall.search.rank import Hit, Match, by_score
from session_recall.search.scores import Scores
from session_recall.search.signs import signs
from session_recall.stores.arrays import Flags, Floats, Integers
from session_recall.stores.base import Passages, Sort


class Listing:
    """Arrays with one value for each message that is listed."""

    def __init__(self, scores: Scores, sort: Sort) -> None:
        self._scores, order = scores, by_score(scores)
        self._shown, self._held = _best_of_each_message(scores, order, sort)
        self.anchors = self._shown
        """A passage of each message. It is the one shown, unless it stands in for a tool's."""
        if len(self._shown) and scores.evidence.plan.scope.roles is None:
            self._put_better_tool_text_first(order, sort)

    async def page(self, first: int, count: int) -> list[Hit]:
        scores, evidence = self._scores, self._scores.evidence
        anchors = await scores.passages(self.anchors[first : first + count])
        shown = await scores.passages(self._shown[first : first + count])
        hits = []
        for place, (anchor, passage) in enumerate(zip(anchors, shown, strict=True), first):
            column, held = self._shown[place], self._held[:, place]
            match: Match = "partial" if scores.has_words[column] else "meaning"
            if held[evidence.plan.is_required].all():
                match = "all"
            # The caller chose the session, so it has no rival.
            its_signs = partial(signs, scores, self._shown[place : place + 1], np.inf)
            episode = evidence.episodes[evidence.passages.episode[self.anchors[place]]]
            hits.append(Hit(episode, anchor, match, held, len(self.anchors), its_signs, [passage]))
        return hits

    def _put_better_tool_text_first(self, order: Integers, sort: Sort) -> None:
        """A tool's passage leads if it quotes the query, or has all its terms, as no turn does."""
        evidence, quotes = self._scores.evidence, self._scores.quotes
        table, required = evidence.passages, evidence.plan.is_required
        is_full = evidence.holds[required].all(axis=0) & ~self._held[required].all(axis=0).any()
        is_better = ~evidence.is_prose & (is_full | (quotes > quotes[self._shown].max()))
        better = order[is_better[order]]
        better = better[np.argsort(_sort_keys(table, better, sort), kind="stable")]
        turns = evidence.turns_beside(better, among=order)
        firsts = np.sort(np.unique(turns, return_index=True)[1])
        stays = ~np.isin(table.message[self._shown], table.message[turns])
        self.anchors = np.append(turns[firsts], self._shown[stays])
        self._shown = np.append(better[firsts], self._shown[stays])
        self._held = np.column_stack([evidence.holds[:, better[firsts]], self._held[:, stays]])


def _sort_keys(table: Passages, columns: Integers, sort: Sort) -> Floats:
    """`columns` are in order of relevance."""
    later = table.at[columns] + table.position[columns] * 1e-6
    return {"relevance": np.arange(len(columns), dtype=float), "newest": -later, "oldest": later}[sort]


def _best_of_each_message(scores: Scores, order: Integers, sort: Sort) -> tuple[Integers, Flags]:
    """Return the best passage of each matching message, in order, and which terms each message holds."""
    evidence, table = scores.evidence, scores.evidence.passages
    is_listed = scores.has_words if scores.has_words.any() else scores.is_match
    if evidence.plan.scope.roles is None:
        is_listed = is_listed & evidence.is_prose
    listed = order[is_listed[order]]
    best = listed[np.sort(np.unique(table.message[listed], return_index=True)[1])]
    starts = np.flatnonzero(np.diff(table.message, prepend=-1))
    held = np.logical_or.reduceat(evidence.holds, starts, axis=1)[
        :, starts.searchsorted(best, side="right") - 1
    ]
    is_full = np.asarray(held[evidence.plan.is_required].all(axis=0))
    ranked = np.lexsort((_sort_keys(table, best, sort), ~is_full, -scores.quotes[best]))
    if is_full.any() and evidence.plan.is_one_name:
        ranked = ranked[is_full[ranked]]  # The others have only a piece of it.
    return best[ranked], held[:, ranked]
