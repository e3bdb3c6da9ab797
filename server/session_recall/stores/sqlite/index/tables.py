"""The full-text tables, and what goes into each."""

import zlib
from functools import lru_cache

from session_recall.model.passage import Genre

# Three full-text tables, so that a search reads only the kinds of text that it wants.
PROSE_TABLE, TOOL_TABLE, FILE_TABLE = FTS_TABLES = ("prose_index", "tool_index", "file_index")
COUNT_COLUMNS = dict(zip(FTS_TABLES, ("in_prose", "in_tools", "in_files"), strict=True))
TABLE_OF = {
    Genre.TURN: PROSE_TABLE,
    Genre.SECONDHAND: PROSE_TABLE,
    Genre.ECHO: PROSE_TABLE,
    Genre.HANDED_PLAN: PROSE_TABLE,
    Genre.COMMAND: TOOL_TABLE,
    Genre.OUTPUT: TOOL_TABLE,
    Genre.FAILURE: TOOL_TABLE,
    Genre.DOCUMENT: TOOL_TABLE,
    Genre.FILE: FILE_TABLE,
}


@lru_cache(maxsize=64)
def filter_token(agent: str, profile: str | None, project: str | None) -> str:
    """Return a token to index with each passage, so that FTS5 can skip other projects. No text yields a `§`."""
    return f"§{zlib.crc32(repr((agent, profile, project)).encode()):x}"
