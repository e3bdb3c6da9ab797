"""Kimi CLI, which came before Kimi Code: a log of the events that its interface was sent.

Early releases kept only the model's context, which is read where there is no such log.
"""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Kind, Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.kimi import check_protocol, spoken, tool_output
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import openai_calls, without
from session_recall.sources.io.fields import Record, command, dig, label, record, records, string
from session_recall.sources.io.jsonfiles import sidecar
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools

_IGNORED = (
    *("TurnEnd", "StepBegin", "StepInterrupted", "StepRetry", "StatusUpdate", "Notification", "PlanDisplay"),
    *("CompactionBegin", "CompactionEnd", "MCPLoadingBegin", "MCPLoadingEnd", "BtwBegin", "BtwEnd"),
    *("HookTriggered", "HookResolved", "HookRequest", "QuestionRequest", "ToolCallRequest", "SubagentEvent"),
    *("ApprovalRequest", "ApprovalResponse", "ApprovalRequestResolved"),
)
_CONTEXT_MARKS = ("_system_prompt", "_checkpoint", "_usage")
_COMPACTED = "<system>Previous context has been compacted."


class KimiCli(LogSource):
    name = "kimi-cli"
    version = 3
    patterns = ("*/*/wire.jsonl", "*/*/subagents/*/wire.jsonl", "*/*/context.jsonl")
    has_twins = True

    def roots(self) -> Sequence[Path]:
        return (configured("KIMI_SHARE_DIR", Path.home() / ".kimi") / "sessions",)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_name("state.json"),)

    def recognises(self, probe: Probe) -> bool:
        return any(
            ("timestamp" in line and "payload" in record(line.get("message")))
            or line.get("role") in _CONTEXT_MARKS
            for line in probe.records
        )

    def sessions(self, log: Log) -> Iterator[Session]:
        session, tools = _describe(log), Tools(log.state.get("calls"))
        for line in _with_whole_calls(log):
            read = _context_messages if "role" in line else _messages
            session.messages += with_replies(read(line, tools, log.reading))
        log.state["calls"] = tools.pending
        yield session


def _with_whole_calls(log: Log) -> list[Record]:
    """Return the records, with each call's arguments joined where another event came between them."""
    lines: list[Record] = []
    call: Record | None = None
    for line in log:
        kind, payload = dig(line, "message", "type"), record(dig(line, "message", "payload"))
        if kind == "ToolCall":
            call = record(payload.get("function"))
        if kind == "ToolCallPart" and call is not None:
            call["arguments"] = string(call.get("arguments")) + string(payload.get("arguments_part"))
        elif kind == "ToolCallPart" and log.resumed:
            raise StartOver
        else:
            lines.append(line)
    return lines


def _describe(log: Log) -> Session:
    session = Session(log.reading.file_id(log.path), "kimi", source="cli", appended=log.resumed)
    places = ("sessions/*/*/wire.jsonl", "*/subagents/*/wire.jsonl", "sessions/*/*/context.jsonl")
    if not any(map(log.path.match, places)):
        return session
    folder = log.path.parent
    session.id, session.title = folder.name, label(sidecar(folder / "state.json").get("custom_title"))
    if folder.parent.name == "subagents":
        folder = folder.parent.parent
        session.id, session.source = f"{folder.name}-{session.id}", "subagent"
        session.parent_id, session.relation = folder.name, "subagent"
    session.project = _project(folder.parent)
    session.resume = command("kimi", "--session", folder.name, folder=session.project)
    return session


def _project(group: Path) -> str | None:
    """Return the working folder whose hash names this group of sessions."""
    for entry in records(sidecar(group.parent.parent / "kimi.json").get("work_dirs")):
        path = string(entry.get("path"))
        if hashlib.md5(path.encode(errors="replace"), usedforsecurity=False).hexdigest() == group.name:
            return path
    return None


def _context_messages(line: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    role, content = line["role"], line.get("content")
    if role == "tool":
        yield tools.result(tool_output(content), None, line.get("tool_call_id"))
    elif role in ("user", "assistant"):
        text = spoken(content or "", reading)
        kind: Kind = "summary" if text.startswith(_COMPACTED) else "turn"
        yield Message(role, without(text, "system-reminder", "system"), None, kind)
        yield from openai_calls(line.get("tool_calls"), None, tools)
    elif role not in _CONTEXT_MARKS:
        reading.meet_unknown(f"role {label(role)}")


def _messages(line: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    kind, payload = dig(line, "message", "type"), record(dig(line, "message", "payload"))
    at = moment(line.get("timestamp"))
    if line.get("type") == "metadata":
        check_protocol(line, reading, ("1", "2"))
    elif kind in ("TurnBegin", "SteerInput"):
        text = without(spoken(payload.get("user_input"), reading), "system-reminder", "system")
        if not text.startswith("[Imported context from "):
            yield Message("user", text, at)
    elif kind == "ContentPart":
        yield Message("assistant", spoken(payload, reading), at)
    elif kind == "ToolCall":
        yield from openai_calls([payload], at, tools)
    elif kind == "ToolResult":
        returned = record(payload.get("return_value"))
        output = tool_output(returned.get("output")) or returned.get("message")
        yield tools.result(output, at, payload.get("tool_call_id"), failed=returned.get("is_error") is True)
    elif kind not in _IGNORED:
        reading.meet_unknown(label(kind))
