"""A passage: a stretch of a message of about a paragraph."""

from enum import IntEnum
from functools import lru_cache

from msgspec import Struct

from session_recall.model.stored import StoredMessage
from session_recall.model.transcript import EVERY_ROLE, Kind
from session_recall.text.patterns import regex

VOICES = {role: number for number, role in enumerate(EVERY_ROLE)}
"""Each role as a number."""

# An assistant's turn shorter than this, just before a tool call, seldom does more than announce it.
LEAD_IN_CHARS = 150
# A turn no longer than this, such as "yes" or `/model`, says nothing by itself.
BARE_REPLY_CHARS = 12

_handles_files = regex(
    r"read(?!_?(bash|shell|term))|view|edit|write(?!_?(bash|stdin))|patch|replace|glob|_file"
)
_STATUS_CHARS = 200
_failed = regex(r"exit(?:ed with)?[ _]?(?:code|status)\W{1,3}[1-9]")
_error = regex(r"\W*(?:error|fatal|traceback)\b")


class Passage(Struct, frozen=True, eq=False):
    message: StoredMessage
    start: int
    end: int
    score: float = 0.0
    """Comparable among the passages of one search."""
    is_elsewhere: bool = False
    """It lies in another session of the conversation than the result that quotes it."""
    is_of_another_day: bool = False
    """It was written on another day than the anchor, which dates the result."""
    only_beside: int | None = None
    """The id of a message without which it says nothing."""
    path: str | None = None
    """The file that its message edits."""
    answers: int | None = None
    """The id of the assistant's turn to which it reacts, or of the command that printed it."""

    @property
    def text(self) -> str:
        return self.message.text[self.start : self.end]

    def overlaps(self, other: "Passage") -> bool:
        return self.message.id == other.message.id and self.start < other.end and other.start < self.end


class Genre(IntEnum):
    TURN = 0
    SECONDHAND = 1  # a compaction summary, an attachment, or what a program wrote in the user's name
    COMMAND = 2
    OUTPUT = 3
    FILE = 4  # a file as a tool read or wrote it: most of a coding history, and seldom what is asked about
    FAILURE = 5  # the output of a command that failed
    DOCUMENT = 6  # a plan, a subagent's report, or prose that was written into a file
    ECHO = 7  # a turn that asks about the past, or that retells what a search found or cannot recall it
    HANDED_PLAN = 8  # a plan that opens a session as its prompt. Ranked as a turn, or as second-hand


def tool_genre(kind: Kind, tool: str | None, text: str) -> Genre:
    """Return the genre of a tool's call or result."""
    if _is_file_tool(tool):
        return Genre.FILE
    if kind == "call":
        return Genre.COMMAND
    return Genre.FAILURE if _reports_failure(text) else Genre.OUTPUT


def has_failed(tool: str | None, output: str) -> bool:
    """Return whether a tool's output says that it failed. A file that was read may say anything."""
    return output.startswith("<tool_use_error>") or (not _is_file_tool(tool) and _reports_failure(output))


def _reports_failure(output: str) -> bool:
    # Agents put a command's exit code before its output, or after it.
    edges = f"{output[:_STATUS_CHARS]}\n{output[-_STATUS_CHARS:]}".lower()
    return bool(_failed.search(edges) or _error.match(edges))


@lru_cache(maxsize=1_000)
def _is_file_tool(tool: str | None) -> bool:
    name = (tool or "").lower()
    # A to-do list is read and written too, but is no file.
    return "todo" not in name and _handles_files.search(name) is not None
