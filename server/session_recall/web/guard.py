"""Who may talk to the HTTP server: checks of the Host, the Origin and the token."""

import hmac
import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from session_recall.errors import RecallError
from session_recall.web import sign_in

_READS = ("GET", "HEAD")


def guarded(app: ASGIApp, *, host: str, token: str | None, allowed_hosts: Sequence[str]) -> ASGIApp:
    """`app`, for a server that listens on `host`."""
    token = (token or "").strip() or None
    if port := _address(host)[1]:
        raise RecallError(f"--host takes an address alone: give the port as --port {port}.")
    if token is None and not _is_loopback(host):
        raise RecallError(
            f"Other machines can reach {host or 'every address'}, so it needs a token: set "
            "SESSION_RECALL_TOKEN to a long random string, or listen on 127.0.0.1."
        )
    return _Guard(app, host, token, allowed_hosts)


def closed_to_strangers(app: ASGIApp, *, host: str, allowed_hosts: Sequence[str]) -> ASGIApp:
    """Like `guarded`, for an `app` that asks for tokens itself."""
    return _Guard(app, host, None, allowed_hosts)


def _is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name.strip("[]")).is_loopback
    return name.lower() == "localhost"


def _address(text: str) -> tuple[str, int | None]:
    """The name and port in `name`, `name:port` or a URL; no name if it is malformed."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(text)), None
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"//{text}")
        if url.username is None:
            return url.hostname or "", url.port
    return "", None


class _Guard:
    def __init__(self, app: ASGIApp, host: str, token: str | None, allowed_hosts: Sequence[str]) -> None:
        self._app, self._token = app, token
        self._listed = {address for address in map(_address, allowed_hosts) if address[0]}
        self._names = {name for name, _ in self._listed} | {_address(host)[0]} - {"", "0.0.0.0", "::"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        refusal = self._refuse_stranger(connection)
        if refusal is None and self._token and scope["path"] != "/healthz":
            if scope["type"] == "http" and (scope["method"], scope["path"]) == ("POST", sign_in.PATH):
                refusal = await sign_in.attempt(Request(scope, receive), self._token)
            elif not _has_token(connection, self._token):
                refusal = sign_in.challenge(connection)
        return await (refusal or self._app)(scope, receive, send)

    def _refuse_stranger(self, connection: HTTPConnection) -> Response | None:
        host = _address(connection.headers.get("host", ""))
        if not (_is_loopback(host[0]) or host[0] in self._names):
            return PlainTextResponse(
                "This server does not answer to that host name. If it should, add the name to the setting "
                "allowed_hosts (SESSION_RECALL_ALLOWED_HOSTS).\n",
                421,
            )
        if self._is_from_elsewhere(connection, host):
            return PlainTextResponse("Requests from another site or port are refused.\n", 403)
        return None

    def _is_from_elsewhere(self, connection: HTTPConnection, host: tuple[str, int | None]) -> bool:
        headers = connection.headers
        if "origin" in headers:
            # The port counts: another local program's page is as foreign as another site's.
            return _address(headers["origin"]) not in (host, *self._listed)
        # Browsers send no Origin for an image or a frame, whose timing could tell what the history holds.
        follows_link = (
            connection.scope.get("method") in _READS and headers.get("sec-fetch-dest") == "document"
        )
        return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link


def _has_token(connection: HTTPConnection, token: str) -> bool:
    scheme, _, given = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
    return not connection.scope["path"].startswith("/mcp") and sign_in.is_signed_in(connection, token)
