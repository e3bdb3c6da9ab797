"""Decides which messages are copies of a parent's, and which only echo an earlier search."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Sequence

from session_recall.stores.sqlite.rows import Row, Standing
from session_recall.work import forgetfulness, pairs, searching, turns

# How far from a search of history its prompt and its retelling may be: a tool may first have to be loaded,
# and what was found is then checked.
ECHO_REACH = 8


def echoes(rows: Sequence[Row]) -> list[Standing]:
    """Return each row's standing, were none of them a copy."""
    standings, searches = [Standing.OWN] * len(rows), _searches(rows)
    for turn in _asked_in_vain(rows):
        standings[turn] = Standing.ASKS_RECALL
    for number, index in enumerate(searches):
        standings[index] = Standing.ECHO
        earlier = list(_turns_before_any_work(rows, reversed(range(max(0, index - ECHO_REACH), index))))
        for turn in earlier:
            standings[turn] = max(standings[turn], Standing.ASKS_RECALL)
        its_rows = [rows[each] for each in searches[bisect_left(searches, index - ECHO_REACH) : number + 1]]
        asked = [rows[turn].text for turn in earlier] + [row.text for row in its_rows if row.kind == "call"]
        found = [row.text for row in its_rows if row.kind != "call"]
        for turn in _turns_before_any_work(rows, range(index + 1, min(len(rows), index + 1 + ECHO_REACH))):
            if rows[turn].role == "assistant" and searching.only_retells(rows[turn].text, asked, found):
                standings[turn] = Standing.ECHO
    return standings


def _asked_in_vain(rows: Sequence[Row]) -> Iterator[int]:
    """Yield the turns of each exchange in which an assistant says that it cannot recall, and gives up."""
    for index, row in enumerate(rows):
        if not (row.role == "assistant" and row.kind == "turn" and forgetfulness.cannot_recall(row.text)):
            continue
        earlier = list(_turns_before_any_work(rows, reversed(range(max(0, index - 2 * ECHO_REACH), index))))
        if (
            not earlier
            or (prompt := rows[earlier[-1]]).role != "user"
            or forgetfulness.tells_something(prompt.text)
        ):
            continue
        for turn in _turns_before_any_work(rows, range(index, min(len(rows), index + 1 + ECHO_REACH))):
            earlier.append(turn)
            if rows[turn].role == "assistant" and forgetfulness.gives_up(rows[turn].text, prompt.text):
                yield from earlier


def _searches(rows: Sequence[Row]) -> list[int]:
    """Return the indexes of the calls that search history, and of their results."""
    found = [n for n, row in enumerate(rows) if row.role == "tool" and searching.is_search(row)]
    if not found:
        return []
    results = pairs.results(rows, ECHO_REACH)
    printed = {id(result) for index in found for result in results.get(index, ())}
    return sorted({*found, *(index for index, row in enumerate(rows) if id(row) in printed)})


def _turns_before_any_work(rows: Sequence[Row], indexes: Iterable[int]) -> Iterator[int]:
    """Yield the turns among these rows, as far as a prompt, or a call that does more than look."""
    for index in indexes:
        row = rows[index]
        if row.kind == "call" and not searching.only_looks(row):
            return
        if row.kind == "turn":
            yield index
            if row.role == "user" and turns.is_typed(row.text):
                return


def inherited_count(rows: Sequence[Row], ancestral: Container[int]) -> int:
    """How many leading rows came from the parent; a compaction summary may stand among them."""
    count = 0
    for position, row in enumerate(rows, 1):
        if row.fingerprint in ancestral:
            count = position
        elif row.kind != "summary":
            break
    return count


def standings(rows: Sequence[Row], ancestral: Container[int]) -> list[Standing]:
    inherited = inherited_count(rows, ancestral)
    return [
        Standing.COPY if index < inherited and row.fingerprint in ancestral else standing
        for index, (row, standing) in enumerate(zip(rows, echoes(rows), strict=True))
    ]
