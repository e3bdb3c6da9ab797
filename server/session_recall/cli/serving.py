"""The commands that run until they are stopped."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from session_recall.cli import options, terminal
from session_recall.cli.archive import KEEPS_DELETED
from session_recall.errors import RequestError

if TYPE_CHECKING:
    from session_recall.config import Config

Served = Annotated[list[str] | None, Option(metavar="NAME", help="Serve only this one. May be repeated.")]


def serve(
    http: options.Http = False,
    host: options.Host = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help=f"The port for --http. Default: {options.MCP_PORT}.")
    ] = None,
    project: Served = None,
    profile: Served = None,
    source: Served = None,
) -> None:
    """Run the MCP server, and keep the archive current."""
    run_server(_served(projects=project, profiles=profile, sources=source), http, host, port)


def web(
    host: options.Host = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 takes a free one.")] = options.PAGE_PORT,
    no_open: options.NoOpen = False,
    project: Served = None,
    profile: Served = None,
    source: Served = None,
) -> None:
    """Search and read the history in a browser."""
    run_page(_served(projects=project, profiles=profile, sources=source), host, port, no_open)


def run_server(config: "Config", http: bool, host: str | None, port: int | None) -> None:
    if not http and (host or port is not None):
        raise RequestError("--host and --port need --http; without it the server speaks over stdio.")
    from session_recall import mcp_server

    if http:
        mcp_server.serve_http(config, host or options.LOOPBACK, options.MCP_PORT if port is None else port)
    else:
        mcp_server.serve_stdio(config)


def run_page(config: "Config", host: str | None, port: int | None, no_open: bool) -> None:
    import asyncio

    from session_recall.web.server import serve_page

    port = options.PAGE_PORT if port is None else port
    asyncio.run(serve_page(config, host or options.LOOPBACK, port, not no_open))


def _served(**only: list[str] | None) -> "Config":
    from session_recall.config import Config

    # An unset shell variable must not widen what is served.
    if any(not name.strip() for names in only.values() for name in names or ()):
        raise RequestError("--project, --profile and --source each need a name.")
    config = Config.load(only={kind: names for kind, names in only.items() if names})
    # The first sync happens in the background, where it can tell nobody.
    if config.keep_deleted and not (config.home / "archive.db").exists():
        terminal.note(KEEPS_DELETED)
    return config
