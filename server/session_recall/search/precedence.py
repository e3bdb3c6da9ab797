"""Orders the contenders, holding back those whose score misleads."""

import numpy as np

from session_recall.model.passage import VOICES
from session_recall.search import weights
from session_recall.search.contenders import WORTH_SHOWING, Contender
from session_recall.search.features import Evidence
from session_recall.search.planning.query import FEW_WORDS
from session_recall.search.scores import Scores
from session_recall.search.signs import is_first_plausible

# In log-odds: how far behind an echo a partial match may be, and still be what that retells.
_NEAR_AN_ECHO = 3.0


def in_order(results: list[Contender], scores: Scores) -> list[Contender]:
    """Return the results, best first."""
    _put_own_first(results, scores.evidence)
    _put_sources_first(results, scores)
    _raise_identifier(results, scores.evidence)
    return sorted(results, key=Contender.order, reverse=True)


def _put_own_first(results: list[Contender], evidence: Evidence) -> None:
    """Keep what nobody started behind the user's own full matches, though not behind the partial ones after those.

    A cron job says the same words every day. A subagent's report is said once, so beyond a few words its odds stand.
    """
    own = [each.odds for each in results if each.is_full and not each.episode.is_background]
    for each in results:
        each.gives_way = bool(own) and each.episode.is_background
        if each.gives_way and not evidence.is_report[each.columns].any():
            each.ceiling = min(own)


def _put_sources_first(results: list[Contender], scores: Scores) -> None:
    """Keep an echo behind what its search may have found, and an unanswered prompt behind its next try."""
    unanswered = _unanswered(evidence := scores.evidence)
    others = [each for each in results if not (each.is_echo or each.episode.conversation in unanswered)]
    # Against the question's own wording, the conversation with the answer may be far behind.
    has_plausible_source = any(each.is_echo for each in results) and is_first_plausible(
        scores, sorted(others, key=Contender.order, reverse=True)
    )
    for each in results:
        if each.is_echo:
            is_near = any(other.is_sure or other.odds > each.odds - _NEAR_AN_ECHO for other in others)
            sources = others if is_near or has_plausible_source else []
        elif each.episode.conversation in unanswered:
            sources = [other for other in others if _has_prompt(other, int(each.columns[0]), evidence)]
        else:
            continue
        if sources:
            each.only_repeats, each.ceiling = True, min(each.ceiling, max(other.odds for other in sources))


def _raise_identifier(results: list[Contender], evidence: Evidence) -> None:
    """Put the best result with a rare identifier of the query ahead of those with none, unless they are far likelier.

    The name may be a guess or an aside, so a first result that has the rest of the query stays first.
    """
    has_one = evidence.context[evidence.is_rare_identifier].any(axis=0) & ~evidence.is_echo
    if not has_one.any():
        return
    holders, others = list[Contender](), list[Contender]()
    for each in results:
        (holders if has_one[each.columns].any() else others).append(each)
    if not holders:
        return
    holder, first = max(holders, key=Contender.order), max(results, key=Contender.order)
    best = min(holder.odds, holder.ceiling)
    for each in others:
        if each.odds < best + WORTH_SHOWING:
            each.is_beside_the_point = not _has_the_rest(each, holder, evidence)
            if each.is_beside_the_point or each is not first:
                each.ceiling = min(each.ceiling, best)


def _has_the_rest(result: Contender, holder: Contender, evidence: Evidence) -> bool:
    """Return whether its best passage makes up for the identifier: by the other words, by `also` or by its date."""
    plan, column = evidence.plan, result.columns[0]
    is_near, rest = evidence.context[:, column] > 0, plan.is_required & ~evidence.is_rare_identifier
    if is_near[rest].sum() >= min(FEW_WORDS, 1 + holder.held[rest].sum()):
        return True
    other_wordings = plan.emphasis[1:] > weights.MINOR_TERM
    if any(terms.sum() >= FEW_WORDS and is_near[terms].all() for terms in other_wordings):
        return True
    period, at = plan.query.period, evidence.passages.at
    return period is not None and period.holds(at[column]) and not period.holds(at[holder.columns[0]])


def _has_prompt(result: Contender, prompt: int, evidence: Evidence) -> bool:
    """Return whether the result has this passage too, judging by its terms and the length of its prompt."""
    columns, chars = result.columns, evidence.passages.message_chars
    has_its_terms = (evidence.holds[:, columns] == evidence.holds[:, [prompt]]).all(axis=0)
    return bool((has_its_terms & evidence.is_prompt[columns] & (chars[columns] == chars[prompt])).any())


def _unanswered(evidence: Evidence) -> set[int]:
    """Return the short conversations in which the assistant never spoke. Under a role filter that cannot be seen."""
    if evidence.plan.scope.roles is not None:
        return set()
    has_reply = evidence.episode_max(evidence.passages.voice == VOICES["assistant"])
    answered = {evidence.episodes[number].conversation for number in np.flatnonzero(has_reply).tolist()}
    return {each.conversation for each in evidence.episodes if each.is_in_short_conversation} - answered
