"""Quotes how the user took what the assistant said or did, since that may have overturned it, and what they meant."""

from msgspec.structs import replace

from session_recall.model.events import END
from session_recall.model.passage import Passage
from session_recall.model.stored import EPISODE_GAP, StoredMessage
from session_recall.search.rank import Hit
from session_recall.text.shortening import opening_end
from session_recall.tool.call import Call
from session_recall.tool.quoting.occasions import ROWS_TO_A_REMARK, gist, occasion_of
from session_recall.tool.retrieve import Found
from session_recall.work.turns import is_request

_BEST_MESSAGES = 3
# Enough to tell a yes from a no, where a log follows.
_OPENING_CHARS = 200
# A reply no longer than this leans on the question that it answers.
_LEANING_CHARS = 80
_LONGEST_QUESTION = 250
# In log-odds. It must get its room about when the turn that it answers does.
_HEAD_START = 1.0


async def add_reactions(call: Call, found: Found) -> None:
    """Give the first result's best messages the user's reaction to them, and a reaction what it is about."""
    if not found.hits or call.request.role_filter:
        return
    hit, search = found.hits[0], found.search
    best = {each.message.id: each for each in _best_messages(hit)}
    live = min(turns.get(hit.episode.session, END) for turns in (search.hidden, search.being_asked))
    for message, turn in await call.archive.neighbours(list(best)):
        passage = best[message]
        earlier, later = sorted((passage.message, turn), key=lambda each: each.position)
        is_reaction = later.role == "user" and is_request(later.text) and later.at - earlier.at < EPISODE_GAP
        if not (is_reaction and later.position < live and call.filters.admits_time(turn.at)):
            continue
        rows_between = later.position - earlier.position - 1
        may_have_occasion = rows_between < ROWS_TO_A_REMARK if earlier.role == "tool" else rows_between > 0
        if passage.message.role == "assistant":
            _add_reaction(hit.passages, later, passage.score, earlier.id)
        elif may_have_occasion:
            await _add_occasion(call, hit, passage, later)
        if earlier.role == "assistant" and not rows_between and len(later.text) <= _LEANING_CHARS:
            _add_closing_question(hit.passages, earlier, later, passage.score)


def _best_messages(hit: Hit) -> list[Passage]:
    """Return the best passage of each, in the result's own session."""
    best: dict[int, Passage] = {}
    for each in hit.passages:
        if each.message.session_id == hit.anchor.message.session_id:
            best.setdefault(each.message.id, each)
    return list(best.values())[:_BEST_MESSAGES]


async def _add_occasion(call: Call, hit: Hit, best: Passage, remark: StoredMessage) -> None:
    """If the passage is of the remark or of its occasion, add the other."""
    occasion = await occasion_of(call.archive, hit.episode.session, remark)
    if occasion is None or best.message not in (occasion.call, occasion.result, remark):
        return
    if occasion.subject is occasion.call:
        # The result only says that the call was refused, and repeats the remark.
        hit.passages[:] = [each for each in hit.passages if each.message != occasion.result]
    if best.message not in (occasion.call, occasion.subject):
        hit.passages += [Passage(occasion.subject, *span, best.score) for span in gist(occasion.subject)]
    _add_reaction(hit.passages, remark, best.score, occasion.call.id)


def _add_reaction(passages: list[Passage], reaction: StoredMessage, score: float, answered: int) -> None:
    """Add the start of the reaction or, if that is among the passages, see that it gets room."""
    ahead = score + _HEAD_START
    for place, each in enumerate(passages):
        if (each.message.id, each.start) == (reaction.id, 0):
            passages[place] = replace(
                each, score=ahead if each.score < score else each.score, answers=answered
            )
            return
    end = opening_end(reaction.text, _OPENING_CHARS)
    passages.append(Passage(reaction, 0, end, ahead, only_beside=answered, answers=answered))


def _add_closing_question(
    passages: list[Passage], turn: StoredMessage, reply: StoredMessage, score: float
) -> None:
    """Without it, a "yes" would seem to agree with whatever part of the turn is quoted."""
    start, end = turn.text.rstrip().rfind("\n") + 1, len(turn.text)
    if end - start <= _LONGEST_QUESTION and any(mark in turn.text[start:] for mark in "?？"):
        passages.append(Passage(turn, start, end, score, only_beside=reply.id))
