"""What the calls of `Recall` other than `session_search` return."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from session_recall.model.replies import Part, Recent

Progress = Callable[[int, int], None]
"""Is told how much is done, and of how much."""
AsyncProgress = Callable[[int, int], Awaitable[None]]


class SyncReport(Part):
    files_read: int
    messages_added: int
    sessions_removed: int
    sessions: int
    messages: int
    first_sync: bool
    problems: dict[str, str]
    """By path, why a file or some of it was left out."""
    unrecognised: int
    """Files in an added folder that are not transcripts."""
    unknown_records: dict[str, int] = Field(default_factory=dict)
    """By kind, the records in the files read that no reader knows. They are left out."""


class Location(Part):
    path: str
    exists: bool


class SourceStatus(Part):
    name: str
    looked_in: list[Location]
    files: int = 0
    sessions: int = 0
    messages: int = 0
    last_sync: str | None = None
    skipped: dict[str, int] | None = None
    unknown_records: dict[str, int] | None = None
    problems: dict[str, str] | None = None


class LongSession(Part):
    session_id: str
    title: str
    days: int
    message_count: int


class HookStatus(Part):
    hook: str
    client: str | None = None
    last_run: str
    last_failure: str | None = None
    failed_at: str | None = None


class PushReport(Part):
    hub: str
    messages_sent: int = 0
    sessions_removed: int = 0
    sessions: int = 0
    """How many of this machine's the hub now holds."""
    shared: int = 0
    idle_shares: list[str] | None = None
    """The names under `hub.share` that fit none of those."""
    problems: list[str] = Field(default_factory=list)


class HubStatus(Part):
    url: str
    sessions_behind: int
    """Those with a change, or a removal, that the hub has yet to acknowledge."""
    messages_behind: int
    still_shared: int | None = None
    """How many sessions were taken back, but can be read by others until the next push."""
    last_push: str | None = None
    problem: str | None = None


class Status(Part):
    archive: str
    archive_bytes: int
    sessions: int
    messages: int
    source_deleted: int
    indexing: str | None = None
    semantic: str
    summaries: str
    added: list[Location]
    unrecognised: dict[str, str] | None = None
    sources: list[SourceStatus]
    idle_exclusions: list[str] | None = None
    settings: list[str] | None = None
    """Where what is in force is not what the file or some running server says."""
    erasure: str | None = None
    """Says so if erased text is still in the files."""
    hooks: list[HookStatus] | None = None
    long_sessions: list[LongSession] | None = None
    advice: str | None = None
    hub: HubStatus | None = None


class Forgotten(Part):
    sessions: list[Recent]
    messages: int
    branches_kept: list[str] | None = None
    """Branches that are conversations of their own, and keep the turns that they copied."""
    quoted_in: list[str] | None = None
    """Other sessions that keep what a search of theirs returned from these."""
