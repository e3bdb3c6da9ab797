"""Finds the turns that say something, for guided mode's window and bookends."""

import re
from collections.abc import Container

from session_recall.model.passage import LEAD_IN_CHARS
from session_recall.model.stored import StoredMessage
from session_recall.text.patterns import regex
from session_recall.tool.thread import Point, Thread

# How many turns are looked through, so that an endless run of lead-ins has a bounded cost.
_REACH = 250
# A short turn that comes again, such as "yes", answers another question.
_SHORTEST_REPEAT = 40
# In UTF-8 bytes, which suit every script: "Good." says nothing, and nor does "Step 9: run the tests."
_SHORTEST_FINDING, _SHORTEST_LAST_FINDING = 20, 60

_command = regex(r"/[\w:-]+|<(command|local-command)-\w+>.*|\[Request interrupted.*\]", re.DOTALL)
_sentence_end = regex(r"(?<=[.!?])\s+|(?<=[。！？।\n])\s*(?=\S)")
_announcement = regex(
    r"\b(let me|let['’]s|i['’]ll|i will|need to|^now)\b|让我|我来|([^.。।]|\.\.)$", re.IGNORECASE
)
# Such as "Now I have the full picture."
_readiness = regex(
    r"\bi (now )?(have|see|understand)\b.{0,30}\b(picture|understanding|context|need|issue|problem)\W*$",
    re.IGNORECASE,
)


async def window_turns(
    thread: Thread, start: Point, bound: Point, count: int, seen: set[str]
) -> list[StoredMessage]:
    """Return up to `count` such turns, nearest to `start` first, and add their text to `seen`."""
    kept, reached = await _telling(thread, start, bound, count, seen, own_words=False)
    if reached is None:
        return kept
    # The conversation goes on, and the caller needs a turn to read on from.
    return kept + await thread.between(reached, bound, count - len(kept))


async def bookend_turns(thread: Thread, start: Point, bound: Point, count: int) -> list[StoredMessage]:
    """Return up to `count` such turns, nearest to `start` first, without summaries and attachments."""
    kept, _ = await _telling(thread, start, bound, count, set(), own_words=True)
    return kept


async def _telling(
    thread: Thread, start: Point, bound: Point, count: int, seen: set[str], *, own_words: bool
) -> tuple[list[StoredMessage], Point | None]:
    """Return the turns and, if too few of them were within reach, where the search stopped."""
    kept: list[StoredMessage] = []
    batch, looked_at = 2 * count, 0
    while looked_at < _REACH:
        turns = await thread.between(start, bound, batch, own_words=own_words)
        calling = await thread.tools_called([turn for turn in turns if len(turn.text) < LEAD_IN_CHARS])
        for turn in turns:
            if len(kept) < count and _says_something(turn, calling, seen):
                kept.append(turn)
                seen.add(turn.text)
        if len(kept) == count or len(turns) < batch:
            return kept, None
        start = thread.point(turns[-1])
        looked_at += batch
        batch *= 2
    return kept, start


def _says_something(turn: StoredMessage, calling: Container[int], seen: set[str]) -> bool:
    if len(turn.text) >= _SHORTEST_REPEAT and turn.text in seen:
        return False
    if turn.role == "user":
        return not _command.fullmatch(turn.text)
    return turn.id not in calling or _has_finding(turn.text)


def _has_finding(lead_in: str) -> bool:
    """Return whether a short turn before a tool call does more than announce it, as its last sentence mostly does."""
    *earlier, last = _sentence_end.split(lead_in.strip())
    if len(" ".join(each for each in earlier if not _readiness.search(each)).encode()) > _SHORTEST_FINDING:
        return True
    return len(last.encode()) >= _SHORTEST_LAST_FINDING and not _announcement.search(last)
