"""The standing instructions that Conductor, which drives other agents, puts before a session's first prompt."""

import re

from session_recall.text.patterns import regex

_OPENING = "<system_instruction>"
_preamble = regex(
    rf"(?={_OPENING}\s*You are working inside Conductor)(?:<(system[_-]instruction)>.*?</\1>\s*)+", re.DOTALL
)


def without_preamble(text: str) -> str:
    """Return a message as it is indexed and shown. It is stored whole, as its identity rests on that."""
    found = _preamble.match(text) if text.startswith(_OPENING) else None
    return (text[found.end() :] or text) if found else text
