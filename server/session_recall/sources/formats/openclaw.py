"""OpenClaw: Pi's entries, in a file a session or, in later releases, in a database an agent."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Relation, Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.pi import Pi, read_entries
from session_recall.sources.io.counting import recounted
from session_recall.sources.io.database import Database, write_ahead_log
from session_recall.sources.io.fields import Record, command, dig, digest, label
from session_recall.sources.io.jsonfiles import sidecar, stored_record
from session_recall.sources.io.log import Log
from session_recall.sources.io.places import configured
from session_recall.sources.io.probe import Probe
from session_recall.text.patterns import regex

_DATABASE = "agent/openclaw-agent.sqlite"
_WINDOW = (
    "session_id",
    "session_key",
    "previous_session_id",
    "reason",
    "channel",
    "model",
    "display_name",
    "parent_session_key",
)
_METADATA = regex(
    r"[^\n]{1,80} (?:\(untrusted[^\n)]{0,40}\):|⟦openclaw:ctx⟧)\s*```json\n.*?\n```\s*", re.DOTALL
)
_HEARTBEAT = (
    "[OpenClaw heartbeat poll]",
    "Read HEARTBEAT.md if it exists",
    "A new session was started via /new or /reset",
)
_SILENCE = ("HEARTBEAT_OK", "NO_REPLY")
_RELATIONS: dict[str | None, Relation] = {
    **dict.fromkeys(("compaction", "rollover", "recovery"), "continuation"),
    **dict.fromkeys(("fork", "rewind"), "branch"),
}


def _roots() -> list[Path]:
    usual = configured("OPENCLAW_STATE_DIR", Path.home() / ".openclaw")
    others = [Path.home() / name for name in (".clawdbot", ".moltbot")]
    if profile := os.environ.get("OPENCLAW_PROFILE"):
        others.append(Path.home() / f".openclaw-{profile}")
    # Migration leaves the earlier folder as a link to the new one.
    return [folder / "agents" for folder in (usual, *others) if folder == usual or not folder.is_symlink()]


class OpenClawFiles(Pi):
    name = "openclaw-files"
    patterns = ("*/sessions/*.jsonl", "*/sessions/*.jsonl.reset.*", "*/sessions/*.jsonl.deleted.*")
    ignored = ("*.checkpoint.*", "*.trajectory.*")

    def roots(self) -> Sequence[Path]:
        return _roots()

    def recognises(self, probe: Probe) -> bool:
        marked = b'"openclaw.' in probe.head or b"(untrusted metadata)" in probe.head
        return (marked or probe.path.match("agents/*/sessions/*")) and super().recognises(probe)

    def sessions(self, log: Log) -> Iterator[Session]:
        path = log.path
        session = Session(path.name.partition(".")[0] or path.name, "openclaw", profile=_profile(path))
        read_entries(session, log, log.state, log.reading, _spoken)
        session.snapshot = (path.parent.parent / _DATABASE).exists()
        if not log.resumed:
            index = sidecar(path.with_name("sessions.json"))
            key = next((key for key, entry in index.items() if dig(entry, "sessionId") == session.id), None)
            _route(session, key, dig(index, key or "", "channel"))
        yield session


class OpenClaw(Source):
    name = "openclaw"
    version = 3
    patterns = (f"*/{_DATABASE}",)

    def roots(self) -> Sequence[Path]:
        return _roots()

    def companions(self, path: Path) -> Sequence[Path]:
        return (write_ahead_log(path),)

    def recognises(self, probe: Probe) -> bool:
        return "transcript_events" in probe.tables

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        with Database(path) as database:
            yield from recounted(_stored_sessions(database, _profile(path), reading), reading)


def _stored_sessions(database: Database, profile: str, reading: Reading) -> Iterator[Session]:
    rows = database.records("session_windows", _WINDOW) if database.columns("session_windows") else []
    windows = {row["session_id"]: row for row in rows}
    holders = {row["session_key"]: label(row["session_id"]) for row in rows if row["session_key"]}
    select = database.select("transcript_events", ("event_json", "event_zstd"))
    for (key,) in reversed(database.rows("SELECT DISTINCT session_id FROM transcript_events")):
        if not (session_id := label(key)):
            reading.skip("a session without an id")
            continue
        window = windows.get(key, {})
        extent = "SELECT count(*), max(seq), total(rowid) FROM transcript_events WHERE session_id = ?"
        stamp = digest(window, database.rows(extent, key))
        if reading.unchanged(session_id, stamp):
            continue
        stored = database.rows(f"{select} WHERE session_id = ? ORDER BY seq", key)
        entries = filter(None, (_event(plain, compressed, reading) for plain, compressed in stored))
        session = Session(session_id, "openclaw", profile=profile, stamp=stamp)
        read_entries(session, entries, {}, reading, _spoken)
        session.id = session_id
        _describe(session, window, holders.get(window.get("parent_session_key")))
        yield session


def _event(plain: object, compressed: object, reading: Reading) -> Record:
    """Return a row's entry. A long one is stored compressed."""
    if plain is None and isinstance(compressed, bytes):
        from session_recall.sources.io.zstd import Decompressed

        try:
            with Decompressed(io.BytesIO(compressed), len(compressed)) as stream:
                plain = stream.readall()
        except SourceError:
            reading.skip("a compressed record that is damaged or too large")
            return {}
    return stored_record(plain, reading.skip)


def _describe(session: Session, window: Record, spawner: str | None) -> None:
    session.title = label(window.get("display_name")) or session.title
    session.model = session.model or label(window.get("model"))
    _route(session, label(window.get("session_key")), window.get("channel"))
    relation, previous = _RELATIONS.get(label(window.get("reason"))), label(window.get("previous_session_id"))
    if relation and previous:
        session.parent_id, session.relation = previous, relation
    elif spawner and session.source == "subagent":
        session.parent_id, session.relation = spawner, "subagent"


def _route(session: Session, key: str | None, channel: object) -> None:
    """A key such as `agent:main:cron:nightly` says what started the session, and reopens it."""
    kind = next(iter((key or "").split(":")[2:3]), None)
    session.source = (
        kind if kind in ("cron", "subagent") else label(channel, kind if kind != "main" else None)
    )
    session.resume = command("openclaw", "chat", "--session", key) if key else None


def _profile(path: Path) -> str:
    return path.parents[1].name if path.match("agents/*/*/*") else "main"


def _spoken(text: str) -> str:
    text, start = text.strip(), 0
    while metadata := _METADATA.match(text, start):
        start = metadata.end()
    text = text[start:]
    return "" if text in _SILENCE or text.startswith(_HEARTBEAT) else text
