"""The data export of Claude.ai, which is also the only record of Claude Desktop's ordinary chats."""

from collections.abc import Iterator
from urllib.parse import quote

from session_recall.model.transcript import Message, Role, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.web_export import WebExport
from session_recall.sources.io.content import block_messages
from session_recall.sources.io.counting import check_content, required_records
from session_recall.sources.io.fields import Record, label, records, string
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.sources.io.trees import abandoned


class ClaudeAi(WebExport):
    name = "claude-ai"
    version = 3
    mark = "chat_messages"

    def session(self, chat: Record, reading: Reading) -> Session | None:
        if not (chat_id := label(chat.get("uuid"))):
            return None
        session = Session(
            id=chat_id,
            agent="claude-ai",
            title=label(chat.get("name")),
            model=label(chat.get("model")),
            started_at=moment(chat.get("created_at")),
            resume=f"https://claude.ai/chat/{quote(chat_id, safe='', errors='replace')}",
        )
        turns, tools = required_records(chat.get("chat_messages"), reading), Tools()
        replaced = _replaced(turns, label(chat.get("current_leaf_message_uuid")))
        for turn in turns:
            for message in _messages(turn, tools, reading):
                message.undone = label(turn.get("uuid")) in replaced
                session.messages.append(message)
        return session


def _replaced(turns: list[Record], leaf: str | None) -> set[str]:
    """Turns that an edit or a retry replaced, in exports that link their messages."""
    parents = {
        key: label(turn.get("parent_message_uuid")) for turn in turns if (key := label(turn.get("uuid")))
    }
    # Where every message names the same root, the links say nothing.
    if len(set(parents.values())) < 2:
        return set()
    return abandoned(leaf if leaf in parents else next(reversed(parents)), parents)


def _messages(turn: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    sender, at = turn.get("sender"), moment(turn.get("created_at"))
    if sender not in ("human", "assistant"):
        reading.meet_unknown(f"sender {label(sender)}")
        return
    role: Role = "user" if sender == "human" else "assistant"
    check_content(turn.get("content") or turn.get("text"), reading)
    blocks = block_messages(role, turn.get("content"), at, tools)
    # `text` repeats the blocks, reasoning included.
    only_reasoned = any(block.get("type") == "thinking" for block in records(turn.get("content")))
    yield from blocks if blocks or only_reasoned else block_messages(role, turn.get("text"), at, tools)
    for attachment in records(turn.get("attachments")):
        if body := string(attachment.get("extracted_content")).strip():
            yield Message(role, f"{string(attachment.get('file_name'))}\n{body}".strip(), at, "attachment")
