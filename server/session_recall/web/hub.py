"""A hub's door: finds out who is asking, and hands the request to that user's page, the tool or /push."""

import asyncio
from contextvars import ContextVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from session_recall.errors import OutOfStepError, RecallError, RequestError
from session_recall.hub import Hub
from session_recall.recall import Recall
from session_recall.services.hub import tokens, wire
from session_recall.web import sign_in
from session_recall.web.app import build_app

asker: ContextVar[Recall] = ContextVar("asker")
"""The `Recall` of the user whose request to /mcp is being answered. It has no default to fall back on."""

_TOKEN_NAME = "hub.token"
_TOOL_PATHS = ("/mcp", "/mcp/")
_PUSH_HEADERS = {wire.VERSION_HEADER: str(wire.VERSION), "Cache-Control": "no-store"}


class Door:
    def __init__(self, hub: Hub, tool: ASGIApp) -> None:
        self._hub, self._tool = hub, tool
        self._pages: dict[str, ASGIApp] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._tool(scope, receive, send)
        try:
            answer = await self._answer(Request(scope, receive))
        except ClientDisconnect:
            return None
        except RecallError as error:
            code = (
                409 if isinstance(error, OutOfStepError) else 400 if isinstance(error, RequestError) else 503
            )
            answer = PlainTextResponse(f"{error}\n", code, _PUSH_HEADERS)
        return await answer(scope, receive, send)

    async def _answer(self, request: Request) -> ASGIApp:
        path = request.scope["path"]
        if path == "/healthz":
            return JSONResponse({"status": "ok"})
        if (request.method, path) == ("POST", sign_in.PATH):
            return await sign_in.attempt_with(
                request, lambda token: self._cookie(request, token), _TOKEN_NAME
            )
        if not (user := await self._user(request)):
            return sign_in.challenge(request, _TOKEN_NAME)
        if path == wire.PATH:
            return await self._push(request, user)
        if path in _TOOL_PATHS:
            return self._tool_for(user)
        if user not in self._pages:
            self._pages[user] = build_app(self._hub.recall(user))
        return self._pages[user]

    def _tool_for(self, user: str) -> ASGIApp:
        async def tool(scope: Scope, receive: Receive, send: Send) -> None:
            before = asker.set(self._hub.recall(user))
            try:
                await self._tool({**scope, "path": "/mcp"}, receive, send)
            finally:
                asker.reset(before)

        return tool

    async def _user(self, request: Request) -> str | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return await self._hub.user_with(tokens.page_key(token))
        key = request.cookies.get(_cookie_name(request))
        if key and request.scope["path"] not in (wire.PATH, *_TOOL_PATHS):
            return await self._hub.user_with(key)
        return None

    async def _cookie(self, request: Request, token: str) -> tuple[str, str] | None:
        key = tokens.page_key(token)
        return (_cookie_name(request), key) if await self._hub.user_with(key) else None

    async def _push(self, request: Request, user: str) -> Response:
        if (version := request.headers.get(wire.VERSION_HEADER)) != str(wire.VERSION):
            raise RequestError(wire.mismatch(machine=version and version[:20], hub=str(wire.VERSION)))
        if request.method == "GET":
            holdings = await self._hub.holdings(user, request.query_params.get("machine", ""))
            return Response(holdings, 200, _PUSH_HEADERS, "application/json")
        if request.method != "POST":
            return PlainTextResponse("Use GET or POST.\n", 405, {**_PUSH_HEADERS, "Allow": "GET, POST"})
        if (body := await _body(request)) is None:
            limit = f"A batch may be at most {wire.MOST_BODY_BYTES // 1_000_000} MB. Nothing was stored.\n"
            return PlainTextResponse(limit, 413, _PUSH_HEADERS)
        await self._hub.take(user, await asyncio.to_thread(wire.read_batch, body))
        return Response(None, 204, _PUSH_HEADERS)


def _cookie_name(request: Request) -> str:
    """Cookies ignore ports, and two hubs may share a host."""
    return f"session_recall_hub_{request.url.port or ''}"


async def _body(request: Request) -> bytes | None:
    """Return the request's body, or None as soon as it is known to be too large."""
    if int(request.headers.get("content-length", 0)) > wire.MOST_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > wire.MOST_BODY_BYTES:
            return None
    return bytes(body)
