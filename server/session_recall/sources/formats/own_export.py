"""Our own lossless export: a session a line, going on over further lines if it is long."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from msgspec.structs import asdict

from session_recall.errors import SourceError
from session_recall.model.transcript import Kind, Message, Relation, Role, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.counting import required_records
from session_recall.sources.io.fields import Record, items
from session_recall.sources.io.jsonfiles import file_records
from session_recall.sources.io.probe import Probe

VERSION = 1
_TEXT_FIELDS = ("title", "source", "profile", "project", "model", "parent_id", "family", "resume")
# These are written only where they have a value.
_GIT_FIELDS = ("branch", "repository")
_WORK_FIELDS = ("call_id", "failed", "branch")
# A line holds under twice this many characters, so it is within the line limit however they are escaped.
_LINE_CHARACTERS = 4_000_000
_MESSAGE_OVERHEAD = 200


class OwnExport(Source):
    name = "session-recall"

    def recognises(self, probe: Probe) -> bool:
        for line in probe.records:
            _check_version(line)
        return probe.has("session_recall")

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        session: Session | None = None
        for line in file_records(path, reading.skip):
            _check_version(line)
            if not (following := _header(line)):
                reading.skip("a line that is not an exported session")
                continue
            if not (session and line.get("continued") and _identity(session) == _identity(following)):
                if session:
                    yield session
                session = following
            for item in required_records(line.get("messages"), reading):
                if not (message := _message(item)):
                    reading.skip("a malformed message")
                elif item.get("continued") and session.messages:
                    session.messages[-1].text += message.text
                else:
                    session.messages.append(message)
        if session:
            yield session


def lines(session: Session) -> Iterator[bytes]:
    """The session as lines of an export, each ending in a newline."""
    fields = ("id", "agent", *_TEXT_FIELDS, "started_at", "relation")
    header: Record = {"session_recall": VERSION, **{name: getattr(session, name) for name in fields}}
    header |= {name: value for name in _GIT_FIELDS if (value := getattr(session, name))}
    batch: list[Record] = []
    size = 0
    for piece in _pieces(session.messages):
        if size >= _LINE_CHARACTERS:
            yield _encode(header, batch)
            header["continued"], batch, size = True, [], 0
        batch.append(piece)
        size += len(piece["text"]) + sum(map(len, piece["files"])) + _MESSAGE_OVERHEAD
    yield _encode(header, batch)


def _pieces(messages: list[Message]) -> Iterator[Record]:
    for message in messages:
        whole = {name: value for name, value in asdict(message).items() if value or name not in _WORK_FIELDS}
        text = message.text
        yield {**whole, "text": text[:_LINE_CHARACTERS]}
        for start in range(_LINE_CHARACTERS, len(text), _LINE_CHARACTERS):
            yield {**whole, "text": text[start : start + _LINE_CHARACTERS], "continued": True}


def _encode(header: Record, messages: list[Record]) -> bytes:
    line = json.dumps({**header, "messages": messages}, ensure_ascii=False, separators=(",", ":"))
    # This error handler writes a lone surrogate as its JSON escape.
    return f"{line}\n".encode(errors="backslashreplace")


def _check_version(line: Record) -> None:
    version = line.get("session_recall")
    if isinstance(version, int) and version > VERSION:
        raise SourceError(
            f"it is an export in format {version}, and this release reads format {VERSION}; "
            "upgrade session-recall to read it"
        )


def _identity(session: Session) -> tuple[str, str | None, str]:
    return session.agent, session.profile, session.id


def _header(line: Record) -> Session | None:
    session_id, agent = _text(line.get("id")), _text(line.get("agent"))
    if line.get("session_recall") != VERSION or not session_id or not agent:
        return None
    session = Session(session_id, agent, started_at=_seconds(line.get("started_at")), snapshot=True)
    for name in (*_TEXT_FIELDS, *_GIT_FIELDS):
        setattr(session, name, _text(line.get(name)))
    if line.get("relation") in get_args(Relation):
        session.relation = line["relation"]
    return session


def _message(item: object) -> Message | None:
    if not isinstance(item, dict) or not isinstance(item.get("text"), str):
        return None
    role, kind = item.get("role"), item.get("kind", "turn")
    if role is None or role not in get_args(Role) or kind not in get_args(Kind):
        return None
    files = tuple(path for path in items(item.get("files")) if isinstance(path, str))
    at, tool = _seconds(item.get("at")), _text(item.get("tool"))
    message = Message(role, item["text"], at, kind, tool, files, item.get("undone") is True)
    message.call_id, message.branch = _text(item.get("call_id")), _text(item.get("branch"))
    message.failed = item.get("failed") is True
    return message


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _seconds(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e11 else None
