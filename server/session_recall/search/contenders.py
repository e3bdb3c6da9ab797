"""Gathers scored passages into the conversations that contend for a place among the results."""

import numpy as np
from msgspec import Struct

from session_recall.model.passage import BARE_REPLY_CHARS
from session_recall.model.stored import EPISODE_GAP, Episode
from session_recall.search.features import Evidence
from session_recall.search.scores import Scores
from session_recall.stores.arrays import Flags, Integers

# In log-odds: how far behind the best a passage or a full match may be.
WORTH_SHOWING = 6.0


class Contender(Struct):
    episode: Episode
    columns: Integers
    """Its passages, best first. Ordered by time, its first or last mention leads."""
    odds: float
    """The log-odds that some passage of it holds the answer."""
    held: Flags
    is_full: bool
    """It holds every term, and holds them together."""
    has_title: bool
    quotes: int
    is_being_asked: bool
    is_here: bool
    is_echo: bool
    """Its best passage is of an earlier attempt to recall."""

    is_sure: bool = False
    """It has all of a few words together, which outweighs any score, unless the query names a time."""
    gives_way: bool = False
    """Nobody started it, and a session of the user's own is a full match."""
    only_repeats: bool = False
    """It is an echo or unanswered, and another result may be what it repeats."""
    is_beside_the_point: bool = False
    """It lacks a rare identifier of the query that another result has, and has little of the rest."""
    ceiling: float = np.inf
    """The odds past which it does not rise in the order."""

    @property
    def odds_as_answer(self) -> float:
        """Its odds, less what it owes to repeating the question."""
        return min(self.odds, self.ceiling) if self.only_repeats else self.odds

    @property
    def tier(self) -> tuple[bool, int, bool, bool]:
        return not self.is_being_asked, self.quotes, self.is_sure, not self.gives_way

    def order(self) -> tuple[object, ...]:
        past_any_score = not self.is_being_asked, self.quotes, self.is_sure
        is_first_hand = not (self.gives_way or self.only_repeats)
        among_those = (self.is_sure or self.quotes > 0) and is_first_hand, self.is_sure and self.has_title
        by_odds = min(self.odds, self.ceiling), self.odds <= self.ceiling, self.odds
        return past_any_score, among_those, by_odds, self.episode.key


def contenders(scores: Scores, order: Integers) -> list[Contender]:
    """Return the matching conversations. `order` has every passage, best first."""
    return _one_a_conversation(_matching_episodes(scores, order), order)


def anchor_of(scores: Scores, columns: Integers) -> int:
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


def _matching_episodes(scores: Scores, order: Integers) -> list[Contender]:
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
    counted = np.exp(scores.total - best) * _counts_for_its_episode(evidence, order)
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
            is_echo = bool(evidence.is_echo[columns[0]])
            is_full = (bool(is_full) and not is_echo) or evidence.plan.query.is_strict
            results.append(
                Contender(
                    episode,
                    columns,
                    odds[number],
                    its_terms,
                    is_full,
                    has_title[number],
                    int(quotes[number]),
                    not is_settled[number],
                    evidence.is_here[number],
                    is_echo,
                )
            )
    for each in results:
        each.is_sure = each.is_full and evidence.plan.is_few_words and not evidence.plan.query.period
    return results


def _counts_for_its_episode(evidence: Evidence, order: Integers) -> Flags:
    """A document says its subject's words all through, so only its best passage counts."""
    passages, counts = evidence.passages, ~evidence.is_document
    if len(documents := order[~counts[order]]):
        counts[documents[np.unique(passages.message[documents], return_index=True)[1]]] = True
    return counts


def _one_a_conversation(episodes: list[Contender], order: Integers) -> list[Contender]:
    """Join a conversation's episodes. In a long one, an episode that matches by itself and lies apart stays apart."""
    by_conversation: dict[int, list[Contender]] = {}
    for each in sorted(episodes, key=Contender.order, reverse=True):
        kept = by_conversation.setdefault(each.episode.conversation, [])
        if not kept or _stands_apart(each, kept):
            kept.append(each)
        else:
            kept[0].columns = order[np.isin(order, np.append(kept[0].columns, each.columns))]
            kept[0].odds = np.logaddexp(kept[0].odds, each.odds)
    return [each for kept in by_conversation.values() for each in kept]


def _stands_apart(result: Contender, kept: list[Contender]) -> bool:
    mine = result.episode
    gap = min(
        max(mine.started_at - each.episode.ended_at, each.episode.started_at - mine.ended_at) for each in kept
    )
    return result.is_full and gap >= EPISODE_GAP and not mine.is_in_short_conversation
