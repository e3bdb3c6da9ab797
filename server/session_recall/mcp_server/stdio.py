"""Serving one client, which started this process, over its standard streams."""

import asyncio
import os
import re
import signal
import sys
import threading
from contextlib import suppress
from typing import Any, cast

from mcp.server.stdio import stdio_server

from session_recall.config import Config
from session_recall.errors import is_broken_pipe
from session_recall.mcp_server.logs import log_to_stderr
from session_recall.mcp_server.opening import opening
from session_recall.mcp_server.server import RecallServer
from session_recall.stdin import stdin_to_wait_on

# Escaped backslashes and whole pairs are matched only to step over them.
_LONE_SURROGATE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)
_GRACE_SECONDS = 3


def serve_stdio(config: Config) -> None:
    """Serve until the client goes, or a signal says to stop."""
    log_to_stderr()
    try:
        asyncio.run(_serve(config))
    except* (ConnectionError, KeyboardInterrupt):
        # The client went while a reply was on its way. Python would report failing to flush it at exit.
        sys.unraisablehook = _unless_broken_pipe
    except* OSError as errors:
        if errors.split(is_broken_pipe)[1]:
            raise
        sys.unraisablehook = _unless_broken_pipe


def _unless_broken_pipe(unraisable: "sys.UnraisableHookArgs") -> None:
    if not is_broken_pipe(unraisable.exc_value):
        sys.__unraisablehook__(unraisable)


async def _serve(config: Config) -> None:
    requests = _Requests()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, requests.end)
    async with opening(config) as started, stdio_server(cast(Any, requests)) as (read, write):
        server = RecallServer(config, started.recall)._lowlevel_server
        await server.run(read, write, server.create_initialization_options())


class _Requests:
    """The lines of stdin. The SDK's own reader cannot be stopped, and refuses half an emoji in a query."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[str] = asyncio.Queue()
        threading.Thread(target=self._read, args=[stdin_to_wait_on()], daemon=True).start()

    def __aiter__(self) -> "_Requests":
        return self

    async def __anext__(self) -> str:
        if line := await self._lines.get():
            return _LONE_SURROGATE.sub(lambda escape: " " if escape[1] else escape[0], line)
        raise StopAsyncIteration

    def end(self) -> None:
        self._lines.put_nowait("")
        # A thread may be stuck writing to a client that no longer reads. Our own writes are transactions,
        # and the workers leave when their pipes close, so nothing is lost by not waiting for it.
        deadline = threading.Timer(_GRACE_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()

    def _read(self, descriptor: int) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with (
                suppress(OSError),
                open(descriptor, encoding="utf-8", errors="replace", closefd=False) as stdin,
            ):
                for line in stdin:
                    self._loop.call_soon_threadsafe(self._lines.put_nowait, line)
            self._loop.call_soon_threadsafe(self.end)
