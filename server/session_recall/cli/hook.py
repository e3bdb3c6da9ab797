"""The `hook` command, as `--help` shows it. `main` runs it without Typer."""

import sys
from typing import Annotated

from typer import Argument, Option


def hook(
    name: Annotated[str, Argument(metavar="HOOK", help="session-start or prompt.")],
    client: Annotated[
        str, Option(metavar="NAME", help="claude-code, codex, gemini or cursor.")
    ] = "claude-code",
    deadline: Annotated[float, Option(metavar="SECONDS", help="Give up in silence after this long.")] = 2.0,
    env: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Set this variable first. Repeatable.")
    ] = None,
    project: Annotated[
        list[str] | None, Option(metavar="NAME", help="Recall only from this project.")
    ] = None,
    profile: Annotated[
        list[str] | None, Option(metavar="NAME", help="Recall only from this profile.")
    ] = None,
    source: Annotated[list[str] | None, Option(metavar="NAME", help="Recall only from this agent.")] = None,
) -> None:
    """Read a client's event on stdin, and print what the past has to add. `install --hooks` sets it up."""
    from session_recall.hooks.run import run

    run(sys.argv[sys.argv.index("hook") + 1 :])
