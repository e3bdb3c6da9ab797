"""The data export of ChatGPT: each chat is a tree, of which one path is what the user sees."""

import re
from urllib.parse import quote

from session_recall.model import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.content import text_of
from session_recall.sources.fields import Record, dig, label, record
from session_recall.sources.times import moment
from session_recall.sources.tools import Tools
from session_recall.sources.trees import abandoned, path_to
from session_recall.sources.web_export import WebExport

_IGNORED = (
    "thoughts",
    "reasoning_recap",
    "user_editable_context",
    "model_editable_context",
    "app_pairing_content",
)
# A named entity is words of the sentence, wrapped like a citation.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"\ue201]*", ?"([^"\ue201]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(r"\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[\d:]+†[^【】]*】")


class ChatGpt(WebExport):
    name = "chatgpt"
    mark = "mapping"

    def session(self, chat: Record, reading: Reading) -> Session | None:
        if not (chat_id := label(chat.get("conversation_id"), chat.get("id"), chat.get("current_node"))):
            return None
        nodes = {key: record(node) for key, node in record(chat.get("mapping")).items()}
        parents = {key: label(node.get("parent")) for key, node in nodes.items()}
        turns = {key: record(node.get("message")) for key, node in nodes.items()}
        leaf = label(chat.get("current_node"))
        leaf = leaf if leaf in nodes else _newest_leaf(turns, parents)
        visible = [turns[key] for key in path_to(leaf, parents) if key in turns]
        messages = [message for turn in visible if (message := _message(turn, reading))]
        # An earlier export may have brought a branch that has since been edited away.
        shown, left = {(message.role, message.text) for message in messages}, abandoned(leaf, parents)
        for key in filter(left.__contains__, turns):
            if (message := _message(turns[key], reading)) and (message.role, message.text) not in shown:
                message.undone = True
                messages.append(message)
        models = (dig(turn, "metadata", "model_slug") for turn in reversed(visible))
        return Session(
            id=chat_id,
            agent="chatgpt",
            messages=messages,
            title=label(chat.get("title")),
            model=label(*models, chat.get("default_model_slug")),
            started_at=moment(chat.get("create_time")),
            resume=f"https://chatgpt.com/c/{quote(chat_id, safe='', errors='replace')}",
        )


def _newest_leaf(turns: dict[str, Record], parents: dict[str, str | None]) -> str | None:
    inner = set(parents.values())
    leaves = [key for key in reversed(turns) if key not in inner]
    return max(leaves, key=lambda key: moment(turns[key].get("create_time")) or 0, default=None)


def _message(turn: Record, reading: Reading) -> Message | None:
    role, content = dig(turn, "author", "role"), record(turn.get("content"))
    kind, at = content.get("content_type"), moment(turn.get("create_time"))
    hidden = dig(turn, "metadata", "is_visually_hidden_from_conversation")
    if not turn or role == "system" or kind in _IGNORED or hidden:
        return None
    if not content.keys() & {"parts", "text", "result"}:
        reading.meet_unknown(f"content {label(kind)}")
    text = text_of(content.get("parts") or content.get("text") or content.get("result"))
    if not (text := _CITATION.sub("", _ENTITY.sub(r"\1", text)).strip()):
        return None
    if role == "tool":
        return Tools().result(text, at, name=dig(turn, "author", "name"))
    if role == "assistant" and turn.get("recipient") not in ("all", None):
        return Tools().call(turn["recipient"], text, at)
    if role in ("user", "assistant"):
        return Message(role, text, at)
    reading.meet_unknown(f"role {label(role)}")
    return None
