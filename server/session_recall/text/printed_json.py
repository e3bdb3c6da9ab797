"""JSON that a tool printed. It is stored as it is, so words and secrets are sought behind its escapes."""

import json
import re

from session_recall.text.patterns import regex

_ESCAPE = r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])'
_escapes = regex(_ESCAPE)
_character = regex(f"{_ESCAPE}|.", re.DOTALL)
_string = regex(r'"((?>(?:[^"\\\n]++|\\.){0,999999}))"?')

opens_as_json = regex(r'[\[{][\[{\s]*+"').match


def unescaped(text: str) -> str:
    """Return the text with one character in the place of each escape."""
    return _escapes.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)


def strings(text: str) -> list[tuple[int, str]]:
    """Return what each pair of quotes holds, still escaped, and where that starts."""
    return [(found.start(1), found[1]) for found in _string.finditer(text)]


def escaped_offsets(text: str) -> list[int]:
    """Return, for each offset in the unescaped text, the offset in this one."""
    return [*(character.start() for character in _character.finditer(text)), len(text)]
