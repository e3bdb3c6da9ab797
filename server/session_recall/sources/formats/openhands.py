"""OpenHands: a folder for each conversation, with its state in one file and each event in another."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.content import text_of
from session_recall.sources.io.counting import check_content, required_text
from session_recall.sources.io.fields import Record, command, dig, label, record, string
from session_recall.sources.io.jsonfiles import document, read_limited, stored_record
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools
from session_recall.sources.io.trees import abandoned
from session_recall.text.patterns import regex

_EVENT_FILE = regex(r"event-(\d+)-.+\.json")
_IGNORED = (
    *("SystemPromptEvent", "ConversationStateUpdateEvent", "ConversationErrorEvent", "CondensationRequest"),
    *("CondensationSummaryEvent", "HookExecutionEvent", "SecurityAnalysisEvent", "LLMCompletionLogEvent"),
    *("PauseEvent", "InterruptEvent", "TokenEvent", "StreamingDeltaEvent"),
)
# The program sends these as the user, with nothing but their wording to show it.
_INJECTED = (
    "Your previous response was blocked by the model's content filter",
    "Your last response did not include a function call",
    "The task appears incomplete (iteration",
)


class OpenHands(Source):
    name = "openhands"
    version = 2
    patterns = ("*/base_state.json",)

    def roots(self) -> Sequence[Path]:
        home = configured("OPENHANDS_PERSISTENCE_DIR", Path.home() / ".openhands")
        return (configured("OPENHANDS_CONVERSATIONS_DIR", home / "conversations"),)

    def companions(self, path: Path) -> Sequence[Path]:
        return (path.with_name("events"),)

    def recognises(self, probe: Probe) -> bool:
        return probe.has("id", "agent", "workspace", "max_iterations")

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        state, tools = record(document(path)), Tools()
        session = Session(label(state.get("id")) or reading.file_id(path), "openhands", source="cli")
        session.project = label(dig(state, "workspace", "working_dir"))
        session.model = label(dig(state, "agent", "llm", "model"))
        session.resume = command("openhands", "--resume", session.id, folder=session.project)
        parents: dict[str, str | None] = {}
        said: dict[str, list[Message]] = {}
        last = leaf = None
        for event in _events(path.with_name("events"), reading):
            messages = [message for message in _messages(event, tools, reading) if message.text]
            session.messages += messages
            if key := label(event.get("id")):
                # Events from before conversations could branch name no parent.
                parents[key], said[key] = label(event.get("parent_id")) or last, messages
                last, leaf = key, key if messages else leaf
        for key in abandoned(leaf, parents):
            for message in said[key]:
                message.undone = True
        yield session


def _events(folder: Path, reading: Reading) -> Iterator[Record]:
    if not folder.exists():
        return
    files = [
        (int(named[1]), file) for file in folder.iterdir() if (named := _EVENT_FILE.fullmatch(file.name))
    ]
    for _, file in sorted(files):
        try:
            event = stored_record(read_limited(file), reading.skip)
        except (SourceError, OSError):
            reading.skip("an event whose file cannot be read")
            continue
        if event:
            yield event


def _messages(event: Record, tools: Tools, reading: Reading) -> Iterator[Message]:
    kind, at = event.get("kind"), moment(event.get("timestamp"))
    if kind == "MessageEvent":
        yield from _turn(event, at, reading)
    elif kind == "ActionEvent":
        yield Message("assistant", text_of(event.get("thought")), at)
        yield from _action(event, at, tools, reading)
    elif kind in ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation"):
        if event.get("tool_name") not in ("finish", "think"):
            yield from _observation(event, at, tools)
    elif kind == "Condensation":
        yield Message("assistant", string(event.get("summary")).strip(), at, "summary")
    elif kind not in _IGNORED:
        reading.meet_unknown(label(kind))


def _turn(event: Record, at: float | None, reading: Reading) -> Iterator[Message]:
    source, content = event.get("source"), dig(event, "llm_message", "content")
    if source in ("user", "agent"):
        check_content(content, reading)
        text = text_of(content)
        if source == "agent":
            yield Message("assistant", text, at)
        elif not text.startswith(_INJECTED):
            yield Message("user", text, at)
    elif source not in ("environment", "hook"):
        reading.meet_unknown(f"source {label(source)}")


def _observation(event: Record, at: float | None, tools: Tools) -> Iterator[Message]:
    observed, reason = record(event.get("observation")), string(event.get("rejection_reason")).strip()
    output = observed.get("content", observed) or event.get("error") or reason
    failed = event["kind"] != "ObservationEvent" or observed.get("is_error") is True
    # A command that is still running has the code -1.
    code = None if observed.get("exit_code") == -1 else observed.get("exit_code")
    yield tools.result(
        output, at, event.get("tool_call_id"), event.get("tool_name"), failed=failed, exit_code=code
    )
    if event.get("rejection_source", "user") == "user" and not reason.startswith("User rejected"):
        yield Message("user", reason, at)


def _action(event: Record, at: float | None, tools: Tools, reading: Reading) -> Iterator[Message]:
    tool = event.get("tool_name")
    if tool == "finish":
        # The agent gives its last answer as the argument of a call.
        yield Message("assistant", required_text(dig(event, "action", "message"), reading), at)
    elif tool != "think":
        yield tools.call(tool, dig(event, "tool_call", "arguments"), at, event.get("tool_call_id"))
