"""Edit TOML, keeping its comments and layout."""

import re
import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from session_recall.install.errors import SettingsError
from session_recall.install.syntax import Keys, value_at

_HEADER = re.compile(r"""^(?=[ \t]*\[\[?[\w"'. -].*\][ \t]*(?:#.*)?\r?$)""", re.MULTILINE)


class TomlSyntax:
    """tomlkit takes the comments above a table for the end of the one before, so whole tables go by line."""

    def load(self, text: str) -> Any:
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f"it is not valid TOML: {error}") from None

    def put(self, text: str, keys: Keys, value: Any) -> str:
        document = tomlkit.parse(text)
        parent = value_at(document, keys[:-1])
        is_inline = isinstance(parent, InlineTable)
        if keys[-1] not in parent and len(keys) > 2 and (edited := _with_line(text, keys, value)):
            return edited
        if len(keys) > 2 or is_inline or keys[-1] in parent:
            parent[keys[-1]] = _item(value, len(keys), is_inline)
            return tomlkit.dumps(document)
        tables = tomlkit.document()
        tables[keys[0]] = _item(value if len(keys) == 1 else {keys[1]: value}, 1, is_inline=False)
        return (text.removesuffix("\n") + "\n\n" if text else "") + tomlkit.dumps(tables)

    def delete(self, text: str, keys: Keys) -> str:
        kept = ""
        for table in _HEADER.split(text):
            if value_at(_header(table), keys) is None:
                kept += table
            elif comments := _split_off_comments(table)[1].lstrip("\r\n"):
                kept += comments
            elif kept.endswith("\n\n") and not table.endswith("\n\n"):
                kept = kept[:-1]
        if kept != text:
            return kept
        document = tomlkit.parse(text)
        del value_at(document, keys[:-1])[keys[-1]]
        return tomlkit.dumps(document)


def _item(value: Any, depth: int, is_inline: bool) -> Any:
    if not isinstance(value, dict):
        return value
    is_inline = is_inline or depth > 2
    table = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=depth == 1)
    for key, item in value.items():
        table[key] = _item(item, depth + 1, is_inline)
    return table


def _with_line(text: str, keys: Keys, value: Any) -> str | None:
    """Add a key at the end of its table, if that table has a header."""
    tables = _HEADER.split(text if text.endswith("\n") else text + "\n")
    for number, table in enumerate(tables):
        if value_at(_header(table), keys[:-1]) == {}:
            body, comments = _split_off_comments(table)
            tables[number] = body + tomlkit.dumps({keys[-1]: _item(value, len(keys), True)}) + comments
            return "".join(tables)
    return None


def _header(table: str) -> dict[str, Any]:
    """The table's name, as nested empty tables."""
    line = table.partition("\n")[0].strip()
    try:
        return tomllib.loads(line) if line.startswith("[") else {}
    except tomllib.TOMLDecodeError:
        return {}


def _split_off_comments(table: str) -> tuple[str, str]:
    lines = table.splitlines(keepends=True)
    end = 1 + max(number for number, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
    return "".join(lines[:end]), "".join(lines[end:])
