"""A passage key is a passage's row id in the full-text index.

    day (17 bits) | episode of the day (14) | number in the episode (14) | depth (2) | background (1) | voice (2)

So a term's bare list of keys is enough to choose episodes, with no join. An episode is one range of keys,
and so is a stretch of days.
"""

from functools import lru_cache

VOICE_MASK = 0b11
TITLE_VOICE = 3
BACKGROUND = 0b100
DEPTH_SHIFT, DEPTH_MASK = 3, 0b11
NUMBER_SHIFT, NUMBER_MASK = 5, (1 << 14) - 1
EPISODE_SHIFT = 19
DAY_SHIFT = 14
LAST_KEY = (1 << 62) - 1


def pack(episode: int, number: int, flags: int) -> int:
    """Return a key. Number 0 is the session's title, and passages count from 1."""
    return episode << EPISODE_SHIFT | number << NUMBER_SHIFT | flags


@lru_cache(maxsize=64)
def steps(passages: int) -> tuple[int, ...]:
    """Return what each passage of a message adds to the message's first number: its place and its depth."""
    return tuple(piece << NUMBER_SHIFT | _depth(piece, passages) << DEPTH_SHIFT for piece in range(passages))


def _depth(piece: int, pieces: int) -> int:
    """Return, from 0 to 3, how far a passage lies within how long a message."""
    if piece == 0:
        return 0 if pieces == 1 else 1
    return 2 if piece < 4 else 3


def span(episode: int) -> tuple[int, int]:
    return episode << EPISODE_SHIFT, ((episode + 1) << EPISODE_SHIFT) - 1
