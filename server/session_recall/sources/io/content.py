"""Message content in the shapes that most formats share: strings, typed blocks and OpenAI's messages."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from session_recall.model.transcript import Message, Role
from session_recall.sources.io.fields import Record, record, records, string
from session_recall.sources.io.tools import Tools

Clean = Callable[[str], str]

TEXT_BLOCKS = (None, "text", "Text", "input_text", "output_text", "voice_note", "audio_transcription")
CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use", "toolCall")
RESULT_BLOCKS = ("tool_result", "mcp_tool_result")


def text_of(content: object, clean: Clean = str.strip) -> str:
    """The words in a string, a part or a list of parts. `clean` sees each part on its own."""
    if isinstance(content, str):
        return clean(content)
    parts = content if isinstance(content, list) else (content,)
    return "\n\n".join([text for part in parts if (text := clean(_part_text(part)))])


def _part_text(part: object) -> str:
    if not isinstance(part, dict):
        return string(part)
    if part.get("type") not in TEXT_BLOCKS or part.get("thought"):
        return ""
    return string(part.get("text")) or string(part.get("value"))


def block_messages(
    role: Role, content: object, at: float | None, tools: Tools, clean: Clean = str.strip
) -> list[Message]:
    """Anthropic-style content, in order. Text blocks that touch make one message."""
    if type(content) is str:
        return [Message(role, text, at)] if (text := clean(content)) else []
    messages: list[Message] = []
    blocks: list[Any] = content if type(content) is list else [content]
    for block in blocks:
        kind = block.get("type") if type(block) is dict else None
        if kind == "text" and not messages and type(words := block.get("text")) is str:
            messages = [Message(role, text, at)] if (text := clean(words)) else []
        elif kind in CALL_BLOCKS:
            arguments = block.get("input", block.get("arguments"))
            messages.append(tools.call(block.get("name"), arguments, at, block.get("id")))
        elif kind in RESULT_BLOCKS:
            call_id, failed = block.get("tool_use_id"), block.get("is_error") is True
            result = tools.result(block.get("content"), at, call_id, block.get("name"), failed=failed)
            if result.text:
                messages.append(result)
        elif text := clean(_part_text(block)):
            if messages and messages[-1].kind == "turn":
                messages[-1].text += f"\n\n{text}"
            else:
                messages.append(Message(role, text, at))
    return messages


def openai_calls(calls: object, at: float | None, tools: Tools) -> Iterator[Message]:
    for call in records(calls):
        function: Record = record(call.get("function")) or call
        arguments = function.get("arguments", function.get("args"))
        yield tools.call(function.get("name"), arguments, at, call.get("id") or call.get("call_id"))


def inside(text: str, tag: str) -> str | None:
    """What the first `<tag>` holds, or None if there is none."""
    opening = re.search(rf"<{tag}(?: [^<>]*)?>", text)
    return text[opening.end() :].partition(f"</{tag}>")[0].strip() if opening else None


def without(text: str, *tags: str) -> str:
    """The text with these elements cut out. A tag that is never closed is only being talked about."""
    for tag in tags if "<" in text else ():
        *closed, last = text.split(f"</{tag}>")
        if closed:
            cuts = (piece.partition(f"<{tag}>") for piece in closed)
            text = "".join(kept if opened else f"{kept}</{tag}>" for kept, opened, _ in cuts) + last
    return text.strip()


def without_reasoning(text: str) -> str:
    return without(text, "think", "thinking", "REASONING_SCRATCHPAD")
