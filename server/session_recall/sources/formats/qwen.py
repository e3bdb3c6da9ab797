"""Qwen Code: a log of linked records, each of which holds a message in the parts of Gemini's API."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.gemini import reports_failure, shell_escape
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import text_of, without
from session_recall.sources.io.counting import check_content, required_records
from session_recall.sources.io.fields import Record, command, dig, label, record, records, string
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools

_ROLES = ("user", "assistant", "tool_result")
_SPOKEN = (None, "mid_turn_user_message", "realtime_message", "code_mode_tool_result", "tool_loop_end")
_IGNORED = (
    *("ui_telemetry", "slash_command", "at_command", "attribution_snapshot", "file_history_snapshot"),
    *("notification", "background_task_completed", "cron", "memory_catalog_snapshot", "omni_recall"),
    *("custom_title", "parent_session", "rewind", "branch_checkpoint", "turn_result", "turn_attempt"),
    *("session_source", "session_execution_engine", "session_model", "session_approval_mode"),
    *("session_workflow_mode", "session_artifact_event", "session_artifact_snapshot"),
    *("session_sources_snapshot", "generated_ui_state", "user_text_elements"),
    *("agent_bootstrap", "agent_launch_prompt", "agent_retry", "agent_session_ready"),
    *("agent_mention", "agent_message", "goal_state", "goal_runtime", "goal_turn_end"),
)
_FILES_START = "--- Content from referenced files ---"


class Qwen(LogSource):
    name = "qwen"
    version = 3
    patterns = ("*/chats/*.jsonl", "*/subagents/*/agent-*.jsonl")

    def roots(self) -> Sequence[Path]:
        home = configured("QWEN_HOME", Path.home() / ".qwen")
        return (configured("QWEN_RUNTIME_DIR", home) / "projects",)

    def recognises(self, probe: Probe) -> bool:
        return any(
            "sessionId" in line and ("systemPayload" in line or "parts" in record(line.get("message")))
            for line in probe.records
        )

    def sessions(self, log: Log) -> Iterator[Session]:
        session = Session(log.state.get("id", ""), "qwen", appended=log.resumed)
        tools = Tools(log.state.get("calls"))
        # How many messages there were once each record had been read.
        ends: dict[str | None, int] = {None: 0}
        for line in log:
            if not session.id:
                _describe(session, line)
            if line.get("subtype") == "rewind":
                if log.resumed:
                    raise StartOver
                kept = ends.get(label(line.get("parentUuid")), len(session.messages))
                for message in session.messages[kept:]:
                    message.undone = True
            session.title = label(dig(line, "systemPayload", "customTitle")) or session.title
            session.model = label(line.get("model")) or session.model
            branch = label(line.get("gitBranch"))
            session.branch = branch or session.branch
            for message in with_replies(_messages(line, tools, log.reading)):
                message.branch = branch
                session.messages.append(message)
            if key := label(line.get("uuid")):
                ends[key] = len(session.messages)
        session.id = session.id or log.path.stem
        log.state.update(id=session.id, calls=tools.pending)
        yield session


def _describe(session: Session, line: Record) -> None:
    if not (owner := label(line.get("sessionId"))):
        return
    session.id, session.source, session.project = owner, "cli", label(line.get("cwd"))
    session.resume = command("qwen", "--resume", owner, folder=session.project)
    if line.get("isSidechain") and (agent := label(line.get("agentId"))):
        session.id, session.source = f"{owner}-{agent}", "subagent"
        session.parent_id, session.relation = owner, "subagent"
    elif forked_from := label(dig(line, "forkedFrom", "sessionId")):
        session.parent_id, session.relation = forked_from, "branch"


def _messages(line: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    kind, subtype, at = line.get("type"), line.get("subtype"), moment(line.get("timestamp"))
    if subtype in _IGNORED or line.get("provenance") == "mod_prompt":
        return
    if subtype == "chat_compression":
        history = records(dig(line, "systemPayload", "compressedHistory"))
        # Compression may also only trim old output, and then it writes no summary.
        texts = (text_of(entry.get("parts")) for entry in history)
        summary = next((text for text in texts if "<state_snapshot>" in text), "")
        yield Message("user", summary, at, "summary")
    elif kind in _ROLES and subtype in _SPOKEN:
        parts = required_records(dig(line, "message", "parts"), reading)
        check_content(parts, reading)
        if kind == "user":
            typed = _typed(line, parts)
            yield from shell_escape(typed, at) or [Message("user", typed, at)]
        elif kind == "assistant":
            yield Message("assistant", text_of(parts), at)
        yield from _tool_messages(parts, dig(line, "toolCallResult", "status"), at, tools)
    else:
        reading.meet_unknown(label(subtype, kind))


def _typed(line: Record, parts: list[Record]) -> str:
    """Return the prompt as it was before files and reminders were added to it."""
    shown = string(dig(line, "systemPayload", "displayText")).strip()
    sent = text_of(parts).partition(_FILES_START)[0]
    return shown or without(sent, "system-reminder")


def _tool_messages(parts: list[Record], status: object, at: float | None, tools: Tools) -> Iterator[Message]:
    for part in parts:
        if call := record(part.get("functionCall")):
            yield tools.call(call.get("name"), call.get("args"), at, call.get("id"))
        elif reply := record(part.get("functionResponse")):
            response = record(reply.get("response"))
            failed = status in ("error", "cancelled") or reports_failure(reply.get("name"), response)
            yield tools.result(
                response.get("output", response), at, reply.get("id"), reply.get("name"), failed=failed
            )
