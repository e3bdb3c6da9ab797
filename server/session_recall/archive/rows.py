"""What ingest hands to the writer."""

import hashlib
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import msgspec

from session_recall.model import Kind, Role, Session


class Standing(IntEnum):
    """How far a message is the session's own words."""

    OWN = 0
    ASKS_RECALL = 1  # the prompt that set off a `session_search` call
    ECHO = 2  # that call, its result, or the turn that retells it
    COPY = 3  # inherited from a parent, where it is indexed


class Row(msgspec.Struct, array_like=True, gc=False):
    """A message that is clean, redacted and tokenised."""

    role: Role
    kind: Kind
    tool: str | None
    at: float
    files: str | None  # one path a line
    text: str
    fingerprint: int
    tokens: bytes = b""
    id: int = 0
    standing: int = Standing.OWN


@dataclass(slots=True)
class Arrival:
    """A session as one file has it now. `header.messages` is empty: they are in `rows`."""

    header: Session
    rows: list[Row]
    undone: list[Row] = field(default_factory=list)
    timed: bool = True
    """The rows' times are the source's, not stand-ins."""
    namesake: bool = False
    """The same file has already yielded a session with this id."""
    partial: bool = False
    """Some of the file could not be read, so what is absent may not have been removed."""
    only_grows: bool = False
    """As its source's."""


@dataclass(slots=True)
class Origin:
    """A file that was read, and where reading stopped."""

    path: str
    source: str | None
    stamp: str | None = None
    cursor: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    skipped: dict[str, int] = field(default_factory=dict)
    unknown: dict[str, int] = field(default_factory=dict)
    unreconciled: bool = False
    synced_at: float | None = None

    @property
    def version(self) -> tuple[str | None, float | None]:
        """Changes whenever any process records a reading of the file."""
        return self.stamp, self.synced_at


def fingerprint(*parts: object) -> int:
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


def thread_of(header: Session) -> int:
    """What all readings of a session share, and also any namesake from the same agent and profile."""
    return fingerprint(header.agent, header.profile, header.id)
