"""Add, update or remove our entry in a client's settings, and touch nothing else."""

import codecs
import json
import os
import stat
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from session_recall.install.change import Change, content_of
from session_recall.install.clients import Client
from session_recall.install.entry import entry_name, wanted_entry
from session_recall.install.errors import SettingsError
from session_recall.install.syntax import Keys, Syntax, value_at


def snippet(client: Client) -> str:
    """The entry as someone would paste it into an empty file."""
    return client.syntax.put("", (client.section,), {entry_name(client): wanted_entry(client, {})})


def installed_entry(client: Client) -> dict[str, Any] | None:
    entry: dict[str, Any] | None = value_at(_load(client)[2], (client.section, entry_name(client)))
    return entry


def with_entry(client: Client) -> Change | None:
    before, text, data = _load(client)
    old = data.get(client.section) or {}
    servers = {**old, entry_name(client): wanted_entry(client, old.get(entry_name(client)) or {})}
    if servers == old:
        return None
    keys = (client.section,)
    edit = partial(_updated, client.syntax, keys=keys, old=data.get(client.section), new=servers)
    return _change(client, before, text, edit, {**data, client.section: servers})


def without_entry(client: Client) -> Change | None:
    before, text, data = _load(client)
    old = data.get(client.section) or {}
    if entry_name(client) not in old:
        return None
    servers = {name: entry for name, entry in old.items() if name != entry_name(client)}
    edit = partial(client.syntax.delete, keys=(client.section, entry_name(client)))
    return _change(client, before, text, edit, {**data, client.section: servers})


def _change(
    client: Client, before: bytes | None, text: str, edit: Callable[[str], str], expected: dict[str, Any]
) -> Change:
    def is_right(edited: str) -> bool:
        return bool(
            _meaning(client.syntax.load(edited), client.section) == _meaning(expected, client.section)
        )

    return checked_change(client.settings, before, text, edit, is_right)


def checked_change(
    path: Path, before: bytes | None, text: str, edit: Callable[[str], str], is_right: Callable[[str], bool]
) -> Change:
    """Edit the text and read it back: aliases or repeated keys can make a local edit mean something else."""
    if before is not None and not _is_writable(path):
        raise SettingsError("it is read-only")
    newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
    try:
        edited = edit(text.replace(newline, "\n")).replace("\n", newline)
        is_safe = is_right(edited)
    except (ValueError, LookupError, SettingsError):
        is_safe = False
    if not is_safe:
        raise SettingsError("its layout cannot be edited safely")
    mark = codecs.BOM_UTF8 if (before or b"").startswith(codecs.BOM_UTF8) else b""
    return Change(path, before, mark + edited.encode())


def read_table(path: Path, syntax: Syntax) -> tuple[bytes | None, str, dict[str, Any]]:
    """Return a settings file's bytes, if it exists, its text and its data."""
    try:
        content = content_of(path)
        text = (content or b"").decode("utf-8-sig")
        data = syntax.load(text)
    except OSError as error:
        raise SettingsError(f"it cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError("it is not saved as UTF-8") from None
    except RecursionError:
        raise SettingsError("it is nested too deeply") from None
    if not isinstance(data, dict):
        raise SettingsError("it does not hold a table of settings")
    return content, text, data


def _load(client: Client) -> tuple[bytes | None, str, dict[str, Any]]:
    content, text, data = read_table(client.settings, client.syntax)
    for keys in ((client.section,), (client.section, entry_name(client))):
        if not isinstance(value_at(data, keys), dict | None):
            raise SettingsError(f"{'.'.join(keys)} in it is not a table")
    return content, text, data


def _updated(syntax: Syntax, text: str, keys: Keys, old: Any, new: Any) -> str:
    """Set only the values that differ, so that the comments between them stay."""
    if old == new:
        return text
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return syntax.put(text, keys, new)
    for key, value in new.items():
        text = _updated(syntax, text, (*keys, key), old.get(key), value)
    return text


def _meaning(data: dict[str, Any], section: str) -> Any:
    """Plain data to compare, in which no servers equal an empty table and NaN equals itself."""
    text = json.dumps({**data, section: data.get(section) or {}}, default=str, skipkeys=True)
    return json.loads(text, parse_constant=str)


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & stat.S_IWUSR)
