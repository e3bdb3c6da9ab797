"""The data export of ChatGPT: each chat is a tree, of which one path is what the user sees."""

from urllib.parse import quote

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.web_export import WebExport
from session_recall.sources.io.content import text_of
from session_recall.sources.io.counting import NO_CONTENT, NO_LIST, check_content
from session_recall.sources.io.fields import Record, dig, label, record
from session_recall.sources.io.jsonfiles import embedded
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.sources.io.trees import abandoned, path_to
from session_recall.text.patterns import regex

_IGNORED = (
    "thoughts",
    "reasoning_recap",
    "user_editable_context",
    "model_editable_context",
    "app_pairing_content",
)
_NODE_FIELDS = {"id", "parent", "children", "message"}
# A named entity is words of the sentence, wrapped like a citation.
_ENTITY = regex(r'\ue200entity\ue202\["[^"\ue201]*", ?"([^"\ue201]*)"[^\ue200\ue201]*\ue201')
_CITATION = regex(r"\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[\d:]+†[^【】]*】")


class ChatGpt(WebExport):
    name = "chatgpt"
    version = 2
    mark = "mapping"

    def session(self, chat: Record, reading: Reading) -> Session | None:
        if not (chat_id := label(chat.get("conversation_id"), chat.get("id"), chat.get("current_node"))):
            return None
        if "mapping" not in chat or not isinstance(chat["mapping"] or {}, dict):
            reading.skip(NO_LIST)
        nodes = record(chat.get("mapping"))
        parents = {key: label(dig(node, "parent")) for key, node in nodes.items()}
        turns = {key: _turn(node, reading) for key, node in nodes.items()}
        leaf = label(chat.get("current_node"))
        leaf = leaf if leaf in nodes else _newest_leaf(turns, parents)
        visible = {key: turns[key] for key in path_to(leaf, parents) if key in turns}
        messages = [message for turn in visible.values() if (message := _message(turn, reading))]
        # An earlier export may have brought a branch that has since been edited away.
        shown, left = {(message.role, message.text) for message in messages}, abandoned(leaf, parents)
        for key in filter(left.__contains__, turns):
            if (message := _message(turns[key], reading)) and (message.role, message.text) not in shown:
                message.undone = True
                messages.append(message)
        for key in turns.keys() - visible.keys() - left:
            if _message(turns[key], reading):
                reading.skip("a message that is not linked to its conversation")
        models = (dig(turn, "metadata", "model_slug") for turn in reversed(visible.values()))
        return Session(
            id=chat_id,
            agent="chatgpt",
            messages=messages,
            title=label(chat.get("title")),
            model=label(*models, chat.get("default_model_slug")),
            started_at=moment(chat.get("create_time")),
            resume=f"https://chatgpt.com/c/{quote(chat_id, safe='', errors='replace')}",
        )


def _turn(node: object, reading: Reading) -> Record:
    """Return a node's message or, where that only shows a Deep Research report, the report."""
    turn = dig(node, "message")
    is_empty = turn is None and isinstance(node, dict) and node.keys() <= _NODE_FIELDS
    if not (is_empty or isinstance(turn, dict)):
        reading.skip(NO_CONTENT)
    widget = embedded(dig(turn, "metadata", "chatgpt_sdk", "widget_state"))
    return record(dig(widget, "report_message") or turn)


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
    body = content.get("parts") or content.get("text") or content.get("result") or ""
    check_content(body, reading)
    text = text_of(body)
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
