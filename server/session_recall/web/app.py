"""The page's routes."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from session_recall.recall import Recall


def build_app(recall: Recall) -> Starlette:
    async def page(request: Request) -> Response:
        return JSONResponse((await recall.search(request.query_params.get("q", ""))).to_dict())

    return Starlette(routes=[Route("/", page)])
