"""Hermes's other copies: `hermes sessions export`, `session_<id>.json` and the gateway's `<id>.jsonl`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.hermes_rows import describe, homes, messages_of, profile_of
from session_recall.sources.io.counting import required_records
from session_recall.sources.io.fields import Record, label, records
from session_recall.sources.io.jsonfiles import file_records
from session_recall.sources.io.probe import Probe
from session_recall.text.patterns import regex

_SESSION_ID = regex(r"\d{8}_\d{6}_[0-9a-f]{6,8}")


class HermesFiles(Source):
    name = "hermes-files"
    version = 3
    patterns = (
        *("sessions/session_*.json", "sessions/*.jsonl"),
        *("profiles/*/sessions/session_*.json", "profiles/*/sessions/*.jsonl"),
    )

    def roots(self) -> Sequence[Path]:
        return homes()

    def recognises(self, probe: Probe) -> bool:
        return (
            probe.has("id", "source", "started_at", "end_reason", "messages")
            or probe.has("session_id", "session_start", "messages")
            or probe.first.get("role") == "session_meta"
            or (probe.has("role") and bool(_SESSION_ID.fullmatch(probe.path.stem)))
        )

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        loose: list[Record] = []
        parents: dict[str | None, Record] | None = None
        for item in file_records(path, reading.skip):
            if "role" in item:
                loose.append(item)
            elif "messages" not in item:
                reading.skip("a record that is neither a session nor a message")
            else:
                for part in records(item.get("segments")) or [item]:
                    if parent_id := label(part.get("parent_session_id")):
                        parents = parents or _endings(path)
                    parent = parents.get(parent_id, {}) if parents and parent_id else {}
                    yield _session(part, parent, path, reading)
        if loose:
            details = next((row for row in loose if row["role"] == "session_meta"), {})
            yield _session({**details, "id": path.stem, "messages": loose}, {}, path, reading)


def _endings(path: Path) -> dict[str | None, Record]:
    """How each session ended. An export lists children before their parents, so this is a pass of its own."""
    return {
        label(part.get("id")): {"ended_at": part.get("ended_at"), "end_reason": part.get("end_reason")}
        for item in file_records(path, Reading().skip)
        for part in records(item.get("segments")) or [item]
    }


def _session(item: Record, parent: Record, path: Path, reading: Reading) -> Session:
    head = {
        **item,
        "id": label(item.get("id"), item.get("session_id")) or path.stem.removeprefix("session_"),
        "source": item.get("source") or item.get("platform"),
        "started_at": item.get("started_at") or item.get("session_start"),
    }
    session = describe(head, parent, profile_of(path))
    session.messages = messages_of(required_records(item.get("messages"), reading), reading)
    session.snapshot = True
    return session
