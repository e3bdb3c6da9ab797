"""Chooses, within an episode, the message that answers the query rather than one that only mentions it."""

from collections.abc import Mapping

import numpy as np

from session_recall.archive import index, slots
from session_recall.archive.index import Episode, Slots
from session_recall.search import weights
from session_recall.search.evidence import Floats
from session_recall.search.importance import asks_what_the_user_said, is_about_the_user
from session_recall.search.scoring import Scorer

_SIZES = np.array(slots.SIZES)
# Far beyond any score.
_RULED_OUT = 100


async def best_anchors(scorer: Scorer, episodes: Mapping[int, Episode]) -> dict[int, int]:
    """The column to anchor on in each episode, read. Both are keyed by the episode's number in the evidence."""
    if not episodes:
        return {}
    anchors = await Anchors.of(scorer, episodes)
    await scorer.read(anchors.leading(weights.MESSAGES_READ_PER_EPISODE))
    best = anchors.leading(1)
    await scorer.read(best)
    return dict(zip(sorted(episodes), best, strict=True))


class Anchors:
    """How well each message of some episodes would serve as the anchor. Reading one refines its score."""

    def __init__(self, scorer: Scorer, episodes: Mapping[int, Episode], prompts: Slots) -> None:
        evidence = scorer.evidence
        self._scorer = scorer
        runs = [evidence.columns(number) for number in sorted(episodes)]
        self._columns = columns = np.concatenate([np.arange(run.start, run.stop) for run in runs])
        self._owner = np.repeat(np.arange(len(runs)), [run.stop - run.start for run in runs])
        self._starts = np.flatnonzero(np.diff(self._owner, prepend=-1))
        self._places = evidence.places[columns]
        self._voices = evidence.slots[columns] & slots.VOICE_MASK
        self._is_turn = self._voices <= slots.VOICES["assistant"]
        self._holds = evidence.holds[:, columns]
        # A title or the asking turn anchors only where nothing else matches.
        ruled_out = (scorer.is_title | scorer.is_asking)[columns] + 2 * ~scorer.is_match[columns]
        self._standing = (
            self._part_in_the_dialogue([episodes[number] for number in sorted(episodes)], prompts)
            + evidence.credit[columns]
            * (weights.ANCHOR_CREDIT + weights.ANCHOR_FIRST_MENTION * self._first_mentions())
            + weights.ANCHOR_MEANING * scorer.nearness[columns]
            - _RULED_OUT * ruled_out
        )

    @classmethod
    async def of(cls, scorer: Scorer, episodes: Mapping[int, Episode]) -> "Anchors":
        prompts = await index.prompts(scorer.search.archive, [episode.key for episode in episodes.values()])
        return cls(scorer, episodes, prompts >> slots.ORDINAL_SHIFT)

    def leading(self, count: int) -> list[int]:
        """The best few columns of each episode."""
        order = np.lexsort((-self.scores(), self._owner))
        standing = np.arange(len(order)) - self._starts[self._owner]
        columns: list[int] = self._columns[order[standing < count]].tolist()
        return columns

    def scores(self, *, across_episodes: bool = False) -> Floats:
        scorer, columns, places, is_turn = self._scorer, self._columns, self._places, self._is_turn
        frequency, asks = scorer.frequency[columns], scorer.asks[columns]
        best = np.maximum.reduceat(frequency, self._starts)[self._owner]
        scores = (
            self._standing
            + weights.ANCHOR_FREQUENCY * frequency / np.maximum(best.max() if across_episodes else best, 1e-9)
            + weights.ANCHOR_LITERAL * (scorer.literal[columns] - 1)
            - weights.ANCHOR_ASKS * asks
        )
        for step in range(1, weights.LEAD_UP_TURNS + 1):
            gaps = places[step:] - places[:-step]
            is_near = is_turn[:-step] & is_turn[step:] & (gaps <= weights.LEAD_UP_TURNS)
            scores[step:] += weights.ANCHOR_LEAD_UP * is_near * frequency[:-step] * weights.LEAD_UP_FADE**gaps
        asked = asks * scorer.evidence.coverage[columns]
        scores[1:] += weights.ANCHOR_ANSWERS * (np.diff(places) == 1) * asked[:-1]
        return np.asarray(scores)

    def _first_mentions(self) -> Floats:
        """The share of the query that each message is the first of its episode to hold."""
        earlier = self._holds.cumsum(axis=1) - self._holds
        is_first = self._holds & (earlier == earlier[:, self._starts[self._owner]])
        return np.asarray(self._scorer.evidence.shares @ is_first)

    def _part_in_the_dialogue(self, episodes: list[Episode], prompts: Slots) -> Floats:
        """An exchange is a prompt and the turns up to the next: an agent's remarks as it works, then its reply."""
        evidence, places, is_turn = self._scorer.evidence, self._places, self._is_turn
        ordinals = places & slots.ORDINAL_MASK
        turns, tool_rows = np.array([(each.turns, each.tool_rows) for each in episodes])[self._owner].T
        is_prompt, is_assistant = (self._voices == slots.VOICES[role] for role in ("user", "assistant"))
        is_reply = is_assistant & (index.among(places + 1, prompts) | (ordinals == turns))
        is_remark = is_assistant & ~is_reply
        is_report = is_reply & ~index.among(places - 1, prompts)

        opens = ~is_assistant
        opens[1:] |= (np.diff(prompts.searchsorted(places, side="right")) != 0) | ~is_turn[:-1]
        opens[self._starts] = True
        starts, exchange = np.flatnonzero(opens), opens.cumsum() - 1
        in_exchange = evidence.shares @ np.logical_or.reduceat(self._holds, starts, axis=1)
        in_prompt = (evidence.coverage[self._columns] * is_prompt)[starts]

        sizes = _SIZES[evidence.slots[self._columns] >> slots.SIZE_SHIFT & slots.SIZE_MASK]
        brevity = np.maximum(0, np.log(weights.BRIEF_CHARS / sizes))
        query = self._scorer.search.query
        is_own_account = is_prompt & (
            asks_what_the_user_said(query) | (tool_rows == 0) & is_about_the_user(query)
        )
        return np.asarray(
            weights.ANCHOR_EXCHANGE * in_exchange[exchange]
            + weights.ANCHOR_REPORT * is_report * in_prompt[exchange]
            + weights.ANCHOR_OPENING * (ordinals == 1)
            + weights.ANCHOR_LATE * (is_turn & (tool_rows > 0)) * ordinals / np.maximum(1, turns)
            + weights.ANCHOR_OWN_ACCOUNT * is_own_account
            - weights.ANCHOR_BRIEF * brevity
            - is_remark * (weights.ANCHOR_REMARK + weights.ANCHOR_BRIEF_REMARK * brevity)
        )
