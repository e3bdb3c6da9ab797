"""Fixed text that programs put around a prompt, and that would match in every session."""

import re

from session_recall.text.patterns import regex

HANDED_PLAN = "Implement the following plan:\n"
"""With this Claude Code hands a plan that the user approved to a new session, as their prompt."""

_SUMMARY = "This session is being continued from a previous conversation"
_POINTER = "\nIf you need specific details from before "
# Claude Code ends a plan or a summary by telling the model where the older transcript is, and to carry on.
_closing = regex(rf"{_POINTER}[^\n]* read the full transcript at: [^\n]*(?:\s+Please continue [^\n]*)?\Z")

# Conductor, which drives other agents, puts standing instructions before a session's first prompt.
_INSTRUCTION = "<system_instruction>"
_preamble = regex(
    rf"(?={_INSTRUCTION}\s*You are working inside Conductor)(?:<(system[_-]instruction)>.*?</\1>\s*)+",
    re.DOTALL,
)


def without_boilerplate(text: str) -> str:
    """Return a message as it is indexed and shown. It is stored whole, as its identity rests on that."""
    if not text.startswith((HANDED_PLAN, _SUMMARY, _INSTRUCTION)):
        return text
    if preamble := _preamble.match(text):
        return text[preamble.end() :] or text
    closing = _closing.match(text, max(0, text.rfind(_POINTER)))
    return text[: closing.start()].rstrip() if closing else text
