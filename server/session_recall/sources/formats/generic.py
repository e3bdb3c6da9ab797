"""Plain messages, in OpenAI's style or ShareGPT's: a conversation a record, or a message a record."""

from collections.abc import Iterator

from session_recall.model.transcript import Message, Role, Session, Slot
from session_recall.sources.base import Reading
from session_recall.sources.io.content import block_messages, openai_calls, without_reasoning
from session_recall.sources.io.counting import check_content
from session_recall.sources.io.fields import Record, label, record, records
from session_recall.sources.io.jsonfiles import NOT_A_RECORD, embedded
from session_recall.sources.io.log import Log, LogSource, StartOver
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import written_moment
from session_recall.sources.io.tools import Tools

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "ai", "bot"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "function_response", "tool_response"), "tool"),
}
_CALLS = ("function_call", "tool_call")
_INSTRUCTIONS = ("system", "developer")
_LISTS = ("messages", "conversations", "conversation")
_CONTENT = ("content", "value", "text", "parts", "message")
_TIMES = ("timestamp", "created_at", "ts", "createdAt", "create_time", "started_at", "time", "date")


class Generic(LogSource):
    name = "generic"
    version = 3

    def recognises(self, probe: Probe) -> bool:
        return any(
            _speaker(turn) in (*_ROLES, *_INSTRUCTIONS) and any(key in turn for key in _CONTENT)
            for item in probe.records
            for turn in records(_turns(item)) or [item]
        )

    def sessions(self, log: Log) -> Iterator[Session]:
        loose = _LooseMessages(log)
        for value in log.values():
            item = {"messages": value} if isinstance(value, list) else value
            if not isinstance(item, dict):
                log.reading.skip(NOT_A_RECORD)
            elif (turns := _turns(item)) is not None:
                if log.resumed and "loose" in log.state:
                    raise StartOver
                log.state["count"] = count = log.state.get("count", 0) + 1
                session_id = label(*map(item.get, ("session_id", "sessionId", "id", "conversation_id")))
                session = _describe(
                    item, session_id or Slot(f"{log.reading.file_id(log.path)}-{count}"), log.reading
                )
                tools = Tools()
                session.messages = [m for turn in turns for m in _messages(turn, tools, log.reading)]
                yield session
            else:
                loose.add(item)
        yield from loose.finish()


class _LooseMessages:
    """Messages that stand alone belong to the session they name, or else to the file's own."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.tools = Tools(log.state.get("calls"))
        self.sessions: dict[str, Session] = {}
        self.header: Record = {}
        self.current: str | None = log.state.get("loose")

    def add(self, item: Record) -> None:
        log = self.log
        if log.resumed and "loose" not in log.state:
            log.resumable = False
        named = label(item.get("session_id"), item.get("sessionId"), item.get("conversation_id"))
        if not _speaker(item):
            if self.current and not (named or "title" in item):
                log.reading.skip("a record that is neither a conversation nor a message")
                return
            self.header, self.current = item, named or label(item.get("id")) or self.current
            if log.resumed and "loose" in log.state:
                raise StartOver
            return
        self.current = named or self.current or log.reading.file_id(log.path)
        if self.current not in self.sessions:
            if log.resumed and log.state.get("loose", self.current) != self.current:
                raise StartOver
            self.sessions[self.current] = _describe(self.header, self.current, log.reading)
            self.sessions[self.current].appended = "loose" in log.state
            self.header = {}
        session = self.sessions[self.current]
        session.model = label(item.get("model")) or session.model
        session.messages += _messages(item, self.tools, log.reading)

    def finish(self) -> Iterator[Session]:
        if self.sessions:
            self.log.state.update(loose=self.current, calls=self.tools.pending)
            if len(self.sessions) > 1 or self.header or "count" in self.log.state:
                self.log.resumable = False
        elif self.header:
            self.log.reading.skip("a record that is neither a conversation nor a message")
        yield from self.sessions.values()


def _turns(item: Record) -> list[object] | None:
    return next((item[key] for key in _LISTS if isinstance(item.get(key), list)), None)


def _speaker(turn: Record) -> str:
    return (label(turn.get("role"), turn.get("from"), turn.get("sender"), turn.get("speaker")) or "").lower()


def _describe(item: Record, session_id: str, reading: Reading) -> Session:
    return Session(
        id=session_id,
        agent="generic",
        title=label(item.get("title"), item.get("name")),
        source=label(item.get("source"), item.get("platform")),
        project=label(item.get("cwd"), item.get("project")),
        model=label(item.get("model")),
        started_at=_time(item, reading),
    )


def _time(item: Record, reading: Reading) -> float | None:
    try:
        return written_moment(next((item[key] for key in _TIMES if item.get(key)), None))
    except ValueError as reason:
        reading.skip(str(reason))
        return None


def _messages(turn: object, tools: Tools, reading: Reading) -> Iterator[Message]:
    if not isinstance(turn, dict) or not (speaker := _speaker(turn)):
        reading.skip("a message without a role")
        return
    role, at = _ROLES.get(speaker), _time(turn, reading)
    content = next((turn[key] for key in _CONTENT if turn.get(key) is not None), None)
    if speaker in _CALLS:
        call = embedded(content)
        yield from openai_calls(
            call if isinstance(call, list) else [record(call) or {"args": call}], at, tools
        )
    elif role == "tool":
        name = turn.get("name") or turn.get("tool_name")
        failed = turn.get("is_error") is True or turn.get("status") == "error"
        result = tools.result(content, at, turn.get("tool_call_id"), name, failed=failed)
        if result.text:
            yield result
    elif role:
        content = str(content) if type(content) in (int, float) else content
        if content is not None or turn.keys().isdisjoint((*_CONTENT, "tool_calls", "function_call")):
            check_content(content, reading)
        yield from block_messages(
            role, content, at, tools, str.strip if role == "user" else without_reasoning
        )
        yield from openai_calls(embedded(turn.get("tool_calls")) or [turn.get("function_call")], at, tools)
    elif speaker not in _INSTRUCTIONS:
        reading.meet_unknown(f"role {speaker}")
