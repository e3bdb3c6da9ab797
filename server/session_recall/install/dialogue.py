"""What `session-recall install` says, asks and does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import typer

from session_recall.install import hooks
from session_recall.install.change import Change
from session_recall.install.clients import Client, all_clients
from session_recall.install.entry import NAME, cautions, wanted_entry
from session_recall.install.errors import InstallError, SettingsError
from session_recall.install.hub import has_hub_entry
from session_recall.install.settings import installed_entry, snippet, with_entry, without_entry
from session_recall.install.skill import prune_skill_folder, with_skill, without_skill

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def list_clients() -> None:
    clients = all_clients()
    states = {name: _state(client) for name, client in clients.items() if client.is_present}
    for name, state in states.items():
        typer.echo(f"{name:<16}{state:<15}{clients[name].settings}")
    if absent := [name for name in clients if name not in states]:
        typer.echo(f"Not found on this machine: {', '.join(absent)}")
    lacking = (name for name, state in states.items() if state != "installed")
    typer.echo(f"\nTo add the server to one: {NAME} install {next(lacking, 'CLIENT')}")


def with_present_hooks(client: Client) -> Client:
    """Return the client for an install that adds no hooks, and keeps those that it has up to date."""
    if client.hooks and hooks.are_called(client):
        return replace(client, hooks=replace(client.hooks, is_only_updated=True))
    return replace(client, hooks=None)


def print_snippet(client: Client) -> None:
    typer.echo(f"Merge this into {client.settings}:", err=True)
    typer.echo(snippet(client), nl=False)


def print_hooks(client: Client) -> None:
    assert client.hooks
    typer.echo(f"Merge this into {client.hooks.path}:", err=True)
    typer.echo(hooks.snippet(client, wanted_entry(client, {})), nl=False)


def add(client: Client, *, ask: bool) -> None:
    if not client.is_present:
        typer.echo(
            f"{client.title} was not found on this machine; it will use the entry once it is installed."
        )
    with _explained(client, offers_snippet=True):
        change, skill = with_entry(client), with_skill(client)
        if _shown([change, _with_hooks(client)], skill):
            _confirm(ask)
            # The client may have saved its settings while the question was open.
            _apply(with_entry(client), skill)
            _apply(_with_hooks(client), [])
        else:
            typer.echo(f"Already installed in {client.settings}")
        entry = installed_entry(client) or {}

    if client.remote:
        typer.echo(
            f"The hub answers. Restart {client.title}; the entry holds your token, so keep the file private."
        )
        if installed_entry(replace(client, remote=None)) is None:
            typer.echo(
                "The local server does the pushing, and is not in this file. Without --hub, this command adds it."
            )
        return
    # Before the proof, since they matter most when it fails.
    on_hooks = hooks.cautions(client) if client.hooks else ()
    for note in filter(None, [*cautions(client, entry), client.advice, *on_hooks]):
        typer.echo(note)

    from session_recall.install.proof import prove  # Importing the SDK takes a second.

    proof = prove(entry)
    progress = " so far; indexing goes on whenever the server runs" if proof.is_indexing else ""
    typer.secho(
        f"The server starts and answers. Sessions searched: {proof.sessions:,}{progress}.", fg="green"
    )
    typer.echo(f"Restart {client.title}, then ask it about an earlier conversation.")


def remove(client: Client, *, ask: bool, only_show: bool) -> None:
    with _explained(client, offers_snippet=False):
        change, skill = without_entry(client), without_skill(client)
        if not _shown([change, _without_hooks(client)], skill):
            typer.echo(f"Not installed in {client.settings}")
        elif not only_show:
            _confirm(ask)
            _apply(without_entry(client), skill)
            _apply(_without_hooks(client), [])
            prune_skill_folder(client)
            typer.echo(f"Removed from {client.title}. The archive is untouched.")
        for note in hooks.left_alone(client) if client.hooks else ():
            typer.echo(note)
        if not client.remote and has_hub_entry(client):
            typer.echo("The hub's entry, which holds your token, stays. With --hub, this command removes it.")


def remove_hooks(client: Client, *, ask: bool, only_show: bool) -> None:
    with _explained(client, offers_snippet=False):
        if not _shown([_without_hooks(client)], []):
            typer.echo(f"{client.title} has no hooks of ours.")
        elif not only_show:
            _confirm(ask)
            _apply(_without_hooks(client), [])
            typer.echo(f"Removed the hooks from {client.title}. The server stays.")
        for note in hooks.left_alone(client):
            typer.echo(note)


def _with_hooks(client: Client) -> Change | None:
    if not client.hooks:
        return None
    entry = wanted_entry(client, installed_entry(client) or {})
    try:
        return hooks.with_hooks(client, entry)
    except SettingsError as error:
        print_hooks(client)
        raise InstallError(f"{client.hooks.path} was left alone: {error}.") from None


def _without_hooks(client: Client) -> Change | None:
    if not client.hooks:
        return None
    try:
        return hooks.without_hooks(client)
    except SettingsError as error:
        raise InstallError(f"{client.hooks.path} was left alone: {error}. Nothing was removed.") from None


def _state(client: Client) -> str:
    try:
        entry = installed_entry(client)
    except SettingsError:
        return "unreadable"
    if entry is None:
        return "hub only" if has_hub_entry(client) else "not installed"
    command = Path(str(entry.get("command", "")))
    return "command gone" if command.is_absolute() and not command.exists() else "installed"


@contextmanager
def _explained(client: Client, *, offers_snippet: bool) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        if offers_snippet:
            print_snippet(client)
        raise InstallError(f"{client.settings} was left alone: {error}.") from None
    except OSError as error:
        raise InstallError(f"Cannot change {error.filename or client.settings}: {error.strerror}.") from None


def _shown(changes: list[Change | None], skill: list[Change]) -> bool:
    for change in filter(None, changes):
        typer.secho(f"{'Create' if change.before is None else 'Change'} {change.path}", bold=True)
        for line in change.diff():
            typer.secho(line, fg=_DIFF_COLOURS.get(line[:1]))
    for file in skill:
        verb = "Delete" if file.after is None else "Create" if file.before is None else "Replace"
        typer.secho(f"{verb} {file.path}", bold=True)
    return any(changes) or bool(skill)


def _confirm(ask: bool) -> None:
    try:
        agreed = not ask or typer.confirm("Go ahead?")
    except typer.Abort:
        agreed = False
    if not agreed:
        raise InstallError("Nothing was changed. --yes goes ahead without asking.")


def _apply(change: Change | None, skill: list[Change]) -> None:
    for file in filter(None, [change, *skill]):
        if backup := file.apply():
            typer.echo(f"Saved the old file as {backup}")
