"""GitHub Copilot CLI: a log of events, in which those of subagents are interleaved."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.counting import NO_CONTENT, check_version
from session_recall.sources.io.fields import Record, command, dig, label, record, records, string
from session_recall.sources.io.jsonfiles import read_limited
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import VSCODE_BUILDS, configured, editor_folders
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

# Families of events, of which only the ones named in `_messages` hold anything that was said.
_KNOWN = (
    "session.",
    "system.",
    *("assistant.turn_", "assistant.reasoning", "assistant.intent", "assistant.usage", "assistant.idle"),
    *("assistant.message_", "assistant.streaming_"),
    "tool.",
    "subagent.",
    "hook.",
    "skill.",
    "permission.",
    "abort",
)
_REMEMBERED_SUBAGENTS = 8
_EXITED = regex(r"<(?:exited|shellId: \S+ completed) with exit code -?[1-9]\d*>\s*\Z")


class CopilotCli(LogSource):
    name = "copilot-cli"
    version = 3
    patterns = ("*/events.jsonl", "*.jsonl", "*/GitHub.copilot-chat/transcripts/*.jsonl")
    has_twins = True

    def roots(self) -> Sequence[Path]:
        in_editors = (folder / "workspaceStorage" for folder in editor_folders(VSCODE_BUILDS))
        return [configured("COPILOT_HOME", Path.home() / ".copilot") / "session-state", *in_editors]

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_name("workspace.yaml"),) if path.name == "events.jsonl" else ()

    def recognises(self, probe: Probe) -> bool:
        return any(e.get("type") in ("session.start", "user.message") and "data" in e for e in probe.records)

    def sessions(self, log: Log) -> Iterator[Session]:
        state, tools = log.state, Tools(log.state.get("calls"))
        main = Session(state["id"], state["agent"], appended=True) if log.resumed else _describe({}, log)
        children: dict[str, Session] = {}
        for event in log:
            kind, data = label(event.get("type")) or "", record(event.get("data"))
            if kind == "session.start" and not (log.resumed or main.messages):
                main = _describe(data, log)
            if kind in ("session.start", "session.resume", "session.context_changed"):
                _note_checkout(record(data.get("context", data)), main, state)
            session = main
            if agent_id := label(event.get("agentId")):
                if agent_id not in children:
                    children[agent_id] = _subagent(agent_id, main, log)
                session = children[agent_id]
                session.title = session.title or label(data.get("agentDisplayName"))
            if kind in ("user.message", "assistant.message"):
                session.model = label(data.get("model")) or session.model
                if not (isinstance(data.get("content"), str) or data.get("toolRequests")):
                    log.reading.skip(NO_CONTENT)
            elif not kind.startswith(_KNOWN):
                log.reading.meet_unknown(kind or None)
            said = _messages(kind, data, moment(event.get("timestamp")), tools, delegated=session is not main)
            # The summary that ends a task has an event of its own, which its call and result only repeat.
            for message in with_replies(said):
                message.branch = state.get("branch")
                if message.tool != "task_complete":
                    session.messages.append(message)
        main.title = _title(self.companions(log.path))
        main.snapshot = main.agent == "vscode"
        begun = [key for key, child in children.items() if child.messages and not child.appended]
        known = [*state.get("subagents", ()), *begun][-_REMEMBERED_SUBAGENTS:]
        state.update(id=main.id, agent=main.agent, calls=tools.pending, subagents=known)
        yield main
        yield from children.values()


def _describe(start: Record, log: Log) -> Session:
    path = log.path
    check_version(start.get("version"), 1, log.reading)
    session_id = (
        label(start.get("sessionId"), path.parent.name if path.stem == "events" else None) or path.stem
    )
    # VS Code keeps its chats in this format too, and in later releases only in this.
    in_editor = "vscodeVersion" in start
    return Session(
        id=session_id,
        agent="vscode" if in_editor else "copilot-cli",
        source="editor" if in_editor else "cli",
        project=label(dig(start, "context", "cwd")),
        model=label(start.get("selectedModel")),
        started_at=moment(start.get("startTime")),
        resume=None if in_editor else command("copilot", "--resume", session_id),
    )


def _note_checkout(context: Record, session: Session, state: Record) -> None:
    if branch := label(context.get("branch")):
        session.branch = state["branch"] = branch
    if name := label(context.get("repository")):
        # Releases that name no host know only GitHub.
        session.repository = f"https://{label(context.get('repositoryHost')) or 'github.com'}/{name}"


def _subagent(agent_id: str, parent: Session, log: Log) -> Session:
    child = Session(f"agent-{agent_id}-{parent.id[:8]}", parent.agent, appended=log.resumed)
    if not log.resumed:
        child.source, child.relation, child.parent_id = "subagent", "subagent", parent.id
        child.project, child.resume = parent.project, parent.resume
        child.branch, child.repository = parent.branch, parent.repository
    elif agent_id not in log.state["subagents"]:
        raise StartOver
    return child


def _messages(
    kind: str, data: Record, at: float | None, tools: Tools, *, delegated: bool
) -> Iterator[Message]:
    text, call_id = string(data.get("content")).strip(), data.get("toolCallId")
    if kind == "user.message":
        injected = ("skill-",) if delegated else ("skill-", "agent-")
        if not (string(data.get("source")).startswith(injected) or text.startswith("<skill-context")):
            yield Message("user", text, at)
    elif kind == "assistant.message":
        yield Message("assistant", text, at)
        for call in records(data.get("toolRequests")):
            yield tools.call(call.get("name"), call.get("arguments"), at, call.get("toolCallId"))
    elif kind in ("tool.user_requested", "tool.execution_start"):
        if string(call_id) not in tools.pending:
            yield tools.call(data.get("toolName"), data.get("arguments"), at, call_id)
    elif kind == "tool.execution_complete":
        output = dig(data, "result", "content") or data.get("error")
        failed = data.get("success") is False or bool(_EXITED.search(string(output)[-100:]))
        yield tools.result(output, at, call_id, failed=failed)
    elif kind == "session.task_complete":
        yield Message("assistant", string(data.get("summary")).strip(), at)
    elif kind == "session.compaction_complete":
        yield Message("assistant", string(data.get("summaryContent")).strip(), at, "summary")


def _title(workspace_files: Sequence[Path]) -> str | None:
    for path in filter(Path.is_file, workspace_files):
        import yaml

        try:
            details = record(yaml.load(read_limited(path), yaml.BaseLoader))
        except (OSError, SourceError, yaml.YAMLError, RecursionError):
            return None
        return label(details.get("name"), details.get("summary"))
    return None
