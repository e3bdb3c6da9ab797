"""Grok Build: a log of the Agent Client Protocol's updates, in which a message comes in chunks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Role, Session
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.counting import check_content, check_version
from session_recall.sources.io.fields import Record, command, dig, items, label, record, records, string
from session_recall.sources.io.jsonfiles import sidecar
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools

_IGNORED = (
    *("agent_thought_chunk", "plan", "available_commands_update", "current_mode_update", "usage_update"),
    *("config_option_update", "session_info_update", "diff_review", "retry_state", "feedback_request"),
    *("relay_sync_status", "compaction_checkpoint", "last_turn_summary", "monitor_event", "goal_updated"),
    *("tool_call_delta_chunk", "workflow_updated", "pending_interaction", "interaction_resolved"),
    *("reasoning_completed", "hooks_changed", "plugins_changed", "plugin_updates_installed"),
)
_IGNORED_FAMILIES = (
    *("auto_", "memory_", "hook_", "session_", "task_", "subagent_", "scheduled_task_", "model_", "image_"),
    "response_",
)
_INJECTED = ("<system-reminder>", "<monitor-event")


class Grok(LogSource):
    name = "grok"
    version = 2
    patterns = ("*/*/updates.jsonl",)

    def roots(self) -> Sequence[Path]:
        return (configured("GROK_HOME", Path.home() / ".grok") / "sessions",)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_name("summary.json"),)

    def recognises(self, probe: Probe) -> bool:
        return any("timestamp" in line and "sessionUpdate" in _update(line) for line in probe.records)

    def sessions(self, log: Log) -> Iterator[Session]:
        updates, session_id = _Updates(log), log.state.get("id")
        for line in log:
            session_id = session_id or label(dig(line, "params", "sessionId"))
            updates.add(line)
        session = _describe(sidecar(log.path.with_name("summary.json")), session_id, log)
        for message in updates.messages:
            message.text = message.text.strip()
        session.messages = [message for message in updates.messages if message.text]
        log.state.update(id=session_id, calls=updates.tools.pending, speaker=updates.speaker)
        yield session


class _Updates:
    """The messages that a run of updates adds up to."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.messages: list[Message] = []
        self.tools = Tools(log.state.get("calls"))
        self.speaker: str | None = log.state.get("speaker")
        """Marks the last message for as long as another chunk could be part of it."""
        self._prompts: dict[str, int] = {}
        """Where each prompt starts among the messages, by the number that a rewind would name."""

    def add(self, line: Record) -> None:
        update = _update(line)
        kind = update.get("sessionUpdate")
        at = moment(dig(line, "params", "_meta", "agentTimestampMs")) or moment(line.get("timestamp"))
        if kind == "user_message_chunk":
            self._prompt(update, at)
        elif kind == "agent_message_chunk":
            self._say("assistant", "assistant", self._text(update), at)
        elif kind in ("tool_call", "tool_call_update"):
            self._tool(update, at)
        elif kind == "rewind_marker":
            self._rewind(label(update.get("target_prompt_index")))
        elif kind == "turn_completed":
            self.speaker = None
        elif kind not in _IGNORED and not string(kind).startswith(_IGNORED_FAMILIES):
            self.log.reading.meet_unknown(label(kind))

    def _text(self, update: Record) -> str:
        content = update.get("content")
        if dig(content, "type") in ("resource", "resource_link"):
            return ""
        block = content if isinstance(content, dict) else None
        check_content(block, self.log.reading)
        return string(dig(block, "_meta", "displayText")) or string(dig(block, "text"))

    def _prompt(self, update: Record, at: float | None) -> None:
        meta, text = record(update.get("_meta")), self._text(update)
        number = label(meta.get("promptIndex"))
        if number is not None:
            self._prompts.setdefault(number, len(self.messages))
        if meta.get("hideFromScrollback") or text.lstrip().startswith(_INJECTED):
            text = ""
        self._say("user", f"user {number}", f"{text}\n\n" if text else "", at)

    def _say(self, role: Role, speaker: str, text: str, at: float | None) -> None:
        if speaker != self.speaker:
            self.messages.append(Message(role, text, at))
        elif self.messages:
            self.messages[-1].text += text
        else:
            raise StartOver
        self.speaker = speaker

    def _tool(self, update: Record, at: float | None) -> None:
        call_id = update.get("toolCallId")
        if update["sessionUpdate"] == "tool_call":
            name = dig(update, "_meta", "x.ai/tool", "name") or update.get("title")
            self.messages.append(self.tools.call(name, update.get("rawInput"), at, call_id))
            self.speaker = None
        if update.get("status") in ("completed", "failed"):
            shown = [item["content"] for item in records(update.get("content")) if "content" in item]
            failed, code = update["status"] == "failed", dig(update, "rawOutput", "exit_code")
            self.messages += with_replies(
                [self.tools.result(shown, at, call_id, failed=failed, exit_code=code)]
            )
            self.speaker = None

    def _rewind(self, target: str | None) -> None:
        if self.log.resumed:
            raise StartOver
        self.speaker = None
        if target is None or (start := self._prompts.get(target)) is None:
            self.log.reading.meet_unknown("a rewind to a prompt without a number")
            return
        for message in self.messages[start:]:
            message.undone = True
        self._prompts = {number: index for number, index in self._prompts.items() if index < start}


def _update(line: Record) -> Record:
    return record(dig(line, "params", "update"))


def _describe(summary: Record, logged_id: str | None, log: Log) -> Session:
    known_id = label(dig(summary, "info", "id"), logged_id)
    session = Session(known_id or log.reading.file_id(log.path), "grok", source="cli", appended=log.resumed)
    session.title = label(summary.get("generated_title"), summary.get("session_summary"))
    session.project, session.model = (
        label(dig(summary, "info", "cwd")),
        label(summary.get("current_model_id")),
    )
    session.branch = label(summary.get("head_branch"))
    session.repository = label(*items(summary.get("git_remotes")))
    if not log.resumed:
        check_version(summary.get("chat_format_version"), 1, log.reading)
    if string(summary.get("session_kind")).startswith("subagent"):
        session.source = "subagent"
    if parent := label(summary.get("parent_session_id")):
        session.parent_id, session.relation = parent, "subagent" if session.source == "subagent" else "branch"
    if known_id:
        session.resume = command("grok", "--resume", known_id, folder=session.project)
    return session
