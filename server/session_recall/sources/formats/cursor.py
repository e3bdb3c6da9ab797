"""Cursor's editor store: a key-value table with a row for each chat ("composer") and each "bubble" in it.

The file runs to many gigabytes and holds the login token, so only these keys are read, by index range.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.content import text_of
from session_recall.sources.io.counting import NO_CONTENT, check_version, recounted, required_records
from session_recall.sources.io.database import Database, write_ahead_log
from session_recall.sources.io.fields import (
    Record,
    dig,
    digest,
    items,
    label,
    local_path,
    record,
    records,
    string,
)
from session_recall.sources.io.jsonfiles import embedded, sidecar, stored_record
from session_recall.sources.io.places import app_data, matching
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools, applied_edit
from session_recall.text.patterns import regex

_USER, _ASSISTANT = 1, 2
_ON_BRANCH = regex(r"\AOn branch (\S+)")
_NEWEST_CHECKED = 10
_INSTEAD_OF_TEXT = ("toolFormerData", "thinking", "capabilityType")


class Cursor(Source):
    name = "cursor"
    version = 3
    rewrites_in_place = True
    patterns = ("state.vscdb",)

    def roots(self) -> Sequence[Path]:
        return (_store().parent,)

    def companions(self, path: Path) -> Sequence[Path]:
        return (write_ahead_log(path),)

    def recognises(self, probe: Probe) -> bool:
        return "cursorDiskKV" in probe.tables

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        with Database(path) as database:
            store = _Store(database, path, reading)
            # A row that is replaced moves to the end of the table.
            seen = reading.cursor.get("row", 0) if reading.quick else 0
            reading.resumed = seen > 0
            composers = _rows_under(database, "composerData", "rowid, key", "ORDER BY +rowid DESC")
            changed = (store.session(key.partition(":")[2]) for row, key in composers if row >= seen)
            yield from recounted(filter(None, changed), reading)
            reading.cursor = {"row": composers[0][0] if composers else 0}


def editor_has(chat_id: str) -> bool:
    """Whether the editor's own store, which is the fuller record, holds this chat."""
    try:
        with Database(_store()) as database:
            return bool(_rows_under(database, f"bubbleId:{chat_id}", "1", "LIMIT 1"))
    except (OSError, SourceError):
        return False


def _store() -> Path:
    return app_data() / "Cursor" / "User" / "globalStorage" / "state.vscdb"


class _Store:
    def __init__(self, database: Database, path: Path, reading: Reading) -> None:
        self.database, self.path, self.reading = database, path, reading

    def session(self, chat_id: str) -> Session | None:
        raw = self._value(f"composerData:{chat_id}")
        if not (raw and chat_id):
            return None
        extent = _rows_under(self.database, f"bubbleId:{chat_id}", "count(*), max(rowid)")
        stamp = digest(raw, extent)
        if self.reading.unchanged(chat_id, stamp):
            return None
        composer = stored_record(raw, self.reading.skip)
        bubbles = self._bubbles(chat_id, composer)
        if not bubbles:
            # The version rises with most releases, so it is named only where it may be why nothing was found.
            if composer.get("name"):
                check_version(composer.get("_v"), _NEWEST_CHECKED, self.reading)
            return None
        applied = _applied_blocks(composer)
        models = [dig(bubble, "modelInfo", "modelName") for bubble in reversed(bubbles)]
        parent = label(dig(composer, "subagentInfo", "parentComposerId")) or self._parents.get(chat_id)
        return Session(
            id=chat_id,
            agent="cursor",
            messages=[message for bubble in bubbles for message in _messages(bubble, applied, self.reading)],
            title=label(composer.get("name")),
            source="subagent" if parent else "editor",
            project=_folder(composer) or self._listed.get(chat_id) or self._in_workspaces.get(chat_id),
            model=label(*models, dig(composer, "modelConfig", "modelName")),
            started_at=moment(composer.get("createdAt")),
            branch=self._branch(chat_id, composer, bubbles),
            parent_id=parent,
            relation="subagent" if parent else None,
            stamp=stamp,
        )

    def _value(self, key: str) -> object:
        rows = self.database.rows("SELECT value FROM cursorDiskKV WHERE key = ?", key)
        return rows[0][0] if rows else None

    def _branch(self, chat_id: str, composer: Record, bubbles: list[Record]) -> str | None:
        """Earlier builds name it only in the output of `git status` that they send with a prompt."""
        if active := label(dig(composer, "activeBranch", "branchName")):
            return active
        prompt = next((bubble for bubble in reversed(bubbles) if bubble.get("type") == _USER), {})
        context = self._value(f"messageRequestContext:{chat_id}:{label(prompt.get('bubbleId'))}")
        status = string(stored_record(context, Reading().skip).get("gitStatusRaw"))
        return label(*_ON_BRANCH.findall(status), composer.get("createdOnBranch"))

    def _bubbles(self, chat_id: str, composer: Record) -> list[Record]:
        """A bubble that no header lists was edited away, unless there are no headers at all."""
        if inline := composer.get("conversation"):
            return required_records(inline, self.reading)
        prefix, headers = f"bubbleId:{chat_id}", composer.get("fullConversationHeadersOnly")
        keys = [f"{prefix}:{label(header.get('bubbleId'))}" for header in records(headers)]
        if composer and not isinstance(headers, list):
            keys = [key for (key,) in _rows_under(self.database, prefix, "key", "ORDER BY +rowid")]
        values = (self._value(key) for key in dict.fromkeys(keys))
        return [bubble for value in values if value and (bubble := stored_record(value, self.reading.skip))]

    @cached_property
    def _parents(self) -> dict[str | None, str]:
        """Each subagent's parent. Only the parent knows, and only if its row names any."""
        parents = {}
        names_children = "instr(value, 'ComposerIds\":[\"') OR instr(value, 'ComposerIds\": [\"')"
        for (key,) in _rows_under(self.database, "composerData", "key", f"AND ({names_children})"):
            composer = stored_record(self._value(key), Reading().skip)
            for child in items(composer.get("subComposerIds")) + items(composer.get("subagentComposerIds")):
                parents[label(child)] = key.partition(":")[2]
        return parents

    @cached_property
    def _listed(self) -> dict[str | None, str | None]:
        headers = _composers(self.database, "composer.composerHeaders")
        if "value" in self.database.columns("composerHeaders"):
            rows = self.database.rows("SELECT value FROM composerHeaders")
            headers += [stored_record(value, Reading().skip) for (value,) in rows]
        return {label(header.get("composerId")): _folder(header) for header in headers}

    @cached_property
    def _in_workspaces(self) -> dict[str | None, str | None]:
        """Older builds list a chat only in the store of the workspace where it was held."""
        folders = {}
        for path in matching(self.path.parent.parent / "workspaceStorage", ("*/state.vscdb",)):
            folder = local_path(sidecar(path.with_name("workspace.json")).get("folder"))
            try:
                with Database(path) as database:
                    headers = _composers(database, "composer.composerData")
            except (OSError, SourceError):
                continue  # Its chats are still read, without a project.
            folders.update({label(header.get("composerId")): folder for header in headers})
        return folders


def _composers(database: Database, key: str) -> list[Record]:
    rows = (
        database.rows("SELECT value FROM ItemTable WHERE key = ?", key)
        if database.columns("ItemTable")
        else []
    )
    return records(stored_record(rows[0][0], Reading().skip).get("allComposers")) if rows else []


def _folder(composer: Record) -> str | None:
    return local_path(dig(composer, "workspaceIdentifier", "uri"))


def _applied_blocks(composer: Record) -> dict[str, list[str]]:
    """Return the files to which the user applied a block of code, by the bubble that showed it."""
    applied: dict[str, list[str]] = {}
    for uri, blocks in record(composer.get("codeBlockData")).items():
        for block in records(list(blocks.values()) if isinstance(blocks, dict) else blocks):
            if block.get("status") == "accepted" and (bubble_id := label(block.get("bubbleId"))):
                applied.setdefault(bubble_id, []).append(local_path(uri) or uri)
    return applied


def _messages(bubble: Record, applied: dict[str, list[str]], reading: Reading) -> Iterator[Message]:
    at = moment(bubble.get("createdAt")) or moment(dig(bubble, "timingInfo", "clientRpcSendTime"))
    kind, call = bubble.get("type"), record(bubble.get("toolFormerData"))
    if kind not in (_USER, _ASSISTANT):
        reading.meet_unknown(f"bubble {label(kind)}")
        return
    if not isinstance(bubble.get("text"), str) and bubble.keys().isdisjoint(_INSTEAD_OF_TEXT):
        reading.skip(NO_CONTENT)
    if text := string(bubble.get("text")).strip():
        yield Message("user" if kind == _USER else "assistant", text, at)
    if name := label(call.get("name")):
        yield from (message for message in _tool_messages(name, call, at) if message.text)
    else:
        for path in dict.fromkeys(applied.get(string(bubble.get("bubbleId")), ())):
            yield from applied_edit(path, at)


def _tool_messages(name: str, call: Record, at: float | None) -> Iterator[Message]:
    tools, call_id, parameters = Tools(), call.get("toolCallId"), embedded(call.get("params"))
    asked = tools.call(name, embedded(call.get("rawArgs")) or parameters, at, call_id)
    asked.files = asked.files or tools.call(name, parameters, at).files
    yield asked
    # Cursor wraps every output in JSON of its own.
    output = embedded(call.get("result") or call.get("error"))
    refused = call.get("userDecision") == "rejected" or dig(output, "rejected") is True
    failed = refused or call.get("status") in ("error", "cancelled")
    code = dig(output, "exitCodeV2") or dig(output, "exitCode")
    yield tools.result(output, at, call_id, name, failed=failed, exit_code=code)
    if name == "ask_question":
        yield Message("user", text_of(list(_answers(parameters, output))), at)


def _answers(parameters: object, output: object) -> Iterator[str]:
    """Yield the options that the user chose, which the result names by their ids, and what they typed."""
    for answer in records(dig(output, "answers")):
        for question in records(dig(parameters, "questions")):
            if question.get("id") == answer.get("questionId"):
                chosen = items(answer.get("selectedOptionIds"))
                yield from (
                    string(option.get("label"))
                    for option in records(question.get("options"))
                    if option.get("id") in chosen
                )
        yield string(answer.get("freeformText"))


def _rows_under(database: Database, prefix: str, columns: str, clauses: str = "") -> list[Any]:
    """Return the rows whose key starts with this prefix and a colon."""
    query = f"SELECT {columns} FROM cursorDiskKV WHERE key >= ? AND key < ? {clauses}"
    return database.rows(query, f"{prefix}:", f"{prefix};")
