"""Files that grow at the end, read from where the last pass stopped."""

import io
import os
import time
import zlib
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from session_recall.model.transcript import Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.fields import Record
from session_recall.sources.io.jsonfiles import (
    CUT_SHORT,
    NOT_A_RECORD,
    Decode,
    Lines,
    check_size,
    has_lines,
    loads,
    open_bytes,
    streamed,
)

_CHECKED_BYTES = 512
# No writer takes this long to finish a line.
_ABANDONED_SECONDS = 60


class StartOver(Exception):
    """What is new bears on what was read before. Raised before anything is yielded."""


class Log:
    """One pass over the records of a file."""

    def __init__(self, path: Path, stream: io.BufferedReader, reading: Reading) -> None:
        self.path, self.reading, self._stream = path, reading, stream
        self._stat = os.fstat(stream.fileno()) if stream.seekable() else None
        self._start = self._resume_at(reading.cursor)
        self._lines: Lines | None = None
        self._taken: int | None = None
        self.resumed = self._start > 0
        self.state: Record = dict(reading.cursor["state"]) if self.resumed else {}
        """What the source has to remember between passes: a little JSON."""
        self.resumable = self._stat is not None

    def values(self, decode: Decode = loads) -> Iterator[Any]:
        """Each new value. Those of a file that is not one a line come as plain JSON."""
        if not self.resumed and not has_lines(self._stream, self.path.name):
            return streamed(self._stream)
        self._lines = Lines(self._stream, self.reading.skip, decode)
        return iter(self._lines)

    def __iter__(self) -> Iterator[Record]:
        for value in self.values():
            if isinstance(value, dict):
                yield value
            else:
                self.reading.skip(NOT_A_RECORD)

    def rest(self) -> bytes:
        """What is new, for a format that is not JSON. It says with `come_back_to` how far it got."""
        if self._stat:
            check_size(self._stat.st_size - self._start)
        return self._stream.read()

    def come_back_to(self, offset: int) -> None:
        self._taken = offset

    def count_abandoned_line(self) -> None:
        """Count a half-written last line, unless its writer may still be at work."""
        is_live = self._stat and time.time() - self._stat.st_mtime < _ABANDONED_SECONDS
        if self._lines and self._lines.is_cut_short and not is_live:
            self.reading.skip(CUT_SHORT)
            self.resumable = False  # A resumed pass would count it again.

    def cursor(self) -> Record:
        taken = self._lines.offset if self._lines else self._taken
        if taken is None or not (self.resumable and self._stat):
            return {}
        offset = self._start + taken
        return {
            "offset": offset,
            "check": self._check(offset),
            "file": [self._stat.st_ino, self._stat.st_size, self._stat.st_mtime_ns],
            "state": self.state,
        }

    def _resume_at(self, cursor: Record) -> int:
        if not self._stat or "offset" not in cursor:
            return 0
        inode, size, modified = cursor["file"]
        grown = self._stat.st_size > size
        untouched = (self._stat.st_size, self._stat.st_mtime_ns) == (size, modified)
        same = self._stat.st_ino == inode and (grown or untouched)
        offset: int = cursor["offset"] if same and self._check(cursor["offset"]) == cursor["check"] else 0
        self._stream.seek(offset)
        return offset

    def _check(self, offset: int) -> int:
        """A checksum of both ends of what has been read."""
        length = min(offset, _CHECKED_BYTES)
        self._stream.seek(offset - length)
        tail = self._stream.read(length)
        self._stream.seek(0)
        return zlib.crc32(self._stream.read(length) + tail)


class LogSource(Source):
    """A format of JSON lines that its program appends to."""

    @abstractmethod
    def sessions(self, log: Log) -> Iterator[Session]:
        """Yield what the log's records add, with `appended` set if it was resumed."""

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        try:
            yield from self._pass(path, reading)
        except StartOver:
            reading.cursor = {}
            reading.skipped.clear()
            reading.unknown.clear()
            yield from self._pass(path, reading)

    def _pass(self, path: Path, reading: Reading) -> Iterator[Session]:
        with open_bytes(path) as stream:
            log = Log(path, stream, reading)
            # The archive keeps no empty session, so until there is a message there is nothing to add to.
            begun = reading.resumed = log.resumed
            for session in self.sessions(log):
                begun = begun or bool(session.messages)
                yield session
            log.count_abandoned_line()
            reading.cursor = log.cursor() if begun else {}
