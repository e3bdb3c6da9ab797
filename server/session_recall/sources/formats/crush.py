"""Crush: a database in each project, and a list of those projects in the user's data folder."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.formats.session_table import SessionTable
from session_recall.sources.io.counting import required_records, required_text
from session_recall.sources.io.database import Database
from session_recall.sources.io.fields import Record, command, label, record, records, string
from session_recall.sources.io.jsonfiles import embedded, sidecar
from session_recall.sources.io.places import configured, local_app_data
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

_MESSAGE = ("id", "role", "parts", "model", "created_at", "is_summary_message")
_PLACEHOLDER_TITLES = ("New Session", "Untitled Session")
_IGNORED_PARTS = ("reasoning", "image_url", "binary", "finish", "shell_command")
_EXITED = regex(
    r"(?:^Exit code [1-9]\d*|^Command was aborted before completion)\s*(?:<cwd>.*</cwd>)?\Z", re.MULTILINE
)
# After compacting in the middle of a task, Crush sends the prompt again with this before it.
_REPEATED_PROMPT = "The previous session was interrupted because it got too long"


def _projects() -> dict[Path, str | None]:
    """Return the working folder of each data folder that Crush has used."""
    windows = local_app_data() if sys.platform == "win32" else []
    data = configured("XDG_DATA_HOME", next(iter(windows), Path.home() / ".local/share"))
    listed = sidecar(configured("CRUSH_GLOBAL_DATA", data / "crush") / "projects.json")
    return {
        Path(string(project.get("path")), folder): label(project.get("path"))
        for project in records(listed.get("projects"))
        if (folder := label(project.get("data_dir"))) and folder.isprintable()
    }


class Crush(SessionTable):
    name = "crush"
    version = 2
    patterns = ("crush.db",)
    mark = ("sessions", "summary_message_id")
    columns = ("id", "parent_session_id", "title", "created_at", "updated_at", "summary_message_id")
    # A reply is rewritten as it streams in, and its time counts whole seconds.
    extent = "SELECT count(*), total(updated_at), count(finished_at) FROM messages WHERE session_id = ?"

    def roots(self) -> Sequence[Path]:
        return [folder for folder in _projects() if folder.is_absolute()]

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        folder = (reading.real_path or path).absolute().parent
        project = _projects().get(folder, str(folder.parent) if folder.name == ".crush" else None)
        for session in super().read(path, reading):
            session.project = project
            session.resume = command("crush", "--session", session.id, folder=project)
            yield session

    def session(self, database: Database, head: Record, reading: Reading) -> Session:
        session = Session(self.session_id(head), "crush", source="cli", started_at=moment(head["created_at"]))
        session.title = None if head["title"] in _PLACEHOLDER_TITLES else label(head["title"])
        if parent := label(head["parent_session_id"]):
            session.source, session.relation, session.parent_id = "subagent", "subagent", parent
        tools, clause = Tools(), "WHERE session_id = ? ORDER BY created_at, rowid"
        for row in database.records("messages", _MESSAGE, clause, head["id"]):
            session.model = label(row["model"]) or session.model
            is_summary = bool(row["is_summary_message"]) or row["id"] == head["summary_message_id"]
            session.messages += with_replies(_messages(row, tools, reading, is_summary=is_summary))
        return session


def _messages(row: Record, tools: Tools, reading: Reading, *, is_summary: bool) -> Iterator[Message]:
    role, at = row["role"], moment(row["created_at"])
    for part in required_records(embedded(row["parts"]), reading):
        kind, data = part.get("type"), record(part.get("data"))
        if kind == "text":
            text = required_text(data.get("text"), reading)
            if role not in ("user", "assistant", "system"):
                reading.meet_unknown(f"role {label(role)}")
            elif role != "system" and text and not text.startswith(_REPEATED_PROMPT):
                yield Message(role, text, at, "summary" if is_summary else "turn")
        elif kind == "tool_call":
            yield tools.call(data.get("name"), data.get("input"), at, data.get("id"))
        elif kind == "tool_result":
            output, name = data.get("content"), data.get("name")
            failed = data.get("is_error") is True or (name == "bash" and bool(_EXITED.search(string(output))))
            yield tools.result(output, at, data.get("tool_call_id"), name, failed=failed)
        elif kind not in _IGNORED_PARTS:
            reading.meet_unknown(f"part {label(kind)}")
