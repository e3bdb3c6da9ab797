"""What the summariser is given, and what it gives back."""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.passage import Passage
from session_recall.model.stored import StoredMessage
from session_recall.text.matching.highlighter import Highlighter


class Job(Struct):
    title: str
    query: str
    """Empty for a recap of the whole."""
    messages: Sequence[StoredMessage]
    """The whole conversation or episode, in order and already redacted."""
    passages: Sequence[Passage]
    """Those of the messages that answer the query best, best first."""
    weak: bool
    """Retrieval was thin."""
    owner: int
    """Handed to the cache, so that forgetting a conversation can erase its entries."""
    max_chars: int
    """Room for an extract. A model's text is not cut to it."""

    highlighter: Highlighter | None = None
    """Finds the query's words, where only part of a passage fits."""

    def passages_of(self, message: StoredMessage, room: int) -> list[Passage]:
        """Return the message's passages. One longer than `room` starts a little before the query's words."""
        own = [passage for passage in self.passages if passage.message.id == message.id]
        if self.highlighter is None:
            return own
        return [
            replace(each, start=each.start + self.highlighter.best_start(each.text, room)) for each in own
        ]


class Recap(Struct):
    text: str
    kind: Literal["llm", "extract"]
    citations: list[int] = []
    cached: bool = False
    coverage: float | None = None
    """The share of the rendered transcript that the model read."""
    reason: str | None = None
    """Why this is an extract or is incomplete, and how to fix that."""
    unverified: list[str] = []
    """Quoted commands, paths and numbers that the transcript does not hold."""
    off_topic: bool = False


class Usage(Struct):
    model: str | None = None
    calls: int = 0
    """HTTP requests, retries included. A shared one counts for the caller that started it."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


class Cache(Protocol):
    """Where finished replies are kept. Neither method raises."""

    async def get(self, key: str) -> str | None: ...

    async def put(self, key: str, owner: int, value: str) -> None: ...
