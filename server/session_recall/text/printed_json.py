"""JSON that a tool printed. It is stored as it is, so words and secrets are sought behind its escapes."""

import json
import re

from session_recall.text.patterns import regex

_ESCAPE = r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])'
_escapes = regex(_ESCAPE)
_character = regex(f"{_ESCAPE}|.", re.DOTALL)
_string = regex(r'"((?>(?:[^"\\\n]++|\\.){0,999999}))"?')

_member = regex(r'\{\s*+"[\w.$@-]++"\s*+:')

opens_as_json = regex(r'[\[{][\[{\s]*+"').match


def is_escaped_json(text: str) -> bool:
    """Return whether the text has escapes, and is JSON or holds some, as a log or an HTTP response does."""
    return "\\" in text and bool(opens_as_json(text) or _member.search(text))


def has_escaped_patch(text: str) -> bool:
    """Return whether the text has a patch in a string literal, as a script of Codex does."""
    return '"*** Begin Patch\\n' in text


def unescaped(text: str) -> str:
    """Return the text with one character in the place of each escape."""
    return _escapes.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)


def strings(text: str) -> list[tuple[int, str]]:
    """Return what each pair of quotes holds, still escaped, and where that starts."""
    return [(found.start(1), found[1]) for found in _string.finditer(text)]


def escaped_offsets(text: str) -> list[int]:
    """Return, for each offset in the unescaped text, the offset in this one."""
    return [*(character.start() for character in _character.finditer(text)), len(text)]
