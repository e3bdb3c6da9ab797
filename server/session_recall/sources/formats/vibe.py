"""Mistral Vibe 2: a folder for each session, with OpenAI's messages in one file and details in another."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import inside, openai_calls, text_of
from session_recall.sources.io.counting import check_content
from session_recall.sources.io.fields import Record, command, dig, label, string
from session_recall.sources.io.jsonfiles import sidecar
from session_recall.sources.io.log import Log, LogSource
from session_recall.sources.io.obstacles import check_regular
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools, run_by_user
from session_recall.text.patterns import regex

# This file marks a session in the private store of Vibe 3. It is found only so that it can be counted.
_NEWER_STORE = "unified/*/CURRENT"
_SHELL_NOTE = regex(
    r"Manual `!` command result from the user\.[^\n]*\n\nCommand: `(.*?)`\n\nWorking directory: [^\n]*\n\n(.*)",
    re.DOTALL,
)
_EXIT_CODE = regex(r"(?:Status: [^\n]*\n\n)?Exit code: (-?\d{1,10})")


class Vibe(LogSource):
    name = "vibe"
    version = 3
    patterns = ("*/messages.jsonl", "*/agents/*/messages.jsonl", _NEWER_STORE)

    def roots(self) -> Sequence[Path]:
        return (configured("VIBE_HOME", Path.home() / ".vibe") / "logs" / "session",)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_name("meta.json"),)

    def recognises(self, probe: Probe) -> bool:
        if probe.has("role", "injected"):
            return True
        # Early releases wrote nothing into a message that sets it apart from OpenAI's.
        return probe.path.name == "messages.jsonl" and "environment" in _details(probe.path.parent)

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        check_regular(path)
        if path.match(_NEWER_STORE):
            reading.meet_unknown("a session in the store of Vibe 3")
        elif path.match("logs/session/*/*") and not _details(path.parent):
            # They hold the id. Read before they are written, the session would be stored twice.
            reading.skip("a session without the details in its meta.json")
        else:
            yield from super().read(path, reading)

    def sessions(self, log: Log) -> Iterator[Session]:
        details, tools = _details(log.path.parent), Tools(log.state.get("calls"))
        session = _describe(details, log)
        for line in log:
            session.messages += with_replies(_messages(line, tools, log.reading))
        if not log.resumed and not session.parent_id and (parent := label(details.get("parent_session_id"))):
            is_compacted = any(message.kind == "summary" for message in session.messages[:1])
            session.parent_id, session.relation = parent, "continuation" if is_compacted else "branch"
        log.state["calls"] = tools.pending
        yield session


def _details(folder: Path) -> Record:
    return sidecar(folder / "meta.json")


def _describe(details: Record, log: Log) -> Session:
    known_id = label(details.get("session_id"))
    session = Session(known_id or log.reading.file_id(log.path), "vibe", source="cli", appended=log.resumed)
    session.title, session.started_at = label(details.get("title")), moment(details.get("start_time"))
    session.project = label(dig(details, "environment", "working_directory"))
    session.model = label(dig(details, "config", "active_model"))
    session.branch = label(details.get("git_branch"))
    if log.path.match("*/agents/*/*"):
        session.source = "subagent"
        if parent := label(_details(log.path.parents[2]).get("session_id")):
            session.parent_id, session.relation = parent, "subagent"
    if resumed_id := session.parent_id or known_id:
        session.resume = command("vibe", "--resume", resumed_id, folder=session.project)
    return session


def _messages(line: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    role, content = line.get("role"), line.get("content")
    if role == "tool":
        failed = string(content).startswith(("<tool_error>", "<user_cancellation>"))
        yield tools.result(content, None, line.get("tool_call_id"), line.get("name"), failed=failed)
    elif line.get("injected") and (note := _SHELL_NOTE.match(text_of(content))):
        exited = _EXIT_CODE.match(note[2])
        yield from run_by_user(note[1], note[2], None, int(exited[1]) if exited else None)
    elif line.get("injected"):
        yield Message("user", inside(text_of(content), "compaction_summary") or "", None, "summary")
    elif role in ("user", "assistant"):
        if content is not None or not (line.get("tool_calls") or line.get("reasoning_content")):
            check_content(content, reading)
        yield Message(role, text_of(content))
        yield from openai_calls(line.get("tool_calls"), None, tools)
    elif role != "system":
        reading.meet_unknown(f"role {label(role)}")
