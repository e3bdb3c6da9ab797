"""The `install` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from session_recall.errors import RequestError


def install(
    client: Annotated[
        str | None,
        typer.Argument(
            help="claude-desktop, claude-code, cursor, vscode, codex, gemini, hermes or zed. "
            "Leave it out to list those on this machine.",
            show_default=False,
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Make the change without asking.")] = False,
    print_only: Annotated[bool, typer.Option("--print", help="Print the entry and change nothing.")] = False,
    hooks: Annotated[
        bool, typer.Option("--hooks", help="Also recall unasked: at a session's start, and for some prompts.")
    ] = False,
    remove: Annotated[
        bool,
        typer.Option(
            "--remove", help="Take the entry, the skill and the hooks out; with --hooks, only those."
        ),
    ] = False,
    hub: Annotated[
        bool, typer.Option("--hub", help="Add or remove an entry for the hub in hub.url.")
    ] = False,
    settings: Annotated[
        Path | None,
        typer.Option(help="Edit this file, such as a project's or a profile's.", dir_okay=False),
    ] = None,
) -> None:
    """Add the server to an MCP client, and check that it answers."""
    from session_recall.install import dialogue
    from session_recall.install.clients import client_named
    from session_recall.install.hub import check_hub, pointed_at_hub

    if client is None:
        if print_only or remove or settings or hooks or hub:
            raise RequestError("Name a client. `session-recall install` lists them.")
        dialogue.list_clients()
        return
    chosen = client_named(client)
    if hooks and not chosen.hooks:
        raise RequestError("--hooks is for claude-code, codex, gemini and cursor.")
    if hooks and settings:
        raise RequestError(
            "--hooks edits the user's own settings. For another file, paste what --print gives."
        )
    if settings:
        chosen = replace(chosen, settings=settings.expanduser().absolute(), hooks=None)
    if hooks and hub:
        raise RequestError("Hooks read this machine's archive: give --hooks and --hub in separate commands.")
    if hub:
        chosen = pointed_at_hub(replace(chosen, hooks=None), to_remove=remove)
        if not (remove or print_only):
            check_hub()
    if not (hooks or remove):
        chosen = dialogue.with_present_hooks(chosen)
    if remove and hooks:
        dialogue.remove_hooks(chosen, ask=not yes, only_show=print_only)
    elif remove:
        dialogue.remove(chosen, ask=not yes, only_show=print_only)
    elif print_only and hooks:
        dialogue.print_hooks(chosen)
    elif print_only:
        dialogue.print_snippet(chosen)
    else:
        dialogue.add(chosen, ask=not yes)
