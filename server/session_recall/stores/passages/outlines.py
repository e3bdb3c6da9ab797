"""An episode's outline says where each of its passages lies in which message."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from session_recall.errors import IndexDamagedError
from session_recall.model.stored import Episode
from session_recall.stores.arrays import Integers
from session_recall.stores.passages import keys
from session_recall.stores.passages.records import OUTLINE_FIELDS

_COLUMNS = np.dtype([(name, f"<{code}") for name, code in OUTLINE_FIELDS.items()])


class Outlines:
    """The passages of some episodes, one after another."""

    def __init__(self, episodes: list[Episode], outlines: Sequence[bytes]) -> None:
        self.episodes = episodes
        self.records: NDArray[np.void] = np.frombuffer(b"".join(outlines), dtype=_COLUMNS)
        self.sizes = np.array([len(outline) // _COLUMNS.itemsize for outline in outlines], dtype=np.int64)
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
