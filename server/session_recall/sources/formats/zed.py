"""Zed's own agent: a database in which each thread is one compressed document, without times."""

import io
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Role, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.session_table import SessionTable
from session_recall.sources.io.counting import NO_LIST, required_records, required_text
from session_recall.sources.io.database import Database
from session_recall.sources.io.fields import Record, dig, items, label, record, records, string
from session_recall.sources.io.jsonfiles import stored_record
from session_recall.sources.io.places import app_data, data_home, local_app_data
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

_VERSION = "0.3.0"
_EARLIER_VERSIONS = (None, "0.1.0", "0.2.0")
_EXITED = regex(r'Command (?:".*?" failed with exit code|failed or was interrupted)', re.DOTALL)
_IGNORED_BLOCKS = ("Thinking", "RedactedThinking", "Image")


class Zed(SessionTable):
    name = "zed"
    version = 2
    patterns = ("threads.db",)
    table = "threads"
    mark = ("threads", "data_type")
    columns = ("id", "summary", "updated_at", "created_at", "parent_id", "folder_paths")
    extent = "SELECT length(data) FROM threads WHERE id = ?"

    def roots(self) -> Sequence[Path]:
        if sys.platform == "darwin":
            folders = [app_data() / "Zed"]
        elif sys.platform == "win32":
            folders = [folder / "Zed" for folder in local_app_data()]
        else:
            usual = data_home()
            folders = [usual / "zed", Path.home() / ".var/app/dev.zed.Zed/data/zed"]
        return [folder / "threads" for folder in folders]

    def session(self, database: Database, head: Record, reading: Reading) -> Session | None:
        rows = database.rows("SELECT data_type, data FROM threads WHERE id = ?", head["id"])
        if not rows or (thread := _thread(rows[0][0], rows[0][1], reading)) is None:
            return None
        worktrees = records(dig(thread, "initial_project_snapshot", "worktree_snapshots"))
        folders = [
            *string(head["folder_paths"]).split("\n"),
            *(tree.get("worktree_path") for tree in worktrees),
        ]
        git = record(worktrees[0].get("git_state")) if worktrees else {}
        read_turns = _turns if thread.get("version") == _VERSION else _earlier_turns
        session = Session(
            id=self.session_id(head),
            agent="zed",
            messages=[message for message in read_turns(thread["messages"], reading) if message.text],
            title=label(head["summary"]),
            project=label(*folders),
            model=label(dig(thread, "model", "model")),
            branch=label(git.get("current_branch")),
            repository=label(git.get("remote_url")),
            started_at=moment(head["created_at"]) or moment(head["updated_at"]),
        )
        if parent := label(head["parent_id"]):
            session.source, session.relation, session.parent_id = "subagent", "subagent", parent
        return session


def _thread(encoding: object, data: object, reading: Reading) -> Record | None:
    """Return a row's document, or count the row if that is damaged or of an unknown version."""
    if encoding == "zstd" and isinstance(data, bytes):
        from session_recall.sources.io.zstd import Decompressed

        try:
            with Decompressed(io.BytesIO(data), len(data)) as stream:
                data = stream.readall()
        except SourceError:
            reading.skip("a compressed record that is damaged or too large")
            return None
    elif encoding != "json":
        reading.meet_unknown(f"encoding {label(encoding)}")
        return None
    problems: list[str] = []
    thread = stored_record(data, problems.append)
    if thread.get("version") not in (_VERSION, *_EARLIER_VERSIONS):
        reading.meet_unknown(f"version {label(thread['version'])}")
    elif not isinstance(thread.get("messages"), list):
        reading.skip(problems[0] if problems else NO_LIST)
    else:
        return thread
    return None


def _variant(value: object) -> tuple[str | None, Any]:
    """Return the name and the content of a Rust enum's value, which is written `{name: content}` or `name`."""
    if isinstance(value, dict) and len(value) == 1:
        return next(iter(value.items()))
    return label(value), None


def _turns(turns: list[Any], reading: Reading) -> Iterator[Message]:
    for kind, turn in map(_variant, turns):
        if kind == "User":
            yield from _blocks("user", record(turn), reading)
        elif kind == "Agent":
            yield from _blocks("assistant", record(turn), reading)
        elif kind == "Compaction":
            yield Message("assistant", string(dig(turn, "Summary")).strip(), kind="summary")
        elif kind != "Resume":
            reading.meet_unknown(f"message {kind if turn else None}")


def _blocks(role: Role, turn: Record, reading: Reading) -> Iterator[Message]:
    # A prompt is cut into pieces wherever it mentions a file.
    pieces: list[str] = []
    for kind, block in map(_variant, required_records(turn.get("content"), reading)):
        if kind == "Text":
            pieces.append(required_text(block, reading))
        elif kind == "Mention":
            pieces.append(_mentioned(dig(block, "uri")))
        elif kind == "ToolUse":
            yield Message(role, " ".join(filter(None, pieces)))
            pieces, tools = [], Tools()
            yield _call(record(block), tools)
            yield _result(dig(turn, "tool_results", string(dig(block, "id"))), tools)
        elif kind not in _IGNORED_BLOCKS:
            reading.meet_unknown(f"block {kind}")
    yield Message(role, " ".join(filter(None, pieces)))


def _mentioned(uri: object) -> str:
    """Return the name of what a prompt mentions. Its content was put there by Zed."""
    target = record(_variant(uri)[1])
    return label(target.get("name"), target.get("abs_path"), target.get("url")) or ""


def _call(use: Record, tools: Tools) -> Message:
    arguments = use.get("input")
    if isinstance(arguments, dict) and arguments.keys() == {"type", "value"}:
        arguments = arguments["value"]
    return tools.call(use.get("name"), arguments, None, use.get("id"))


def _result(result: object, tools: Tools) -> Message:
    content = dig(result, "content")
    parts = [part if isinstance(part, str) else dig(part, "Text") for part in items(content) or [content]]
    message = tools.result(parts, None, dig(result, "tool_use_id"), failed=dig(result, "is_error") is True)
    message.failed |= message.tool == "terminal" and bool(_EXITED.match(message.text))
    return message


def _earlier_turns(turns: list[Any], reading: Reading) -> Iterator[Message]:
    """Yield the messages of a thread that has not been saved since Zed changed the layout."""
    tools = Tools()
    for turn in required_records(turns, reading):
        role = turn.get("role")
        if role not in ("user", "assistant", "system"):
            reading.meet_unknown(f"role {label(role)}")
        elif role != "system" and not turn.get("is_hidden"):
            segments = turn.get("segments", [{"type": "text", "text": turn.get("text")}])
            for segment in required_records(segments, reading):
                if (kind := segment.get("type")) == "text":
                    yield Message(role, required_text(segment.get("text"), reading))
                elif kind not in ("thinking", "RedactedThinking"):
                    reading.meet_unknown(f"block {label(kind)}")
        yield from (_call(use, tools) for use in records(turn.get("tool_uses")))
        yield from (_result(result, tools) for result in records(turn.get("tool_results")))
