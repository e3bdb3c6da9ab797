"""Scores messages, their neighbourhoods and their episodes from posting lists alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from session_recall.archive import slots
from session_recall.archive.index import Slots
from session_recall.search import weights
from session_recall.search.gather import union

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Every value that the bits of a slot below its ordinal can take.
_LOW_BITS = np.arange(1 << slots.ORDINAL_SHIFT)
_SIZES = np.array(slots.SIZES)[_LOW_BITS >> slots.SIZE_SHIFT]


def in_all(table: Flags) -> Flags:
    """For each column, whether every row is set."""
    return np.asarray(table.all(axis=0))


def in_any(table: Flags) -> Flags:
    return np.asarray(table.any(axis=0))


@dataclass(slots=True, frozen=True)
class Weighting:
    terms: Floats
    credit: Floats
    """How far a message is believed, by the low bits of its slot."""
    length: Floats
    """BM25's length norm, likewise."""

    @classmethod
    def of(cls, terms: Floats, usual_size: float, *, about_the_user: bool) -> "Weighting":
        voices = np.array(weights.VOICES)
        voices[slots.VOICES["assistant"]] *= weights.ASSISTANT_WHEN_ABOUT_THE_USER if about_the_user else 1
        credit = voices[_LOW_BITS & slots.VOICE_MASK] * np.where(
            _LOW_BITS & slots.SECONDHAND, weights.SECONDHAND, 1
        )
        length = weights.SATURATION * (
            1 - weights.LENGTH_PENALTY + weights.LENGTH_PENALTY * _SIZES / usual_size
        )
        return cls(terms, credit, length)


class Evidence:
    """A table with a row for each term and a column for each message that holds any, in slot order."""

    def __init__(self, lists: Sequence[Slots], weighting: Weighting, extra: Sequence[Slots] = ()) -> None:
        self.shares = weighting.terms
        self.slots = union(*lists, *extra)
        self._columns = [self.slots.searchsorted(found) for found in lists]
        self.holds: Flags = np.zeros((len(lists), len(self.slots)), dtype=bool)
        self.coverage: Floats = np.zeros(len(self.slots))
        for row, columns, share in zip(self.holds, self._columns, self.shares, strict=True):
            row[columns] = True
            self.coverage[columns] += share
        keys = self.slots >> slots.EPISODE_SHIFT
        is_first = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
        self.owner: Slots = is_first.cumsum() - 1
        """The number of each column's episode."""
        self.starts: Slots = np.flatnonzero(is_first)
        """The first column of each episode."""
        self.episodes: Slots = keys[self.starts]
        self.places: Slots = self.slots >> slots.ORDINAL_SHIFT
        """Consecutive turns have consecutive places."""
        low_bits = self.slots & (len(_LOW_BITS) - 1)
        self.credit: Floats = weighting.credit[low_bits]
        self.length: Floats = weighting.length[low_bits]
        self._once = self.credit * (weights.SATURATION + 1) / (1 + self.length)
        self.message: Floats = self.coverage * self._once
        """BM25, supposing that each term occurs once."""

    def columns(self, episode_number: int) -> slice:
        is_last = episode_number + 1 == len(self.starts)
        return slice(
            int(self.starts[episode_number]),
            len(self.slots) if is_last else int(self.starts[episode_number + 1]),
        )

    def best(self, scores: Floats) -> Floats:
        """By episode."""
        best = np.zeros(len(self.starts))
        np.maximum.at(best, self.owner, scores)
        return best

    def anywhere(self, flags: Flags) -> Flags:
        """By episode."""
        found = np.zeros(len(self.starts), dtype=bool)
        found[self.owner[flags]] = True
        return found

    def held(self) -> Flags:
        """A row for each term and a column for each episode."""
        table = np.zeros((len(self._columns), len(self.starts)), dtype=bool)
        for row, columns in zip(table, self._columns, strict=True):
            row[self.owner[columns]] = True
        return table

    def neighbourhood(self) -> Floats:
        """Each term at its best among the message and the turns around it."""
        presence = self.holds * self._once
        fade = np.array([1.0, *weights.NEIGHBOURS, 0.0])
        spread = presence.copy()
        for step in range(1, len(weights.NEIGHBOURS) + 1):
            closeness = fade.take(self.places[step:] - self.places[:-step], mode="clip")
            np.maximum(spread[:, step:], presence[:, :-step] * closeness, out=spread[:, step:])
            np.maximum(spread[:, :-step], presence[:, step:] * closeness, out=spread[:, :-step])
        return np.asarray(np.einsum("t,tm->m", self.shares, spread))

    def episode(self, relative_sizes: Floats | float = 1.0) -> Floats:
        mentions = np.array(
            [np.bincount(self.owner[c], self._once[c], len(self.starts)) for c in self._columns]
        )
        b, k = weights.EPISODE_LENGTH_PENALTY, weights.EPISODE_SATURATION
        saturated = mentions * (k + 1) / (mentions + k * (1 - b + b * relative_sizes))
        return np.asarray(np.einsum("t,te->e", self.shares, saturated))

    def opening(self) -> Floats:
        return self.best(self.message * (self.places & slots.ORDINAL_MASK <= 1))

    def together(self, terms: Flags) -> Flags:
        """By episode, whether some few consecutive turns hold all these terms."""
        last_seen = np.maximum.accumulate(self.holds[terms] * self.places, axis=1)
        return self.anywhere(in_all(self.places - last_seen <= weights.TOGETHER_TURNS))

    def fewest_turns(self) -> Floats:
        """By episode, the ordinal of its last matching turn: it is at least that long."""
        ordinals = self.places & slots.ORDINAL_MASK
        return self.best(np.where(ordinals < slots.FIRST_TOOL_ORDINAL, ordinals, 0.0))

    def is_background(self) -> Flags:
        return np.asarray(self.slots[self.starts] & slots.BACKGROUND != 0)

    def is_title(self) -> Flags:
        return np.asarray(self.slots & slots.VOICE_MASK == slots.VOICES["title"])

    def title_has(self, terms: Flags) -> Flags:
        """By episode. A title is the first column of its episode."""
        return in_all(self.holds[terms][:, self.starts]) & self.is_title()[self.starts]
