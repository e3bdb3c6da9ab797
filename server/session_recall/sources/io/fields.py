"""Lenient access to other programs' records, in which any field may be absent or of another type."""

import hashlib
import re
import shlex
from typing import Any
from urllib.parse import unquote

import msgspec

from session_recall.text.patterns import regex

Record = dict[str, Any]

_URI = regex(r"([a-z][a-z0-9+.-]+)://([^/]*)(.*)", re.DOTALL)
_DRIVE = regex(r"/[A-Za-z]:")


def record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def records(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def label(*values: object) -> str | None:
    """The first value that can serve as an id, a name or a title."""
    for value in values:
        if isinstance(value, str):
            if value := value.strip():
                return value
        elif type(value) is int:
            return str(value)
    return None


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def digest(*values: object) -> str:
    """A short value that changes when any of these does."""
    try:
        encoded = msgspec.msgpack.encode(values)
    except (UnicodeError, OverflowError):
        encoded = ascii(values).encode()
    return hashlib.blake2b(encoded, digest_size=8).hexdigest()


def local_path(uri: object) -> str | None:
    """The path in an editor's URI, whether that is a string or an object."""
    if isinstance(uri, dict):
        return label(uri.get("fsPath"), uri.get("path"))
    if not (parts := _URI.fullmatch(string(uri))):
        return label(uri)
    scheme, host, path = parts[1], parts[2], unquote(parts[3])
    if scheme == "file" and host:
        return f"//{host}{path}"
    return label(path[1:] if _DRIVE.match(path) else path)


def command(*words: str, folder: str | None = None) -> str:
    """A shell command, run in `folder` if one is given."""
    line = " ".join(map(shlex.quote, words))
    return f"cd {shlex.quote(folder)} && {line}" if folder else line
