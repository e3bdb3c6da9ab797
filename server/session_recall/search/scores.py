"""Scores the passages of some episodes, reading the text of those that may decide the order."""

from collections.abc import Iterable, Mapping
from enum import IntEnum

import numpy as np

from session_recall.errors import IndexDamagedError
from session_recall.model.passage import BARE_REPLY_CHARS, Passage
from session_recall.model.stored import StoredMessage
from session_recall.search import weights
from session_recall.search.features import Evidence
from session_recall.search.text_features import TextReader
from session_recall.stores.arrays import Flags, Floats
from session_recall.stores.base import Archive, Sort
from session_recall.text.matching.phrases import Haystack, Span, without_locations
from session_recall.work.tools import text_start

# How many passages have their text read: the best so far, and those that might quote the query.
_BEST_READ, _QUOTING_READ = 20, 24
# A passage of a long paste has at least this many of its pairs of terms.
_PAIRS_OF_A_QUOTE = 8
# The larger the history, the nearer some passage comes by chance, so the cosine of one that shares no word
# with the query has to pass the median by a margin, within bounds.
_RELATED_MARGIN, _RELATED_COSINES = 0.23, (0.3, 0.42)
# One that passes it by this much is worth reading, however few of the words it has.
_STRIKING_MARGIN = 0.3


class _Quote(IntEnum):
    """How much of what was typed a passage has word for word."""

    NEARLY = 1  # but for line numbers or a few missing words
    PASTE = 2  # the text that the query asks about
    QUERY = 3
    WHOLE = 4  # also the lines of which the query is the gist


def _passage(message: StoredMessage, start: int, end: int, score: float) -> Passage:
    """Return the passage without any heading that an agent put before a command's output."""
    first = text_start(message)
    return Passage(message, first if start < first < end else start, end, score)


class Scores:
    """Arrays with one value for each passage of the evidence."""

    def __init__(self, archive: Archive, evidence: Evidence, being_asked: Mapping[int, int]) -> None:
        """`being_asked` gives, for some sessions, the position of a prompt that may be this very question."""
        self._archive, self.evidence = archive, evidence
        self._messages: dict[int, StoredMessage] = {}
        passages = evidence.passages
        self.features = evidence.features()
        self.total = self._weighed()
        self.quotes = np.zeros(len(self.total), dtype=int)
        """Zero, or a `_Quote`."""
        asked_from = np.array([being_asked.get(episode.session, np.inf) for episode in evidence.episodes])
        self.is_being_asked: Flags = passages.position >= asked_from[passages.episode]
        self.has_words: Flags = np.asarray(evidence.holds[~evidence.plan.is_framing].any(axis=0))
        self.is_match = self.has_words
        self.is_striking: Flags = np.zeros(len(self.total), dtype=bool)
        """It is far closer in meaning than the rest."""
        if "meaning" in self.features and evidence.cosines is not None:
            self._match_by_meaning(evidence.cosines)

    async def refine(self, sort: Sort) -> None:
        """Read the likeliest passages, and add what only their text shows."""
        best = np.argsort(-self.total, kind="stable")[:_BEST_READ].tolist()
        columns = list(dict.fromkeys([*best, *self._might_quote(sort)]))
        reader, passages = TextReader(self.evidence), await self.passages(columns)
        wording, sentences, pairs = np.array([reader.measure(passage.text) for passage in passages]).T
        # An unread passage counts as average, as does every passage in a language whose function words we lack.
        for name, values in (("wording", wording), ("sentences", sentences - sentences.mean())):
            self.features[name] = np.zeros(len(self.total))
            self.features[name][columns] = values
        # A passage that is worded like the query also speaks for the rest of its episode.
        best_worded = self.evidence.episode_max(self.features["wording"])
        self.features["wording"] += best_worded[self.evidence.passages.episode]
        self.total = self._weighed()
        if self.evidence.plan.joined_name:
            self.quotes[self.evidence.has_whole_text] = _Quote.QUERY
        elif self.evidence.plan.is_quotable:
            enough = min(reader.query_pairs // 2, _PAIRS_OF_A_QUOTE)
            held = self.evidence.holds[self.evidence.plan.is_required][:, columns].sum(axis=0)
            likeliest: dict[int, Passage] = {}
            for place in np.argsort(-pairs, kind="stable").tolist():
                if pairs[place] >= enough and held[place] >= self._terms_of_a_quote:
                    likeliest.setdefault(passages[place].message.id, passages[place])
            for passage in likeliest.values():
                self._note_quotes(passage)
        self.quotes[self.evidence.is_echo] = 0

    async def passages(self, columns: Iterable[int]) -> list[Passage]:
        table, chosen = self.evidence.passages, list(columns)
        ids = table.message[chosen].tolist()
        if unread := set(ids) - self._messages.keys():
            self._messages |= await self._archive.messages(unread)
            if not unread <= self._messages.keys():
                raise IndexDamagedError("The search index names messages that do not exist.")
        places = zip(
            ids, *(each[chosen].tolist() for each in (table.start, table.end, self.total)), strict=True
        )
        return [_passage(self._messages[message], start, end, score) for message, start, end, score in places]

    def _match_by_meaning(self, cosines: Floats) -> None:
        evidence, usual = self.evidence, np.nanmedian(cosines)
        self.is_striking = cosines >= max(usual + _STRIKING_MARGIN, _RELATED_COSINES[1])
        says_something = evidence.passages.message_chars > BARE_REPLY_CHARS
        related = np.clip(usual + _RELATED_MARGIN, *_RELATED_COSINES)
        self.is_match = self.has_words | (says_something & (cosines >= related))
        if not self.is_match.any():
            embedded = np.unique(evidence.passages.episode[~np.isnan(cosines)]).tolist()
            # The median of one conversation, which may be on the subject, is no measure of chance.
            if len({evidence.episodes[number].conversation for number in embedded}) == 1:
                self.is_match = says_something & (cosines >= _RELATED_COSINES[0])

    def _weighed(self) -> Floats:
        total: Floats = weights.HERE * self.evidence.is_here[self.evidence.passages.episode].astype(float)
        for name, values in self.features.items():
            total += weights.RANKING[name] * values
        return total

    def _might_quote(self, sort: Sort) -> list[int]:
        """Return the best passages among those with the whole text, or else with most of the query's terms."""
        evidence = self.evidence
        if not evidence.plan.is_quotable:
            return []
        held = evidence.holds[evidence.plan.is_required].sum(axis=0)
        might = evidence.has_whole_text
        if not might.any() and held.max() >= self._terms_of_a_quote:
            might = held == held.max()
        columns = np.flatnonzero(might)
        chosen: list[int] = columns[np.argsort(-self.total[columns], kind="stable")][:_QUOTING_READ].tolist()
        if sort != "relevance":
            # Each episode's first or last, or those that repeat the text would use up the reading.
            timed = columns[::-1] if sort == "newest" else columns
            chosen += timed[np.unique(evidence.passages.episode[timed], return_index=True)[1]].tolist()
        return chosen

    @property
    def _terms_of_a_quote(self) -> float:
        """The fewest required terms that a passage of the query's own text holds, should a cut divide that text."""
        return min(int(self.evidence.plan.is_required.sum()) * 0.5, _PAIRS_OF_A_QUOTE)

    def _note_quotes(self, passage: Passage) -> None:
        """Mark where the passage's message quotes the query, if it does."""
        plan, table, message = self.evidence.plan, self.evidence.passages, passage.message
        typed, haystack = plan.query.text, Haystack(message.text)
        spans, level = haystack.typed(typed), _Quote.QUERY
        if not spans and plan.paste != typed:
            # The sentence around the paste, even with a word forgotten, says more than the paste.
            spans = self._nearly(passage)
            if not spans:
                spans, level = haystack.typed(plan.paste), _Quote.PASTE
        if not spans and (unplaced := without_locations(plan.paste)) != plan.paste:
            spans, level = Haystack(without_locations(message.text)).typed(unplaced), _Quote.NEARLY
        if not spans and plan.paste == typed:
            spans, level = self._nearly(passage), _Quote.NEARLY
        if plan.whole and (all_of_it := haystack.typed(plan.whole)):
            spans, level = spans or all_of_it, _Quote.WHOLE
        for start, end in spans[:1]:
            self.quotes[(table.message == message.id) & (table.start < end) & (table.end > start)] = level

    def _nearly(self, passage: Passage) -> list[Span]:
        """Return where the query stands about the passage, if it is a sentence from memory."""
        if not self.evidence.plan.is_sentence:
            return []
        typed = self.evidence.plan.query.text
        low = max(0, passage.start - len(typed))
        nearby = Haystack(passage.message.text[low : passage.end + len(typed)]).nearly(typed)
        return [(low + start, low + end) for start, end in nearby]
