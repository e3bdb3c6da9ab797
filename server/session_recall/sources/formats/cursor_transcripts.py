"""Cursor's agent transcripts: roles, text and calls, without their results."""

import hashlib
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Role, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.cursor import editor_has
from session_recall.sources.formats.cursor_cli import chat_details, cursor_homes, sent_at, typed
from session_recall.sources.io.content import block_messages, text_of
from session_recall.sources.io.counting import check_content
from session_recall.sources.io.database import Database
from session_recall.sources.io.fields import Record, command, dig, label
from session_recall.sources.io.jsonfiles import file_records, read_limited
from session_recall.sources.io.places import entries
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

_TURN = regex(r"^(user|assistant):[ \t]*$", re.MULTILINE)
_BLOCK = regex(r"^\[(Thinking|Tool call|Tool result)\] *(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)
_ARGUMENT = regex(r"^(\w+): (.*(?:\n(?!\w+: ).*)*)", re.MULTILINE)
_SEPARATORS = regex(r"[^A-Za-z0-9]+")


class CursorTranscripts(Source):
    name = "cursor-transcripts"
    version = 3
    patterns = ("*/agent-transcripts/**/*.jsonl", "*/agent-transcripts/**/*.txt")

    def roots(self) -> Sequence[Path]:
        return [home / "projects" for home in cursor_homes()]

    def recognises(self, probe: Probe) -> bool:
        if re.match(rb"(?:\xef\xbb\xbf)?\s*user:[ \t]*\r?\n", probe.head):
            return b"<user_query>" in probe.head or "agent-transcripts" in probe.path.parts
        return any(
            line.keys() - {"timestamp"} == {"role", "message"} and dig(line, "message", "content")
            for line in probe.records
        )

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        if editor_has(path.stem):
            return
        session = Session(path.stem, "cursor", source="cli", snapshot=True)
        session.messages = list(_from_text(path) if path.suffix == ".txt" else _from_lines(path, reading))
        if path.parent.name == "subagents":
            session.source, session.relation, session.parent_id = "subagent", "subagent", path.parents[1].name
        if folder := next((up.parent for up in path.parents if up.name == "agent-transcripts"), None):
            session.project = _project(folder.name, session.messages)
            details = _cli_details(folder.parent.parent, session)
            session.title, session.model = label(details.get("name")), label(details.get("lastUsedModel"))
            session.started_at = moment(details.get("createdAt"))
        session.resume = command(
            "cursor-agent", "--resume", session.parent_id or session.id, folder=session.project
        )
        yield session


def _from_lines(path: Path, reading: Reading) -> Iterator[Message]:
    tools = Tools()
    for line in file_records(path, reading.skip):
        content = dig(line, "message", "content")
        if line.get("role") == "user":
            check_content(content, reading)
            yield from block_messages("user", content, sent_at(text_of(content)), tools, typed)
        elif line.get("role") == "assistant":
            check_content(content, reading)
            yield from block_messages("assistant", content, None, tools, _said)
        elif line.get("type") != "turn_ended":
            reading.meet_unknown(label(line.get("role"), line.get("type")))


def _from_text(path: Path) -> Iterator[Message]:
    text = read_limited(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    turns, tools = _TURN.split(text)[1:], Tools()
    for speaker, turn in zip(turns[::2], turns[1::2], strict=True):
        role: Role = "user" if speaker == "user" else "assistant"
        pieces = [turn] if role == "user" else _BLOCK.split(turn)
        for index in range(0, len(pieces), 3):
            if words := typed(pieces[index]) if role == "user" else _said(pieces[index]):
                yield Message(role, words, sent_at(turn) if role == "user" else None)
            if index + 1 < len(pieces):
                name, _, body = pieces[index + 2].partition("\n")
                body = textwrap.dedent(body).strip()
                if pieces[index + 1] == "Tool call":
                    yield tools.call(name, dict(_ARGUMENT.findall(body)) or body, None)
                elif pieces[index + 1] == "Tool result" and body:
                    yield tools.result(body, None, name=name)


def _said(text: str) -> str:
    return text.replace("[REDACTED]", "").strip()


def _slug(path: str) -> str:
    return _SEPARATORS.sub("-", path).strip("-").lower()


def _project(slug: str, messages: list[Message]) -> str | None:
    """The slug cannot be decoded, but a path that the tools used, or one on this disk, may match it."""
    slug = _slug(slug)
    for path in (path for message in messages for path in message.files):
        for separator in re.finditer(r"[/\\]", path[:1000]):
            if _slug(path[: separator.start()]) == slug:
                return path[: separator.start()]
    pending = [Path(Path.home().anchor)]
    while pending:
        for entry in entries(pending.pop()):
            name = _slug(entry.path)
            if name == slug:
                return entry.path
            if slug.startswith(f"{name}-") and _slug(entry.name):
                pending.append(Path(entry.path))
    return None


def _cli_details(home: Path, session: Session) -> Record:
    folder = hashlib.md5((session.project or "").encode(errors="replace"), usedforsecurity=False).hexdigest()
    try:
        with Database(home / "chats" / folder / session.id / "store.db") as database:
            return chat_details(database)
    except (OSError, SourceError):
        return {}
