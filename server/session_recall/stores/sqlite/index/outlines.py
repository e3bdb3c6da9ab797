"""Reads episodes' outlines, which say where each passage lies in which message."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from session_recall.errors import IndexDamagedError
from session_recall.model.stored import Episode
from session_recall.stores.base import Integers
from session_recall.stores.sqlite.index import keys
from session_recall.stores.sqlite.index.layout import OUTLINE_FIELDS
from session_recall.stores.sqlite.read.archive import EPISODE_COLUMNS
from session_recall.stores.sqlite.read.reader import Snapshot, as_json

_RECORD = np.dtype([(name, f"<{code}") for name, code in OUTLINE_FIELDS.items()])
_MESSAGES_A_STEP = 500


class Outlines:
    """The passages of some episodes, one after another."""

    def __init__(self, episodes: list[Episode], outlines: Sequence[bytes]) -> None:
        self.episodes = episodes
        self.records: NDArray[np.void] = np.frombuffer(b"".join(outlines), dtype=_RECORD)
        self.sizes = np.array([len(outline) // _RECORD.itemsize for outline in outlines], dtype=np.int64)
        self.episode_keys = np.array([episode.key for episode in episodes], dtype=np.int64)
        self._bounds = np.array([self.episode_keys, self.episode_keys + 1]) << keys.EPISODE_SHIFT
        self._starts = np.cumsum(self.sizes) - self.sizes

    def places(self, found: Integers) -> tuple[Integers, Integers]:
        """Return the records of those sorted keys that are passages here, and the episodes of those that are titles."""
        firsts, ends = found.searchsorted(self._bounds)
        counts = ends - firsts
        episodes = np.repeat(np.arange(len(counts)), counts)
        here = found[np.arange(len(episodes)) + (ends - counts.cumsum())[episodes]]
        numbers = here >> keys.NUMBER_SHIFT & keys.NUMBER_MASK
        if (numbers > self.sizes[episodes]).any():
            raise IndexDamagedError("The search index names passages that do not exist.")
        return (self._starts[episodes] + numbers - 1)[numbers > 0], episodes[numbers == 0]


async def load(snapshot: Snapshot, episodes: Sequence[int]) -> Outlines:
    found = await snapshot.rows(
        f"SELECT {EPISODE_COLUMNS}, e.passages, o.passages FROM json_each(?) j "
        "CROSS JOIN episodes e ON e.key = j.value CROSS JOIN sessions s ON s.key = e.session "
        "CROSS JOIN outlines o ON o.episode = e.key",
        (as_json(sorted(episodes)),),
    )
    if len(found) != len(episodes) or any(len(row[-1]) != row[-2] * _RECORD.itemsize for row in found):
        raise IndexDamagedError("The search index names episodes that do not exist.")
    return Outlines([Episode(*row[:-2]) for row in found], [row[-1] for row in found])


async def verified(
    snapshot: Snapshot, found: Integers, locate: Callable[[str], list[tuple[int, int]]]
) -> Integers:
    """Return those keys whose own text has part of what `locate` finds in its message."""
    if not len(found):
        return found
    found = np.sort(found)
    is_title = found & keys.VOICE_MASK == keys.TITLE_VOICE
    titles, found = found[is_title], found[~is_title]
    query = "SELECT j.value, title FROM json_each(?) j CROSS JOIN episodes e ON e.key = j.value >> ?"
    titled = await snapshot.rows(query, (as_json(titles.tolist()), keys.EPISODE_SHIFT)) if len(titles) else []
    kept = [key for key, title in titled if locate(title or "")]
    outlines = await load(snapshot, np.unique(found >> keys.EPISODE_SHIFT).tolist())
    records = outlines.records[outlines.places(found)[0]]
    messages, spans = np.unique(records["message"]).tolist(), dict[int, list[tuple[int, int]]]()
    for first in range(0, len(messages), _MESSAGES_A_STEP):
        query = "SELECT id, text FROM messages WHERE id IN (SELECT value FROM json_each(?))"
        texts = await snapshot.rows(query, (as_json(messages[first : first + _MESSAGES_A_STEP]),))
        spans.update((message, locate(text)) for message, text in texts)
    for key, (message, start, end) in zip(
        found.tolist(), records[["message", "start", "end"]].tolist(), strict=True
    ):
        if any(first < end and start < last for first, last in spans.get(message, ())):
            kept.append(key)
    return np.array(kept, dtype=np.int64)
