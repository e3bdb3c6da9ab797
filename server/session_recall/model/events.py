"""The work record: what was asked, done and answered, as events."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from msgspec import Struct, field

from session_recall.model.filters import Filters

EventKind = Literal[
    "prompt",  # what the user asked
    "task",  # a prompt that no person typed: a subagent's, a teammate's or a cron job's
    "answer",  # the assistant's last turn before the next prompt, unless it only leads in
    "edit",  # `key` is the file's path
    "command",  # one that reported no failure; `text` is its line, and `key` is UNSEEN if it may have failed
    "error",  # a command that failed; `text` is its line, and the message its output
    "commit",  # `key` is its hash, if that was printed; `text` is its subject
    "pull_request",  # `key` is its address; `text` is its title
    "push",  # `key` is the repository
    "plan",  # `key` is an item of a to-do list, or all of it; `text` is what is open, an item a line
]

# The key of a command whose end did not show.
UNSEEN = "unseen"
# A position after every message of a session.
END = 1 << 40
# Unless one of these has a text of its own, a store gives this much of their message's.
QUOTING_KINDS: tuple[EventKind, ...] = ("prompt", "task", "answer")
MESSAGE_CHARS = 600


class StoredEvent(NamedTuple):
    session: int
    kind: EventKind
    position: int
    """That of its message or, if a tool call made it, of the call."""
    at: float
    message: int
    """The message that shows it best."""
    text: str = ""
    key: str | None = None
    call: int | None = None
    """The tool call, where `message` is its result."""
    branch: str | None = None
    """Only where it is known of this very event; otherwise the session's holds."""

    @property
    def caption(self) -> str:
        """Of a commit or a pull request: its hash or address, then its subject."""
        return " ".join(filter(None, (self.key, self.text)))


class EventFilters(Struct, frozen=True):
    """Dates, the file and the branch apply to each event, and the other filters to its session."""

    kinds: tuple[EventKind, ...]
    filters: Filters = field(default_factory=Filters)
    sessions: Collection[int] | None = None
    messages: Collection[int] | None = None
    """The event's message or call is one of these."""
    commit: str | None = None
    """A hash, longer or shorter than the event's key."""
    key_ending: str | None = None
    text: str | None = None


class Place(NamedTuple):
    """Where to look from, for events of one kind."""

    session: int
    kind: EventKind
    position: int = END


class Participant(NamedTuple):
    """A session of a conversation, or a subagent that worked for one."""

    conversation: int
    session: int
    is_subagent: bool


class Tally(NamedTuple):
    """How many events there are."""

    by_kind: dict[EventKind, int]
    sessions: int
