"""Pi: a header, then entries that form a tree. The live branch ends at the last message."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.io.content import Clean, block_messages
from session_recall.sources.io.counting import check_content, check_version
from session_recall.sources.io.fields import Record, command, label, record, string
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.sources.io.trees import abandoned, path_to

# Pi itself is at 3.
_NEWEST_VERSION = 4
_IGNORED = (
    *("model_change", "thinking_level_change", "label", "custom", "custom_message", "session_info", "title"),
    *("session", "hookMessage", "system"),
)


class Pi(LogSource):
    name = "pi"
    version = 3
    only_grows = True
    patterns: ClassVar[tuple[str, ...]] = ("*/*.jsonl",)

    def roots(self) -> Sequence[Path]:
        usual = configured("PI_CODING_AGENT_DIR", Path.home() / ".pi" / "agent")
        return list(dict.fromkeys([usual / "sessions", Path.home() / ".omp" / "agent" / "sessions"]))

    def recognises(self, probe: Probe) -> bool:
        has_header = any(line.get("type") == "session" and "id" in line for line in probe.records[:2])
        return (has_header and not probe.has("role")) or probe.has("type", "id", "parentId", "message")

    def sessions(self, log: Log) -> Iterator[Session]:
        session = Session(log.reading.file_id(log.path), "pi")
        read_entries(session, log, log.state, log.reading)
        if not log.resumed:
            session.source = "cli"
            session.resume = command("pi", "--session", session.id, folder=session.project)
        yield session


def read_entries(
    session: Session, entries: Iterable[Record], state: Record, reading: Reading, clean: Clean = str.strip
) -> None:
    """Fill in the session. `state` is empty at the top of a transcript, and carries it between passes."""
    session.id, session.appended = state.get("id", session.id), bool(state)
    tools, last, leaf = Tools(state.get("calls")), state.get("last"), None
    parents: dict[str, str | None] = {}
    said: dict[str, list[Message]] = {}
    for entry in entries:
        kind, key, parent = entry.get("type"), label(entry.get("id")), label(entry.get("parentId"))
        _note_details(session, entry)
        if kind == "session":
            check_version(entry.get("version"), _NEWEST_VERSION, reading)
        if kind == "session" or key in parents:
            continue
        if session.appended and key and (parent != last or state["astray"]):
            raise StartOver
        messages = [message for message in _messages(entry, tools, reading, clean) if message.text]
        session.messages += messages
        if key:
            parents[key], said[key], last = parent, messages, key
            leaf = key if messages else leaf
    left = abandoned(leaf, parents) if not session.appended else set()
    for key in left:
        for message in said[key]:
            message.undone = True
    state.update(id=session.id, calls=tools.pending, last=last, astray=_branches_off(last, leaf, parents))


def _branches_off(last: str | None, leaf: str | None, parents: dict[str, str | None]) -> bool:
    """Whether a message that followed the last entry would leave the branch of the last message."""
    return leaf is not None and leaf not in path_to(last, parents)


def _note_details(session: Session, entry: Record) -> None:
    kind = entry.get("type")
    if kind == "session" and not (session.appended or session.messages):
        session.id, session.project = label(entry.get("id")) or session.id, label(entry.get("cwd"))
        session.started_at = moment(entry.get("timestamp"))
        session.title = label(entry.get("title")) or session.title
        # A fork names its parent's file, which is called <time>_<id>.jsonl.
        if forked_from := label(entry.get("parentSession"), entry.get("branchedFrom")):
            name = forked_from.replace("\\", "/").rpartition("/")[2].removesuffix(".jsonl")
            session.parent_id, session.relation = name.split("Z_")[-1], "branch"
    elif kind in ("session_info", "title"):
        session.title = label(entry.get("name"), entry.get("title")) or session.title
    elif kind == "message":
        session.model = label(record(entry.get("message")).get("model")) or session.model


def _messages(entry: Record, tools: Tools, reading: Reading, clean: Clean) -> Iterator[Message]:
    message = record(entry.get("message"))
    kind = message.get("role") if entry.get("type") == "message" else entry.get("type")
    at, content = moment(entry.get("timestamp")) or moment(message.get("timestamp")), message.get("content")
    if kind in ("user", "assistant"):
        check_content(content, reading)
        yield from block_messages(kind, content, at, tools, clean)
    elif kind == "toolResult":
        # OpenClaw gives some errors, and every exit code, only in the details.
        details = record(message.get("details"))
        failed = message.get("isError") is True or details.get("status") in ("error", "failed")
        call_id, name = message.get("toolCallId"), message.get("toolName")
        yield tools.result(content, at, call_id, name, failed=failed, exit_code=details.get("exitCode"))
    elif kind == "bashExecution":
        failed, code = message.get("cancelled") is True, message.get("exitCode")
        yield tools.call("bash", {"command": message.get("command")}, at, entry.get("id"))
        yield tools.result(message.get("output"), at, entry.get("id"), failed=failed, exit_code=code)
    elif kind in ("compaction", "branch_summary"):
        yield Message("assistant", string(entry.get("summary")).strip(), at, "summary")
    elif kind not in _IGNORED:
        reading.meet_unknown(label(kind))
