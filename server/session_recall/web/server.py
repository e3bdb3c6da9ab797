"""Listens on a port, and serves an application until interrupted."""

import errno
import os
import socket
import sys
import threading
import webbrowser

import uvicorn
from starlette.types import ASGIApp

from session_recall.config import Config
from session_recall.errors import RecallError
from session_recall.web.deadline import DeadlineProtocol
from session_recall.web.guard import guarded

# An open event stream must not keep the server from stopping.
_SHUTDOWN_SECONDS = 2


async def run(app: ASGIApp, host: str, port: int) -> None:
    """Serve /mcp and the page, with their lifespan, until a signal stops it. Port 0 takes any free one."""
    with _listen(host, port) as listener:
        await _serve(app, listener, f"{_url(listener)}mcp, with the page at {_url(listener)}")


async def serve_page(config: Config, host: str, port: int, open_browser: bool) -> None:
    """Serve the page alone, and keep the archive current meanwhile."""
    from session_recall.recall import Recall
    from session_recall.web.app import build_app

    recall = Recall(config, watch=True)
    token = os.environ.get("SESSION_RECALL_TOKEN")
    app = guarded(build_app(recall), host=host, token=token, allowed_hosts=config.allowed_hosts)
    with _listen(host, port) as listener:
        async with recall:
            if open_browser:
                # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=(_url(listener),), daemon=True).start()
            await _serve(app, listener, _url(listener))


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise RecallError(f"A port is a number from 0 to 65535, not {port}.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RecallError(f"Port {port} is in use on {host}: choose another with --port.") from None
        raise RecallError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    # asyncio sets this only on sockets that it made; without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


async def _serve(app: ASGIApp, listener: socket.socket, addresses: str) -> None:
    # No access log: its URLs would hold what people search for.
    settings = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        server_header=False,
        http=DeadlineProtocol,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    print(f"Listening on {addresses} (Ctrl+C stops it)", file=sys.stderr, flush=True)
    await uvicorn.Server(settings).serve([listener])
