"""What search and the tool need of a store. One request reads one unchanging state of it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from msgspec import Struct

from session_recall.model.events import EventFilters, EventKind, Participant, Place, StoredEvent, Tally
from session_recall.model.filters import Filters
from session_recall.model.stored import Episode, OpenPrompt, StoredMessage, StoredSession
from session_recall.model.transcript import Message, Role

if TYPE_CHECKING:
    # NumPy is slow to import, and only an index needs it.
    from session_recall.stores.arrays import Flags, Floats, Integers, Vector

Phrase = tuple[str, ...]
Sort = Literal["relevance", "newest", "oldest"]


class Stretch(Struct, frozen=True):
    """The messages of a session that lie strictly between two positions."""

    session: int
    after: int
    before: int
    roles: Collection[str]
    with_copies: bool = True
    """Include what the session copied from its parent."""
    own_words: bool = False
    """Only ordinary turns that neither copy a parent's nor retell a search."""


class Archive(Protocol):
    """Sessions and their messages. `limits` are the filters that the settings impose."""

    async def sessions(self, keys: Iterable[int]) -> dict[int, StoredSession]:
        """Return the sessions with these keys."""

    async def passing(self, filters: Filters) -> list[StoredSession]:
        """Return every session that passes, oldest first. Dates apply to a session's last message."""

    async def with_prefix(
        self, prefix: str, filters: Filters, count: int, *, besides: str | None = None
    ) -> list[StoredSession]:
        """Return sessions whose id starts so, by id. `besides` leaves out a session and its subagents."""

    async def conversation(self, key: int, limits: Filters) -> list[StoredSession]:
        """Return a conversation's sessions in reading order."""

    async def children(self, parents: Sequence[StoredSession], limits: Filters) -> list[StoredSession]:
        """Return the other sessions whose parent is one of these."""

    async def recent(
        self,
        filters: Filters,
        count: int,
        offset: int,
        *,
        oldest: bool = False,
        hide: str | None = None,
        with_background: bool = False,
    ) -> list[tuple[StoredSession, int]]:
        """Return the latest passing session of each conversation, with the conversation's message count."""

    async def facets(self, limits: Filters) -> dict[str, list[str]]:
        """Return the values that `profile`, `source` and `project` can take, most recently used first."""

    async def episodes(self, sessions: Iterable[int]) -> list[Episode]:
        """Return the episodes of these sessions."""

    async def messages(self, ids: Iterable[int]) -> dict[int, StoredMessage]:
        """Return the messages with these ids, as far as they exist."""

    async def read(
        self, stretch: Stretch, count: int, *, skip: int = 0, backwards: bool = False
    ) -> list[StoredMessage]:
        """Return up to `count` messages of the stretch, from its start or its end."""

    async def count(self, stretch: Stretch) -> int:
        """Return the number of messages in the stretch."""

    async def first_position(self, session: int, since: float) -> int | None:
        """Return the position of the session's first message from this time on."""

    async def neighbours(self, message_ids: Sequence[int]) -> list[tuple[int, StoredMessage]]:
        """Return the turn before and the turn after each message, each with that message's id."""

    async def tools_called(self, message_ids: Sequence[int]) -> dict[int, list[str]]:
        """Return, for each turn, the tools that were called after it and before the next."""

    async def in_context(self, native_id: str) -> dict[int, int]:
        """Return, for the sessions with this id of their tool's, the position of their last compaction, or 1."""

    async def open_prompts(self, after: float, before: float) -> list[OpenPrompt]:
        """Return the open prompts of the sessions that were last active in this time."""

    async def transcript(self, session: int) -> list[Message]:
        """Return the session's messages as a source would yield them."""

    async def branches(self, filters: Filters, count: int) -> list[str]:
        """Return the branches of the sessions that pass, most recently used first."""

    async def participants(self, conversations: Collection[int], limits: Filters) -> list[Participant]:
        """Return the sessions of these conversations and their subagents, in reading order."""

    async def events(
        self, wanted: EventFilters, count: int, offset: int = 0, *, newest: bool = False
    ) -> list[StoredEvent]:
        """Return a page of the events that pass, in order of time."""

    async def tally(self, wanted: EventFilters) -> Tally:
        """Count all the events that pass."""

    async def days(self, wanted: EventFilters) -> dict[str, int]:
        """Count the events that pass by their local date, in ISO form."""

    async def latest_events(self, sessions: Collection[int], kinds: Sequence[EventKind]) -> list[StoredEvent]:
        """Return these sessions' events in order of time: of those that share a kind and a key, only the last."""

    async def nearest_events(
        self, places: Sequence[Place], count: int = 1, *, backwards: bool = False
    ) -> list[list[StoredEvent]]:
        """Return, for each place, the events after it or before it, nearest first."""


_FEW_PASSAGES = 30


class Counts(NamedTuple):
    """A number of passages, by the kind of text."""

    prose: int = 0
    tools: int = 0
    files: int = 0

    @property
    def are_few(self) -> bool:
        """Whether so few turns and commands have the term that it points to a conversation, as `README.md` does not."""
        return self.prose + self.tools <= _FEW_PASSAGES


class Word(NamedTuple):
    text: str
    counts: Counts


class Lookup(Struct, frozen=True):
    """One term, as an index is asked for it. A passage holds it if it has any of the forms."""

    forms: tuple[Phrase, ...]
    prefixes: tuple[Phrase, ...] = ()
    """Further forms, whose last word may go on."""
    near: int | None = None
    """If given, every form is needed, at most this many words apart."""
    locate: Callable[[str], list[tuple[int, int]]] | None = None
    """If given, the forms only name candidates, and this finds the term in a message's text."""
    counts: Counts | None = None
    """How many passages hold it, at most. None for a word that the vocabulary does not list."""
    is_counted: bool = False
    """The counts are exact."""
    weight: float = 1.0
    is_required: bool = False
    is_decisive: bool = False
    """It stands for the whole query, so that whatever holds it is a full match."""
    is_identifier: bool = False
    """It is an identifier in the query. If it is rare, the best few episodes with it have to be candidates."""


class Scope(Struct, frozen=True):
    """The passages that a search may see."""

    filters: Filters
    roles: frozenset[Role] | None = None
    """None means every role, but the text of files only where a term is rare."""
    conversations: frozenset[int] | None = None


class Preference(Struct, frozen=True):
    """What makes an episode promising, besides the terms."""

    sort: Sort = "relevance"
    periods: Sequence[tuple[float, float]] = ()
    vector: Vector | None = None
    here: Filters | None = None
    """What the sessions of the caller's project pass. Its best few episodes are always among the promising."""


class Passages(Struct, frozen=True):
    """Passages in reading order, as columns."""

    episode: Integers
    """A place in `Matches.episodes`."""
    message: Integers
    position: Integers
    at: Floats
    start: Integers
    end: Integers
    voice: Integers
    genre: Integers
    number: Integers
    """Consecutive passages of an episode have consecutive numbers."""
    piece: Integers
    """Which passage of its message it is, from 0."""
    message_chars: Integers
    leads_to_tool: Flags
    """A tool call follows its message."""


class Matches(Struct, frozen=True):
    """Some episodes, with their prose, the tool passages that hold a term and, beside cosines, their documents."""

    episodes: list[Episode]
    passages: Passages
    holds: Flags
    """A row for each term, and a column for each passage."""
    in_title: Flags
    """A row for each term, and a column for each episode."""
    counts: list[Counts]
    """For each term, how many passages hold it."""
    cosines: Floats | None
    """For each passage, with the preferred vector; NaN where it has no vector."""
    is_here: Flags
    """For each episode, whether it passes `Preference.here`."""
    has_more: bool


class Index(Protocol):
    """Passages, by the terms that they hold."""

    @property
    def size(self) -> Counts:
        """How many passages there are."""

    @property
    def languages(self) -> Sequence[str]:
        """The languages besides English that some turn is written in."""

    @property
    def lists_every_word(self) -> bool:
        """False while a large sync has yet to count its words."""

    async def inflections(self, words: Iterable[str], languages: Sequence[str] = ()) -> dict[str, list[Word]]:
        """Return, for each word as it was typed, the indexed words that share its stem in English or these."""

    async def listed(self, words: Iterable[str]) -> list[Word]:
        """Return those of the words that are indexed."""

    async def completions(self, prefix: str, count: int) -> list[Word]:
        """Return the commonest indexed words that start so."""

    async def session_count(self, filters: Filters) -> int:
        """Return how many sessions pass the filters."""

    async def conversations(self, term: Lookup, scope: Scope) -> set[int]:
        """Return every conversation that holds the term."""

    async def messages(self, term: Lookup, scope: Scope) -> set[int]:
        """Return the id of every message that holds the term."""

    async def find(self, terms: Sequence[Lookup], scope: Scope, count: int, prefer: Preference) -> Matches:
        """Return the `count` most promising episodes, and the other episodes of those conversations that are short."""

    async def embedded_share(self) -> float | None:
        """Return the share of the turns that have a vector, or None if the model failed to load."""
