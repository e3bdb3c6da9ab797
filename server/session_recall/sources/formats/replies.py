"""What the user said inside a tool's result: an answer to the agent's question, or a remark in refusing a call.

Programs borrow these tools, names and wording alike, from each other.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from session_recall.model.transcript import Message
from session_recall.sources.io.content import text_of
from session_recall.sources.io.fields import dig, items, record, string
from session_recall.sources.io.jsonfiles import embedded
from session_recall.text.patterns import regex

_QUESTION_TOOLS = frozenset(
    {"question", "ask_user", "ask_user_question", "AskUserQuestion", "AskQuestion", "request_user_input"}
    | {"ask_questions", "vscode_askQuestions", "clarify"}
)
_REMARK = regex(
    r"(?:The user rejected permission to use this specific tool call with the following feedback"  # OpenCode
    r"|(?:message: )?The user rejected this tool call\. User feedback"  # Copilot CLI
    r"|The tool call is rejected by the user\. User feedback"  # Kimi CLI
    r'|Tool "[^"]+" was not run because the user rejected the approval request\. Reason)'  # Kimi Code
    r": (.*?)(?:\ncode: \w+)?\Z",
    re.DOTALL,
)
# How a result begins, and where each answer lies in it.
_WORDINGS = (
    # OpenCode and Grok Build
    ("User has answered your questions: ", r'"="(.*?)(?:", "|"\. You can now|" selected preview:|\Z)'),
    # Qwen Code
    ("User has provided the following answers:", r"^\*\*[^\n]*?\*\*: (.*?)(?=\n\*\*|\Z)"),
    # Continue
    (("User selected option", "User provided custom answer", 'User answered: "'), r'\A[^:]*: "(.*)"\Z'),
    # Copilot CLI and Crush
    (("User ", "Q1: "), r"^User (?:selected|responded|answered|provided): (.*?)(?=\nUser |\n\nQ\d+: |\n\nNotes:|\Z)"),
    # Hermes
    ("question: ", r"^user_response: (.*)"),
)  # fmt: skip


def with_replies(messages: Iterable[Message]) -> Iterator[Message]:
    """Yield the messages that have text, and after each result what the user said in it."""
    for message in messages:
        if message.text:
            yield message
            if message.kind == "result" and (reply := _reply(message)):
                yield Message("user", reply, message.at)


def _reply(result: Message) -> str:
    if result.failed:
        return remark[1].strip() if (remark := _REMARK.match(result.text)) else ""
    if result.tool not in _QUESTION_TOOLS:
        return ""
    return text_of([answer for answer in _answers(result.text) if answer != "Unanswered"])


def _answers(text: str) -> Iterator[str]:
    for opening, pattern in _WORDINGS:
        if text.startswith(opening):
            for answer in re.findall(pattern, text, re.DOTALL | re.MULTILINE):
                yield from _chosen(answer) if answer.startswith('["') else [answer]
            return
    if text.startswith("answers: ["):
        # Vibe prints its answers as a Python list.
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            listed = ast.literal_eval(text.partition("\n")[0].removeprefix("answers: "))
            yield from (string(dig(answer, "answer")) for answer in items(listed))
        return
    for answer in record(dig(embedded(text), "answers")).values():
        # Codex lists an answer's parts. VS Code keeps what was chosen apart from what was typed.
        parts = [answer, *items(dig(answer, "answers") or dig(answer, "selected")), dig(answer, "freeText")]
        yield from (string(part).removeprefix("user_note: ") for part in parts)


def _chosen(answer: str) -> list[str]:
    """Return the options in an answer that Crush wrote as a JSON list."""
    return [string(option) for option in items(embedded(answer))] or [answer]
