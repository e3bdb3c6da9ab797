"""What a turn is good for: as a request, a closing answer or a session's subject."""

import re
from collections.abc import Iterable

from session_recall.model.passage import LEAD_IN_CHARS
from session_recall.text.patterns import regex
from session_recall.text.shortening import shorten

_SUBJECT_CHARS = 160
# In UTF-8 bytes, which suit every script: "yes, commit that" says nothing by itself.
_SHORTEST_REQUEST, _SHORTEST_SUBJECT = 30, 8
_FEWEST_WORDS_OF_A_GOAL = 3
_bare_command = regex(r"/[\w:-]+").fullmatch
# Claude Code writes these in the user's name.
_TOOL_LOADED, _WISH_TO_CLARIFY = "Tool loaded.", "The user wants to clarify these questions."
_FROM_TEAMMATE = ("<teammate-message ", "Another Claude session sent a message:")
_teammates_wrapping = regex(rf"""\A{_FROM_TEAMMATE[1]}|</?teammate-message(?:\s+\w+="[^"]*")*>""")
_announcement = regex(
    r"(?:^|[.!] +)(?:(?:now|next|first),? )?(?:let me(?! know)|let['’]s|i['’]ll now|now i['’]ll) [^.!?\n]*\.?$",
    re.IGNORECASE,
)
# A document, bare or after a line that only hands it over.
_heading = regex(r"(?:[^\n]{1,80}:\s+)?#{1,2} +(?:plan: *)?(.+)", re.IGNORECASE)


def is_typed(prompt: str) -> bool:
    """Return whether a turn that has the user's role is the user's own."""
    return not (prompt == _TOOL_LOADED or prompt.startswith(_WISH_TO_CLARIFY) or is_from_teammate(prompt))


def is_from_teammate(prompt: str) -> bool:
    return prompt.startswith(_FROM_TEAMMATE)


def is_request(prompt: str) -> bool:
    """A bare command, such as `/clear`, does not say what is asked."""
    return is_typed(prompt) and not _bare_command(prompt)


def as_task(prompt: str) -> str:
    """Return what a prompt or a teammate's message asks for, or nothing if it is neither."""
    if is_from_teammate(prompt):
        return _teammates_wrapping.sub("", prompt)
    return prompt if is_request(prompt) else ""


def stands_alone(prompt: str) -> bool:
    """Return whether a prompt can be understood without the one before it."""
    return len(prompt.encode()) >= _SHORTEST_REQUEST


def may_be_a_goal(prompt: str) -> bool:
    """Return whether one of a conversation's first prompts is more than a greeting."""
    return stands_alone(prompt) or len(prompt.split()) >= _FEWEST_WORDS_OF_A_GOAL


def only_leads_in(turn: str) -> bool:
    """Return whether an assistant's turn breaks off at what it is about to do."""
    return turn.endswith((":", "：")) or (
        len(turn) < LEAD_IN_CHARS and _announcement.search(turn) is not None
    )


def subject(prompts: Iterable[tuple[str, bool]]) -> str | None:
    """Return what the prompts are about, unless the start of the first already says so.

    Each comes with whether it led to a tool call, which tells `/review` from `/clear` or `/start`.
    """
    asked = (text for text, is_work in prompts if is_request(text) or (is_work and is_typed(text)))
    for number, prompt in enumerate(asked):
        if _bare_command(prompt):
            # What follows may only react to it.
            return shorten(f"{prompt} {next(filter(is_request, asked), '')}", _SUBJECT_CHARS)
        if heading := _heading.match(prompt):
            return shorten(heading[1], _SUBJECT_CHARS)
        if len(prompt.encode()) >= _SHORTEST_SUBJECT:
            return shorten(prompt, _SUBJECT_CHARS) if number else None
    return None
