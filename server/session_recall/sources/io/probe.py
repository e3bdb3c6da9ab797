"""A look at the start of a file, taken once and shown to every source."""

from collections import Counter
from functools import cached_property
from itertools import islice
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.sources.io.database import Database
from session_recall.sources.io.fields import Record
from session_recall.sources.io.jsonfiles import BUFFER_BYTES, Lines, has_lines, open_bytes, streamed

_RECORDS = 30
_BAD_LINES = 200


class Probe:
    def __init__(self, path: Path) -> None:
        self.path = path
        with open_bytes(path) as stream:
            self.head = stream.read(BUFFER_BYTES)
        self.problem: str | None = None
        """Why the file could not be read as JSON, once `records` has been asked for."""
        self._bad_lines: Counter[str] = Counter()

    @property
    def is_database(self) -> bool:
        return self.head.startswith(b"SQLite format 3\0")

    @property
    def is_zip(self) -> bool:
        return self.head.startswith((b"PK\3\4", b"PK\5\6"))

    @cached_property
    def tables(self) -> set[str]:
        if not self.is_database:
            return set()
        with Database(self.path) as database:
            return database.tables()

    @cached_property
    def records(self) -> list[Record]:
        """The first JSON objects: lines, items of an array, or the whole document."""
        found: list[Record] = []
        if self.is_database or self.is_zip:
            return found
        with open_bytes(self.path) as stream:
            values = Lines(stream, self._skip) if has_lines(stream, self.path.name) else streamed(stream)
            try:
                for value in islice(values, _RECORDS):
                    # A bare list of messages is a conversation.
                    found.append(value if isinstance(value, dict) else {"messages": value})
            except SourceError as error:
                self.problem = str(error)
        return found

    @property
    def first(self) -> Record:
        return self.records[0] if self.records else {}

    def has(self, *keys: str) -> bool:
        """Whether one of the first records has all these keys."""
        return any(all(key in record for key in keys) for record in self.records)

    def _skip(self, reason: str) -> None:
        self._bad_lines[reason] += 1
        self.problem = f"it holds {self._bad_lines.most_common(1)[0][0]}"
        if self._bad_lines.total() > _BAD_LINES:
            raise SourceError(self.problem)
