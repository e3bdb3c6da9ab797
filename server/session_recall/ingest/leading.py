"""A server's part among the others: it stays on the roll, and runs a worker for each duty that falls to it."""

import asyncio
import logging
import os
import time
from contextlib import suppress

from session_recall.ingest import servers
from session_recall.ingest.background import Background
from session_recall.ingest.servers import BEAT_SECONDS, Seat, Server
from session_recall.ingest.settings import Settings
from session_recall.stores.sqlite import access, database
from session_recall.stores.sqlite.schema import MIGRATIONS

# In a new data folder, every server has its say on the settings before any stores a message.
_REGROUP_SECONDS = 4 * BEAT_SECONDS


class Member:
    """Made inside the event loop."""

    def __init__(self, settings: Settings, model: str | None) -> None:
        self._settings = settings
        self._home = settings.config.home
        self._watching = servers.watching(discover=settings.config.discover)
        self._me = Server(
            name=f"{time.time_ns()}-{os.getpid()}",
            pid=os.getpid(),
            archive_format=len(MIGRATIONS),
            discover=settings.config.discover,
            offers=(self._watching, f"embed with {model}") if model else (self._watching,),
        )
        self._seat: Seat | None = None
        self._archive: access.FileState = None
        self._workers: dict[str, Background] = {}
        self._news = asyncio.Event()
        self._problem: str | None = None
        self._watcher: Server | None = None
        self._looked_at = 0.0
        self.settled = asyncio.Event()
        """Set while the watcher has caught up with this server's places, or has said why it cannot."""
        self._task = asyncio.create_task(self._serve())

    @property
    def hindrance(self) -> str | None:
        return self._watcher.hindrance if self._watcher else None

    @property
    def is_behind(self) -> bool:
        """Return whether the watcher has yet to catch up, as it may when this server was itself suspended."""
        was_suspended = time.monotonic() - self._looked_at > servers.SUSPENDED_AFTER_SECONDS
        return was_suspended or not self.settled.is_set()

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._withdraw()

    async def _serve(self) -> None:
        self._me.places = await asyncio.to_thread(servers.places_of, self._settings.config)
        self._take_seat()
        while True:
            self._news.clear()
            if self._has_moved():
                await self._move()
            await self._look()
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECONDS):
                    await self._news.wait()

    def _take_seat(self) -> None:
        # Without a seat, as on a full disk, a server still works, and its own replies say what fails.
        with suppress(OSError):
            self._seat = Seat(self._home, self._me.name)

    def _has_home(self) -> bool:
        return access.identity(self._home) is not None

    def _has_moved(self) -> bool:
        before, self._archive = self._archive, access.identity(database.archive_path(self._home))
        return before not in (None, self._archive) or bool(self._seat and self._seat.is_lost())

    async def _move(self) -> None:
        """Let go of a data folder that is gone, and join the one that takes its place. Making it is left to a call."""
        await self._withdraw()
        while not self._has_home():
            await asyncio.sleep(BEAT_SECONDS)
        # Whoever is filling the folder may not have finished.
        await asyncio.sleep(BEAT_SECONDS)
        self._take_seat()
        for _ in range(round(_REGROUP_SECONDS / BEAT_SECONDS)):
            self._beat()
            await asyncio.sleep(BEAT_SECONDS)
        self._archive = None

    async def _withdraw(self) -> None:
        self.settled.clear()
        self._watcher = None
        while self._workers:
            await self._workers.popitem()[1].aclose()
        if self._seat:
            self._seat.leave()
        self._seat = None

    async def _look(self) -> None:
        if not self._seat and self._has_home():
            self._take_seat()
        self._beat()
        others = [server for server in servers.running(self._home) if server.name != self._me.name]
        running = [self._me, *others]
        for duty in self._me.offers:
            is_mine = servers.leader(running, duty) is self._me
            if is_mine and duty not in self._workers:
                self._workers[duty] = Background(self._settings, duty.split()[0], self._news.set)
                self._beat()
            elif not is_mine and duty in self._workers:
                await self._workers.pop(duty).aclose()
                self._beat()
        self._watcher, self._looked_at = servers.leader(running, self._watching), time.monotonic()
        scanned = self._watcher.scanned if self._watcher else None
        if self.hindrance or (scanned is not None and self._me.places <= scanned):
            self.settled.set()
        else:
            self.settled.clear()

    def _beat(self) -> None:
        me, own, followed = self._me, self._settings.own(), self._settings.followed
        if (problem := self._settings.problem) not in (None, self._problem):
            logging.getLogger(__name__).warning("The changed settings are not used: %s", problem)
        self._problem = problem
        me.keep_deleted = None if "keep_deleted" in followed else own.keep_deleted
        me.redact = None if "redact" in followed else own.redact
        me.exclude, me.leads = dict(own.exclude), tuple(self._workers)
        worker = self._workers.get(self._watching)
        me.scanned, me.hindrance = (worker.report.scanned, worker.hindrance) if worker else (None, None)
        if self._seat:
            with suppress(OSError):
                self._seat.beat(me)
