"""The summary cache. A recap that cannot be cached is still a recap, so failures here are only logged."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from session_recall.archive import transcripts
from session_recall.archive.reader import Reader
from session_recall.archive.writer import Writer
from session_recall.errors import RecallError


class RecapCache:
    def __init__(self, home: Path, reader: Reader) -> None:
        self._home, self._reader = home, reader

    async def get(self, key: str) -> str | None:
        with _logged():
            async with self._reader.snapshot() as archive:
                return await transcripts.recap(archive, key)
        return None

    async def put(self, key: str, owner: int, value: str) -> None:
        def save() -> None:
            with _logged(), Writer.open(self._home) as writer:
                writer.save_recap(key, owner, value)

        await asyncio.to_thread(save)


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except RecallError as error:
        logging.getLogger(__name__).warning("The summary cache is unavailable: %s", error)
