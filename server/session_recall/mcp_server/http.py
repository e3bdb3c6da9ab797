"""Serving any number of clients over streamable HTTP, beside the web page."""

import asyncio
import os
import signal
from contextlib import suppress
from typing import TYPE_CHECKING

from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

from session_recall.config import Config
from session_recall.mcp_server.logs import log_to_stderr
from session_recall.mcp_server.server import RecallServer

if TYPE_CHECKING:
    from session_recall.recall import Recall

# Some clients never shake hands again once their session has expired, so one outlasts a weekend.
_IDLE_SECONDS = 3 * 24 * 3600


def serve_http(config: Config, host: str, port: int) -> None:
    """Serve /mcp, /healthz and the page until a signal stops it."""
    log_to_stderr()
    # Uvicorn raises the signal again once it has stopped, which by default would skip our own clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(config, host, port))


async def _serve(config: Config, host: str, port: int) -> None:
    from session_recall.recall import Recall
    from session_recall.web.guard import guarded
    from session_recall.web.server import run

    recall = Recall(config, watch=True)
    token = os.environ.get("SESSION_RECALL_TOKEN")
    app = guarded(_application(recall), host=host, token=token, allowed_hosts=config.allowed_hosts)
    async with recall:
        await run(app, host, port)


def _application(recall: "Recall") -> Starlette:
    from session_recall.web.app import build_app

    async def opened() -> "Recall":
        return recall

    # The guard checks Host and Origin for every path, and on every address, which the SDK does not.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = RecallServer(recall.config, opened).streamable_http_app(
        transport_security=unchecked, session_idle_timeout=_IDLE_SECONDS
    )
    (endpoint,) = (route.endpoint for route in app.routes if isinstance(route, Route))
    app.routes.extend(
        [
            Route("/mcp/", endpoint),
            Route("/healthz", JSONResponse({"status": "ok"}), methods=["GET"]),
            Mount("/", build_app(recall)),
        ]
    )
    return app
