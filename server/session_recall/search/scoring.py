"""Scores the messages of a few episodes as evidence for the query."""

from collections.abc import Collection, Iterable

import numpy as np

from session_recall.archive import index
from session_recall.model import StoredMessage
from session_recall.search import weights
from session_recall.search.candidates import Search
from session_recall.search.evidence import Evidence, Floats, in_any
from session_recall.search.proximity import Proximity

# Until its text is read, a message is taken to have this much of what it holds within one passage.
_USUAL_PASSAGE = 0.7


class Scorer:
    """Arrays with one value for each column of the evidence. Reading a message's text refines its values."""

    def __init__(self, search: Search, evidence: Evidence, being_asked: Collection[int] = ()) -> None:
        self.search = search
        self.evidence = evidence
        self.messages: dict[int, StoredMessage] = {}
        self.is_title = evidence.is_title()
        self.is_asking = (
            np.isin(evidence.slots, list(being_asked)) if being_asked else np.zeros_like(self.is_title)
        )
        self.has_words = in_any(evidence.holds[~search.needs("framing")])
        self.frequency = evidence.message.copy()
        self._closeness = weights.PASSAGE * _USUAL_PASSAGE * evidence.coverage * evidence.credit
        self._neighbourhood = weights.NEIGHBOURHOOD * evidence.neighbourhood()
        self.literal = np.ones(len(evidence.slots))
        self.asks = np.zeros(len(evidence.slots))
        self._proximity = Proximity(search.terms, evidence.shares.tolist(), search.query.literals)
        self.cosines, self.passage_at, self.nearness = np.zeros((3, len(evidence.slots)))
        self.is_match = self.has_words
        if near := search.near:
            known = np.isin(near.slots, evidence.slots)
            columns = evidence.slots.searchsorted(near.slots[known])
            self.cosines[columns] = near.cosines[known]
            self.passage_at[columns] = (near.passages / near.counts)[known]
            ordinary = min(float(np.sort(near.cosines)[len(near.cosines) // 4]), weights.ORDINARY_COSINE)
            self.nearness = np.maximum(0, self.cosines - ordinary) * evidence.credit
            related = np.clip(
                np.quantile(near.cosines, 0.5, method="lower") + weights.RELATED_MARGIN,
                *weights.RELATED_COSINES,
            )
            self.is_match = self.has_words | (self.cosines >= related)

    def strength(self) -> Floats:
        lexical = weights.FREQUENCY * self.frequency + self._closeness + self._neighbourhood
        return np.asarray(
            (lexical + weights.MEANING * self.nearness) * self.literal * np.where(self.is_asking, 1e-3, 1)
        )

    async def read(self, columns: Iterable[int]) -> None:
        evidence = self.evidence
        unread = {int(evidence.slots[column]): column for column in columns if column not in self.messages}
        found = await index.messages_at(self.search.archive, list(unread)) if unread else {}
        for slot, column in unread.items():
            self.messages[column] = found[slot]
            # A title's message is only its anchor, and has other words.
            if not self.is_title[column]:
                self._refine(column, found[slot].text)

    def _refine(self, column: int, text: str) -> None:
        evidence = self.evidence
        credit = float(evidence.credit[column])
        measured = self._proximity.measure(
            text, evidence.holds[:, column].tolist(), float(evidence.length[column])
        )
        self.frequency[column] = credit * measured.frequency
        self._closeness[column] = credit * (
            weights.PASSAGE * measured.passage + weights.ADJACENT * measured.adjacent
        )
        self.literal[column] = 1 + weights.LITERAL * measured.literal
        self.asks[column] = text.endswith(("?", "？"))
