"""An earlier search of history has the words of its question, whether or not it found anything."""

import numpy as np
from msgspec.structs import replace

from session_recall.model.passage import VOICES, Genre
from session_recall.stores.base import Passages


def with_tasks_restored(passages: Passages) -> Passages:
    """Return the passages, with each prompt that led to work after its search as an ordinary turn again."""
    is_echo = passages.genre == Genre.ECHO
    if not is_echo.any() or not len(own := np.flatnonzero(passages.genre == Genre.TURN)):
        return passages
    prompts = np.flatnonzero(is_echo & (passages.voice == VOICES["user"]))
    following = own.take(own.searchsorted(prompts), mode="clip")
    is_next = (following > prompts) & (passages.episode[following] == passages.episode[prompts])
    genre = passages.genre.copy()
    genre[prompts[is_next & (passages.voice[following] == VOICES["assistant"])]] = Genre.TURN
    return replace(passages, genre=genre)
