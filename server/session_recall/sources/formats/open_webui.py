"""The chat export of Open WebUI: each chat is a tree, of which one path is what the user sees."""

from collections.abc import Iterable, Iterator

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.web_export import WebExport
from session_recall.sources.io.content import text_of, without_reasoning
from session_recall.sources.io.counting import NO_LIST, check_content, required_records, required_text
from session_recall.sources.io.fields import Record, dig, label, record, string
from session_recall.sources.io.jsonfiles import loads
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.sources.io.trees import abandoned, path_to
from session_recall.text.patterns import regex

# Stands above the first prompt, which has siblings once it is edited.
_ROOT = ""
_DETAILS = regex(r'<details type="(reasoning|tool_calls|code_interpreter)"([^<>]*)>')
_ATTRIBUTE = regex(r' (\w+)="([^"]*)"')
_SUMMARY = regex(r"<summary>[^<]*</summary>")


class OpenWebUi(WebExport):
    name = "open-webui"
    version = 2
    mark = "chat"

    def wrote(self, items: Iterable[Record]) -> bool:
        return any("currentId" in record(dig(item, self.mark, "history")) for item in items)

    def session(self, chat: Record, reading: Reading) -> Session | None:
        if not (chat_id := label(chat.get("id"), dig(chat, "chat", "id"))):
            return None
        history = record(dig(chat, "chat", "history"))
        if not isinstance(history.get("messages"), dict):
            reading.skip(NO_LIST)
        turns = {key: record(turn) for key, turn in record(history.get("messages")).items() if key != _ROOT}
        parents = {key: label(turn.get("parentId")) or _ROOT for key, turn in turns.items()}
        leaf = label(history.get("currentId"))
        leaf = leaf if leaf in turns else next(reversed(turns), None)
        visible, left = _visible(turns, parents, leaf), abandoned(leaf, parents)
        messages = [message for key in visible for message in _messages(turns[key], reading)]
        # An earlier export may have brought a branch that has since been edited away.
        shown, hidden = {(message.role, message.text) for message in messages}, turns.keys() - visible
        for key in filter(hidden.__contains__, turns):
            if key not in left:
                reading.skip("a message that is not linked to its conversation")
                continue
            for message in _messages(turns[key], reading):
                if (message.role, message.text) not in shown:
                    message.undone = True
                    messages.append(message)
        title = label(chat.get("title"))
        return Session(
            id=chat_id,
            agent="open-webui",
            messages=messages,
            title=None if title == "New Chat" else title,
            model=label(*(turns[key].get("model") for key in reversed(visible))),
            started_at=moment(chat.get("created_at")),
        )


def _visible(turns: dict[str, Record], parents: dict[str, str], leaf: str | None) -> list[str]:
    """Return the path to the leaf and, where several models answered side by side, each one's last reply."""
    columns: dict[str, dict[str, str]] = {}
    path = [key for key in path_to(leaf, parents) if key in turns]
    for key in (*turns, *path):
        columns.setdefault(parents[key], {})[label(turns[key].get("modelIdx")) or "0"] = key
    return [beside for key in path for beside in columns[parents[key]].values()]


def _messages(turn: Record, reading: Reading) -> list[Message]:
    role, at = turn.get("role"), moment(turn.get("timestamp"))
    found: Iterable[Message] = ()
    if role == "assistant" and turn.get("output"):
        found = _output(turn["output"], at, reading)
    elif role == "assistant":
        found = _marked_up(required_text(turn.get("content"), reading), at)
    elif role == "user":
        # Timers and subagents report back in the user's role.
        if not dig(turn, "meta", "internal"):
            found = [Message("user", required_text(turn.get("content"), reading), at)]
    elif role != "system":
        reading.meet_unknown(f"role {label(role)}")
    return [message for message in found if message.text]


def _output(output: object, at: float | None, reading: Reading) -> Iterator[Message]:
    """Yield a reply that is kept as the items of OpenAI's Responses API."""
    tools = Tools()
    for item in required_records(output, reading):
        kind = item.get("type")
        if kind == "message":
            check_content(item.get("content"), reading)
            yield Message("assistant", text_of(item.get("content")), at)
        elif kind == "function_call":
            yield tools.call(item.get("name"), item.get("arguments"), at, item.get("call_id"))
        elif kind == "function_call_output":
            yield tools.result(item.get("output"), at, item.get("call_id"))
        elif kind == "open_webui:code_interpreter":
            yield tools.call("code_interpreter", item.get("code"), at)
            yield tools.result(item.get("output"), at)
        elif kind != "reasoning":
            reading.meet_unknown(f"block {label(kind)}")


def _marked_up(content: str, at: float | None) -> Iterator[Message]:
    """Yield a reply of earlier releases, which holds its reasoning and its calls as HTML."""
    import html  # Slow to import, and every sync loads this reader.

    tools, position = Tools(), 0
    while opening := _DETAILS.search(content, position):
        yield Message("assistant", without_reasoning(content[position : opening.start()]), at)
        end = content.find("</details>", opening.end())
        end = len(content) if end < 0 else end
        fields = {name: html.unescape(value) for name, value in _ATTRIBUTE.findall(opening[2])}
        if opening[1] == "tool_calls":
            yield tools.call(fields.get("name"), _decoded(fields.get("arguments")), at)
            yield tools.result(_decoded(fields.get("result")), at)
        elif opening[1] == "code_interpreter":
            yield tools.call(opening[1], _SUMMARY.sub("", content[opening.end() : end]).strip(), at)
            yield tools.result(_decoded(fields.get("output")), at)
        position = end + len("</details>")
    yield Message("assistant", without_reasoning(content[position:]), at)


def _decoded(attribute: str | None) -> object:
    try:
        return loads(string(attribute))
    except (ValueError, RecursionError):
        return attribute
