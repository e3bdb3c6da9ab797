"""A session as a Markdown document."""

import re

from session_recall.model.transcript import Message, Session
from session_recall.tool import describe

_KINDS = {
    "summary": " (compaction summary)",
    "attachment": " (attachment)",
    "call": " call",
    "result": " result",
}


def render(session: Session, title: str) -> str:
    facts = {
        "Session": session.id,
        "Agent": session.agent,
        "Source": session.source,
        "Profile": session.profile,
        "Project": session.project,
        "Model": session.model,
        "Parent": session.parent_id,
        "Resume": session.resume,
    }
    listing = "\n".join(
        f"- {name}: {_quoted(value, '`', ' ' * ('`' in value))}" for name, value in facts.items() if value
    )
    return "\n\n".join([f"# {title}", listing, *map(_message, session.messages)]) + "\n\n"


def _message(message: Message) -> str:
    speaker = f"{message.tool or message.role.capitalize()}{_KINDS.get(message.kind, '')}"
    text = _quoted(message.text, "```", "\n") if message.role == "tool" else _closed(message.text)
    return f"## {speaker}, {describe.when(message.at or 0)}\n\n{text}"


def _closed(text: str) -> str:
    """Return the text with the end of a code fence that it leaves open, which would swallow later turns."""
    if "```" not in text and "~~~" not in text:
        return text
    # Imported here, since only an export needs it.
    from markdown_it import MarkdownIt

    last = MarkdownIt().parse(f"{text}\n\n# next")[-1]
    return f"{text}\n{last.markup}" if last.type == "fence" else text


def _quoted(text: str, fence: str, padding: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(len(fence), longest + 1)
    return f"{fence}{padding}{text}{padding}{fence}"
