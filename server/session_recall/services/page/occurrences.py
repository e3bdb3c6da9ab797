"""Every place in a conversation where a literal text stands."""

from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from session_recall.model.stored import StoredMessage
from session_recall.text.matching.literal import Literal
from session_recall.tool.thread import Thread

ONWARD = 0
"""In place of an occurrence's number: the first one in that message or after it."""


class Occurrence(NamedTuple):
    message: StoredMessage
    number: int
    """Within the message, from 1."""


class Occurrences(Struct):
    total: int
    current: Occurrence | None = None
    before: int = 0
    previous: Occurrence | None = None
    following: Occurrence | None = None


async def occurrences(
    thread: Thread, text: str, focus: StoredMessage | None, number: int | None
) -> Occurrences:
    """Count the text, and return its `number`th occurrence in `focus`, with its neighbours.

    Without `focus` that is the first of all. With `focus` but no `number`, none is current.
    """
    literal = Literal(text)
    counts = (
        (each, len(literal.marks(each.text))) for each in await thread.everything(thread.start, thread.end)
    )
    holders = [(message, count) for message, count in counts if count]
    if not holders:
        return Occurrences(0)
    totals = [0, *accumulate(count for _, count in holders)]

    def at(index: int) -> Occurrence:
        wrapped = index % totals[-1]
        holder = bisect_left(totals, wrapped + 1) - 1
        return Occurrence(holders[holder][0], wrapped - totals[holder] + 1)

    points = [thread.point(message) for message, _ in holders]
    before = totals[bisect_left(points, thread.point(focus))] if focus else 0
    if focus and number is None:
        return Occurrences(totals[-1], None, before, at(before - 1), at(before))
    before = (before + max(0, (number or ONWARD) - 1)) % totals[-1]
    return Occurrences(totals[-1], at(before), before, at(before - 1), at(before + 1))
