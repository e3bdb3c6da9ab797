"""A browser gives the token once, and gets a cookie that opens the page."""

import hmac
import re
import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qs, quote, urlencode

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response

from session_recall.web.templating import HEADERS, render

PATH = "/sign-in"
_TOKEN_NAME = "SESSION_RECALL_TOKEN"
_MOST_FORM_BYTES = 64_000
_COOKIE_SECONDS = 90 * 24 * 3600
_INVALID_REQUEST = -32600
_CHALLENGE = {"WWW-Authenticate": 'Bearer realm="session-recall"'}
_local_path = re.compile(r"/(?![/\\])[!-~]*")


def _cookie(token: str) -> tuple[str, str]:
    """Cookies ignore ports, so each token has a name of its own, and the value does not reveal it."""
    name, value = (hmac.new(token.encode(), use, "sha256").hexdigest() for use in (b"name", b"page"))
    return f"session_recall_{name[:8]}", value


def is_signed_in(connection: HTTPConnection, token: str) -> bool:
    name, value = _cookie(token)
    return hmac.compare_digest(connection.cookies.get(name, "").encode(), value.encode())


def challenge(connection: HTTPConnection, token_name: str = _TOKEN_NAME) -> Response:
    scope = connection.scope
    if scope.get("method") == "GET" and "text/html" in connection.headers.get("accept", ""):
        query = scope["query_string"].decode("latin-1")
        return _form(quote(scope["path"]) + (f"?{query}" if query else ""), token_name, was_wrong=False)
    advice = f"The token is missing or wrong. Send the header `Authorization: Bearer <{token_name}>`."
    if scope["path"].startswith("/mcp"):
        # MCP clients show the user an error's text only if it comes as JSON-RPC.
        error = {"code": _INVALID_REQUEST, "message": advice}
        return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 401, _CHALLENGE)
    return PlainTextResponse(f"{advice}\n", 401, _CHALLENGE)


async def attempt(request: Request, token: str) -> Response:
    async def cookie_for(given: str) -> tuple[str, str] | None:
        return _cookie(token) if hmac.compare_digest(given.encode(), token.encode()) else None

    return await attempt_with(request, cookie_for, _TOKEN_NAME)


async def attempt_with(
    request: Request, cookie_for: Callable[[str], Awaitable[tuple[str, str] | None]], token_name: str
) -> Response:
    """Answer the form. `cookie_for` returns the name and value of the cookie that a token earns, if any."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_FORM_BYTES:
            return PlainTextResponse("That is too long for a token.\n", 413)
    fields = {name: values[0] for name, values in parse_qs(body.decode("latin-1")).items()}
    target = _local(fields.get("next", ""))
    if not (cookie := await cookie_for(fields.get("token", "").strip())):
        return _form(target, token_name, was_wrong=True)
    response = RedirectResponse(target, 303)
    is_secure = request.headers.get("origin", "").startswith("https:")
    # Lax, not Strict, so that a link to a message opens from another program's page.
    response.set_cookie(*cookie, _COOKIE_SECONDS, httponly=True, samesite="lax", secure=is_secure)
    return response


async def onward(request: Request) -> Response:
    """Send a browser that is signed in already to where it was going."""
    return RedirectResponse(_local(request.query_params.get("next", "")), 303)


def _local(target: str) -> str:
    return target if _local_path.fullmatch(target) else "/"


def _form(target: str, token_name: str, *, was_wrong: bool) -> Response:
    # The style sheet is behind the token too, so the form carries its own.
    nonce = secrets.token_urlsafe()
    policy = HEADERS["Content-Security-Policy"].replace("style-src 'self'", f"style-src 'nonce-{nonce}'")
    # After a wrong token this is the browser's address, so it has to name the target too.
    action = f"{PATH}?{urlencode({'next': target})}"
    page = render(
        "sign_in.html", action=action, target=target, was_wrong=was_wrong, nonce=nonce, token_name=token_name
    )
    return HTMLResponse(page, 401, {**HEADERS, **_CHALLENGE, "Content-Security-Policy": policy})
