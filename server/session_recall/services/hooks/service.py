"""Reads the archive for a hook. It never creates, upgrades or repairs one, since that can take minutes."""

import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

from session_recall.config import Config
from session_recall.errors import ArchiveError, UnwritableError
from session_recall.model.caller import Caller
from session_recall.services.hooks import journal
from session_recall.services.hooks.cues import Cue
from session_recall.stores.base import Index
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.read import report
from session_recall.stores.sqlite.read.archive import SqliteArchive
from session_recall.stores.sqlite.read.reader import Reader, Snapshot
from session_recall.tool.call import Call
from session_recall.tool.record.here import placed
from session_recall.tool.request import Request

T = TypeVar("T")


class Hooks:
    def __init__(self, config: Config) -> None:
        if not database.is_prepared(config.home):
            raise ArchiveError("The archive is missing, or awaits an upgrade: run `session-recall sync`.")
        self._config = config
        self._reader = Reader(database.archive_path(config.home))

    def catch_up(self, until: float) -> None:
        """Read what is new unless a server does, and wait for that up to this time on the monotonic clock."""
        from session_recall.ingest import servers

        self._reader.read_blocking(_check_ready)
        running = servers.running(self._config.home)
        watcher = servers.leader(running, servers.watching(discover=self._config.discover))
        # A server that started with this session has yet to read how the last one ended.
        if watcher and watcher.scanned is not None and not watcher.hindrance:
            return
        from session_recall.ingest import upkeep

        def sync() -> None:
            with suppress(UnwritableError):
                upkeep.top_up(self._config)

        thread = threading.Thread(target=sync, daemon=True)
        thread.start()
        thread.join(until - time.monotonic())

    def recollection(self, cue: Cue, caller: Caller) -> str | None:
        from session_recall.services.hooks.recollection import recollection

        assert caller.session_id
        told = journal.told(self._config.home, caller.session_id)
        if not (recalled := self._read(partial(recollection, cue=cue, told=told), caller, searches=True)):
            return None
        text, spans = recalled
        journal.note_told(self._config.home, caller.session_id, spans)
        return text

    def briefing(self, caller: Caller, *, is_compacted: bool) -> str | None:
        from session_recall.services.hooks.briefing import after_compaction, briefing

        return self._read(after_compaction if is_compacted else briefing, caller, searches=False)

    def _read(self, work: Callable[[Call], Awaitable[T]], caller: Caller, *, searches: bool) -> T:
        async def on_snapshot(snapshot: Snapshot) -> T:
            await _check_ready(snapshot)
            index, request = cast(Index, None), Request(project=".")
            if searches:
                # It brings NumPy, which would take a sixth of a briefing's time.
                from session_recall.stores.sqlite.index.index import SqliteIndex

                index = await SqliteIndex.of(snapshot, None)
            return await work(
                await placed(Call(SqliteArchive(snapshot), index, request, self._config, caller))
            )

        return self._reader.read_blocking(on_snapshot)


async def _check_ready(snapshot: Snapshot) -> None:
    """With part of the history missing, the wrong conversation can look like the sure one."""
    if await report.indexed_share(snapshot) is not None:
        raise ArchiveError("The archive was still being indexed.")
