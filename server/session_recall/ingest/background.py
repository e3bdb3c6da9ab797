"""Starts a worker process, and starts it again should it die."""

import asyncio
import logging
import sys
from contextlib import suppress
from typing import Literal

from session_recall.config import Config

_FIRST_RESTART_SECONDS, _LONGEST_RESTART_SECONDS = 1, 300


class Background:
    def __init__(self, config: Config, job: Literal["watch", "embed"]) -> None:
        self.caught_up = asyncio.Event()
        self._task = asyncio.create_task(self._supervise(config, job))

    async def aclose(self) -> None:
        self._task.cancel()
        with suppress(asyncio.CancelledError):
            await self._task

    async def _supervise(self, config: Config, job: str) -> None:
        delay = _FIRST_RESTART_SECONDS
        while True:
            status = await self._run(config, job)
            logging.getLogger(__name__).warning(
                "The %s process ended with status %d; restarting it.", job, status
            )
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LONGEST_RESTART_SECONDS)

    async def _run(self, config: Config, job: str) -> int:
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "session_recall.ingest.worker", job, stdin=pipe, stdout=pipe
        )
        assert child.stdin and child.stdout
        try:
            child.stdin.write(config.model_dump_json(exclude={"auxiliary"}).encode() + b"\n")
            while await child.stdout.readline():
                self.caught_up.set()
        finally:
            # Its work is in transactions, so there is no better moment to stop it than now.
            with suppress(ProcessLookupError):
                child.kill()
            child.stdin.close()
            await child.communicate()
        return await child.wait()
