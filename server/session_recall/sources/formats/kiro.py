"""Kiro CLI 2: a log of prompts, replies and results, with the session's details in a file beside it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Role, Session
from session_recall.sources.base import Reading
from session_recall.sources.io.counting import required_records, required_text
from session_recall.sources.io.fields import Record, command, dig, label, record, records, string
from session_recall.sources.io.jsonfiles import sidecar
from session_recall.sources.io.log import Log, LogSource
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools

_ROLES: dict[str | None, Role] = {"Prompt": "user", "AssistantMessage": "assistant", "ToolResults": "tool"}


class Kiro(LogSource):
    name = "kiro"
    version = 2
    patterns = ("*.jsonl",)

    def roots(self) -> Sequence[Path]:
        return (configured("KIRO_HOME", Path.home() / ".kiro") / "sessions" / "cli",)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_suffix(".json"),)

    def recognises(self, probe: Probe) -> bool:
        return any("version" in line and label(line.get("kind")) in _ROLES for line in probe.records)

    def sessions(self, log: Log) -> Iterator[Session]:
        details, tools = sidecar(log.path.with_suffix(".json")), Tools(log.state.get("calls"))
        session = Session(log.reading.file_id(log.path), "kiro", source="cli", appended=log.resumed)
        session.title, session.project = label(details.get("title")), label(details.get("cwd"))
        session.model = label(dig(details, "session_state", "rts_model_state", "model_info", "model_id"))
        session.started_at = moment(details.get("created_at"))
        if log.path.parent.name == "cli" or details.get("session_id") == log.path.stem:
            session.id = log.path.stem
            session.resume = command("kiro-cli", "chat", "--resume-id", session.id, folder=session.project)
        for line in log:
            session.messages += [message for message in _messages(line, tools, log.reading) if message.text]
        log.state["calls"] = tools.pending
        yield session


def _messages(line: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    if line.get("version") != "v1":
        reading.meet_unknown(f"version {label(line.get('version'))}")
    if not (role := _ROLES.get(label(line.get("kind")))):
        reading.meet_unknown(label(line.get("kind")))
        return
    # Only a prompt has a time.
    at = moment(dig(line, "data", "meta", "timestamp"))
    for block in required_records(dig(line, "data", "content"), reading):
        kind, data = block.get("kind"), record(block.get("data"))
        if kind == "text" and role != "tool":
            yield Message(role, required_text(block.get("data"), reading), at)
        elif kind == "toolUse":
            yield _call(data, at, tools)
        elif kind == "toolResult":
            yield _result(data, at, tools)
        elif kind not in ("thinking", "image"):
            reading.meet_unknown(f"block {label(kind)}")


def _result(result: Record, at: float | None, tools: Tools) -> Message:
    output = [part.get("data") for part in records(result.get("content")) if part.get("kind") != "image"]
    # The status is written as "exit status: 1", and on Windows as "exit code: 1".
    endings = (string(dig(part, "exit_status")).rpartition(" ")[2] for part in output)
    failed = result.get("status") == "error" or any(ending not in ("", "0") for ending in endings)
    return tools.result(output[0] if len(output) == 1 else output, at, result.get("toolUseId"), failed=failed)


def _call(use: Record, at: float | None, tools: Tools) -> Message:
    message = tools.call(use.get("name"), use.get("input"), at, use.get("toolUseId"))
    # One call of `read` lists several operations, on files or on folders.
    for operation in records(dig(use, "input", "operations")):
        if operation.get("mode") != "Directory" and (path := label(operation.get("path"))):
            message.files += (path,)
    return message
