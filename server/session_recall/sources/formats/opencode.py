"""OpenCode: sessions of messages made of parts, in its database, its JSON files or an export."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Role, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import inside
from session_recall.sources.io.counting import recounted, required_records, required_text
from session_recall.sources.io.database import Database, write_ahead_log
from session_recall.sources.io.fields import Record, command, dig, digest, label, record, string
from session_recall.sources.io.jsonfiles import NOT_JSON, document, embedded, stored_record
from session_recall.sources.io.obstacles import Obstacles
from session_recall.sources.io.places import data_home, matching
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

Turn = tuple[Record, list[Record]]

_SESSION = (
    "id",
    "parent_id",
    "fork_session_id",
    "directory",
    "title",
    "revert",
    "time_created",
    "time_updated",
)
_PLACEHOLDER_TITLE = regex(r"(New|Child) session - \d{4}-")
_SAFE_NAME = regex(r"[\w-]{1,200}", re.ASCII)
_IGNORED_TURNS = ("system", "synthetic", "idle", "shell")
_IGNORED_PARTS = (
    *("reasoning", "step-start", "step-finish", "patch", "snapshot", "file", "compaction", "agent"),
    *("subtask", "retry"),
)


class OpenCode(Source):
    name = "opencode"
    version = 4
    rewrites_in_place = True
    patterns = ("opencode*.db",)
    database_variable = "OPENCODE_DB"

    def roots(self) -> Sequence[Path]:
        return list(dict.fromkeys([data_home() / self.name, *(path.parent for path in self._chosen())]))

    def find(self, root: Path, obstacles: Obstacles | None = None) -> Iterator[Path]:
        chosen = (path for path in self._chosen() if path.parent == root and path.is_file())
        return iter(dict.fromkeys([*super().find(root, obstacles), *chosen]))

    def owns(self, root: Path, path: Path) -> bool:
        return super().owns(root, path) or (path.parent == root and path in self._chosen())

    def companions(self, path: Path) -> Sequence[Path]:
        return (write_ahead_log(path),)

    def recognises(self, probe: Probe) -> bool:
        return {"session", "message", "part"} <= probe.tables or {
            "session_v2",
            "session_message",
        } <= probe.tables

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        with Database(path) as database:
            tables = database.tables()
            if not tables & {"session", "session_v2"}:
                raise SourceError("it lacks the session tables of an OpenCode database")
            heads = {
                label(head["id"]): head
                for table in ("session", "session_v2")
                for head in (database.records(table, _SESSION) if table in tables else ())
            }
            updated = {key: moment(head["time_updated"]) or 0 for key, head in heads.items() if key}
            seen = reading.cursor.get("updated", 0) if reading.quick else 0
            reading.resumed = seen > 0
            newest_first = sorted(updated, key=updated.__getitem__, reverse=True)
            changed = (
                session
                for key in newest_first
                if updated[key] >= seen
                for session in _stored_session(database, tables, key, heads[key], reading)
            )
            yield from recounted(changed, reading)
            reading.cursor = {"updated": max(updated.values(), default=0)}

    def _chosen(self) -> list[Path]:
        chosen = os.environ.get(self.database_variable)
        return [data_home() / self.name / chosen] if chosen else []


def _stored_session(
    database: Database, tables: set[str], key: str, head: Record, reading: Reading
) -> Iterator[Session]:
    # Parts are updated in place, later than their session's row, and a revert deletes rows.
    extents = {
        table: database.rows(f"SELECT count(*), total(time_updated) FROM {table} WHERE session_id = ?", key)[
            0
        ]
        for table in ("session_message", "message", "part")
        if table in tables
    }
    stamp = digest(head, extents)
    if reading.unchanged(key, stamp):
        return
    # Some 1.x releases note the agent and the model in the table of 2.x, but keep the turns in their own.
    turn = "SELECT 1 FROM session_message WHERE session_id = ? AND type NOT LIKE '%-switched' LIMIT 1"
    is_v2 = "part" not in tables or ("session_message" in tables and database.rows(turn, key))
    session = _session(key, head, (_turns_v2 if is_v2 else _turns_v1)(database, key, reading), reading)
    session.stamp = stamp
    yield session


def _turns_v1(database: Database, key: str, reading: Reading) -> Iterator[Turn]:
    parts = defaultdict(list)
    for owner, data in database.rows(
        "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", key
    ):
        parts[owner].append(stored_record(data, reading.skip))
    query = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for message_id, created, data in database.rows(query, key):
        if info := stored_record(data, reading.skip):
            yield {"time": {"created": created}, **info, "id": message_id}, parts.pop(message_id, [])
    for _ in chain.from_iterable(parts.values()):
        reading.skip("a part of a message that is not there")


def _turns_v2(database: Database, key: str, reading: Reading) -> Iterator[Turn]:
    query = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for message_id, kind, created, data in database.rows(query, key):
        info = {
            "time": {"created": created},
            **stored_record(data, reading.skip),
            "id": message_id,
            "role": kind,
        }
        if kind == "compaction":
            info.update(role="assistant", summary=True, text=info.get("text") or string(info.get("summary")))
        if content := info.get("content"):
            yield info, required_records(content, reading)
        else:
            yield info, [{"type": "text", "text": info.get("text", "" if content == [] else None)}]


class OpenCodeFiles(Source):
    """The files of releases before the database, which outlive their migration, and `opencode export`."""

    name = "opencode-files"
    version = 3
    patterns = ("session/*/*.json",)

    def roots(self) -> Sequence[Path]:
        return (data_home() / "opencode" / "storage",)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.parent.parent.parent / "message" / path.stem,)

    def recognises(self, probe: Probe) -> bool:
        first = probe.first
        if "info" in first:
            return "messages" in first and {"id", "time"} <= record(first["info"]).keys()
        return {"id", "projectID"} <= first.keys() and "created" in record(first.get("time"))

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        whole = record(document(path))
        info = record(whole.get("info", whole))
        if not (key := label(info.get("id"))):
            raise SourceError("it lacks the id of an OpenCode session")
        if "info" in whole:
            turns = [
                (record(message.get("info")), required_records(message.get("parts"), reading))
                for message in required_records(whole.get("messages"), reading)
            ]
        else:
            storage = path.parent.parent.parent
            messages = _files(storage / "message", key, reading)
            messages.sort(key=lambda message: moment(dig(message, "time", "created")) or 0)
            turns = [(message, _files(storage / "part", message.get("id"), reading)) for message in messages]
        head = {**info, "parent_id": info.get("parentID"), "time_created": dig(info, "time", "created")}
        session = _session(key, head, turns, reading)
        session.snapshot = True
        yield session


def _files(folder: Path, name: object, reading: Reading) -> list[Record]:
    found = []
    for path in (
        sorted(matching(folder / string(name), ("*.json",))) if _SAFE_NAME.fullmatch(string(name)) else ()
    ):
        try:
            found += required_records([document(path)], reading)
        except SourceError:
            reading.skip(NOT_JSON)
    return found


def _session(key: str, head: Record, turns: Iterable[Turn], reading: Reading) -> Session:
    title, project = label(head.get("title")), label(head.get("directory"))
    session = Session(key, "opencode", source="cli", project=project, started_at=moment(head["time_created"]))
    session.title = None if title and _PLACEHOLDER_TITLE.match(title) else title
    session.resume = command("opencode", "--session", key, folder=project)
    if parent := label(head.get("parent_id")):
        session.source, session.relation, session.parent_id = "subagent", "subagent", parent
    elif parent := label(head.get("fork_session_id")):
        session.relation, session.parent_id = "branch", parent
    # Turns that were undone stay until the next prompt deletes them.
    reverted_from, undone = label(dig(embedded(head.get("revert")), "messageID")), False
    for info, parts in turns:
        undone = undone or (reverted_from is not None and info.get("id") == reverted_from)
        session.model = label(info.get("modelID"), dig(info, "model", "id")) or session.model
        for message in _messages(info, parts, reading):
            message.undone = undone
            session.messages.append(message)
    return session


def _messages(info: Record, parts: list[Record], reading: Reading) -> Iterator[Message]:
    speaker, at = label(info.get("role")) or "", moment(dig(info, "time", "created"))
    if speaker not in ("user", "assistant"):
        if speaker not in _IGNORED_TURNS and not speaker.endswith("-switched"):
            reading.meet_unknown(speaker or None)
        return
    role: Role = "user" if speaker == "user" else "assistant"
    for part in filter(None, parts):
        kind = part.get("type")
        if kind == "text":
            text = required_text(part.get("text"), reading)
            if text and not (part.get("synthetic") or part.get("ignored")):
                yield Message(role, text, at, "summary" if info.get("summary") is True else "turn")
            elif role == "user" and text.startswith("<path>") and (path := inside(text, "path")):
                yield Message(role, inside(text, "content") or text, at, "attachment", files=(path,))
        elif kind == "tool":
            yield from with_replies(_tool_messages(part, at))
        elif kind not in _IGNORED_PARTS:
            reading.meet_unknown(f"part {label(kind)}")


def _tool_messages(part: Record, at: float | None) -> Iterator[Message]:
    name, state, tools = part.get("tool") or part.get("name"), record(part.get("state")), Tools()
    call_id = part.get("callID") or part.get("id")
    yield tools.call(name, state.get("input"), at, call_id)
    output = state.get("output") or state.get("content") or state.get("error")
    if code := dig(state, "metadata", "exit"):
        output = [f"Exit code {code}", output]
    yield tools.result(output, at, call_id, name, failed=state.get("status") == "error", exit_code=code)
