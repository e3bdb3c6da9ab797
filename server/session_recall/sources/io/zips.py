"""A zip: ChatGPT and Claude.ai exports are streamed from it, other transcripts read from a private copy."""

import errno
import io
import os
import struct
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, cast

from session_recall.errors import SourceError
from session_recall.model.transcript import Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.web_export import WebExport
from session_recall.sources.io import limits
from session_recall.sources.io.folders import candidates, is_candidate, is_supporting
from session_recall.sources.io.jsonfiles import BUFFER_BYTES, stream_records
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.scratch import scratch_folder
from session_recall.text.patterns import regex

_EXPORT_MEMBER = regex(r"conversations(-\d+)?\.json")
_DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    ValueError,
    OverflowError,
)
_NO_TRANSCRIPT = (
    "it is a zip that holds no transcript; expected conversations.json or an assistant's own files"
)
_ENCRYPTED = 0x1


class Zip(Source):
    name = "zip"
    version = 2

    def __init__(self, recognise: Callable[[Path], Source], exports: Sequence[WebExport]) -> None:
        self._recognise, self._exports = recognise, exports

    def recognises(self, probe: Probe) -> bool:
        if not probe.is_zip:
            return False
        with _opened(probe.path) as archive:
            if not any(is_candidate(Path(member.filename)) for member in _members(archive)):
                raise SourceError(_NO_TRANSCRIPT)
        return True

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        unpacking = _Unpacking(
            self._recognise, self._exports, reading, limits.expansion_limit(path.stat().st_size)
        )
        for session in unpacking.sessions(path, path.resolve(), depth=1):
            session.snapshot, session.stamp = True, None
            yield session
        if not unpacking.recognised:
            raise SourceError(_NO_TRANSCRIPT)


class _Unpacking:
    """One pass over a zip and the zips in it, which share one limit on expansion."""

    def __init__(
        self, recognise: Callable[[Path], Source], exports: Sequence[WebExport], reading: Reading, limit: int
    ) -> None:
        self._recognise, self._exports, self._reading = recognise, exports, reading
        self._limit = self._left = limit
        self.recognised = False

    def sessions(self, path: Path, real_path: Path, depth: int) -> Iterator[Session]:
        with _opened(path) as archive:
            members = _members(archive)
            self._admit(members)
            streamed = set()
            for member in members:
                if _EXPORT_MEMBER.fullmatch(PurePosixPath(member.filename).name):
                    for session in self._export(archive, member):
                        streamed.add(member.filename)
                        yield session
            if rest := [member for member in members if member.filename not in streamed]:
                with scratch_folder() as folder:
                    for member in rest:
                        _extract(archive, member, folder)
                    for copy in sorted(candidates(folder)):
                        yield from self._copy(copy, real_path / copy.relative_to(folder), depth)

    def _admit(self, members: list[zipfile.ZipInfo]) -> None:
        # zipfile stops at a member's declared size, so what is declared bounds what is read.
        self._left -= sum(member.file_size for member in members)
        if self._left < 0:
            raise SourceError(f"it expands beyond the limit of {limits.in_megabytes(self._limit)}")
        if any(member.flag_bits & _ENCRYPTED for member in members):
            raise SourceError("it is protected by a password; unpack it and add the folder")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise SourceError("it is compressed by a method other than Deflate; unpack it and add the folder")

    def _export(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[Session]:
        with archive.open(member) as raw:
            stream = io.BufferedReader(cast(Any, raw), BUFFER_BYTES)
            chats = stream_records(stream, member.filename, self._reading.skip)
            try:
                first = list(islice(chats, 1))
                if export := next((export for export in self._exports if export.wrote(first)), None):
                    self.recognised = True
                    yield from export.sessions(chain(first, chats), self._reading)
            except SourceError as error:
                self._reading.skip(f"the rest of a file in the zip, since {error}")

    def _copy(self, path: Path, real_path: Path, depth: int) -> Iterator[Session]:
        try:
            source = self._recognise(path)
        except SourceError:
            # Exports hold many files that are not transcripts, but none of this kind.
            if path.suffix == ".jsonl" and path.stat().st_size:
                self._reading.skip("a .jsonl file in the zip that is in no known format")
            return
        if isinstance(source, Zip):
            if depth < limits.MAX_ZIP_DEPTH:
                yield from self.sessions(path, real_path, depth + 1)
            else:
                self._reading.skip("a zip inside a zip inside the zip")
            return
        self.recognised = True
        reading = Reading(real_path=real_path)
        try:
            yield from source.read(path, reading)
        except SourceError:
            reading.skip("a file in the zip that could not be read")
        self._reading.skipped.update(reading.skipped)
        self._reading.unknown.update(reading.unknown)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (*_DAMAGED, OSError) as error:
        # An offset that points before the start of the file shows as an invalid argument.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise SourceError(f"the zip is damaged or was not fully downloaded ({error})") from error


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Transcripts and the files that describe them. Media and anything that holds secrets stay packed."""
    if len(archive.infolist()) > limits.MAX_ZIP_MEMBERS:
        raise SourceError(f"it holds over {limits.MAX_ZIP_MEMBERS:,} files; unpack it and add the folder")
    named = (
        (member, Path(member.filename)) for member in archive.infolist() if not member.filename.endswith("/")
    )
    return [member for member, name in named if is_candidate(name) or is_supporting(name)]


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> None:
    """Formats that have no times take the file's, so the copy keeps it."""
    copy = archive.extract(member, folder)
    modified = time.mktime((*member.date_time, 0, 0, -1))
    os.utime(copy, (modified, modified))
