"""Starts a worker process, listens to it, and starts it again should it die."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from session_recall.ingest.servers import Named
from session_recall.ingest.settings import Settings
from session_recall.text.wording import hint

_FIRST_RESTART_SECONDS, _LONGEST_RESTART_SECONDS = 1, 60
_SILENCE_SECONDS, _SILENCE_AT_START_SECONDS = 4, 30
_LONGEST_LINE = 2**24


class Report(msgspec.Struct):
    """A line from a worker. An empty line says that the last one still holds."""

    scanned: frozenset[Named] | None = None
    failure: str | None = None


class Background:
    def __init__(self, settings: Settings, duty: str, on_news: Callable[[], None]) -> None:
        self.report = Report()
        self._on_news = on_news
        self._pid = 0
        self._heard_at = time.monotonic()
        self._task = asyncio.create_task(self._supervise(settings, duty))

    @property
    def hindrance(self) -> str | None:
        if self.report.failure:
            return hint("worker_failed", cause=self.report.failure)
        # Until it has caught up, replies say so anyway.
        patience = _SILENCE_AT_START_SECONDS if self.report.scanned is None else _SILENCE_SECONDS
        if time.monotonic() - self._heard_at > patience:
            return hint("worker_silent", pid=self._pid)
        return None

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _supervise(self, settings: Settings, duty: str) -> None:
        delay = _FIRST_RESTART_SECONDS
        while True:
            try:
                failure = f"The {duty} process ended with status {await self._run(settings, duty)}."
            except OSError as error:
                failure = f"The {duty} process cannot be started: {error.strerror}."
            logging.getLogger(__name__).warning("%s Restarting it.", failure)
            self._hear(Report(failure=failure))
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LONGEST_RESTART_SECONDS)

    async def _run(self, settings: Settings, duty: str) -> int:
        pipe = asyncio.subprocess.PIPE
        command = (
            sys.executable,
            "-P",
            "-m",
            "session_recall.ingest.worker",
            duty,
            ",".join(settings.followed),
        )
        child = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=_LONGEST_LINE)
        assert child.stdin and child.stdout
        self._pid = child.pid
        try:
            child.stdin.write(settings.own().model_dump_json(exclude={"auxiliary"}).encode() + b"\n")
            while (line := await child.stdout.readline()).endswith(b"\n"):
                self._heard_at = time.monotonic()
                if line.strip():
                    self._hear(msgspec.json.decode(line, type=Report))
        finally:
            # Its work is in transactions, so there is no better moment to stop it than now.
            with suppress(ProcessLookupError):
                child.kill()
            child.stdin.close()
            await child.communicate()
        return await child.wait()

    def _hear(self, report: Report) -> None:
        self.report = report
        self._on_news()
