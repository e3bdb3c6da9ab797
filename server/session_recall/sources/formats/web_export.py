"""What the data exports of ChatGPT and Claude.ai share: a list of chats, too long to hold in memory."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

from session_recall.model.transcript import Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.counting import required_records
from session_recall.sources.io.fields import Record
from session_recall.sources.io.jsonfiles import file_records
from session_recall.sources.io.probe import Probe


class WebExport(Source):
    mark: ClassVar[str]
    """The key that only this product's chats have."""

    @abstractmethod
    def session(self, chat: Record, reading: Reading) -> Session | None:
        """None for a chat that has no id."""

    def recognises(self, probe: Probe) -> bool:
        return self.wrote(probe.records)

    def wrote(self, items: Iterable[Record]) -> bool:
        return any(
            self.mark in chat and chat.keys() & {"id", "uuid", "conversation_id", "current_node"}
            for chat in _chats(items, Reading())
        )

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        return self.sessions(file_records(path, reading.skip), reading)

    def sessions(self, items: Iterable[Record], reading: Reading) -> Iterator[Session]:
        for chat in _chats(items, reading):
            if not (session := self.session(chat, reading)):
                reading.skip("a conversation without an id")
            elif session.messages:
                session.source, session.snapshot = "web", True
                yield session


def _chats(items: Iterable[Record], reading: Reading) -> Iterator[Record]:
    for item in items:
        yield from required_records(item["conversations"], reading) if "conversations" in item else [item]
