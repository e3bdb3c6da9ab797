"""Goose: one database, whose messages are lists of MCP content, each marked with who may see it."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.session_table import SessionTable
from session_recall.sources.io.content import text_of
from session_recall.sources.io.counting import required_records, required_text
from session_recall.sources.io.database import Database
from session_recall.sources.io.fields import Record, command, dig, digest, items, label, record, string
from session_recall.sources.io.jsonfiles import embedded
from session_recall.sources.io.places import app_data, configured, data_home
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools

_MESSAGE = ("role", "content_json", "created_timestamp", "metadata_json")
_SOURCES: dict[str | None, str] = {"scheduled": "cron", "sub_agent": "subagent", "hidden": "tool"}
_PLACEHOLDER_TITLES = ("CLI Session", "New Chat")
_IGNORED_BLOCKS = (
    *("thinking", "redactedThinking", "reasoning", "image", "document", "error", "systemNotification"),
    *("toolConfirmationRequest", "actionRequired", "frontendToolRequest"),
    *("contextLengthExceeded", "summarizationRequested", "conversationCompacted"),
)


class Goose(SessionTable):
    name = "goose"
    version = 2
    patterns = ("sessions.db",)
    mark = ("messages", "content_json")
    columns = (
        *("id", "name", "description", "session_type", "working_dir", "created_at", "updated_at"),
        *("model_config_json", "parent_session_id"),
    )
    extent = "SELECT count(*), max(id) FROM messages WHERE session_id = ?"

    def roots(self) -> Sequence[Path]:
        if os.environ.get("GOOSE_PATH_ROOT"):
            data = configured("GOOSE_PATH_ROOT", Path()) / "data"
        elif sys.platform == "win32":
            data = app_data() / "Block/goose/data"
        else:
            data = data_home() / "goose"
        return (data / "sessions",)

    def session_id(self, head: Record) -> str:
        """Goose numbers each day's sessions from 1, so its id alone would recur on another machine."""
        return f"{label(head['id'])}-{digest(head['created_at'])[:6]}"

    def session(self, database: Database, head: Record, reading: Reading) -> Session:
        project, title = label(head["working_dir"]), label(head["name"], head["description"])
        rows = database.records("messages", _MESSAGE, "WHERE session_id = ? ORDER BY id", head["id"])
        session = Session(
            id=self.session_id(head),
            agent="goose",
            messages=_conversation(rows, reading),
            title=None if title in _PLACEHOLDER_TITLES else title,
            source=_SOURCES.get(label(head["session_type"])),
            project=project,
            model=label(dig(embedded(head["model_config_json"]), "model_name")),
            # SQLite's own timestamps are in UTC and do not say so.
            started_at=moment(f"{string(head['created_at'])}Z") or moment(head["created_at"]),
            resume=command("goose", "session", "--resume", "--session-id", str(head["id"]), folder=project),
        )
        if session.source == "subagent":
            for parent in database.records(
                self.table, self.columns, "WHERE id = ?", head["parent_session_id"]
            ):
                session.parent_id, session.relation = self.session_id(parent), "subagent"
        return session


def _conversation(rows: list[Record], reading: Reading) -> list[Message]:
    """Compaction adds a hidden summary, a hidden reply to it and, at times, the last prompt once more."""
    messages: list[Message] = []
    tools, prompt, follows_summary = Tools(), None, False
    for row, following in pairwise([*rows, {}]):
        if not _is_hidden(row):
            for message in _messages(row, tools, reading):
                if not (follows_summary and message.role == "user" and message.text == prompt):
                    messages.append(message)
                if message.role == "user":
                    prompt = message.text
            follows_summary = False
        elif row["role"] == "user" and _is_hidden(following) and following["role"] == "assistant":
            if summary := text_of(embedded(row["content_json"])):
                messages.append(Message("assistant", summary, moment(row["created_timestamp"]), "summary"))
            follows_summary = True
    return messages


def _is_hidden(row: Record) -> bool:
    return dig(embedded(row.get("metadata_json")), "userVisible") is False


def _is_for(reader: str, block: object) -> bool:
    audience = items(dig(block, "annotations", "audience"))
    return not audience or reader in audience


def _messages(row: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    role, at = row["role"], moment(row["created_timestamp"])
    for block in required_records(embedded(row["content_json"]), reading):
        kind = block.get("type")
        if kind == "text":
            if role not in ("user", "assistant"):
                reading.meet_unknown(f"role {label(role)}")
            elif (text := required_text(block.get("text"), reading)) and _is_for("user", block):
                yield Message(role, text, at)
        elif kind == "toolRequest":
            call = _outcome(block.get("toolCall"))
            yield tools.call(dig(call, "name"), record(call).get("arguments", call), at, block.get("id"))
        elif kind == "toolResponse":
            wrapped = block.get("toolResult")
            failed = dig(wrapped, "status") == "error" or dig(wrapped, "value", "isError") is True
            if (result := tools.result(_output(wrapped), at, block.get("id"), failed=failed)).text:
                yield result
        elif kind not in _IGNORED_BLOCKS:
            reading.meet_unknown(f"block {label(kind)}")


def _outcome(wrapped: object) -> object:
    """Return the value of a call or a result, or the error that stands in its place."""
    fields = record(wrapped)
    return fields.get("value", fields.get("error", wrapped))


def _output(wrapped: object) -> object:
    """Return what a tool gave the model. It may repeat that in another layout for the user."""
    outcome = _outcome(wrapped)
    content = record(outcome).get("content", outcome)
    if not isinstance(content, list):
        return content
    return [dig(block, "resource", "text") or block for block in content if _is_for("assistant", block)]
