"""What ingest hands to the writer."""

import hashlib
from enum import IntEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.transcript import Kind, Role, Session
from session_recall.text.analysis import Analysis


class Standing(IntEnum):
    """How far a message is the session's own words."""

    OWN = 0
    ASKS_RECALL = 1  # the prompt that set off a search of history, or a turn of a question asked in vain
    ECHO = 2  # its call, its result, or a turn that only retells it
    COPY = 3  # inherited from a parent, where it is indexed


class Row(Struct, array_like=True, gc=False):
    """A message that is clean and redacted."""

    role: Role
    kind: Kind
    tool: str | None
    at: float
    files: str | None  # one path a line
    text: str
    fingerprint: int
    id: int = 0
    standing: int = Standing.OWN
    call_id: str | None = None
    failed: bool = False
    branch: str | None = None
    analysis: Analysis | None = None
    """None unless the reading process has made it; the writer then does."""
    aliases: tuple[int, ...] = ()
    """If it holds a secret, the fingerprints that it may have had under other rules. Never stored."""
    unmasked: str | None = None
    """If it holds a secret, the text with it, to compare with what other rules left. Never stored."""

    @property
    def fingerprints(self) -> tuple[int, ...]:
        return self.aliases or (self.fingerprint,)

    def with_fingerprint(self, mark: int) -> "Row":
        return replace(self, fingerprint=mark)


class Arrival(Struct):
    """A session as one file has it now. `header.messages` is empty: they are in `rows`."""

    header: Session
    rows: list[Row]
    undone: list[Row] = []
    timed: bool = True
    """The rows' times are the source's, not stand-ins."""
    dated: bool = True
    """The source gives some time, if only that of the start."""
    unnamed: bool = False
    """The source gives no id. Until the writer has named it, `header.id` is a `Slot`."""
    namesake: bool = False
    """The same file has already yielded a session with this id."""
    partial: bool = False
    """Some of the file could not be read, so what is absent may not have been removed."""
    only_grows: bool = False
    """Its program never shortens a file, so a shorter one is an old copy."""
    resumed: bool = False
    """Only the end of the file was read."""
    reader: str | None = None
    version: int = 1
    """The reader's."""
    unmasked_project: str | None = None
    """What an exclusion is held against, if `header.project` holds a mask. Never stored."""
    slot: str = ""
    """What the file calls the session, which `header.id` does not stay if the archive has another name."""

    def __post_init__(self) -> None:
        self.slot = self.slot or self.header.id


class Origin(Struct):
    """A file that was read, and where reading stopped."""

    path: str
    source: str | None
    stamp: str | None = None
    cursor: dict[str, Any] = {}
    error: str | None = None
    skipped: dict[str, int] = {}
    unknown: dict[str, int] = {}
    unreconciled: bool = False
    synced_at: float | None = None

    @property
    def version(self) -> tuple[str | None, float | None]:
        """Changes whenever any process records a reading of the file."""
        return self.stamp, self.synced_at


def fingerprint(*parts: object) -> int:
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], signed=True)


def name_hash(header: Session) -> int:
    """What all readings of a session share, and also any namesake from the same agent and profile."""
    return fingerprint(header.agent, header.profile, header.id)
