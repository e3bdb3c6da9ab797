"""Gemini CLI: a header and messages, as one JSON object or as a log in which a repeated id replaces."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Session
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import inside, text_of, without
from session_recall.sources.io.counting import check_content, check_version, required_records
from session_recall.sources.io.fields import Record, command, dig, label, record, records, string
from session_recall.sources.io.jsonfiles import sidecar
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools, run_by_user
from session_recall.text.patterns import regex

_INJECTED = (
    *("<session_context>", "<hook_context>", "This is the Gemini CLI. We are setting up the context"),
    *("Here is the user's editor context as a JSON", "Here is a summary of changes in the user's editor"),
    *(
        "- **Workspace Directories:**",
        "User has manually exited Plan Mode.",
        "System: Potential loop detected.",
    ),
    "Background execution update:\n<background_output>",
)
_STEERING = ("User steering update:\n<user_input>", "User hints:\n<user_input>")
_SHELL_NOTE = regex(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)```",
    re.DOTALL,
)
_ALL_ESCAPED = regex(r"(?:[^\\`]|\\[\\`])*+")
_FILES_START, _FILES_END = "--- Content from referenced files ---", "--- End of content ---"
_ACKNOWLEDGEMENT = ("Got it. Thanks for the additional context", "Got it. Thanks for the context")
_EXIT_CODE = regex(r"^Exit Code: (-?\d+)$", re.MULTILINE)
_REMEMBERED = 4


class Gemini(LogSource):
    name = "gemini"
    version = 4
    patterns = ("*/chats/session-*.json", "*/chats/session-*.jsonl", "*/chats/*/*.jsonl")
    has_twins = True

    def roots(self) -> Sequence[Path]:
        home = configured("GEMINI_CLI_HOME", Path.home())
        # The second is where it writes from inside macOS's sandbox.
        return home / ".gemini" / "tmp", home / ".cache" / ".gemini" / "tmp"

    def recognises(self, probe: Probe) -> bool:
        return probe.has("sessionId", "projectHash") or probe.has("$set")

    def sessions(self, log: Log) -> Iterator[Session]:
        history = _History(log)
        for line in log:
            history.add(line)
        resumed = Session(log.state["id"], "gemini", appended=True) if log.resumed else None
        session = resumed or _describe(history.header, log)
        session.title, session.model = label(history.header.get("summary")), history.model
        session.messages = [message for entry in history.entries.values() for message in entry]
        recent = [*log.state.get("recent", ()), *history.entries][-_REMEMBERED:]
        log.state.update(id=session.id, recent=recent, newest=history.newest)
        yield session


class _History:
    """Every message that was ever said, where the CLI's own replay keeps only its current context."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.header: Record = {}
        self.entries: dict[str, list[Message]] = {}
        self.model: str | None = None
        self.newest: float = log.state.get("newest", 0)
        self._aliases: dict[str | None, str] = {}

    def add(self, line: Record) -> None:
        if "$rewindTo" in line:
            self._rewind(label(line["$rewindTo"]))
        elif "type" in line:
            self._put(line)
        elif "$set" in line:
            self.header.update(record(line["$set"]))
            self._merge(self._listed())
        elif "sessionId" in line:
            self._check_header(line)
            self.header.update(line)
            for item in self._listed():
                self._put(item)
        else:
            self.log.reading.meet_unknown(next(iter(line), None))

    def _check_header(self, header: Record) -> None:
        """Count what a later layout would show: a version, which none has yet, or turns under another name."""
        check_version(header.get("version"), 0, self.log.reading)
        if "messages" in header:
            return
        for name, value in header.items():
            if records(value):
                self.log.reading.meet_unknown(f"list {name}")

    def _listed(self) -> list[Record]:
        return required_records(self.header.pop("messages", []), self.log.reading)

    def _put(self, item: Record) -> None:
        at, state = moment(item.get("timestamp")), self.log.state
        key = label(item.get("id")) or f"#{len(self.entries)}"
        if self.log.resumed and (key in state["recent"] or at is None or at < state["newest"]):
            raise StartOver
        if item.get("type") in ("user", "gemini"):
            check_content(item.get("content", "" if item.get("toolCalls") else None), self.log.reading)
        elif item.get("type") not in ("info", "error", "warning"):
            self.log.reading.meet_unknown(label(item.get("type")))
        self.entries[key] = list(_messages(item))
        self.model, self.newest = label(item.get("model")) or self.model, max(self.newest, at or 0)

    def _merge(self, listed: list[Record]) -> None:
        """A compaction lists the messages it keeps again, under new ids."""
        if listed and self.log.resumed:
            raise StartOver
        known = {(m.role, m.text): key for key, entry in self.entries.items() for m in entry if not m.undone}
        for item in listed:
            if (key := label(item.get("id"))) in self.entries:
                continue
            originals = [known[m.role, m.text] for m in _messages(item) if (m.role, m.text) in known]
            if originals:
                self._aliases[key] = originals[0]
            else:
                self._put(item)

    def _rewind(self, target: str | None) -> None:
        if self.log.resumed:
            raise StartOver
        target, keys = self._aliases.get(target, target), list(self.entries)
        if target not in keys and self.log.reading.skipped:
            return  # The target may be the line that could not be read.
        for key in keys[keys.index(target) if target in keys else 0 :]:
            for message in self.entries[key]:
                message.undone = True


def _messages(item: Record) -> Iterator[Message]:
    at, kind = moment(item.get("timestamp")), item.get("type")
    content = item.get("displayContent") or item.get("content")
    text = _without_files(text_of(content, _typed)) if kind == "user" else text_of(content)
    if kind == "user" and (ran := shell_escape(text, at)):
        yield from ran
    elif kind == "user" and text:
        yield Message("user", text, at, "summary" if "<state_snapshot>" in text else "turn")
    elif kind == "gemini":
        if text and not text.startswith(_ACKNOWLEDGEMENT):
            yield Message("assistant", text, at)
        tools = Tools()
        for call in records(item.get("toolCalls")):
            yield tools.call(call.get("name"), call.get("args"), at, call.get("id"))
            yield from with_replies([_result(call, at, tools)])


def _result(call: Record, at: float | None, tools: Tools) -> Message:
    responses = [record(dig(part, "functionResponse", "response")) for part in records(call.get("result"))]
    output = [response.get("output", response) for response in responses] or call.get("result")
    failed = call.get("status") in ("error", "cancelled") or any(
        reports_failure(call.get("name"), response) for response in responses
    )
    return tools.result(output, at, call.get("id"), call.get("name"), failed=failed)


def reports_failure(tool: object, response: Record) -> bool:
    """Whether a function's response is an error, or that of a command whose exit code is not 0."""
    is_command = tool == "run_shell_command"
    codes = _EXIT_CODE.findall(string(response.get("output"))) if is_command else []
    return bool(response.get("error")) or (bool(codes) and codes[-1] != "0")


def shell_escape(text: str, at: float | None) -> list[Message]:
    """Return the command and its output, if the text is the program's note of what the user ran after `!`."""
    if not (note := _SHELL_NOTE.fullmatch(text)):
        return []
    # Only later releases escape backslashes and backticks.
    is_escaped = all(map(_ALL_ESCAPED.fullmatch, note.groups()))
    typed, output = (re.sub(r"\\(.)", r"\1", part) if is_escaped else part for part in note.groups())
    return run_by_user(typed, output.removesuffix("\n"), at)


def _typed(text: str) -> str:
    text = without(text, "system_note")
    if text.startswith(_STEERING):
        return inside(text, "user_input") or ""
    return "" if text.startswith(_INJECTED) else text


def _without_files(text: str) -> str:
    before, _, rest = text.partition(_FILES_START)
    return (before + rest.partition(_FILES_END)[2]).strip()


def _describe(header: Record, log: Log) -> Session:
    path = log.path
    session = Session(label(header.get("sessionId")) or log.reading.file_id(path), "gemini", source="cli")
    session.started_at = moment(header.get("startTime"))
    if path.parent.parent.name == "chats":
        session.parent_id, session.relation = path.parent.name, "subagent"
    if session.parent_id or header.get("kind") == "subagent":
        session.source = "subagent"
    if chats := next((folder for folder in path.parents[:2] if folder.name == "chats"), None):
        session.project = _project(chats.parent, header.get("projectHash"))
    session.resume = command("gemini", "--resume", session.parent_id or session.id, folder=session.project)
    return session


def _project(folder: Path, project_hash: object) -> str | None:
    marker = folder / ".project_root"
    if marker.is_file():
        return label(marker.read_text(encoding="utf-8-sig", errors="replace"))
    for path, name in record(sidecar(folder.parent.parent / "projects.json").get("projects")).items():
        if name == folder.name or hashlib.sha256(path.encode(errors="replace")).hexdigest() == project_hash:
            return path
    return None
