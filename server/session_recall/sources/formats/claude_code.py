"""Claude Code: one JSON Lines file a session, and one for each of its subagents."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.formats.claude_lines import IGNORED, Line, as_line, decode_line, messages_of
from session_recall.sources.formats.claude_queue import Queue
from session_recall.sources.io import limits
from session_recall.sources.io.fields import command, label, string
from session_recall.sources.io.jsonfiles import NOT_A_RECORD, open_bytes, sidecar
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.text.patterns import regex

_UUID = regex(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SAVED_OUTPUT = regex(r"<persisted-output>\n.*saved to: .*[/\\]tool-results[/\\]([\w-]+\.\w+)\n")
# The claude-mem plugin runs sessions of its own there, which retell the user's.
_OBSERVERS = regex(r"\.claude-mem[/\\]observer-sessions")
_SUMMARY_TITLE, _AI_TITLE, _CUSTOM_TITLE = 1, 2, 3
# How many of the last records the cursor knows, to tell a plain append from a rewind or a repeat.
_REMEMBERED = 8


class ClaudeCode(LogSource):
    name = "claude-code"
    version = 6
    only_grows = True
    patterns: ClassVar[tuple[str, ...]] = ("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl")
    ignored = ("journal.jsonl",)
    accompanied = "agent-"

    def roots(self) -> Sequence[Path]:
        usual = configured("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
        older = Path.home() / ".config" / "claude"
        return list(dict.fromkeys([usual / "projects", older / "projects"]))

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_suffix(".meta.json"),) if path.name.startswith("agent-") else ()

    def recognises(self, probe: Probe) -> bool:
        return (
            probe.has("type", "sessionId", "message")
            or probe.has("type", "sessionId", "uuid")
            or probe.has("type", "uuid", "parentUuid")
            or probe.has("type", "leafUuid")
            or any(
                line.get("type") == "file-history-snapshot"
                or ("sessionId" in line and label(line.get("type")) in IGNORED)
                for line in probe.records
            )
        )

    def sessions(self, log: Log) -> Iterator[Session]:
        transcript = _Transcript(log, self.name)
        for value in log.values(decode_line):
            if line := value if type(value) is Line else as_line(value):
                transcript.add(line)
            else:
                log.reading.skip(NOT_A_RECORD)
        yield from transcript.finish()


class _Transcript:
    """The session that a file's lines add up to."""

    def __init__(self, log: Log, agent: str) -> None:
        self.log, self.state = log, log.state
        self.session = Session(self.state.get("id", ""), agent, appended=log.resumed)
        self.tools = Tools(self.state.get("calls"))
        self.chain = _Chain(log)
        self.queue = Queue(log, self.session.messages)
        self.summaries: dict[str, str] = {}
        self.sidechains: dict[str, Session] = {}
        self.sidechain_of: dict[str | None, str] = {}

    def add(self, line: Line) -> None:
        kind = line.type = line.type.lower() if isinstance(line.type, str) else None
        if kind == "user" or kind == "assistant" or kind == "attachment":
            self._add_messages(line)
            return
        if isinstance(line.uuid, str):
            self.chain.add(line, [], None)
        if kind == "queue-operation":
            handed = self.queue.apply(line)
            self.session.messages += handed
            self.chain.extend_last(handed)
        elif kind == "custom-title":
            self._name(line.customTitle, _CUSTOM_TITLE)
        elif kind == "ai-title":
            self._name(line.aiTitle, _AI_TITLE)
        elif kind == "summary":
            if self.log.resumed and self.state.get("title", 0) <= _SUMMARY_TITLE:
                raise StartOver
            self.summaries[label(line.leafUuid) or ""] = label(line.summary) or ""
        elif label(kind) not in IGNORED:
            self.log.reading.meet_unknown(label(kind))

    def _add_messages(self, line: Line) -> None:
        session, state, chain, uuid = self.session, self.state, self.chain, line.uuid
        if type(uuid) is str and (uuid in chain.nodes or (chain.resumed and _key(uuid) in chain.recent)):
            return
        if not session.id:
            self._identify(line)
        at = moment(line.timestamp)
        messages = messages_of(line, at, self.tools, self.log.reading)
        messages += _saved_outputs(messages, self.log)
        branch = label(line.gitBranch)
        for message in messages:
            message.branch = branch
        if line.isSidechain is True and "subagent" not in state:
            self._add_to_sidechain(line, messages)
            return
        chain.add(line, messages, at)
        if line.type != "assistant" and len(messages) == 1 and messages[0].kind == "turn":
            self.queue.meet(messages[0])
        session.messages += messages
        session.branch = branch or session.branch
        if "placed" not in state and (project := label(line.cwd)):
            state["placed"] = True
            session.project = project
            session.resume = command("claude", "--resume", state.get("subagent", session.id), folder=project)
        if "resumes" in state and line.sessionId == session.id:
            session.parent_id, session.relation = state.pop("resumes"), "continuation"
        if line.type == "assistant" and (model := line.message.model) != "<synthetic>":
            session.model = model if isinstance(model, str) else session.model

    def _identify(self, line: Line) -> None:
        session, path = self.session, self.log.path
        stem, written = path.stem, label(line.sessionId)
        session.started_at = moment(line.timestamp)
        if written and (stem.startswith("agent-") or (line.isSidechain is True and line.agentId)):
            _make_subagent(session, label(line.agentId) or stem.removeprefix("agent-"), written)
            self.state["subagent"] = written
        else:
            # A file that someone has renamed still belongs to the session that its lines name.
            as_written = stem == written or _UUID.fullmatch(stem) or path.parent.parent.name == "projects"
            session.id = stem if as_written else written or stem
            session.source, session.family = label(line.entrypoint) or "cli", label(line.uuid)
            if _OBSERVERS.search(string(line.cwd)):
                session.source = "tool"
            if written and written != session.id:
                self.state["resumes"] = written
        self.state["id"] = session.id
        if not line.cwd:
            session.resume = command("claude", "--resume", self.state.get("subagent", session.id))

    def _add_to_sidechain(self, line: Line, messages: list[Message]) -> None:
        """Version 1 wrote its subagents' lines into the main file."""
        if self.log.resumed:
            raise StartOver
        parent = label(line.parentUuid)
        key = label(line.agentId, parent and self.sidechain_of.get(parent), line.uuid) or "inline"
        if line.uuid and label(line.uuid) in self.sidechain_of:
            return
        self.sidechain_of[label(line.uuid)] = key
        if key not in self.sidechains:
            child = self.sidechains[key] = Session("", self.session.agent, project=label(line.cwd))
            _make_subagent(child, key, self.session.id)
            child.resume = command("claude", "--resume", self.session.id, folder=child.project)
        self.sidechains[key].messages += messages

    def _name(self, title: object, rank: int) -> None:
        if (text := label(title)) and rank >= self.state.get("title", 0):
            self.session.title, self.state["title"] = text, rank

    def finish(self) -> Iterator[Session]:
        session = self.session
        awaited = []
        for leaf, summary in self.summaries.items():
            # A summary may describe another file.
            if leaf in self.chain.nodes:
                self._name(summary, _SUMMARY_TITLE)
            else:
                awaited.append(leaf)
        self.chain.finish(awaited)
        self.queue.finish()
        self.state["calls"] = self.tools.pending
        if "subagent" in self.state:
            details = sidecar(self.log.path.with_suffix(".meta.json"))
            session.title = session.title or label(details.get("description"))
        if self.sidechains and not session.messages:
            self.log.resumable = False
        if session.id:
            yield session
        yield from self.sidechains.values()


class _Chain:
    """The links between records. Two typed prompts with one parent mean that the first was taken back."""

    def __init__(self, log: Log) -> None:
        self.resumed, self.state = log.resumed, log.state
        self.nodes: dict[str, tuple[str | None, list[Message]]] = {}
        self.prompts: dict[str, str] = {}
        self.undone: set[str] = set()
        self.recent: list[int] = self.state.get("recent", [])
        self.newest: float = self.state.get("newest", 0)

    def add(self, line: Line, messages: list[Message], at: float | None) -> None:
        uuid, parent = line.uuid, line.parentUuid or line.logicalParentUuid
        if not isinstance(uuid, str) or uuid in self.nodes:
            return
        parent = parent if isinstance(parent, str) else None
        typed = line.type == "user" and len(messages) == 1 and messages[0].kind == "turn"
        if self.resumed and self._reaches_back(uuid, parent, typed, at):
            raise StartOver
        self.nodes[uuid] = parent, messages
        if at and at > self.newest:
            self.newest = at
        if typed and parent:
            if parent in self.prompts:
                self.undone.add(self.prompts[parent])
            self.prompts[parent] = uuid

    def extend_last(self, messages: list[Message]) -> None:
        """Have messages without a record of their own be taken back along with the record before."""
        if self.nodes:
            next(reversed(self.nodes.values()))[1].extend(messages)

    def _reaches_back(self, uuid: str, parent: str | None, typed: bool, at: float | None) -> bool:
        """Whether only the whole file can tell what a new record means."""
        state = self.state
        if _key(uuid) in state["awaited"]:
            return True
        if parent in self.nodes:
            return False
        if parent and _key(parent) in self.recent:
            return typed and _key(parent) in state["prompted"]
        may_repeat = at is not None and at < state["newest"]
        return may_repeat or (parent is not None and (typed or "rewound" in state))

    def finish(self, awaited: list[str]) -> None:
        state = self.state
        if self.undone:
            if self.resumed:
                raise StartOver
            state["rewound"] = True
            for uuid, (parent, messages) in self.nodes.items():
                if uuid in self.undone or parent in self.undone:
                    self.undone.add(uuid)
                    for message in messages:
                        message.undone = True
        last = [_key(uuid) for uuid in list(self.nodes)[-_REMEMBERED:] if uuid not in self.undone]
        state["recent"] = recent = (self.recent + last)[-_REMEMBERED:]
        prompted = state.get("prompted", []) + [_key(uuid) for uuid in list(self.prompts)[-_REMEMBERED:]]
        state["prompted"] = [key for key in prompted if key in recent]
        state["newest"] = self.newest
        state.setdefault("awaited", [_key(leaf) for leaf in awaited[-_REMEMBERED:]])


def _saved_outputs(messages: list[Message], log: Log) -> list[Message]:
    """Return the tool outputs of which a line has only the start. They lie in the session's own folder."""
    outputs = []
    for preview in messages:
        if preview.kind == "result" and (saved := _SAVED_OUTPUT.match(preview.text)):
            parents = (folder.parent for folder in log.path.parents[:3] if folder.name == "subagents")
            path = next(parents, log.path.with_suffix("")) / "tool-results" / saved[1]
            # Where a transcript was copied without that folder, the preview is all there is.
            with suppress(OSError, SourceError), open_bytes(path) as stream:
                text = stream.read(limits.MAX_SAVED_OUTPUT_BYTES).decode(errors="replace")
                outputs.append(replace(preview, text=text))
    return outputs


def _key(uuid: str) -> int:
    return zlib.crc32(uuid.encode("utf-8", "replace"))


def _make_subagent(session: Session, agent_id: str, parent_id: str) -> None:
    # The parent's part comes last, so that a prefix of the parent's id stays unique.
    session.id = f"agent-{agent_id}-{parent_id[:8]}"
    session.source, session.relation, session.parent_id = "subagent", "subagent", parent_id
