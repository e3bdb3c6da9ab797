"""An earlier search of history has the words of its question, whether or not it found anything."""

from collections.abc import Container

import numpy as np
from msgspec.structs import replace

from session_recall.model.passage import VOICES, Genre
from session_recall.stores.base import Passages


def with_whole_echoes(passages: Passages, roles: Container[str] | None) -> Passages:
    """Return the passages, with each exchange that has an echo either all echo or none.

    One in which the assistant also says something of its own is ordinary talk or work. In any other, the commands
    before its last turn only looked for the same words. `roles` are those that the passages are limited to.
    """
    is_echo, is_turn = passages.genre == Genre.ECHO, passages.genre == Genre.TURN
    if not is_echo.any():
        return passages
    if roles is not None and "assistant" not in roles:
        # What came of a prompt cannot be seen, and it may have been a task.
        return replace(passages, genre=np.where(is_echo, Genre.TURN, passages.genre))
    if roles is not None and "user" not in roles:
        # Where an exchange starts cannot be seen.
        return passages
    is_prompt = (is_echo | is_turn) & (passages.voice == VOICES["user"]) & (passages.piece == 0)
    exchange = np.cumsum(is_prompt | (np.diff(passages.episode, prepend=-1) != 0))
    is_ordinary = np.isin(exchange, exchange[is_turn & (passages.voice == VOICES["assistant"])])
    echoes = np.flatnonzero(is_echo)
    next_echo = echoes.take(echoes.searchsorted(np.arange(len(exchange))), mode="clip")
    is_before_echo = (exchange[next_echo] == exchange) & (next_echo > np.arange(len(exchange)))
    genre = passages.genre.copy()
    genre[is_echo & is_ordinary] = Genre.TURN
    genre[(genre == Genre.COMMAND) & is_before_echo & ~is_ordinary] = Genre.ECHO
    return replace(passages, genre=genre)
