"""Lines a session's stored messages up with a fresh reading of it, so that they keep their ids."""

from collections import defaultdict, deque
from collections.abc import Sequence

from session_recall.stores.sqlite.rows import Row


def moment(row: Row) -> tuple[int, int]:
    """What tells one "continue" from the next. Whole seconds, since exports round times."""
    return row.fingerprint, int(row.at)


def pair(stored: Sequence[Row], fresh: Sequence[Row], undone: Sequence[Row] = ()) -> list[int | None]:
    """For each fresh row, the index of the stored row that is the same message."""
    by_moment: dict[tuple[int, int], deque[int]] = defaultdict(deque)
    for index, row in enumerate(stored):
        by_moment[moment(row)].append(index)
    partners = [same.popleft() if (same := by_moment.get(moment(row))) else None for row in fresh]

    # A rewrite may restamp its messages. Those pair by text alone, in order.
    by_text: dict[int, deque[int]] = defaultdict(deque)
    # A call that is made again after a rewind has another id and another result.
    taken_back = {moment(row) for row in undone if row.role == "tool"}
    for index in sorted(set(range(len(stored))).difference(partners)):
        if moment(stored[index]) not in taken_back:
            by_text[stored[index].fingerprint].append(index)
    previous = -1
    for place, row in enumerate(fresh):
        if partners[place] is None and (same := by_text.get(row.fingerprint)):
            while same and same[0] < previous:
                same.popleft()
            partners[place] = same.popleft() if same else None
        if (partner := partners[place]) is not None:
            previous = partner
    return partners


def weave(
    stored: Sequence[Row], fresh: Sequence[Row], partners: Sequence[int | None], removed: set[int]
) -> list[Row]:
    """The session's new order: the fresh reading's, unless stored rows that it lacks have to stay."""
    if len(stored) - len(removed) == sum(partner is not None for partner in partners):
        return [
            row if partner is None else stored[partner] for row, partner in zip(fresh, partners, strict=True)
        ]
    following: dict[int, list[Row]] = defaultdict(list)
    previous = -1
    for row, partner in zip(fresh, partners, strict=True):
        if partner is None:
            following[previous].append(row)
        else:
            previous = partner
    woven, waiting, paired = [], deque(following[-1]), set(partners)
    for index, row in enumerate(stored):
        while waiting and (index in paired or waiting[0].at < row.at):
            woven.append(waiting.popleft())
        if index not in removed:
            woven.append(row)
        waiting.extend(following.get(index, ()))
    return [*woven, *waiting]
