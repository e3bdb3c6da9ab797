"""A slot is a message's row id in the full-text index, and packs what ranking needs to know of it.

    day (17 bits) | episode of the day (14) | ordinal (13) | size (4) | background, secondhand, voice (4)

So a term's bare list of row ids is enough to score messages, their neighbourhoods and their episodes,
with no join; an episode is one range of row ids, and so is a stretch of days.
"""

import math
import zlib

VOICES = {"user": 0, "assistant": 1, "tool": 2, "title": 3}
VOICE_MASK = 0b11
SECONDHAND = 0b100
BACKGROUND = 0b1000
SIZE_SHIFT, SIZE_MASK = 4, 0b1111
ORDINAL_SHIFT, ORDINAL_MASK = 8, (1 << 13) - 1
EPISODE_SHIFT = 21
DAY_SHIFT = 14
LAST_SLOT = (1 << 62) - 1

# The title is ordinal 0, turns count from 1, and tool rows from here, so that turns are neighbours.
FIRST_TOOL_ORDINAL = 1 << 12
MOST_PER_EPISODE = FIRST_TOOL_ORDINAL - 1

_SMALLEST_SIZE = 24
_SIZE_STEP = 1.6
SIZES = [_SMALLEST_SIZE * _SIZE_STEP**bucket for bucket in range(SIZE_MASK + 1)]


def pack(episode: int, ordinal: int, size: int, flags: int) -> int:
    bucket = min(SIZE_MASK, round(math.log(max(1, size / _SMALLEST_SIZE), _SIZE_STEP)))
    return episode << EPISODE_SHIFT | ordinal << ORDINAL_SHIFT | bucket << SIZE_SHIFT | flags


def span(episode: int) -> tuple[int, int]:
    return episode << EPISODE_SHIFT, ((episode + 1) << EPISODE_SHIFT) - 1


def is_tool(slot: int) -> bool:
    return slot & VOICE_MASK == VOICES["tool"]


def shelf(agent: str, profile: str | None, project: str | None) -> str:
    """A token indexed with each message, which lets FTS5 skip other projects. No text yields a `§`."""
    return f"§{zlib.crc32(repr((agent, profile, project)).encode()):x}"
