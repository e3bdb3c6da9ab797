"""Reading the index: the vocabulary, posting lists, and what their slots stand for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from session_recall.archive import slots
from session_recall.archive.reader import Snapshot, as_json
from session_recall.archive.transcripts import COLUMNS
from session_recall.errors import IndexDamagedError
from session_recall.model import StoredMessage

Slots = NDArray[np.int64]
Span = tuple[int, int]


class Word(NamedTuple):
    stem: str
    text: str
    in_prose: int
    in_tools: int


class Episode(NamedTuple):
    key: int
    session: int
    conversation: int
    started_at: float
    ended_at: float
    size: int
    turns: int
    tool_rows: int


def numbers(listing: str | None) -> Slots:
    """Parse a `group_concat`, which crosses into Python far faster than a row per number."""
    return np.fromstring(listing or "", dtype=np.int64, sep=",")


def among(values: Slots, ordered: Slots) -> NDArray[np.bool_]:
    """`np.isin` for a sorted list, in a fraction of its time."""
    if not len(ordered):
        return np.zeros(len(values), dtype=bool)
    return np.equal(ordered.take(ordered.searchsorted(values), mode="clip"), values)


async def words_with_stems(archive: Snapshot, stems: Iterable[str]) -> list[Word]:
    """In order, so that a tie between two words is settled alike in every process."""
    query = "SELECT v.* FROM json_each(?) j CROSS JOIN vocabulary v ON v.stem = j.value"
    return list(map(Word._make, await archive.rows(query, (as_json(sorted(set(stems))),))))


async def words_starting(archive: Snapshot, prefix: str, count: int) -> list[Word]:
    """The commonest words with this prefix. Stemming changes only the end of a word, so stems narrow the scan."""
    found = await archive.rows(
        "SELECT * FROM vocabulary WHERE stem >= ?1 AND stem < ?1 || char(1114111) AND substr(word, 1, ?2) = ?3 "
        "ORDER BY in_prose DESC, in_tools DESC LIMIT ?4",
        (prefix[: max(2, min(4, len(prefix) - 2))], len(prefix), prefix, count),
    )
    return list(map(Word._make, found))


async def postings(
    archive: Snapshot,
    expressions: Sequence[str],
    spans: Sequence[Span],
    *,
    tools: bool = False,
    limit: int = -1,
    newest: bool = False,
) -> list[Slots]:
    """For each FTS5 expression, the slots within `spans` that match it; `limit` applies to each span."""
    if not expressions:
        return []
    table = "tool_index" if tools else "prose_index"
    matches = f"{table} WHERE {table} MATCH term.value AND rowid BETWEEN low AND high"
    if limit >= 0:
        matches = f"(SELECT rowid FROM {matches} ORDER BY rowid {'DESC' if newest else 'ASC'} LIMIT {limit})"
    # SQLite checks the bounds again on every row, so they must not be parsed from JSON each time.
    found = await archive.column(
        "WITH span (low, high) AS MATERIALIZED "
        "(SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)) "
        f"SELECT (SELECT group_concat(rowid) FROM {matches}) FROM json_each(?) term CROSS JOIN span",
        (as_json(spans), as_json(expressions)),
    )
    return [
        numbers(",".join(filter(None, found[n * len(spans) : (n + 1) * len(spans)])))
        for n in range(len(expressions))
    ]


_EPISODE = "e.key, e.session, s.conversation, e.started_at, e.ended_at, e.size, e.turns, e.tool_rows"


async def episodes(
    archive: Snapshot, keys: Sequence[int], *, with_siblings: bool = False
) -> dict[int, Episode]:
    """These episodes and, if asked, all the others of their conversations."""
    named = (
        "json_each(?) j CROSS JOIN episodes e ON e.key = j.value CROSS JOIN sessions s ON s.key = e.session"
    )
    query = f"SELECT {_EPISODE} FROM {named}"
    if with_siblings:
        query = (
            f"SELECT {_EPISODE} FROM sessions s CROSS JOIN episodes e ON e.session = s.key "
            f"WHERE s.conversation IN (SELECT s.conversation FROM {named})"
        )
    found = {row[0]: Episode._make(row) for row in await archive.rows(query, (as_json(keys),))}
    if not all(key in found for key in keys):
        raise IndexDamagedError("The search index names episodes that do not exist.")
    return found


async def messages_at(archive: Snapshot, wanted: Sequence[int]) -> dict[int, StoredMessage]:
    found = await archive.rows(
        f"SELECT x.slot, {COLUMNS} FROM json_each(?) j CROSS JOIN entries x ON x.slot = j.value "
        "CROSS JOIN messages m ON m.id = x.message CROSS JOIN sessions s ON s.key = m.session",
        (as_json(wanted),),
    )
    if len(found) < len(wanted):
        raise IndexDamagedError("The search index names messages that do not exist.")
    return {row[0]: StoredMessage(*row[1:]) for row in found}


async def prompts(archive: Snapshot, keys: Sequence[int]) -> Slots:
    """The slots of the user's turns in these episodes, in order."""
    (listing,) = await archive.column(
        "SELECT group_concat(slot) FROM json_each(?1) j CROSS JOIN entries "
        "ON slot > j.value << ?2 AND slot < (j.value << ?2) + ?3 WHERE slot & ?4 = ?5",
        (
            as_json(keys),
            slots.EPISODE_SHIFT,
            slots.FIRST_TOOL_ORDINAL << slots.ORDINAL_SHIFT,
            slots.VOICE_MASK,
            slots.VOICES["user"],
        ),
    )
    return np.sort(numbers(listing))


async def check_not_emptied(archive: Snapshot) -> None:
    """Before saying that nothing matches, make sure that the index still finds a word that it should."""
    if not archive.meta.get("turns"):
        return
    ((has_entries, word),) = await archive.rows(
        "SELECT EXISTS (SELECT 1 FROM entries), (SELECT word FROM vocabulary WHERE in_prose LIMIT 1)"
    )
    probe = f'"{word}"' if word else "§*"
    (found,) = await postings(archive, [probe], [(0, slots.LAST_SLOT)], limit=1)
    if not (has_entries and len(found)):
        raise IndexDamagedError("The search index has lost its contents.")


async def conversations_of(archive: Snapshot, keys: Slots) -> Slots:
    (listing,) = await archive.column(
        "SELECT group_concat(s.conversation) FROM json_each(?) j CROSS JOIN episodes e ON e.key = j.value "
        "CROSS JOIN sessions s ON s.key = e.session",
        (as_json(keys.tolist()),),
    )
    if len(found := numbers(listing)) != len(keys):
        raise IndexDamagedError("The search index names episodes that do not exist.")
    return found
