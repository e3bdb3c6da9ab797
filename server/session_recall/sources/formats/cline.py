"""Cline's CLI and SDK: Anthropic messages in one file, beside a manifest."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.content import block_messages, inside, without
from session_recall.sources.io.counting import check_content, check_version, required_records
from session_recall.sources.io.fields import Record, command, dig, label, record, records, string
from session_recall.sources.io.jsonfiles import document, embedded, sidecar
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools


def data_folder() -> Path:
    return configured("CLINE_DATA_DIR", configured("CLINE_DIR", Path.home() / ".cline") / "data")


class Cline(Source):
    name = "cline"
    version = 3
    patterns = ("*/*.messages.json",)

    def roots(self) -> Sequence[Path]:
        return (configured("CLINE_SESSION_DATA_DIR", data_folder() / "sessions"),)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_name(f"{path.parent.name}.json"),)

    def recognises(self, probe: Probe) -> bool:
        return probe.has("version", "sessionId", "messages")

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        whole, manifest = record(document(path)), sidecar(self.companions(path)[0])
        check_version(whole.get("version"), 1, reading)
        if not isinstance(whole.get("messages"), list):
            raise SourceError("it lacks the messages of a Cline session")
        name, tools = path.name.removesuffix(".messages.json"), Tools()
        turns = required_records(whole["messages"], reading)
        session = Session(
            id=label(whole.get("sessionId")) or name,
            agent="cline",
            messages=[message for turn in turns for message in _messages(turn, tools, reading)],
            title=label(dig(manifest, "metadata", "title")),
            source="cli",
            project=label(manifest.get("cwd"), manifest.get("workspace_root")),
            model=label(*(dig(turn, "modelInfo", "id") for turn in reversed(turns)), manifest.get("model")),
            branch=label(dig(manifest, "metadata", "git", "branch")),
            repository=label(dig(manifest, "metadata", "git", "url")),
            started_at=moment(manifest.get("started_at") or manifest.get("created_at")),
        )
        session.started_at = session.started_at or next((m.at for m in session.messages if m.at), None)
        if whole.get("agent") in ("subagent", "teammate"):
            session.source = "subagent"
            # A child's file lies in the folder of the session that started it.
            if name != (parent := path.parent.name):
                session.id = f"{name}-{parent}" if session.id == parent else session.id
                session.title, session.relation, session.parent_id = None, "subagent", parent
        session.resume = command("cline", "--id", session.parent_id or session.id)
        yield session


def _messages(turn: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    role, content, at = turn.get("role"), turn.get("content"), moment(turn.get("ts"))
    check_content(content, reading)
    if role == "assistant":
        yield from block_messages("assistant", content, at, tools)
        for block in records(content):
            if block.get("name") == "submit_and_exit" and (answer := label(dig(block, "input", "summary"))):
                yield Message("assistant", answer, at)
    elif role == "user":
        # Cline's own reminders to the model belong to no run of the user's.
        is_notice = dig(turn, "metadata", "userRunSpan") == 0
        failed = {string(block.get("tool_use_id")) for block in records(content) if _has_failed(block)}
        for message in block_messages("user", content, at, tools, _typed):
            message.failed |= message.call_id in failed
            if message.role == "tool" or not is_notice:
                yield message
            if message.tool == "ask_question" and not message.failed:
                yield Message("user", message.text, at)
        for block in records(content):
            if block.get("type") == "file" and (body := string(block.get("content"))):
                path = label(block.get("path"))
                yield Message("user", body, at, "attachment", files=(path,) if path else ())
    else:
        reading.meet_unknown(f"role {label(role)}")


def _has_failed(result: Record) -> bool:
    """A tool reports on each file or command that it was given."""
    reports = embedded(result.get("content"))
    return any(report.get("success") is False for report in records(reports) or [record(reports)])


def _typed(text: str) -> str:
    text = without(text, "mode_notice")
    typed = inside(text, "user_input")
    return text if typed is None else typed
