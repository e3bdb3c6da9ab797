"""Chooses, within an episode, the message that answers the query rather than one that only mentions it."""

from collections.abc import Sequence

import numpy as np

from session_recall.archive import index, slots
from session_recall.archive.index import Episode, Slots
from session_recall.search import weights
from session_recall.search.evidence import Floats
from session_recall.search.importance import is_about_the_user
from session_recall.search.scoring import Scorer

_SIZES = np.array(slots.SIZES)
# Far beyond any score.
_RULED_OUT = 100


class Anchors:
    """How well each column of the evidence would serve as the anchor. Reading a message refines its score."""

    def __init__(self, scorer: Scorer, episodes: Sequence[Episode], prompts: Slots) -> None:
        self._scorer = scorer
        evidence = scorer.evidence
        # A title or the asking turn anchors only where nothing else matches.
        ruled_out = (scorer.is_title | scorer.is_asking) + 2 * ~scorer.is_match
        self._standing = (
            _part_in_the_dialogue(scorer, episodes, prompts >> slots.ORDINAL_SHIFT)
            + evidence.credit
            * (weights.ANCHOR_CREDIT + weights.ANCHOR_FIRST_MENTION * evidence.first_mentions())
            + weights.ANCHOR_MEANING * scorer.nearness
            - _RULED_OUT * ruled_out
        )

    @classmethod
    async def of(cls, scorer: Scorer, episodes: Sequence[Episode]) -> "Anchors":
        """`episodes` are those of the evidence, in its order."""
        prompts = await index.prompts(scorer.search.archive, [episode.key for episode in episodes])
        return cls(scorer, episodes, prompts)

    def scores(self, *, across_episodes: bool = False) -> Floats:
        scorer, evidence = self._scorer, self._scorer.evidence
        frequency = scorer.frequency
        best = frequency.max() if across_episodes else evidence.best(frequency)[evidence.owner]
        scores = (
            self._standing
            + weights.ANCHOR_FREQUENCY * frequency / np.maximum(best, 1e-9)
            + weights.ANCHOR_LITERAL * (scorer.literal - 1)
            - weights.ANCHOR_ASKS * scorer.asks
        )
        is_turn = evidence.is_turn()
        for step in range(1, weights.LEAD_UP_TURNS + 1):
            gaps = evidence.places[step:] - evidence.places[:-step]
            lead_up = (frequency * is_turn)[:-step] * (is_turn[step:] & (gaps <= weights.LEAD_UP_TURNS))
            scores[step:] += weights.ANCHOR_LEAD_UP * lead_up * weights.LEAD_UP_FADE**gaps
        follows = np.diff(evidence.places) == 1
        scores[1:] += weights.ANCHOR_ANSWERS * follows * (scorer.asks * evidence.coverage)[:-1]
        return np.asarray(scores)

    async def best_in(self, runs: Sequence[slice]) -> list[int]:
        """The best anchor in each run of columns, read."""
        scores = self.scores()
        await self._scorer.read(
            column for run in runs for column in leading(scores, run, weights.MESSAGES_READ_PER_EPISODE)
        )
        scores = self.scores()
        best = [run.start + int(scores[run].argmax()) for run in runs]
        await self._scorer.read(best)
        return best


def leading(scores: Floats, run: slice, count: int) -> list[int]:
    best: list[int] = (run.start + np.argsort(-scores[run], kind="stable")[:count]).tolist()
    return best


def _part_in_the_dialogue(scorer: Scorer, episodes: Sequence[Episode], prompts: Slots) -> Floats:
    """An exchange is a prompt and the turns up to the next: an agent's remarks as it works, then its reply."""
    evidence = scorer.evidence
    places, is_turn = evidence.places, evidence.is_turn()
    ordinals = places & slots.ORDINAL_MASK
    turns, tool_rows = np.array([(each.turns, each.tool_rows) for each in episodes])[evidence.owner].T
    is_prompt = evidence.slots & slots.VOICE_MASK == slots.VOICES["user"]
    is_reply = is_turn & ~is_prompt & (np.isin(places + 1, prompts) | (ordinals == turns))
    is_remark = is_turn & ~is_prompt & ~is_reply
    is_report = is_reply & ~np.isin(places - 1, prompts)

    opens = is_prompt | ~is_turn
    opens[1:] |= (np.diff(prompts.searchsorted(places, side="right")) != 0) | ~is_turn[:-1]
    opens[evidence.starts] = True
    starts, exchange = np.flatnonzero(opens), opens.cumsum() - 1
    in_exchange = evidence.shares @ np.logical_or.reduceat(evidence.holds, starts, axis=1)
    in_prompt = (evidence.coverage * is_prompt)[starts]

    sizes = _SIZES[evidence.slots >> slots.SIZE_SHIFT & slots.SIZE_MASK]
    brevity = np.maximum(0, np.log(weights.BRIEF_CHARS / sizes))
    is_own_account = is_prompt & (tool_rows == 0) & is_about_the_user(scorer.search.query)
    return np.asarray(
        weights.ANCHOR_EXCHANGE * in_exchange[exchange]
        + weights.ANCHOR_REPORT * is_report * in_prompt[exchange]
        + weights.ANCHOR_OPENING * (ordinals == 1)
        + weights.ANCHOR_LATE * (is_turn & (tool_rows > 0)) * ordinals / np.maximum(1, turns)
        + weights.ANCHOR_OWN_ACCOUNT * is_own_account
        - weights.ANCHOR_BRIEF * brevity
        - is_remark * (weights.ANCHOR_REMARK + weights.ANCHOR_BRIEF_REMARK * brevity)
    )
