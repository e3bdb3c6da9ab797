"""The store of one Cursor CLI chat: messages as JSON blobs, put in order by a protobuf blob."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.content import block_messages, inside, text_of
from session_recall.sources.io.counting import check_content
from session_recall.sources.io.database import Database, write_ahead_log
from session_recall.sources.io.fields import Record, command, dig, label, local_path, record, string
from session_recall.sources.io.jsonfiles import NOT_A_RECORD, embedded, loads
from session_recall.sources.io.places import configured, entries
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment, written_moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

# Field numbers in the chat's state. What a summary replaced is a blob that lists its messages likewise.
_MESSAGES, _WORKSPACES, _SUMMARISED = 1, 9, 13
_VARINT, _BYTES, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}
_EXITED = regex(r"Exit code: -?[1-9]")
_INJECTED = ("<user_info>", "<system_reminder>")


class CursorCli(Source):
    name = "cursor-cli"
    version = 2
    patterns = ("*/*/store.db",)

    def roots(self) -> Sequence[Path]:
        settings = configured("XDG_CONFIG_HOME", Path.home() / ".config") / "cursor"
        return [home / "chats" for home in dict.fromkeys([*cursor_homes(), settings])]

    def companions(self, path: Path) -> Sequence[Path]:
        return (write_ahead_log(path),)

    def recognises(self, probe: Probe) -> bool:
        return probe.tables == {"meta", "blobs"}

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        with Database(path) as database:
            details = chat_details(database)
            chat_id = label(details.get("agentId")) or path.parent.name
            if not (root := label(details.get("latestRootBlobId"))) or _has_transcript(chat_id):
                return
            state = _fields(_blob(database, root))
            parts = [*(_fields(_blob(database, key.hex())) for key in state[_SUMMARISED]), state]
            blobs = (_blob(database, key.hex()) for part in parts for key in part[_MESSAGES])
            tools = Tools()
            messages = [message for blob in blobs for message in _messages(blob, tools, reading)]
        project = local_path(state[_WORKSPACES][-1].decode(errors="replace")) if state[_WORKSPACES] else None
        title = label(details.get("name"))
        yield Session(
            chat_id,
            "cursor",
            messages,
            title=None if title == "New Agent" else title,
            source="cli",
            project=project,
            model=label(details.get("lastUsedModel")),
            started_at=moment(details.get("createdAt")),
            resume=command("cursor-agent", "--resume", chat_id, folder=project),
            snapshot=True,
        )


def cursor_homes() -> list[Path]:
    # Not every release moves its chats along with its settings.
    usual = Path.home() / ".cursor"
    return list(dict.fromkeys([configured("CURSOR_CONFIG_DIR", usual), usual]))


def chat_details(database: Database) -> Record:
    """Return a chat's id, name, model and time, and the key of its state."""
    rows = database.rows("SELECT value FROM meta LIMIT 1")
    try:
        return record(loads(bytes.fromhex(str(rows[0][0])))) if rows else {}
    except ValueError as error:
        raise SourceError("the chat's details are not in a known form") from error


def typed(prompt: str) -> str:
    """Return the user's own words, without the context that Cursor puts around them."""
    query = inside(prompt, "user_query")
    if query is not None:
        return query
    return "" if prompt.lstrip().startswith(_INJECTED) else prompt.strip()


def sent_at(prompt: str) -> float | None:
    """Return the time in a tag such as `<timestamp>Monday, Mar 2, 2026, 9:05 AM (UTC+2)</timestamp>`."""
    written = inside(prompt.partition("<user_query>")[0], "timestamp") or ""
    try:
        return written_moment(written.replace("(", "").replace(")", ""))
    except ValueError:
        return None


def _has_transcript(chat_id: str) -> bool:
    """Whether the chat is read from its transcript, whose wording differs and would double it."""
    projects = (project.path for home in cursor_homes() for project in entries(home / "projects"))
    names = (chat_id, f"{chat_id}.jsonl", f"{chat_id}.txt")
    return any(
        os.path.lexists(Path(folder, "agent-transcripts", name)) for folder in projects for name in names
    )


def _messages(blob: bytes, tools: Tools, reading: Reading) -> list[Message]:
    if not (turn := record(embedded(blob.decode(errors="replace")))):
        reading.skip(NOT_A_RECORD)
        return []
    role, content = turn.get("role"), turn.get("content")
    if role == "system":
        return []
    if role not in ("user", "assistant", "tool"):
        reading.meet_unknown(f"role {label(role)}")
        return []
    failed = dig(turn, "providerOptions", "cursor", "highLevelToolCallResult", "isError") is True
    blocks = [_as_block(part, failed) for part in content] if isinstance(content, list) else content
    check_content(blocks, reading)
    if dig(turn, "providerOptions", "cursor", "isSummary"):
        return [Message("user", text_of(blocks), kind="summary")]
    if role == "user":
        return block_messages("user", blocks, sent_at(text_of(blocks)), tools, typed)
    return block_messages("assistant", blocks, None, tools)


def _as_block(part: object, failed: bool) -> object:
    """Return a part of the Vercel AI SDK's under the names that `block_messages` knows."""
    fields = record(part)
    kind, name, call_id = string(fields.get("type")), fields.get("toolName"), fields.get("toolCallId")
    if kind == "tool-call":
        return {"type": "tool_use", "name": name, "id": call_id, "input": fields.get("args")}
    if kind == "tool-result":
        output = fields.get("result")
        failed = failed or (name == "Shell" and bool(_EXITED.match(string(output))))
        return {
            "type": "tool_result",
            "name": name,
            "tool_use_id": call_id,
            "content": output,
            "is_error": failed,
        }
    return {"type": "reasoning"} if kind == "redacted-reasoning" else part


def _blob(database: Database, key: str) -> bytes:
    rows = database.rows("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ? AND data NOTNULL", key)
    return rows[0][0] if rows else b""


def _fields(blob: bytes) -> defaultdict[int, list[bytes]]:
    """Return a protobuf message's strings and bytes, by field number."""
    if not blob:
        raise SourceError("the chat's list of messages is missing")
    fields, stream = defaultdict(list), BytesIO(blob)
    while stream.tell() < len(blob):
        number, wire_type = divmod(_varint(stream), 8)
        if wire_type == _VARINT:
            _varint(stream)
        elif wire_type == _BYTES and (size := _varint(stream)) <= len(blob) - stream.tell():
            fields[number].append(stream.read(size))
        elif wire_type in _FIXED_SIZES:
            stream.read(_FIXED_SIZES[wire_type])
        else:
            raise SourceError("the chat's list of messages is not in a known form")
    return fields


def _varint(stream: BytesIO) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = int.from_bytes(stream.read(1))
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value
