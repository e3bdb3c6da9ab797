"""Copy the playbook into a client's skills folder, or take it out."""

import contextlib
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from session_recall.install.change import Change, content_of
from session_recall.install.clients import Client, all_clients
from session_recall.install.entry import NAME
from session_recall.install.errors import SettingsError
from session_recall.install.settings import installed_entry


def with_skill(client: Client) -> list[Change]:
    return [Change(path, found, ours) for path, found, ours in _copies(client) if found != ours]


def without_skill(client: Client) -> list[Change]:
    """A file that the user edited is backed up; a folder that another client reads is left."""
    if any(_shares_skill(client, other) for other in all_clients().values()):
        return []
    return [
        Change(path, found, None, needs_backup=found != ours)
        for path, found, ours in _copies(client)
        if found is not None
    ]


def prune_skill_folder(client: Client) -> None:
    if client.skills and not (client.skills / NAME).is_symlink():
        for folder in [*sorted((client.skills / NAME).rglob("*"), reverse=True), client.skills / NAME]:
            with contextlib.suppress(OSError):  # Whatever is not an empty folder stays.
                folder.rmdir()


def _shares_skill(client: Client, other: Client) -> bool:
    try:
        is_neighbour = other.settings != client.settings and other.skills == client.skills
        return is_neighbour and installed_entry(other) is not None
    except SettingsError:
        return True


def _copies(client: Client) -> Iterator[tuple[Path, bytes | None, bytes]]:
    """Each file's place, what is there, and what we ship. A linked folder is the user's own arrangement."""
    if client.skills and not (client.skills / NAME).is_symlink():
        for path, content in _walk(files("session_recall.skills") / "memory" / NAME, client.skills / NAME):
            yield path, content_of(path), content


def _walk(source: Traversable, target: Path) -> Iterator[tuple[Path, bytes]]:
    for item in sorted(source.iterdir(), key=lambda item: item.name):
        if item.is_dir():
            yield from _walk(item, target / item.name)
        else:
            yield target / item.name, item.read_bytes()
