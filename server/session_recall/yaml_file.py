"""Parses a YAML file of settings, and says where and why a broken one is so."""

from pathlib import Path
from typing import Any

import yaml

from session_recall.errors import ConfigError

_NO_VALUE = "a name between braces has no value. Put a space after each colon, and a list in [brackets]"


class _CarefulLoader(yaml.SafeLoader):
    """Refuses valid YAML that loses a setting: a name given twice, and `{a:b}` or `{a: b, c}`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for name, value in node.value:
            if node.flow_style and _lacks_colon(value):
                raise yaml.MarkedYAMLError(None, None, _NO_VALUE, name.start_mark)
            if (text := str(name.value)) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"`{text}` is set twice; join the two", name.start_mark
                )
            seen.add(text)
        return super().construct_mapping(node, deep)


def _lacks_colon(value: yaml.Node) -> bool:
    mark = value.start_mark
    return mark.index == value.end_mark.index and not (mark.buffer or "").endswith(":", 0, mark.pointer)


def settings_in(written: bytes, file: Path, *, carefully: bool) -> dict[str, Any]:
    try:
        settings = yaml.load(written, _CarefulLoader if carefully else yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a key.
        # A missing colon is noticed only on the next line.
        mark = error.context_mark if "expected ':'" in (error.problem or "") else error.problem_mark
        line = f", line {mark.line + 1}" if mark else ""
        raise ConfigError(f"{file}{line}: not valid YAML: {error.problem}{_likely_fix(error)}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ConfigError(f"{file}: not valid UTF-8 YAML: {error}") from None
    if not isinstance(settings, dict | None):
        raise ConfigError(f"{file}: expected settings of the form `name: value`")
    return settings or {}


def _likely_fix(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if "escape" in problem:
        return ". Put a Windows path in single quotes"
    if "got '{'" in problem:
        return ". Between braces, put ${VARIABLE} in quotes"
    if "mapping values" in problem or "expected ':'" in problem or r"'\t'" in problem:
        return ". Use plain spaces, not tabs or no-break spaces, to indent and after each colon"
    return ""
