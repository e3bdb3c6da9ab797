"""What each client sends a hook, and what it takes as a reply."""

import json
import re
from typing import NamedTuple

from session_recall.errors import RequestError

SESSION_START, PROMPT = "session-start", "prompt"

# By client, its own name for each of our hooks. Cursor has no event at which a prompt can be added to.
EVENTS = {
    "claude-code": {SESSION_START: "SessionStart", PROMPT: "UserPromptSubmit"},
    "codex": {SESSION_START: "SessionStart", PROMPT: "UserPromptSubmit"},
    "gemini": {SESSION_START: "SessionStart", PROMPT: "BeforeAgent"},
    "cursor": {SESSION_START: "sessionStart"},
}


class Event(NamedTuple):
    session_id: str
    folder: str
    prompt: str
    source: str
    """Why a session starts: `startup`, `resume`, `clear` or `compact`."""


def read_event(data: bytes) -> Event:
    try:
        sent = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        raise RequestError("Its input is not JSON.") from None
    if not isinstance(sent, dict):
        raise RequestError("Its input is not a JSON object.")
    roots = sent.get("workspace_roots")
    event = Event(
        sent.get("session_id") or sent.get("conversation_id") or "",
        sent.get("cwd") or (roots[0] if isinstance(roots, list) and roots else ""),
        sent.get("prompt") or "",
        sent.get("source") or "",
    )
    if not (event.session_id and event.folder and all(isinstance(field, str) for field in event)):
        raise RequestError("Its input needs `session_id` and `cwd`, and they and `prompt` must be text.")
    # On Windows, Cursor names a folder as a URL does: /c:/code.
    return event._replace(folder=re.sub(r"^/(?=[A-Za-z]:/)", "", event.folder))


def reply(client: str, hook: str, text: str) -> str:
    if client == "cursor":
        return json.dumps({"additional_context": text})
    return json.dumps(
        {"hookSpecificOutput": {"hookEventName": EVENTS[client][hook], "additionalContext": text}}
    )
