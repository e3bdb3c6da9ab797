"""What every source yields."""

from typing import Literal

from msgspec import Struct

_YEAR_2200 = 7_258_118_400

Role = Literal["user", "assistant", "tool"]

Kind = Literal[
    "turn",  # what the user or the assistant said
    "summary",  # a compaction summary: machine text that repeats earlier turns
    "attachment",  # pasted or uploaded text that the user did not type
    "call",  # a tool call (role `tool`)
    "result",  # a tool's output (role `tool`)
]

Relation = Literal[
    "continuation",  # the same conversation, carried on after compaction or resume
    "branch",  # a conversation of its own that starts with a copy of its parent
    "subagent",  # work delegated by the parent
]

PROSE: tuple[Role, ...] = ("user", "assistant")
EVERY_ROLE: tuple[Role, ...] = (*PROSE, "tool")

# Sessions that no person started. They rank below the user's own, and are browsed only by name.
BACKGROUND_SOURCES = ("cron", "subagent", "tool")
# `claude -p` and `codex exec`. With only a prompt and its answer, a script has used the model as a function.
HEADLESS_SOURCES, ONE_SHOT_MESSAGES = ("sdk-cli", "sdk-py", "exec"), 2

# What stands in a text in the place of a secret.
MASK = "[REDACTED]"


class Slot(str):
    """In place of an id that a conversation lacks: where it lies. The archive knows it by its messages."""

    __slots__ = ()


class Message(Struct):
    role: Role
    text: str
    at: float | None = None
    """Seconds since the epoch. A message without a time takes that of the one before it."""
    kind: Kind = "turn"
    tool: str | None = None
    """The tool's name, on calls and, where the format pairs them, on results."""
    files: tuple[str, ...] = ()
    """Paths that a call read or changed."""
    undone: bool = False
    """The user took this turn back: it is withdrawn from the archive, whichever copy brought it."""
    call_id: str | None = None
    """What a call and its result share, where the format pairs them."""
    failed: bool = False
    """The format marks this result as an error, or its call as refused."""
    branch: str | None = None
    """The git branch at this message, where the format follows it from one to the next."""


class Session(Struct):
    id: str
    """The tool's own id, or a `Slot`."""
    agent: str
    """The program that wrote it, such as `claude-code`."""
    messages: list[Message] = []
    title: str | None = None
    """Only a title that the user or the tool gave; the archive falls back on the first prompt."""
    source: str | None = None
    """The platform (`cli`, `telegram`) or one of BACKGROUND_SOURCES."""
    profile: str | None = None
    project: str | None = None
    """The working folder."""
    model: str | None = None
    started_at: float | None = None
    """Stands in for missing message times; the file's own time stands in for this."""
    parent_id: str | None = None
    relation: Relation | None = None
    family: str | None = None
    """A key that forks share when they name no parent, such as the id of their first record."""
    resume: str | None = None
    """The shell command, safely quoted, or the URL that reopens it."""
    appended: bool = False
    """`messages` follow those read from this file before, and fields left None keep their value."""
    snapshot: bool = False
    """An export, which may lack messages that a live store has: it adds, and removes nothing."""
    stamp: str | None = None
    """In a store of many sessions, a value that changes when this one does: see `Reading.unchanged`."""
    branch: str | None = None
    """The git branch: the last one that is known."""
    repository: str | None = None
    """The address of the git remote, in any form. Ingest keeps it as `text.repositories.named` gives it."""


def is_plausible_time(at: float | None) -> bool:
    """Return whether a message could have been written at this Unix time."""
    return at is not None and 0 < at < _YEAR_2200


def is_one_shot(source: str | None, message_count: int) -> bool:
    """Return whether a session is a script's single call of the model, as for a commit message or a title."""
    return source in HEADLESS_SOURCES and message_count <= ONE_SHOT_MESSAGES
