"""Kimi Code: a log for each agent of a session, of which the `context` records hold the conversation."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import openai_calls, text_of, without
from session_recall.sources.io.counting import check_content
from session_recall.sources.io.fields import Record, command, dig, items, label, record, string
from session_recall.sources.io.jsonfiles import sidecar
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools

_WORDLESS_PARTS = ("think", "audio_url", "video_url")
# A record's type is its family, a dot and a name. These families hold settings, or repeat the context.
_IGNORED_FAMILIES = (
    *("metadata", "turn", "prompt", "agent", "human", "llm", "usage", "token_counting", "config", "profile"),
    *("tools", "mcp", "plugin", "permission", "interaction", "interruptionReminder", "runtime", "forked"),
    *("file_history", "task", "cron", "goal", "plan", "plan_mode", "swarm_mode", "tower_mode"),
    *("full_compaction", "micro_compaction"),
)
_IGNORED = ("context.clear", "context.undone", "context.update_token_count", "step.begin", "step.end")
_BY_COMMAND = ("skill_activation", "plugin_command")
_INJECTED = (
    *_BY_COMMAND,
    *("injection", "system_trigger", "hook_result", "retry", "shell_command", "compaction_summary"),
    *("task", "background_task", "cron_job", "cron_missed"),
)


class Kimi(LogSource):
    name = "kimi"
    version = 2
    patterns = ("*/*/agents/*/wire.jsonl",)

    def roots(self) -> Sequence[Path]:
        return (configured("KIMI_CODE_HOME", Path.home() / ".kimi-code") / "sessions",)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.parents[2] / "state.json",) if path.match("*/agents/*/*") else ()

    def recognises(self, probe: Probe) -> bool:
        return probe.has("type", "protocol_version", "created_at") or any(
            line.get("type") == "context.append_message" for line in probe.records
        )

    def sessions(self, log: Log) -> Iterator[Session]:
        session, tools = _describe(log), Tools(log.state.get("calls"))
        prompts: list[int] = []
        for line in log:
            if line.get("type") == "context.undo":
                if log.resumed:
                    raise StartOver
                _undo(session.messages, prompts, line.get("count"))
                continue
            if line.get("type") == "context.append_message" and _opens_turn(record(line.get("message"))):
                prompts.append(len(session.messages))
            session.model = label(line.get("model")) or session.model
            session.messages += with_replies(_messages(line, tools, log.reading))
        log.state["calls"] = tools.pending
        yield session


def spoken(content: object, reading: Reading) -> str:
    """Return the words in Kimi's content, and count the parts that are unknown."""
    parts = content if isinstance(content, list) else [content]
    parts = [part for part in parts if record(part).get("type") not in _WORDLESS_PARTS]
    check_content(parts, reading)
    return text_of(parts)


def tool_output(output: object) -> str:
    """Return a tool's output without the notes that Kimi adds for the model."""
    return without(text_of(output), "system", "system-reminder")


def check_protocol(line: Record, reading: Reading, majors: tuple[str, ...]) -> None:
    """Count a header whose version may lay records out in another way."""
    version = label(line.get("protocol_version")) or ""
    if version.partition(".")[0] not in majors:
        reading.meet_unknown(f"protocol version {version}")


def _describe(log: Log) -> Session:
    session = Session(log.reading.file_id(log.path), "kimi", source="cli", appended=log.resumed)
    if not log.path.match("*/agents/*/*"):
        return session
    folder, agent = log.path.parents[2], log.path.parent.name
    state = sidecar(folder / "state.json")
    session.id, session.project = folder.name or session.id, label(state.get("cwd"), state.get("workDir"))
    session.resume = command("kimi", "--session", session.id, folder=session.project)
    if agent != "main":
        session.id, session.source = f"{folder.name}-{agent}", "subagent"
        session.parent_id, session.relation = folder.name, "subagent"
        return session
    if state.get("title") != "New Session":
        session.title = label(state.get("title"))
    if forked_from := label(state.get("forkedFrom")):
        session.parent_id, session.relation = forked_from, "branch"
    return session


def _opens_turn(message: Record) -> bool:
    """Whether an undo counts this message as one of the user's prompts."""
    origin = record(message.get("origin"))
    is_command = origin.get("kind") in _BY_COMMAND and origin.get("trigger") == "user-slash"
    is_users = origin.get("kind", "user") == "user" or is_command
    return message.get("role") == "user" and is_users and not origin.get("inTurn")


def _undo(messages: list[Message], prompts: list[int], count: object) -> None:
    if isinstance(count, int) and count > 0 and prompts:
        for message in messages[prompts[-count:][0] :]:
            message.undone = True
        del prompts[-count:]


def _messages(line: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    kind, at = line.get("type"), moment(line.get("time"))
    if kind == "context.append_message":
        yield from _whole_message(record(line.get("message")), at, tools, reading)
    elif kind == "context.append_loop_event":
        yield from _step_event(record(line.get("event")), at, tools, reading)
    elif kind == "context.apply_compaction":
        summary = line.get("summary") or line.get("contextSummary")
        yield Message("user", text_of(dig(summary, "content") or summary), at, "summary")
    elif kind == "metadata":
        check_protocol(line, reading, ("1",))
    elif kind not in _IGNORED and string(kind).partition(".")[0] not in _IGNORED_FAMILIES:
        reading.meet_unknown(label(kind))


def _whole_message(message: Record, at: float | None, tools: Tools, reading: Reading) -> Iterator[Message]:
    role, content, origin = message.get("role"), message.get("content"), record(message.get("origin"))
    if role == "user":
        source = origin.get("kind", "user")
        if source == "user" or origin.get("name") == "subagent":
            # The text of each skill that the prompt names comes before the prompt.
            skills = len(items(origin.get("skillActivations")))
            typed = spoken(items(content)[skills:] if skills else content, reading)
            yield Message("user", without(typed, "system-reminder"), at)
        elif source == "skill_activation" and origin.get("trigger") == "user-slash":
            typed = f"/{string(origin.get('skillName'))} {string(origin.get('skillArgs'))}"
            yield Message("user", typed.strip(), at)
        elif source not in _INJECTED:
            reading.meet_unknown(f"origin {label(source)}")
    elif role == "assistant":
        yield Message("assistant", spoken(content, reading), at)
        yield from openai_calls(message.get("toolCalls"), at, tools)
    elif role == "tool":
        yield tools.result(
            tool_output(content), at, message.get("toolCallId"), failed=message.get("isError") is True
        )
    elif role != "system":
        reading.meet_unknown(f"role {label(role)}")


def _step_event(event: Record, at: float | None, tools: Tools, reading: Reading) -> Iterator[Message]:
    kind = event.get("type")
    if kind == "content.part":
        yield Message("assistant", spoken(event.get("part"), reading), at)
    elif kind == "tool.call":
        yield tools.call(event.get("name"), event.get("args"), at, event.get("toolCallId"))
    elif kind == "tool.result":
        output, failed = dig(event, "result", "output"), dig(event, "result", "isError") is True
        yield tools.result(tool_output(output), at, event.get("toolCallId"), failed=failed)
    elif kind not in _IGNORED:
        reading.meet_unknown(label(kind))
