"""Quotes how the user took what the assistant said, since that may have overturned it."""

from msgspec.structs import replace

from session_recall.model.events import END
from session_recall.model.passage import Passage
from session_recall.model.stored import EPISODE_GAP, StoredMessage
from session_recall.search.rank import Hit
from session_recall.tool.call import Call
from session_recall.tool.retrieve import Found
from session_recall.work.turns import is_request

_BEST_MESSAGES = 3
# Enough to tell a yes from a no, where a log follows.
_OPENING_CHARS = 200
# In log-odds. It must get its room about when the turn that it answers does.
_HEAD_START = 1.0


async def add_reactions(call: Call, found: Found) -> None:
    """Give the assistant's turns among the first result's best messages the start of the user's next turn."""
    if not found.hits or call.request.role_filter:
        return
    hit, search = found.hits[0], found.search
    said = {each.message.id: each for each in _best_messages(hit) if each.message.role == "assistant"}
    live = min(turns.get(hit.episode.session, END) for turns in (search.hidden, search.being_asked))
    for message, turn in await call.archive.neighbours(list(said)):
        claim = said[message].message
        is_reaction = turn.role == "user" and is_request(turn.text) and turn.at - claim.at < EPISODE_GAP
        if is_reaction and claim.position < turn.position < live and call.filters.admits_time(turn.at):
            _add(hit.passages, said[message], turn)


def _best_messages(hit: Hit) -> list[Passage]:
    """Return the best passage of each, in the result's own session."""
    best: dict[int, Passage] = {}
    for each in hit.passages:
        if each.message.session_id == hit.anchor.message.session_id:
            best.setdefault(each.message.id, each)
    return list(best.values())[:_BEST_MESSAGES]


def _add(passages: list[Passage], said: Passage, reaction: StoredMessage) -> None:
    """Add the start of the reaction or, if that is among the passages, see that it gets room."""
    score, claim = said.score + _HEAD_START, said.message.id
    for place, each in enumerate(passages):
        if (each.message.id, each.start) == (reaction.id, 0):
            passages[place] = replace(
                each, score=score if each.score < said.score else each.score, answers=claim
            )
            return
    passages.append(
        Passage(reaction, 0, _opening_end(reaction.text), score, only_beside=claim, answers=claim)
    )


def _opening_end(text: str) -> int:
    if len(text) <= _OPENING_CHARS:
        return len(text)
    return max(0, *(text.rfind(gap, _OPENING_CHARS // 2, _OPENING_CHARS) for gap in " \n")) or _OPENING_CHARS
