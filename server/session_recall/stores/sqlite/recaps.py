"""The summary cache. A recap that cannot be cached is still a recap, so failures here are only logged."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from session_recall.errors import RecallError
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.read.reader import Reader, Snapshot
from session_recall.stores.sqlite.write.writer import Writer

_MISSED = "missed recap"


class RecapCache:
    def __init__(self, home: Path, reader: Reader) -> None:
        self._home, self._reader = home, reader

    async def get(self, key: str) -> str | None:
        async def look_up(snapshot: Snapshot) -> str | None:
            if found := await snapshot.column("SELECT value FROM recaps WHERE key = ?", (key,)):
                return str(found[0])
            snapshot.kept[_MISSED, key] = True
            return None

        with _logged():
            return await self._reader.read(look_up)
        return None

    async def put(self, key: str, owner: int, value: str) -> None:
        async def is_wanted(snapshot: Snapshot) -> bool:
            # In an archive that has replaced the one that was asked, `owner` is some other conversation.
            return snapshot.kept.pop((_MISSED, key), False) and not database.is_read_only(self._home)

        def save() -> None:
            with Writer.open(self._home) as writer:
                writer.save_recap(key, owner, value)

        with _logged():
            if await self._reader.read(is_wanted):
                await asyncio.to_thread(save)


@contextmanager
def _logged() -> Iterator[None]:
    try:
        yield
    except RecallError as error:
        logging.getLogger(__name__).warning("The summary cache is unavailable: %s", error)
