"""`push`, and the commands that run a hub."""

import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Exit, Option

from session_recall.cli import options, terminal
from session_recall.cli.archive import catch_up_fully, with_recall
from session_recall.cli.terminal import counted, say

if TYPE_CHECKING:
    from session_recall import Recall
    from session_recall.hub import Hub
    from session_recall.model.reports import PushReport

T = TypeVar("T")
Name = Annotated[str, Argument(metavar="NAME", help="The user, as results name them in `owner`.")]

HUB_PORT = 8767


def push(no_sync: options.NoSync = False, as_json: options.Json = False) -> None:
    """Send what is new to your hub, and return when it has everything."""
    from session_recall.config import Config
    from session_recall.services.hub.line import address_and_token

    async def send(recall: "Recall") -> "PushReport":
        if not no_sync:
            await catch_up_fully(recall)
        with terminal.progress_bar("Pushing") as progress:
            return await recall.services.push(progress)

    config = Config.load()
    address_and_token(config.hub)  # A first sync may take minutes, so a missing setting is told before it.
    report = with_recall(send, config)
    if as_json:
        terminal.print_json(report.to_json())
    else:
        _describe(report)
    if report.problems:
        raise Exit(1)


def _describe(report: "PushReport") -> None:
    sent = (
        f"Sent {counted(report.messages_sent, 'message')}. " if report.messages_sent else "No new messages. "
    )
    removed = f"Removed {counted(report.sessions_removed, 'session')}. " if report.sessions_removed else ""
    held = f"{report.hub} holds {counted(report.sessions, 'session')} of this machine"
    say(sent, removed, f"{held}; other users can read {report.shared or 'none'}.")
    for name in report.idle_shares or ():
        terminal.note(f"hub.share names {name}, which is the project of none of them.")
    for problem in report.problems:
        terminal.note(problem)


def add_user(name: Name) -> None:
    """Add a user, and print their token. It is shown only this once."""
    print(_with_hub(lambda hub: hub.add_user(name)))


def remove_user(
    name: Name,
    erase: Annotated[bool, Option("--erase", help="Also erase all that they pushed.")] = False,
) -> None:
    """Revoke a user's token."""
    _with_hub(lambda hub: hub.remove_user(name, erase=erase))
    kept = "Their sessions stay, and what they shared can still be read; --erase erases them."
    say(f"Revoked the token of {name}. ", "Their sessions are erased." if erase else kept)


def serve(
    host: options.Host = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 takes a free one.")] = HUB_PORT,
) -> None:
    """Take pushes, and serve each user the tool and the page."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from session_recall.config import Config
    from session_recall.mcp_server.hub import serve_hub

    serve_hub(Config.load(), host or options.LOOPBACK, port)


def move() -> None:
    """Copy this folder's SQLite hub into the OpenSearch cluster that the settings name."""
    with terminal.progress_bar("Moving") as progress:
        copies = _with_hub(lambda hub: hub.move_from_sqlite(progress))
    say(f"The cluster holds every user and {counted(copies, 'session')}. The SQLite files are as they were.")
    say("Put hub.opensearch in config.yaml, so that every `hub` command uses the cluster.")


def _with_hub(work: Callable[["Hub"], Awaitable[T]]) -> T:
    import asyncio

    from session_recall.config import Config
    from session_recall.hub import Hub

    async def opened() -> T:
        async with Hub(Config.load()) as hub:
            return await work(hub)

    return asyncio.run(opened())
