"""Antigravity: the plain log of steps that its editor and its CLI write beside their encrypted store."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Session
from session_recall.sources.io.content import without
from session_recall.sources.io.counting import required_records, required_text
from session_recall.sources.io.fields import Record, command, label, local_path, record, string
from session_recall.sources.io.jsonfiles import loads
from session_recall.sources.io.log import Log, LogSource
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

_CLI = "antigravity-cli"
# `transcript.jsonl` cuts long fields short and encodes each argument as JSON. This one does neither.
_FULL = "transcript_full.jsonl"
_RESULTS = (
    *("RUN_COMMAND", "VIEW_FILE", "CODE_ACTION", "GREP_SEARCH", "LIST_DIRECTORY", "SEARCH_WEB"),
    *("READ_URL_CONTENT", "INVOKE_SUBAGENT", "ASK_QUESTION", "MCP_TOOL", "GENERIC"),
)
_IGNORED = (
    *("CONVERSATION_HISTORY", "KNOWLEDGE_ARTIFACTS", "EPHEMERAL_MESSAGE", "SYSTEM_MESSAGE", "ERROR_MESSAGE"),
)
_FAILED = ("The command failed with exit code", "Encountered error in step execution")
_FILE_ARGUMENTS = ("AbsolutePath", "TargetFile")
_RESULT_TIMES = regex(r"\A(?:(?:Created|Completed) At: .*\n?)+")
_OBJECTIVE = regex(r"^# USER Objective:\n(.+)", re.MULTILINE)


class Antigravity(LogSource):
    name = "antigravity"
    version = 2
    patterns = ("*/.system_generated/logs/transcript.jsonl", f"*/.system_generated/logs/{_FULL}")
    has_twins = True

    def roots(self) -> Sequence[Path]:
        return [Path.home() / ".gemini" / app / "brain" for app in ("antigravity", "antigravity-ide", _CLI)]

    def recognises(self, probe: Probe) -> bool:
        return probe.has("step_index", "source", "type")

    def sessions(self, log: Log) -> Iterator[Session]:
        session, tools = _describe(log), Tools(log.state.get("calls"))
        for step in log:
            session.messages += [message for message in _messages(step, tools, log) if message.text]
            if step.get("type") == "CHECKPOINT" and (found := _OBJECTIVE.search(string(step.get("content")))):
                session.title = label(found[1])
        log.state["calls"] = tools.pending
        yield session


def _describe(log: Log) -> Session:
    session = Session(log.reading.file_id(log.path), "antigravity", appended=log.resumed)
    if log.path.match("*/.system_generated/logs/*"):
        folder = log.path.parents[2]
        session.id = folder.name or session.id
        if folder.parent.parent.name == _CLI:
            session.source, session.resume = "cli", command("agy", "--conversation", session.id)
    return session


def _messages(step: Record, tools: Tools, log: Log) -> Iterator[Message]:
    reading = log.reading
    kind, at, content = step.get("type"), moment(step.get("created_at")), step.get("content")
    if kind == "USER_INPUT":
        yield Message("user", _typed(required_text(content, reading)), at)
    elif kind == "PLANNER_RESPONSE":
        if "content" in step or not (step.get("tool_calls") or step.get("thinking")):
            yield Message("assistant", required_text(content, reading), at)
        tools.pending.clear()
        for number, call in enumerate(required_records(step.get("tool_calls", []), reading)):
            call_id = f"{label(step.get('step_index'))}.{number}"
            yield _call(call, call_id, at, tools, is_encoded=log.path.name != _FULL)
    elif kind in _RESULTS or (kind == "ERROR_MESSAGE" and tools.pending):
        yield _result(step, at, tools)
    elif kind == "CHECKPOINT":
        # The first is written after the opening exchange, only to name the conversation.
        if not string(content).startswith("{{ CHECKPOINT 0 }}"):
            yield Message("assistant", string(content).strip(), at, "summary")
    elif kind not in _IGNORED:
        reading.meet_unknown(label(kind))


def _typed(text: str) -> str:
    _, opened, request = text.partition("<USER_REQUEST>")
    if opened:
        text = request.rsplit("</USER_REQUEST>", 1)[0]
    return without(text, "ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")


def _result(step: Record, at: float | None, tools: Tools) -> Message:
    """Calls have no ids of their own, and are answered in the order in which they were made."""
    kind, text = string(step["type"]), _RESULT_TIMES.sub("", string(step.get("content"))).strip()
    failed = (
        kind == "ERROR_MESSAGE" or step.get("status") in ("ERROR", "CANCELED") or text.startswith(_FAILED)
    )
    return tools.result(text, at, next(iter(tools.pending), None), kind.lower(), failed=failed)


def _call(call: Record, call_id: str, at: float | None, tools: Tools, *, is_encoded: bool) -> Message:
    arguments = record(call.get("args"))
    if is_encoded:
        arguments = {name: _decoded(value) for name, value in arguments.items()}
    message = tools.call(call.get("name"), arguments, at, call_id)
    message.files += tuple(path for name in _FILE_ARGUMENTS if (path := local_path(arguments.get(name))))
    return message


def _decoded(value: object) -> object:
    """Return an argument that was written as JSON inside a string. One that was cut short stays as it is."""
    if not (isinstance(value, str) and value.startswith(('"', "[", "{"))):
        return value
    try:
        return loads(value)
    except (ValueError, RecursionError):
        return value
