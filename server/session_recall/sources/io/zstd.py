"""Zstandard data as a stream, within the limit on expansion."""

import io
from typing import Any, BinaryIO

import zstandard

from session_recall.errors import SourceError
from session_recall.sources.io import limits


class Decompressed(io.RawIOBase):
    def __init__(self, compressed: BinaryIO, size: int) -> None:
        self._limit = self._left = limits.expansion_limit(size)
        self._reader = zstandard.ZstdDecompressor().stream_reader(compressed, read_across_frames=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._reader.readinto(buffer)
        except zstandard.ZstdError as error:
            raise SourceError(f"its Zstandard data is damaged ({error})") from error
        self._left -= count
        if self._left < 0:
            raise SourceError(f"it expands beyond the limit of {limits.in_megabytes(self._limit)}")
        return count

    def close(self) -> None:
        if hasattr(self, "_reader"):
            self._reader.close()  # type: ignore[no-untyped-call]
        super().close()
