"""The page's routes. `/` renders any state whole; `/parts/…` render what the script swaps in."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from session_recall.errors import RecallError, RequestError
from session_recall.recall import Recall
from session_recall.services.adapters import named_session, names_a_conversation
from session_recall.web import display, markup, sign_in, tool_runs
from session_recall.web.state import State
from session_recall.web.templating import HEADERS, render

Values = dict[str, Any]
Loader = Callable[[Recall, State], Awaitable[Values]]


def build_app(recall: Recall) -> Starlette:
    """The page, over an open `Recall`. It trusts its callers: serve it behind `guarded`."""
    app = Starlette(
        routes=[
            _view("/", "page.html", _sidebar, _reader),
            _view("/summary", "page.html", _sidebar, _reader, _summary, method="POST"),
            _view("/parts/list", "list.html", _sidebar),
            _view("/parts/filters", "filters.html", _facets),
            _view("/parts/reader", "reader.html", _reader),
            _view("/parts/earlier", "messages.html", _earlier),
            _view("/parts/later", "messages.html", _later),
            _view("/parts/events", "events.html", _timeline),
            _view("/parts/summary", "summary.html", _summary, method="POST"),
            Route("/export", _export),
            Route("/brief", _brief),
            Route("/text", _text),
            Route(sign_in.PATH, sign_in.onward),
            Mount("/static", _Assets(packages=[("session_recall.web", "static")])),
        ],
        exception_handlers={RecallError: _explain, 404: _no_such_page},
    )
    app.state.recall = recall
    return app


class _Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        # Revalidated each time, so that an upgrade never meets an old script.
        response = super().file_response(*arguments, **options)
        response.headers.update({**HEADERS, "Cache-Control": "no-cache"})
        return response


def _view(path: str, template: str, *loaders: Loader, method: str = "GET") -> Route:
    async def endpoint(request: Request) -> Response:
        state = State.read(request.query_params)
        values: Values = {"state": state, "display": display, "markup": markup, "tool_runs": tool_runs}
        for load in loaders:
            values |= await load(request.app.state.recall, state)
        # Markdown takes long enough to hold up the MCP calls that share this loop.
        page = await asyncio.to_thread(lambda: render(template, **values))
        return HTMLResponse(page, 404 if "missing" in values else 200, HEADERS)

    return Route(path, endpoint, methods=[method])


async def _sidebar(recall: Recall, state: State) -> Values:
    return {"listing": await recall.services.page.listing(state.list_arguments())}


async def _facets(recall: Recall, state: State) -> Values:
    return await _sidebar(recall, State())


async def _timeline(recall: Recall, state: State) -> Values:
    return {"timeline": await recall.services.page.timeline(state.timeline_arguments())}


async def _reader(recall: Recall, state: State) -> Values:
    if state.is_timeline:
        return await _timeline(recall, state)
    try:
        arguments = state.reading_arguments()
        if not names_a_conversation(arguments):
            return {"overview": await recall.services.page.overview()}
        return {
            "conversation": await recall.services.page.conversation(arguments, state.text, state.occurrence)
        }
    except RequestError as error:
        # The rest of the message tells a model how to correct its call.
        return {"missing": str(error).partition("; ")[0]}


async def _earlier(recall: Recall, state: State) -> Values:
    return {
        "page": await recall.services.page.page_before(state.reading_arguments(), state.text),
        "focus": None,
        "is_earlier": True,
    }


async def _later(recall: Recall, state: State) -> Values:
    return {
        "page": await recall.services.page.page_after(state.reading_arguments(), state.text),
        "focus": None,
    }


async def _summary(recall: Recall, state: State) -> Values:
    reply = await recall.search(mode="summary", session_id=named_session(state.reading_arguments()))
    if not reply.success:
        raise RequestError(reply.error)
    return {"summary": reply}


async def _export(request: Request) -> Response:
    recall: Recall = request.app.state.recall
    session = named_session(State.read(request.query_params).reading_arguments())
    text = "".join([piece async for piece in recall.export(session, format="markdown")])
    name = "-".join(re.findall(r"\w+", text.partition("\n")[0].lower()))[:60].rstrip("-") or "conversation"
    attachment = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.md"}
    return Response(text, headers={**HEADERS, **attachment}, media_type="text/markdown")


async def _brief(request: Request) -> Response:
    recall: Recall = request.app.state.recall
    session = named_session(State.read(request.query_params).reading_arguments())
    return PlainTextResponse(await recall.services.page.brief(session), headers=HEADERS)


async def _text(request: Request) -> Response:
    recall: Recall = request.app.state.recall
    message = await recall.services.page.message(State.read(request.query_params).reading_arguments())
    return PlainTextResponse(message.text, headers=HEADERS)


async def _explain(request: Request, error: Exception) -> Response:
    code = 400 if isinstance(error, RequestError) else 503
    if request.url.path.startswith("/parts/"):
        return PlainTextResponse(str(error), code, HEADERS)
    return HTMLResponse(render("error.html", problem=str(error)), code, HEADERS)


async def _no_such_page(request: Request, error: Exception) -> Response:
    return HTMLResponse(render("error.html", problem="There is no page at this address."), 404, HEADERS)
