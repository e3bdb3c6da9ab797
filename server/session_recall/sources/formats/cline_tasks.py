"""Tasks of the Cline, Roo Code and Kilo Code extensions: what the model saw, and what the panel showed.

The first is the fuller record. The second lends it times, and stands in where the first is missing.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.cline import data_folder
from session_recall.sources.io.content import block_messages, inside, text_of, without, without_reasoning
from session_recall.sources.io.counting import check_content, required_records
from session_recall.sources.io.fields import Record, dig, label, record, string
from session_recall.sources.io.jsonfiles import document, embedded, sidecar, sidecar_list
from session_recall.sources.io.places import EDITORS, editor_folders
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

_API_FILES = ("api_conversation_history.json", "claude_messages.json")
_PANEL_FILE = "ui_messages.json"
_ROO_EXTENSIONS = ("rooveterinaryinc.roo-cline", "kilocode.kilo-code")
_USER_TAGS = ("task", "feedback", "answer", "user_message")
_NOTICES = (
    "[TASK RESUMPTION]",
    "[ERROR]",
    "<explicit_instructions",
    "<file_content",
    "# TODO LIST",
    "# task_progress",
)
_RESULT = regex(r"\[(\w+)(?: for [^\n]*)?\] Result:")
_DENIED = "The user denied this operation."
_FAILURE = regex(
    r'The user denied this operation|The tool execution failed|\{"status":"(?:denied|error)"|Skipping tool '
    r"|Tool (?:\[\w+\] was not executed|was interrupted)|Unable to apply diff|Command failed with exit code"
    r"|Command executed in terminal .*Command execution was not successful"
)
# Tools whose argument is the assistant speaking to the user.
_SPEECH = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
}
_XML_CALL = regex(r"^<([a-z]+(?:_[a-z]+)+)>\s*(?=<[a-z_]+>)", re.MULTILINE)
_XML_ARGUMENT = regex(r"<([a-z_]+)>")
_PANEL_TOOLS = ("tool", "command", "use_mcp_server")
_PANEL_NOTICES = (
    *("api_req_", "checkpoint_", "reasoning", "error", "diff_error", "info", "resume_", "task_progress"),
    *("mcp_server_request_started", "mistake_limit_reached", "auto_approval_", "deleted_api_reqs"),
)


class ClineTasks(Source):
    name = "cline-tasks"
    version = 3
    patterns = tuple(f"*/{name}" for name in (*_API_FILES, _PANEL_FILE))
    has_twins = True

    def roots(self) -> Sequence[Path]:
        extensions = ("saoudrizwan.claude-dev", *_ROO_EXTENSIONS)
        stores = [folder / "globalStorage" for folder in editor_folders(EDITORS)]
        return [data_folder() / "tasks", *(store / name / "tasks" for store in stores for name in extensions)]

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_name("history_item.json"),)

    def recognises(self, probe: Probe) -> bool:
        if probe.has("ts", "type", "say"):
            return True
        opening = text_of(probe.first.get("content"))
        return "role" in probe.first and (probe.path.name in _API_FILES or "<environment_details>" in opening)

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        turns = document(path)
        if not isinstance(turns, list):
            raise SourceError("it is not the list of messages of a Cline or Roo task")
        turns, in_place = required_records(turns, reading), path.name in (*_API_FILES, _PANEL_FILE)
        task_id = path.parent.name if in_place and path.parent.name else reading.file_id(path)
        details = _details(path.parent)
        is_roo = path.with_name("history_item.json").exists() or bool({*_ROO_EXTENSIONS} & {*path.parts})
        parent = label(details.get("parentTaskId"))
        models = [turn.get("model") or dig(turn, "modelInfo", "modelId") for turn in reversed(turns)]
        if any("say" in turn for turn in turns):
            messages = list(_from_panel(turns, reading))
        else:
            messages = list(_from_api(turns, sidecar_list(path.with_name(_PANEL_FILE)), reading))
        yield Session(
            id=task_id,
            agent="roo" if is_roo else "cline",
            messages=[message for message in messages if message.text],
            source="subagent" if parent else "editor",
            project=label(
                details.get("cwdOnTaskInitialization"), details.get("workspace"), details.get("cwd")
            ),
            model=label(*models, details.get("modelId")),
            started_at=moment(task_id) or moment(details.get("createdAt") or details.get("ts")),
            parent_id=parent,
            relation="subagent" if parent else None,
        )


def _details(task: Path) -> Record:
    if own := sidecar(task / "history_item.json"):
        return own
    history = sidecar_list(task.parent.parent / "state" / "taskHistory.json")
    listed = next((item for item in history if label(item.get("id")) == task.name), None)
    return listed or sidecar(task / "task_metadata.json")


def _from_api(turns: list[Record], panel: list[Record], reading: Reading) -> Iterator[Message]:
    # Each user turn starts one request, so the panel's requests give the times if none was lost.
    requests = [moment(entry.get("ts")) for entry in panel if entry.get("say") == "api_req_started"]
    times = iter(requests if len(requests) == sum(turn.get("role") == "user" for turn in turns) else ())
    tools = Tools()
    for turn in turns:
        role, content = turn.get("role"), turn.get("content")
        requested = next(times, None) if role == "user" else None
        at = moment(turn.get("ts")) or requested
        if turn.get("isSummary"):
            yield Message("assistant", text_of(content), at, "summary")
        elif role == "user":
            check_content(content, reading)
            yield from _user_turn(content, at, tools)
        elif role == "assistant":
            check_content(content, reading)
            for block in content if isinstance(content, list) else [content]:
                yield from _assistant_block(block, at, tools)
        elif turn.get("type") != "reasoning":
            reading.meet_unknown(f"role {label(role)}")


def _user_turn(content: object, at: float | None, tools: Tools) -> Iterator[Message]:
    """The user's words are tagged, even when they arrive as the result of a tool."""
    tool: str | None = None
    call_id: str | None = None
    has_spoken = False
    for block in content if isinstance(content, list) else [content]:
        failed = record(block).get("is_error") is True
        if record(block).get("type") == "tool_result":
            result = block_messages("user", [block], at, tools)
            text, tool = (result[0].text, result[0].tool or "tool") if result else ("", tool)
            call_id = label(dig(block, "tool_use_id"))
        else:
            text = text_of(block)
        text = without(text, "environment_details")
        if heading := _RESULT.match(text):
            tool, text = heading[1], text[heading.end() :].strip()
        failed = failed or bool(_FAILURE.match(text))
        tags = _USER_TAGS if tool is None or tool in _SPEECH or text.startswith("The user") else ()
        if typed := next(filter(None, (inside(text, tag) for tag in tags)), None) or _feedback(text):
            has_spoken = True
            if failed and tool and tool not in _SPEECH:
                yield Message("tool", _DENIED, at, "result", tool, call_id=call_id, failed=True)
            yield Message("user", typed, at)
        elif text.startswith(_NOTICES) or tool in _SPEECH:
            continue
        elif tool:
            yield Message("tool", text, at, "result", tool, call_id=call_id, failed=failed)
        elif not has_spoken:
            yield Message("user", text, at)


def _feedback(text: str) -> str:
    """Return what the user typed in allowing or refusing a call, where Roo Code gives that as JSON."""
    verdict = (
        record(embedded(text)) if text.startswith(('{"status":"denied"', '{"status":"approved"')) else {}
    )
    return string(verdict.get("feedback")).strip()


def _assistant_block(block: object, at: float | None, tools: Tools) -> Iterator[Message]:
    if isinstance(block, dict) and block.get("type") == "tool_use":
        yield _call(string(block.get("name")), record(block.get("input")), at, tools, block.get("id"))
        return
    text = without_reasoning(text_of(block))
    position = 0
    while opening := _XML_CALL.search(text, position):
        yield Message("assistant", text[position : opening.start()].strip(), at)
        body, position = _until(text, opening.end(), f"</{opening[1]}>")
        yield _call(opening[1], dict(_xml_arguments(body)), at, tools)
    yield Message("assistant", text[position:].strip(), at)


def _xml_arguments(body: str) -> Iterator[tuple[str, str]]:
    position = 0
    while opening := _XML_ARGUMENT.search(body, position):
        position = opening.end()
        # Roo wraps the paths of several files in <args><file>.
        if opening[1] not in ("args", "file"):
            value, position = _until(body, position, f"</{opening[1]}>")
            yield opening[1], value.strip()


def _until(text: str, start: int, closing: str) -> tuple[str, int]:
    end = text.find(closing, start)
    return (text[start:], len(text)) if end < 0 else (text[start:end], end + len(closing))


def _call(name: str, arguments: Record, at: float | None, tools: Tools, call_id: object = None) -> Message:
    call = tools.call(name, arguments, at, call_id)
    spoken = string(arguments.get(_SPEECH[name])).strip() if name in _SPEECH else ""
    return Message("assistant", spoken, at) if spoken else call


def _from_panel(entries: list[Record], reading: Reading) -> Iterator[Message]:
    tools, last_tool = Tools(), None
    for index, entry in enumerate(entries):
        kind, at = entry.get("say") or entry.get("ask"), moment(entry.get("ts"))
        text = string(entry.get("text")).strip()
        body = record(embedded(text))
        if entry.get("partial") or not text:
            continue
        if kind in ("task", "user_feedback") or (index == 0 and kind == "text"):
            yield Message("user", text, at)
        elif kind in ("text", "completion_result"):
            yield Message("assistant", text, at)
        elif kind in ("followup", "plan_mode_respond"):
            yield Message("assistant", label(body.get("question"), body.get("response")) or text, at)
        elif kind in _PANEL_TOOLS:
            last_tool = label(body.get("tool"), body.get("toolName"), kind)
            yield tools.call(last_tool, text, at)
        elif kind in ("command_output", "mcp_server_response"):
            yield tools.result(text, at, name=last_tool)
        elif not string(kind).startswith(_PANEL_NOTICES):
            reading.meet_unknown(f"entry {label(kind)}")
