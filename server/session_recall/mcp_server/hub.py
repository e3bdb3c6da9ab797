"""Serving a hub: the tool, the page and /push, for many users."""

import asyncio
import signal
import sys
from contextlib import suppress

from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from session_recall.config import Config
from session_recall.hub import Hub
from session_recall.mcp_server.logs import log_to_stderr
from session_recall.mcp_server.server import RecallServer
from session_recall.recall import Recall
from session_recall.web.guard import closed_to_strangers
from session_recall.web.hub import Door, asker
from session_recall.web.server import run


def serve_hub(config: Config, host: str, port: int) -> None:
    """Serve until a signal stops it."""
    log_to_stderr()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(config, host, port))


async def _serve(config: Config, host: str, port: int) -> None:
    async with Hub(config) as hub:
        if not await hub.has_users():
            print("Nobody has a token yet: run `session-recall hub add-user NAME`.", file=sys.stderr)
        door = Door(hub, _tool(config))
        await run(closed_to_strangers(door, host=host, allowed_hosts=config.allowed_hosts), host, port)


def _tool(config: Config) -> ASGIApp:
    async def of_asker() -> Recall:
        return asker.get()

    # Without sessions, any process can answer any request, and each request stands on its own token.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    return RecallServer(config, of_asker).streamable_http_app(
        transport_security=unchecked, stateless_http=True
    )
