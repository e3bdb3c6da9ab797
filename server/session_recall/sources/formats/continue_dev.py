"""Continue, in an editor or a terminal: one JSON file a session, whose turns have no times."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.replies import with_replies
from session_recall.sources.io.content import openai_calls, text_of
from session_recall.sources.io.counting import check_content, required_records
from session_recall.sources.io.fields import Record, dig, label, local_path, record, records, string
from session_recall.sources.io.jsonfiles import document, sidecar_list
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.times import moment
from session_recall.sources.io.tools import Tools

_INDEX = "sessions.json"
_PLACEHOLDER_TITLES = ("New Session", "Untitled Session")


class Continue(Source):
    name = "continue"
    version = 2
    patterns = ("*.json",)
    ignored = (_INDEX,)

    def roots(self) -> Sequence[Path]:
        return (configured("CONTINUE_GLOBAL_DIR", Path.home() / ".continue") / "sessions",)

    def recognises(self, probe: Probe) -> bool:
        return probe.has("sessionId", "workspaceDirectory", "history")

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        whole = record(document(path))
        if not (key := label(whole.get("sessionId"))):
            raise SourceError("it lacks the id of a Continue session")
        history, title = required_records(whole.get("history"), reading), label(whole.get("title"))
        listed = (entry for entry in sidecar_list(path.with_name(_INDEX)) if entry.get("sessionId") == key)
        yield Session(
            id=key,
            agent="continue",
            messages=list(with_replies(_messages(history, reading))),
            title=None if title in _PLACEHOLDER_TITLES else title,
            project=local_path(whole.get("workspaceDirectory")),
            model=label(whole.get("chatModelTitle")),
            started_at=moment(next(listed, {}).get("dateCreated")),
            # In the terminal, compaction drops the earlier turns from the file.
            snapshot=any(map(_is_only_summary, history)),
        )


def _is_only_summary(item: Record) -> bool:
    summary = item.get("conversationSummary")
    return bool(summary) and summary == dig(item, "message", "content")


def _messages(history: list[Record], reading: Reading) -> Iterator[Message]:
    tools = Tools()
    # An output is kept with its call, and in an editor also as a message of its own.
    answered = {label(dig(item, "message", "toolCallId")) for item in history}
    failed = {
        label(state.get("toolCallId"))
        for item in history
        for state in _states(item)
        if state.get("status") in ("errored", "canceled")
        or any(map(_reports_failure, records(state.get("output"))))
    }
    for item in history:
        turn = record(item.get("message"))
        role, content = turn.get("role"), turn.get("content")
        if role == "tool":
            call_id = label(turn.get("toolCallId"))
            yield tools.result(content, None, call_id, failed=call_id in failed)
        elif role in ("user", "assistant"):
            if not _is_only_summary(item):
                yield Message(role, _words(content, reading))
            states = _states(item)
            calls = [state.get("toolCall") for state in states] or turn.get("toolCalls")
            yield from openai_calls(calls, None, tools)
            for state in states:
                if (call_id := label(state.get("toolCallId"))) not in answered:
                    output = [part.get("content") for part in records(state.get("output"))]
                    yield tools.result(output, None, call_id, failed=call_id in failed)
        elif role not in ("system", "thinking"):
            reading.meet_unknown(f"role {label(role)}")
        yield Message("assistant", string(item.get("conversationSummary")).strip(), kind="summary")


def _states(item: Record) -> list[Record]:
    return records(item.get("toolCallStates") or [item.get("toolCallState")])


def _reports_failure(output: Record) -> bool:
    return string(output.get("status")).startswith("Command failed")


def _words(content: object, reading: Reading) -> str:
    if isinstance(content, list):
        content = [part for part in content if dig(part, "type") != "imageUrl"]
    check_content(content, reading)
    return text_of(content)
