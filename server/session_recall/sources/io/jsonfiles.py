"""JSON as it lies on disk: one record a line, an array of any size, or pretty-printed values."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from session_recall.errors import SourceError
from session_recall.sources.io import limits
from session_recall.sources.io.fields import Record, record, records
from session_recall.sources.io.obstacles import check_regular
from session_recall.text.patterns import regex

Skip = Callable[[str], None]
Decode = Callable[[bytes], Any]

BUFFER_BYTES = 64 * 1024
NOT_JSON = "a record that is not valid JSON"
NOT_UTF8 = "text that is not UTF-8 (save the file as UTF-8)"
TOO_DEEP = "a record that is nested too deeply"
NOT_A_RECORD = "a record that is not a JSON object"
CUT_SHORT = "a last line that is cut short"

_BETWEEN_VALUES = regex(r"[\s,\ufeff]*")
_LIST_WRAPPER = regex(r'\{\s*"conversations"\s*:\s*(?=\[\s*\{(?!\s*"(?:from|value|role|content)"))')


def loads(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        # msgspec refuses lone surrogate escapes, NaN and a byte order mark, which real files hold.
        return json.loads(data)


def embedded(value: object) -> Any:
    """The object or list that a string holds as JSON; any other value as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def check_size(size: int) -> None:
    if size > limits.MAX_DOCUMENT_BYTES:
        raise SourceError(f"it is over the limit of {limits.in_megabytes(limits.MAX_DOCUMENT_BYTES)}")


def read_limited(path: Path) -> bytes:
    check_regular(path)
    check_size(path.stat().st_size)
    return path.read_bytes()


def document(path: Path) -> Any:
    """A file that is one JSON value."""
    try:
        return loads(read_limited(path))
    except (ValueError, RecursionError) as error:
        raise SourceError(_explain(error)) from error


def sidecar(path: Path) -> Record:
    """A small file of details beside a transcript, which is read well enough without it."""
    return record(_optional(path))


def sidecar_list(path: Path) -> list[Record]:
    return records(_optional(path))


def _optional(path: Path) -> Any:
    try:
        return document(path)
    except (SourceError, OSError):
        return None


def stored_record(value: object, skip: Skip) -> Record:
    """The object in a database's column; an empty one, counted, if it holds none."""
    try:
        decoded = loads(value) if isinstance(value, bytes | str) else None
    except (ValueError, RecursionError) as error:
        skip(_reason(error))
        return {}
    if not isinstance(decoded, dict):
        skip(NOT_A_RECORD)
    return record(decoded)


def open_bytes(path: Path) -> io.BufferedReader:
    check_regular(path)
    if path.name.endswith(".zst"):
        from session_recall.sources.io.zstd import Decompressed

        size = path.stat().st_size
        return io.BufferedReader(Decompressed(path.open("rb"), size), BUFFER_BYTES)
    return io.BufferedReader(io.FileIO(path), BUFFER_BYTES)


def file_records(path: Path, skip: Skip) -> Iterator[Record]:
    with open_bytes(path) as stream:
        yield from stream_records(stream, path.name, skip)


def stream_records(stream: io.BufferedReader, name: str, skip: Skip) -> Iterator[Record]:
    """Each line, each item of an array, or each pretty-printed object, whichever the stream holds."""
    lines = Lines(stream, skip)
    for value in lines if has_lines(stream, name) else streamed(stream):
        if isinstance(value, dict):
            yield value
        else:
            skip(NOT_A_RECORD)
    if lines.is_cut_short:
        skip(CUT_SHORT)


def has_lines(stream: io.BufferedReader, name: str) -> bool:
    """Whether each value has a line to itself, so that a bad line spoils no other."""
    head = stream.peek(BUFFER_BYTES)
    end = head.find(b"\n")
    if head.startswith(b'{"') and head[end - 1 : end + 2] == b"}\n{":
        return True
    first, _, rest = head.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")
    first, rest = first.rstrip(), rest.lstrip(b"\r\n")
    if name.endswith(".jsonl") and rest.startswith(b'{"') and first != b"[" and not first.endswith(b"},"):
        return True
    if first.startswith(b"["):
        return first.endswith(b"]") and rest.startswith((b"[", b"{"))
    if not rest.strip():
        return not name.endswith(".json")
    return not (first.endswith((b"{", b"[")) or (first.endswith(b",") and not rest.startswith(b"{")))


class Lines:
    """The values of a JSON Lines stream. `offset` ends up after the last line that is complete."""

    def __init__(self, stream: io.BufferedReader, skip: Skip, decode: Decode = loads) -> None:
        self._stream, self._skip, self._decode = stream, skip, decode
        self.offset = 0
        self.is_cut_short = False
        """The last line is not whole. Its writer may not have finished it yet."""

    def __iter__(self) -> Iterator[Any]:
        readline, decode, piece = self._stream.readline, self._decode, limits.MEGABYTE
        while line := readline(piece):
            size = len(line)
            if size == piece and not line.endswith(b"\n"):
                line, size = self._long_line(line)
            try:
                if line:
                    yield decode(line)
            except (ValueError, RecursionError) as error:
                is_blank = not line.removeprefix(codecs.BOM_UTF8).strip()
                if joined := _joined_records(line):
                    yield from joined
                elif not line.endswith(b"\n"):
                    self.is_cut_short = not is_blank
                    return
                elif not is_blank:
                    self._skip(_reason(error))
            self.offset += size

    def _long_line(self, start: bytes) -> tuple[bytes, int]:
        """Measure a line before keeping it. One over the limit comes back empty."""
        seekable, pieces, size = self._stream.seekable(), [start], len(start)
        piece = start
        while not piece.endswith(b"\n") and (piece := self._stream.readline(limits.MEGABYTE)):
            size += len(piece)
            if not seekable and size <= limits.MAX_LINE_BYTES:
                pieces.append(piece)
        if size > limits.MAX_LINE_BYTES:
            self._skip(f"a line over the limit of {limits.in_megabytes(limits.MAX_LINE_BYTES)}")
            return b"", size
        if not seekable:
            return b"".join(pieces), size
        self._stream.seek(-size, io.SEEK_CUR)
        return self._stream.read(size), size


def _joined_records(line: bytes) -> list[Any]:
    """Return the records of a line that holds several, as when a writer left out a line end."""
    if not line.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
        return []
    try:
        return list(streamed(io.BufferedReader(io.BytesIO(line))))
    except SourceError:
        return []


def streamed(stream: io.BufferedReader) -> Iterator[Any]:
    """The items of a top-level array, or the top-level values, holding one at a time."""
    text = _Window(stream)
    try:
        text.next_character()
        wrapped = text.pass_over(_LIST_WRAPPER)
        if text.next_character() != "[":
            while text.next_character():
                yield text.value()
            return
        text.position += 1
        while text.next_character() != "]":
            yield text.value()
        text.position += 1
        while not wrapped and text.next_character():
            yield text.value()
    except (ValueError, RecursionError) as error:
        raise SourceError(_explain(error, text.lines_passed)) from error


class _Window:
    """The unread part of a stream of JSON text, grown until it holds a whole value.

    The standard parser is used because streaming parsers give up on a whole export at its first
    lone surrogate escape, and have no bound on the size or depth of an item.
    """

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._utf8 = codecs.getincrementaldecoder("utf-8")("surrogatepass")
        self._parse = json.JSONDecoder(strict=False).raw_decode
        self._text = ""
        self.position = self.lines_passed = 0

    def pass_over(self, pattern: re.Pattern[str]) -> bool:
        if match := pattern.match(self._text, self.position):
            self.position = match.end()
        return match is not None

    def next_character(self) -> str:
        self.pass_over(_BETWEEN_VALUES)
        while self.position == len(self._text) and self._grow():
            self.pass_over(_BETWEEN_VALUES)
        return self._text[self.position : self.position + 1]

    def value(self) -> Any:
        while True:
            try:
                value, self.position = self._parse(self._text, self.position)
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if not (cut_short and self._grow()):
                    raise
            else:
                return value

    def _grow(self) -> bool:
        held = len(self._text) - self.position
        if held >= limits.MAX_DOCUMENT_BYTES:
            limit = limits.in_megabytes(limits.MAX_DOCUMENT_BYTES)
            raise SourceError(f"it holds a JSON value over the limit of {limit}")
        data = self._stream.read(min(max(held, limits.MEGABYTE), limits.MAX_DOCUMENT_BYTES - held))
        if data:
            self.lines_passed += self._text.count("\n", 0, self.position)
            self._text, self.position = self._text[self.position :] + self._utf8.decode(data), 0
        return bool(data)


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, msgspec.ValidationError):
        return NOT_A_RECORD
    return NOT_UTF8 if isinstance(error, UnicodeError) else NOT_JSON


def _explain(error: Exception, lines_passed: int = 0) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON at line {lines_passed + error.lineno} ({error.msg})"
    return f"it holds {_reason(error)}"
