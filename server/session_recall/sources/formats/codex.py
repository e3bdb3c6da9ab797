"""Codex rollouts. All three generations hold `response_item`s, the oldest without an envelope."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.codex_home import FILE_NAME, FOLDERS, home_of, rollouts_of, title_of
from session_recall.sources.formats.codex_tools import CodexTools, shell_escape
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import inside, text_of
from session_recall.sources.io.counting import check_content
from session_recall.sources.io.fields import Record, command, dig, digest, label, record, string
from session_recall.sources.io.jsonfiles import open_bytes
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment

_INJECTED = (
    *("# AGENTS.md instructions", "<user_instructions>", "<INSTRUCTIONS>", "<environment_context>"),
    *("<turn_aborted>", "<user_shell_command>", "<skill>", "<subagent_notification>", "<goal_context>"),
    *("<recommended_plugins>", "<codex_internal_context", "<image name=", "<image>", "</image>"),
)
_REQUEST = "## My request for Codex:"
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call", "tool_search_call")
_IGNORED = ("reasoning", "ghost_snapshot", "compaction", "world_state", "token_count", "tool_search_output")


class Codex(LogSource):
    name = "codex"
    version = 4
    only_grows = True
    patterns = ("**/rollout-*.jsonl", "**/rollout-*.jsonl.zst")
    has_twins = True

    def roots(self) -> Sequence[Path]:
        return [configured("CODEX_HOME", Path.home() / ".codex") / name for name in FOLDERS]

    def companions(self, path: Path) -> Sequence[Path]:
        # A compressed file would be read whole each time that any thread is renamed.
        home = home_of(path)
        return (home / "session_index.jsonl",) if home and path.suffix != ".zst" else ()

    def recognises(self, probe: Probe) -> bool:
        return (
            probe.has("type", "payload")
            and any(line.get("type") in ("session_meta", "response_item") for line in probe.records)
        ) or (probe.has("id", "timestamp", "instructions") or probe.has("record_type"))

    def sessions(self, log: Log) -> Iterator[Session]:
        rollout = _Rollout(log)
        yield rollout.read()
        if rollout.base and rollout.session.relation == "continuation":
            yield from _reverted(rollout)


def _reverted(latest: "_Rollout") -> Iterator[Session]:
    """The thread's earlier files, with what the revert cut off marked as undone. They do not change."""
    files = rollouts_of(latest.log.path, latest.state["thread"])
    files.pop(latest.session.id, None)
    base = latest.base
    # An earlier file that cannot be read is reported when its own turn comes.
    with suppress(OSError, SourceError):
        while base and (file := files.pop(base.file_id, None)):
            earlier = _up_to(file, base.end_ordinal)
            yield earlier.session
            base = earlier.base
        # Going back past the start of a file drops all of it.
        for file in files.values():
            dropped = _up_to(file, 0).session
            if dropped.started_at and dropped.started_at < (latest.session.started_at or 0):
                yield dropped


def _up_to(path: Path, end_ordinal: int) -> "_Rollout":
    with open_bytes(path) as stream:
        rollout = _Rollout(Log(path, stream, Reading()), end_ordinal)
        rollout.read().snapshot = True
    return rollout


class _Base(NamedTuple):
    """The start of another file, which stands for this one's history."""

    file_id: str
    end_ordinal: int


class _Rollout:
    def __init__(self, log: Log, end_ordinal: int | None = None) -> None:
        self.log, self.state = log, log.state
        self.session = Session(self.state.get("id", ""), "codex", appended=log.resumed)
        self.tools = CodexTools(self.state)
        self.base: _Base | None = None
        self._end_ordinal, self._is_cut_off = end_ordinal, False
        self._prompts: set[int] = set()
        """The messages that a roll-back counts, which answers to the agent's questions are not."""

    def read(self) -> Session:
        for line in self.log:
            self._add(line)
        if not self.session.id:
            self._identify({})
        self.session.title = title_of(self.log.path, self.state["thread"]) or self.session.title
        return self.session

    def _add(self, line: Record) -> None:
        kind, payload, at = line.get("type"), record(line.get("payload")), moment(line.get("timestamp"))
        if self._end_ordinal is not None and isinstance(ordinal := line.get("ordinal"), int):
            self._is_cut_off |= ordinal >= self._end_ordinal
        if kind == "session_meta" or (kind is None and "id" in line and "content" not in line):
            # A fork repeats its parent's header after its own.
            if not self.session.id:
                self._identify(payload or line)
        elif _is_below(line.get("ordinal"), self.state.get("inherited")) or "record_type" in line:
            return
        elif kind == "turn_context":
            self.session.model = label(payload.get("model")) or self.session.model
        elif kind == "event_msg":
            self._add_event(payload, at)
        elif kind == "compacted":
            self._say(Message("assistant", string(payload.get("message")).strip(), at, "summary"))
        else:
            self._add_item(payload if kind == "response_item" else line, at)

    def _identify(self, header: Record) -> None:
        session, named = self.session, FILE_NAME.search(self.log.path.name)
        thread = label(header.get("id"), named and named[1]) or self.log.reading.file_id(self.log.path)
        session.id, session.project = thread, label(header.get("cwd"))
        session.branch = label(dig(header, "git", "branch"))
        session.repository = label(dig(header, "git", "repository_url"))
        session.started_at = moment(header.get("timestamp"))
        session.resume = command("codex", "resume", thread)
        launcher, base = header.get("source"), label(dig(header, "history_base", "thread_id"))
        spawner = dig(launcher, "subagent", "thread_spawn", "parent_thread_id")
        parent = label(spawner, header.get("parent_thread_id"))
        session.source = "subagent" if parent or "subagent" in record(launcher) else label(launcher) or "cli"
        if named and named[2]:
            # A reverted thread goes on in a further file, under an id of that file's own.
            session.id, session.parent_id, session.relation = named[2], base or thread, "continuation"
        elif parent:
            session.parent_id, session.relation = parent, "subagent"
        elif forked := label(header.get("forked_from_id"), base):
            session.parent_id, session.relation = forked, "branch"
        if base and isinstance(end := dig(header, "history_base", "end_ordinal_exclusive"), int):
            self.base = _Base(base, end)
        self.state.update(id=session.id, thread=thread)
        if isinstance(inherited := header.get("subagent_history_start_ordinal"), int):
            self.state["inherited"] = inherited

    def _add_item(self, item: Record, at: float | None) -> None:
        kind, call_id = label(item.get("type")) or "", item.get("call_id")
        if kind == "message":
            self._add_message(item, at)
        elif kind in _CALLS:
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            self._say(self.tools.call(item.get("name") or kind.removesuffix("_call"), arguments, at, call_id))
        elif kind.endswith("_call_output"):
            for message in with_replies([self.tools.result(item.get("output"), at, call_id)]):
                self._say(message)
        elif kind not in _IGNORED:
            self.log.reading.meet_unknown(kind or None)

    def _add_message(self, item: Record, at: float | None) -> None:
        role, content = item.get("role"), item.get("content")
        if role in ("developer", "system"):
            return
        check_content(content, self.log.reading)
        if role == "user":
            if not self.session.project and not self.log.resumed:
                self.session.project = inside(text_of(content), "cwd")
            for message in shell_escape(text_of(content), at):
                self._say(message)
            self._say(prompt := Message("user", text_of(content, _typed), at))
            if prompt.text:
                self._prompts.add(id(prompt))
        elif role == "assistant":
            text = text_of(content)
            plan = inside(text, "proposed_plan")
            if plan and self.state.pop("plan", None) == digest(plan):
                before, _, rest = text.partition("<proposed_plan>")
                text = (before + rest.partition("</proposed_plan>")[2]).strip()
            elif plan:
                self.state["plan"] = digest(plan)
            self._say(Message("assistant", text, at))
        else:
            self.log.reading.meet_unknown(f"role {label(role)}")

    def _add_event(self, event: Record, at: float | None) -> None:
        kind = event.get("type")
        if kind == "item_completed" and dig(event, "item", "type") == "Plan":
            # The reply may hold the same plan; whichever comes first is kept.
            plan = string(event["item"].get("text")).strip()
            if self.state.pop("plan", None) != digest(plan):
                self.state["plan"] = digest(plan)
                self._say(Message("assistant", plan, at))
        elif kind in ("patch_apply_end", "exec_command_end"):
            self.tools.note_end(event)
        elif kind == "thread_name_updated":
            self.session.title = label(event.get("thread_name"))
        elif kind == "thread_rolled_back":
            self._roll_back(event.get("num_turns"))

    def _roll_back(self, count: object) -> None:
        if self.log.resumed:
            raise StartOver
        turns = count if isinstance(count, int) else 1
        for message in reversed(self.session.messages):
            if turns <= 0:
                break
            if not message.undone:
                message.undone = True
                turns -= id(message) in self._prompts

    def _say(self, message: Message) -> None:
        if message.text:
            message.undone = self._is_cut_off
            self.session.messages.append(message)


def _is_below(ordinal: object, first: int | None) -> bool:
    return first is not None and isinstance(ordinal, int) and ordinal < first


def _typed(text: str) -> str:
    text = text.strip()
    return "" if text.startswith(_INJECTED) else text.split(_REQUEST, 1)[-1].strip()
