"""Edit YAML by splicing lines. Loading and dumping it would restyle the whole file."""

import re
import sys
import textwrap
from typing import Any

import yaml

from session_recall.install.errors import SettingsError
from session_recall.install.syntax import Keys, value_at


class YamlSyntax:
    def load(self, text: str) -> Any:
        try:
            data = yaml.safe_load(text)
        except yaml.MarkedYAMLError as error:
            line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "it"
            raise SettingsError(f"{line} is not valid YAML: {error.problem}") from None
        except (yaml.YAMLError, ValueError):
            raise SettingsError("it is not valid YAML") from None
        return {} if data is None else data

    def put(self, text: str, keys: Keys, value: Any) -> str:
        data = self.load(text)
        value_at(data, keys[:-1])[keys[-1]] = value
        text += "\n" if text and not text.endswith("\n") else ""
        root = yaml.compose(text, yaml.SafeLoader)
        if isinstance(root, yaml.MappingNode) and root.flow_style:
            _refuse_comments(text, root)
            return text[: root.start_mark.index] + _block(data, 0) + text[root.end_mark.index :].lstrip("\n")
        members = _members_along(root, keys)
        if not members:
            return text + _block({keys[0]: value}, 0)
        key, node = members[-1]
        if len(members) == len(keys) or not _is_block(node):
            return _rewritten(text, key, node, value_at(data, keys[: len(members)]))
        path = keys[: len(members) + 1]
        end = _extent(text, key)[1]
        added = _block({path[-1]: value_at(data, path)}, node.value[0][0].start_mark.column)
        return text[:end] + added + text[end:]

    def delete(self, text: str, keys: Keys) -> str:
        members = _members_along(yaml.compose(text, yaml.SafeLoader), keys)
        if len(members) < len(keys):
            rest = {
                name: item for name, item in value_at(self.load(text), keys[:-1]).items() if name != keys[-1]
            }
            return self.put(text, keys[:-1], rest)
        start, end = _extent(text, members[-1][0])
        text = text[:start] + text[end:]
        return text if value_at(self.load(text), keys[:-1]) else self.put(text, keys[:-1], {})


def _is_block(node: yaml.Node | None) -> bool:
    return isinstance(node, yaml.MappingNode) and not node.flow_style


def _members_along(node: Any, keys: Keys) -> list[tuple[yaml.Node, yaml.Node]]:
    """The key and value of each step of the path, as far as block mappings lead."""
    members = []
    for name in keys:
        found = [member for member in node.value if member[0].value == name] if _is_block(node) else []
        if not found:
            break
        members.append(found[-1])
        node = found[-1][1]
    return members


def _extent(text: str, key: yaml.Node) -> tuple[int, int]:
    """The lines of a member: its key's and those indented below it, less the comments that follow."""
    column = key.start_mark.column
    start = key.start_mark.index - column
    first, *others = text[start:].splitlines(keepends=True)
    end = position = start + len(first)
    for line in others:
        position += len(line)
        if line.strip()[:1] in ("", "#"):
            continue
        if not re.match(rf" {{{column}}}(?: |-\s|[\]}}])", line):
            break
        end = position
    return start, end


def _rewritten(text: str, key: yaml.Node, node: yaml.Node, value: Any) -> str:
    if isinstance(node, yaml.CollectionNode) and node.flow_style:
        _refuse_comments(text, node)
    start, end = _extent(text, key)
    head, _, body = _block({key.value: value}, key.start_mark.column).partition("\n")
    comment = re.match(r"[ \t]+#[^\r\n]*", text[node.end_mark.index : end])
    return f"{text[:start]}{head}{comment[0] if comment else ''}\n{body}{text[end:]}"


def _refuse_comments(text: str, node: yaml.Node) -> None:
    if re.search(r"\s#.*\n", text[node.start_mark.index : node.end_mark.index]):
        raise SettingsError("writing it again would lose its comments")


def _block(data: Any, column: int) -> str:
    dumped = yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return textwrap.indent(dumped, " " * column)
