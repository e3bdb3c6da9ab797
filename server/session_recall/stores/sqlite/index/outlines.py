"""Reads episodes' outlines, which say where each passage lies in which message."""

from collections.abc import Sequence

from session_recall.errors import IndexDamagedError
from session_recall.model.stored import Episode
from session_recall.stores.passages.outlines import Outlines
from session_recall.stores.passages.records import RECORD
from session_recall.stores.sqlite.read.archive import EPISODE_COLUMNS
from session_recall.stores.sqlite.read.reader import Snapshot, as_json


async def load(snapshot: Snapshot, episodes: Sequence[int]) -> Outlines:
    found = await snapshot.rows(
        f"SELECT {EPISODE_COLUMNS}, e.passages, o.passages FROM json_each(?) j "
        "CROSS JOIN episodes e ON e.key = j.value CROSS JOIN sessions s ON s.key = e.session "
        "CROSS JOIN outlines o ON o.episode = e.key",
        (as_json(sorted(episodes)),),
    )
    if len(found) != len(episodes) or any(len(row[-1]) != row[-2] * RECORD.size for row in found):
        raise IndexDamagedError("The search index names episodes that do not exist.")
    return Outlines([Episode(*row[:-2]) for row in found], [row[-1] for row in found])
