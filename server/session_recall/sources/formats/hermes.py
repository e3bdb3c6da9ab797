"""Hermes Agent's `state.db`: a table of sessions and a table of messages, in each profile."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.model.transcript import Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.formats.hermes_rows import describe, homes, messages_of, profile_of
from session_recall.sources.io.counting import recounted
from session_recall.sources.io.database import Database, write_ahead_log
from session_recall.sources.io.fields import Record, digest, label
from session_recall.sources.io.probe import Probe
from session_recall.sources.io.tools import Tools

_SESSION = (
    *("id", "source", "model", "model_config", "parent_session_id", "started_at", "ended_at"),
    *("end_reason", "title", "cwd", "git_repo_root", "git_branch"),
)
_MESSAGE = (
    *("id", "session_id", "role", "content", "tool_call_id", "tool_calls", "tool_name", "timestamp"),
    *("active", "compacted", "_compressed_summary", "display_kind"),
)
# More new rows than this are read session by session, to keep each read short.
_MAX_QUICK_ROWS = 5000


class Hermes(Source):
    name = "hermes"
    version = 3
    rewrites_in_place = True
    patterns = ("state.db", "profiles/*/state.db")

    def roots(self) -> Sequence[Path]:
        return homes()

    def companions(self, path: Path) -> Sequence[Path]:
        return (write_ahead_log(path),)

    def recognises(self, probe: Probe) -> bool:
        if not {"sessions", "messages"} <= probe.tables:
            return False
        with Database(probe.path) as database:
            return _is_hermes(database)

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        with Database(path) as database:
            if not _is_hermes(database):
                raise SourceError("it lacks the sessions and messages tables of a Hermes database")
            store = _Store(database, profile_of(path), reading)
            seen = reading.cursor.get("row")
            if reading.quick and seen is not None and 0 <= store.last_row - seen <= _MAX_QUICK_ROWS:
                reading.resumed = True
                yield from recounted(store.additions(seen, reading.cursor["ahead"]), reading)
            else:
                yield from recounted(store.changes(), reading)
            reading.cursor = {"row": store.last_row, "ahead": store.ahead}


def _is_hermes(database: Database) -> bool:
    sessions, messages = database.columns("sessions"), database.columns("messages")
    return {"id", "source", "started_at"} <= sessions and {*_MESSAGE[:4], "timestamp"} <= messages


class _Store:
    def __init__(self, database: Database, profile: str, reading: Reading) -> None:
        self.database, self.profile, self.reading = database, profile, reading
        self.select = database.select("messages", _MESSAGE)
        last_row = database.rows("SELECT max(id) FROM messages")[0][0]
        self.last_row: int = last_row if isinstance(last_row, int) else 0
        self.ahead: list[str] = []
        """Sessions read with rows that came after `last_row`; appending those again would double them."""

    def changes(self) -> Iterator[Session]:
        """Every session that differs in any way from when it was last read."""
        rows = self.database.records("sessions", _SESSION, "ORDER BY started_at DESC")
        heads = {head["id"]: head for head in rows}
        for head in heads.values():
            if not label(head["id"]):
                self.reading.skip("a session without an id")
                continue
            session = describe(head, heads.get(head["parent_session_id"], {}), self.profile)
            messages = self._load(session)
            if not self.reading.unchanged(session.id, session.stamp or ""):
                session.messages = messages_of(_named(messages), self.reading)
                yield session
        # Not a skip, which would keep the store's deletions from ever being noticed.
        query = "SELECT 1 FROM messages m WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE id = m.session_id)"
        for _ in self.database.rows(query):
            self.reading.meet_unknown("message without a session")

    def additions(self, seen: int, ahead: list[str]) -> Iterator[Session]:
        """The rows above the last one seen, at a cost that does not grow with the store."""
        added: dict[str, list[Record]] = defaultdict(list)
        query = f"{self.select} WHERE id > ? AND id <= ? ORDER BY id"
        for row in _named(self.database.rows(query, seen, self.last_row)):
            added[row["session_id"]].append(row)
        for session_id, rows in added.items():
            if not (head := self._head(session_id)):
                continue
            session = describe(head, self._head(head["parent_session_id"]), self.profile)
            session.messages = messages_of(rows, self.reading, self._pending_calls(rows[0], seen))
            session.appended = session.id not in ahead and self._only_adds(session, rows, seen)
            if not session.appended:
                session.messages = messages_of(_named(self._load(session)), self.reading)
            yield session

    def _load(self, session: Session) -> list[tuple[object, ...]]:
        """Fetch a session's rows, and stamp it."""
        rows = self.database.rows(f"{self.select} WHERE session_id = ? ORDER BY id", session.id)
        if rows and isinstance(rows[-1][0], int) and rows[-1][0] > self.last_row:
            self.ahead.append(session.id)
        details = (session.title, session.source, session.project, session.model, session.started_at)
        session.stamp = digest(details, session.branch, session.parent_id, session.relation, rows)
        return rows

    def _head(self, session_id: object) -> Record:
        return next(iter(self.database.records("sessions", _SESSION, "WHERE id = ?", session_id)), {})

    def _only_adds(self, session: Session, rows: list[Record], seen: int) -> bool:
        """A rewrite or a compaction leaves none of the session's older rows live."""
        if any(row["active"] == 0 for row in rows) or any(m.kind == "summary" for m in session.messages):
            return False
        live = "AND active = 1" if rows[0]["active"] is not None else ""
        query = f"SELECT 1 FROM messages WHERE session_id = ? {live} AND +id <= ? LIMIT 1"
        return bool(self.database.rows(query, session.id, seen))

    def _pending_calls(self, first: Record, seen: int) -> Tools:
        """Early releases store no tool name on a result, and its call may have been read already."""
        tools = Tools()
        if first["role"] == "tool":
            query = f"{self.select} WHERE session_id = ? AND +id <= ? ORDER BY timestamp DESC LIMIT 32"
            earlier = self.database.rows(query, first["session_id"], seen)
            messages_of(_named(earlier[::-1]), Reading(), tools)
        return tools


def _named(rows: list[tuple[object, ...]]) -> list[Record]:
    return [dict(zip(_MESSAGE, row, strict=True)) for row in rows]
