"""Serving one client, which started this process, over its standard streams."""

import asyncio
import os
import signal
from contextlib import suppress

from session_recall.config import Config
from session_recall.mcp_server.logs import log_to_stderr
from session_recall.mcp_server.opening import opening
from session_recall.mcp_server.server import RecallServer


def serve_stdio(config: Config) -> None:
    """Serve until the client goes."""
    log_to_stderr()
    try:
        asyncio.run(_serve(config))
    except* BrokenPipeError:
        pass  # The client went while a reply was on its way.


async def _serve(config: Config) -> None:
    # The thread that reads stdin cannot be cancelled, so a signal ends the process on the spot. Nothing is
    # lost: writes are transactions, and the workers leave when their pipes close.
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, os._exit, 0)
    async with opening(config) as started:
        await RecallServer(config, started.recall).run_stdio_async()
