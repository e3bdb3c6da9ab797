"""The replies of `session_search`."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from session_recall.model.transcript import Role


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    def to_json(self) -> str:
        """Compact, and without the optional fields that are empty."""
        return self.model_dump_json(exclude_none=True)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Retrieval(Part):
    strength: Literal["strong", "weak", "none"]
    missing_terms: list[str] | None = None
    corrected: dict[str, str] | None = None
    hint: str | None = None
    indexing: str | None = None
    semantic: str | None = None


class Neighbour(Part):
    id: int
    role: Role
    content: str


class Quotation(Part):
    """A verbatim stretch of the message with this id."""

    id: int
    session_id: str | None = None
    """Only where the conversation ran in another session than its result's."""
    role: Role
    kind: str | None = None
    """Given for a compaction's summary, an attachment, a plan, a subagent's report, or what an edit replaced."""
    position: int | None = None
    at: str | None = None
    """Only where it is of another day than its result."""
    path: str | None = None
    """The file that an edit changed, where this part of it does not say."""
    failed: bool | None = None
    """It is a tool call that failed or was refused, or the output of one."""
    content_chars: int | None = None
    """The length of the whole message, where this is only part of it."""
    text: str


UNANSWERED = "The last request has no closing answer"
"""In a card's `unfinished`. Its `outcome` is then that of an earlier request."""


class Card(Part):
    """What a conversation did, and how it ended."""

    branch: str | None = None
    last_request: str | None = None
    outcome: str | None = None
    files_changed: list[str] | None = None
    commits: list[str] | None = None
    pull_requests: list[str] | None = None
    unfinished: list[str] | None = None
    left_out: dict[str, int] | None = None
    """For each list that was cut, how many more it has."""


class Event(Part):
    id: int
    session_id: str
    at: str
    kind: Literal["prompt", "edit", "command", "error", "commit", "pull_request"]
    text: str
    path: str | None = None
    command: str | None = None
    branch: str | None = None
    request: str | None = None
    request_id: int | None = None
    outcome: str | None = None
    resolution: str | None = None
    retry: str | None = None
    retry_id: int | None = None
    owner: str | None = None
    machine: str | None = None


class Result(Part):
    session_id: str
    title: str | None = None
    when: str
    at: str
    agent: str | None = None
    source: str | None = None
    profile: str | None = None
    project: str | None = None
    owner: str | None = None
    machine: str | None = None
    model: str | None = None
    matched_role: Role
    match_message_id: int
    position: int
    message_count: int
    match_count: int | None = None
    match: Literal["title", "all", "partial", "meaning"]
    missing_terms: list[str] | None = None
    snippet: str
    match_offset: int | None = None
    """Where the snippet starts, if deep in a long message: guided mode's `offset`."""
    passages: list[Quotation] | None = None
    context: list[Neighbour] | None = None
    parent_session_id: str | None = None
    source_deleted: bool | None = None
    note: str | None = None
    summary: str | None = None
    summary_kind: Literal["llm", "extract"] | None = None
    summary_note: str | None = None
    citations: list[int] | None = None
    cached: bool | None = None
    coverage: float | None = None
    unverified: list[str] | None = None
    event: Event | None = None
    """The commit, pull request or error that the query is about."""


class AuxUsage(Part):
    model: str | None = None
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None = None


class SearchReply(Part):
    """Of the modes `fast` and `summary`."""

    success: Literal[True] = True
    mode: Literal["fast", "summary"]
    truncated: str | None = None
    query: str
    count: int
    has_more: bool
    next_offset: int | None = None
    sessions_searched: int
    retrieval: Retrieval
    results: list[Result]
    aux_usage: AuxUsage | None = None


class _SessionFacts(Part):
    title: str
    when: str
    last_active: str
    agent: str
    source: str | None = None
    profile: str | None = None
    project: str | None = None
    owner: str | None = None
    machine: str | None = None
    model: str | None = None
    message_count: int
    episode: str | None = None
    parent_session_id: str | None = None
    resume: str | None = None
    source_deleted: bool | None = None


class SessionMeta(Card, _SessionFacts):
    """A session, then its conversation's card."""


class Turn(Part):
    id: int
    session_id: str | None = None
    """Only where it is not the window's: the conversation went on in another session."""
    position: int
    role: Role
    kind: str | None = None
    content: str
    at: str | None = None
    tool_name: str | None = None
    tool_calls: list[str] | None = None
    anchor: bool | None = None
    truncated: bool | None = None
    content_chars: int | None = None
    offset: int | None = None
    next_offset: int | None = None


class Window(Part):
    success: bool
    error: str | None = None
    session_id: str | None = None
    around_message_id: int | None = None
    warning: str | None = None
    session_meta: SessionMeta | None = None
    brief: str | None = None
    bookend_start: list[Turn] | None = None
    messages: list[Turn] | None = None
    passages: list[Quotation] | None = None
    """With a query: its best passages in the conversation that the window lacks."""
    bookend_end: list[Turn] | None = None
    messages_before: int | None = None
    messages_after: int | None = None
    more_before: bool | None = None
    more_after: bool | None = None
    next_offset: int | None = None


class GuidedReply(Part):
    success: Literal[True] = True
    mode: Literal["guided"] = "guided"
    truncated: str | None = None
    window: int
    anchor_count: int
    retrieval: Retrieval | None = None
    indexing: str | None = None
    windows: list[Window]


class _RecentFacts(Part):
    session_id: str
    title: str
    when: str
    last_active: str
    group: str
    agent: str
    source: str | None = None
    profile: str | None = None
    project: str | None = None
    owner: str | None = None
    machine: str | None = None
    message_count: int
    preview: str | None = None
    parent_session_id: str | None = None
    source_deleted: bool | None = None


class Recent(Card, _RecentFacts):
    """A conversation in a list, then its card."""


class BrowseReply(Part):
    success: Literal[True] = True
    mode: Literal["browse"] = "browse"
    truncated: str | None = None
    count: int
    has_more: bool
    next_offset: int | None = None
    hint: str | None = None
    indexing: str | None = None
    results: list[Recent]


class TimelineReply(Part):
    success: Literal[True] = True
    mode: Literal["timeline"] = "timeline"
    truncated: str | None = None
    total: int
    total_sessions: int
    by_kind: dict[str, int] | None = None
    by_day: dict[str, int] | None = None
    has_more: bool
    next_offset: int | None = None
    hint: str | None = None
    indexing: str | None = None
    events: list[Event]


class ErrorReply(Part):
    """A caller's mistake: what is wrong, and how to fix it."""

    success: Literal[False] = False
    error: str


Reply = SearchReply | GuidedReply | BrowseReply | TimelineReply | ErrorReply
