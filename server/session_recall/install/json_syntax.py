"""Edit JSON, with or without comments and trailing commas, by splicing its text."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from session_recall.install.errors import SettingsError
from session_recall.install.syntax import Keys

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_PUNCTUATION = re.compile(r"[\s,:]*")
_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


class _Object(NamedTuple):
    """An object, or an array, whose keys are "0", "1" and so on."""

    start: int
    members: list[_Member]
    closing: int

    def member(self, key: str) -> _Member | None:
        # Of two equal keys, a JSON reader keeps the later.
        return next((member for member in reversed(self.members) if member.key == key), None)


@dataclass(frozen=True)
class JsonSyntax:
    allows_comments: bool = True

    def load(self, text: str) -> Any:
        plain = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
        if plain != text and not self.allows_comments:
            raise SettingsError("it has comments or trailing commas, which this client cannot read")
        try:
            return json.loads(plain) if plain.strip() else {}
        except json.JSONDecodeError as error:
            raise SettingsError(f"line {error.lineno} is not valid JSON: {error.msg}") from None

    def put(self, text: str, keys: Keys, value: Any) -> str:
        if not _blanked(_COMMENT, text).strip():
            text = f"{text.rstrip()}\n{{}}\n".lstrip()
        code = _blanked(_COMMENT, text)
        parent = _object_at(code, keys[:-1])
        step = found[1] if (found := _INDENT.search(code)) else "  "
        if old := parent.member(keys[-1]):
            rendered = _rendered(value, step, _margin(text, old.start))
            return text[: old.value_start] + rendered + text[old.end :]
        outer = _margin(text, parent.start)
        last = parent.members[-1] if parent.members else None
        margin = (
            _margin(text, last.start) if last and "\n" in code[parent.start : last.start] else outer + step
        )
        name = "" if code[parent.start] == "[" else f"{json.dumps(keys[-1])}: "
        added = f"\n{margin}{name}{_rendered(value, step, margin)}"
        end = len(text[: parent.closing].rstrip())
        head = text[:end]
        if last and "," in code[last.end : parent.closing]:
            added += ","
        elif last:
            head = f"{text[: last.end]},{text[last.end : end]}"
        return head + added + ("" if "\n" in text[end : parent.closing] else f"\n{outer}") + text[end:]

    def delete(self, text: str, keys: Keys) -> str:
        code = _blanked(_COMMENT, text)
        parent = _object_at(code, keys[:-1])
        old = parent.member(keys[-1])
        assert old
        index = parent.members.index(old)
        following = parent.members[index + 1].start if old != parent.members[-1] else parent.closing
        comma = code.find(",", old.end, following)
        if comma < 0 and index:
            comma = code.find(",", parent.members[index - 1].end)
        if comma >= old.end:
            text = text[:comma] + text[comma + 1 :]
        head, tail = text[: old.start], text[old.end :]
        if re.match(r"[ \t]*\r?\n", tail):
            head = head.rstrip(" \t").removesuffix("\n").removesuffix("\r")
        if 0 <= comma < old.start:
            head = head[:comma] + head[comma + 1 :]
        is_empty = not (head[parent.start + 1 :].strip() or text[old.end : parent.closing - 1].strip())
        return head.rstrip() + tail.lstrip() if is_empty and len(parent.members) == 1 else head + tail

    def has_comment(self, text: str, keys: Keys) -> bool:
        """Return whether there is a comment inside this object or array."""
        code = _blanked(_COMMENT, text)
        found = _object_at(code, keys)
        return text[found.start : found.closing] != code[found.start : found.closing]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Overwrite what the pattern captures with spaces, so that positions and line numbers hold."""
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)


def _object_at(code: str, keys: Keys) -> _Object:
    plain = _blanked(_TRAILING_COMMA, code)
    found = _read_object(plain, plain.index("{"))
    for key in keys:
        member = found.member(key)
        assert member
        found = _read_object(plain, member.value_start)
    return found


def _read_object(plain: str, start: int) -> _Object:
    decode = json.JSONDecoder().raw_decode
    members: list[_Member] = []
    position = _next_token(plain, start + 1)
    while plain[position] not in "}]":
        key, key_end = (str(len(members)), position) if plain[start] == "[" else decode(plain, position)
        value_start = _next_token(plain, key_end)
        _, end = decode(plain, value_start)
        members.append(_Member(key, position, value_start, end))
        position = _next_token(plain, end)
    return _Object(start, members, position)


def _next_token(plain: str, position: int) -> int:
    skipped = _PUNCTUATION.match(plain, position)
    return skipped.end() if skipped else position


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _rendered(value: Any, step: str, margin: str) -> str:
    inner = margin + step
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "[\n" + ",\n".join(inner + _rendered(item, step, inner) for item in value) + f"\n{margin}]"
    if not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False)
    members = (f"{inner}{json.dumps(key)}: {_rendered(item, step, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(members) + f"\n{margin}}}"
