"""Scores messages, their neighbourhoods and their episodes from posting lists alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from session_recall.archive import slots
from session_recall.archive.index import Slots
from session_recall.search import weights
from session_recall.search.gather import union

Floats = NDArray[np.float64]

_SIZES = np.array(slots.SIZES)
_FLAGS = np.arange(1 << slots.ORDINAL_SHIFT)


def _credit_by_flags() -> Floats:
    credit = np.array(weights.VOICES)[_FLAGS & slots.VOICE_MASK]
    return np.where(_FLAGS & slots.SECONDHAND, credit * weights.SECONDHAND, credit)


class Evidence:
    """A table with a row for each term and a column for each message that holds any, in slot order."""

    def __init__(
        self, lists: Sequence[Slots], idf: Floats, usual_size: float, extra: Sequence[Slots] = ()
    ) -> None:
        self.idf = idf
        self.slots = union(*lists, *extra)
        self.holds = np.zeros((len(lists), len(self.slots)), dtype=bool)
        for row, found in zip(self.holds, lists, strict=True):
            row[self.slots.searchsorted(found)] = True
        keys = self.slots >> slots.EPISODE_SHIFT
        self.starts = np.flatnonzero(np.diff(keys, prepend=-1))
        """The first column of each episode."""
        self.episodes: Slots = keys[self.starts]
        flags = self.slots & (len(_FLAGS) - 1)
        credit = _credit_by_flags()
        sizes = _SIZES[_FLAGS >> slots.SIZE_SHIFT]
        brevity = 2 / (2 - weights.LENGTH_PENALTY + weights.LENGTH_PENALTY * sizes / usual_size)
        self.credit: Floats = credit[flags]
        self._presence = self.holds * (credit * brevity)[flags]
        self.message: Floats = idf @ self._presence

    def columns(self, episode_number: int) -> slice:
        is_last = episode_number + 1 == len(self.starts)
        return slice(self.starts[episode_number], None if is_last else self.starts[episode_number + 1])

    def best(self, scores: Floats) -> Floats:
        return np.maximum.reduceat(scores, self.starts)

    def nearby(self, presence: Floats) -> Floats:
        """Each term at its best among the message and the turns around it."""
        places = self.slots >> slots.ORDINAL_SHIFT
        fade = np.array([1.0, *weights.NEIGHBOURS, 0.0])
        spread = presence.copy()
        for step in range(1, len(weights.NEIGHBOURS) + 1):
            closeness = fade.take(places[step:] - places[:-step], mode="clip")
            np.maximum(spread[:, step:], presence[:, :-step] * closeness, out=spread[:, step:])
            np.maximum(spread[:, :-step], presence[:, step:] * closeness, out=spread[:, :-step])
        return spread

    def neighbourhood(self) -> Floats:
        return self.idf @ self.nearby(self._presence)

    def episode(self, relative_sizes: Floats | float = 1.0) -> Floats:
        mentions = np.add.reduceat(self._presence, self.starts, axis=1)
        b, k = weights.EPISODE_LENGTH_PENALTY, weights.EPISODE_SATURATION
        return self.idf @ (mentions * (k + 1) / (mentions + k * (1 - b + b * relative_sizes)))

    def terms_by_episode(self) -> NDArray[np.bool_]:
        return np.logical_or.reduceat(self.holds, self.starts, axis=1)

    def is_background(self) -> NDArray[np.bool_]:
        return np.not_equal(self.slots[self.starts] & slots.BACKGROUND, 0)

    def title_terms(self) -> NDArray[np.bool_]:
        """A title is the first column of its episode."""
        return self.holds[:, self.starts] & np.equal(
            self.slots[self.starts] & slots.VOICE_MASK, slots.VOICES["title"]
        )
