"""One viewer's archive. It holds nothing that they may not read, so no query needs a filter."""

import sqlite3
from collections import Counter
from pathlib import Path

import msgspec
from msgspec.structs import replace

from session_recall.model.transcript import Message, Session
from session_recall.stores.sqlite.database import run_script
from session_recall.stores.sqlite.hub.ledger import Change, Held, Ledger
from session_recall.stores.sqlite.index.layout import Layout, read_rows
from session_recall.stores.sqlite.read.archive import SqliteArchive
from session_recall.stores.sqlite.repair import erasure
from session_recall.stores.sqlite.repair.recording import record_all
from session_recall.stores.sqlite.rows import Arrival, Row, fingerprint
from session_recall.stores.sqlite.write import merge
from session_recall.stores.sqlite.write.sessions import Sessions
from session_recall.stores.sqlite.write.sightings import Sightings
from session_recall.stores.sqlite.write.writer import Writer

REVISION = "hub_revision"
"""In `meta`: the ledger's last change that the view has."""

# The ledger is the one file that a view is read from.
_ORIGIN = 1
_BATCH_CHARS = 6_000_000
_PUSHED = """
    CREATE TABLE IF NOT EXISTS pushed (
        session INTEGER PRIMARY KEY, owner TEXT NOT NULL, key TEXT NOT NULL, machine TEXT NOT NULL,
        header BLOB NOT NULL,
        UNIQUE (owner, key)
    );
    CREATE TABLE IF NOT EXISTS copied_from (session INTEGER PRIMARY KEY, machines TEXT NOT NULL);
"""


class ViewArchive(SqliteArchive):
    _columns = (
        f"{SqliteArchive._columns}, (SELECT owner FROM pushed WHERE session = s.key), "
        "(SELECT machine FROM pushed WHERE session = s.key)"
    )


def catch_up(writer: Writer, ledger_folder: Path, viewer: str) -> None:
    """Bring a view up to date with the ledger. Each step commits with its revision, so a kill only delays it."""
    record_all(writer)
    is_current = False
    while not is_current:
        with writer.batch() as batch:
            run_script(writer.db, _PUSHED)
            sessions, reached = _ViewSessions(writer, batch.layout, viewer), writer.get(REVISION) or 0
            with Ledger.open(ledger_folder) as ledger:
                if reached > ledger.last_revision(viewer):  # The ledger was restored from a backup.
                    sessions.clear()
                    reached = 0
                waiting = ledger.changes(viewer, reached)[::-1]
            chars = 0
            while waiting and chars < _BATCH_CHARS:
                change = waiting.pop()
                with Ledger.open(ledger_folder) as ledger:
                    copies = ledger.readable(viewer, change.owner, change.key)
                sessions.follow(change, copies)
                chars += sum(len(message.text) for held in copies for message in held.messages)
                reached = change.revision
            writer.set(REVISION, reached)
            is_current = not waiting
    erasure.scrub_if_needed(writer)


def empty(writer: Writer, viewer: str) -> None:
    """Erase all that a view holds."""
    with writer.batch() as batch:
        run_script(writer.db, _PUSHED)
        _ViewSessions(writer, batch.layout, viewer).clear()
        writer.set(REVISION, 0)
    erasure.scrub_if_needed(writer)


class _ViewSessions(Sessions):
    """Knows a session by its owner and key alone, where an ordinary archive goes by its id and text."""

    def __init__(self, writer: Writer, layout: Layout, viewer: str) -> None:
        super().__init__(writer.db, layout)
        self._writer, self._viewer = writer, viewer

    def clear(self) -> None:
        self._drop([session for (session,) in self._db.execute("SELECT session FROM pushed")])

    def follow(self, change: Change, copies: list[Held]) -> None:
        """Make the session hold what these copies hold, and no more."""
        query = "SELECT session, header FROM pushed WHERE owner = ? AND key = ?"
        session, before = self._db.execute(query, (change.owner, change.key)).fetchone() or (None, b"")
        if session and (not copies or _loses_a_label(before, copies[0].copy.header)):
            self._drop([session])
            session = None
        if not copies:
            return
        header, is_own = copies[0].copy.header, change.owner == self._viewer
        arrival = Arrival(replace(header) if is_own else _set_apart(header, change.owner), _joined(copies))
        sightings = Sightings(self._db, _ORIGIN, arrival)
        if session:
            arrival.undone = _absent(self._db, session, arrival.rows)
            if arrival.undone:
                self.drop_recaps(session)
                # A scrub rewrites the view, which is too much for each turn that is merely undone.
                if self._may_have_lost_a_copy(session, copies):
                    self._writer.note_erasure()
            self._update(session, _ORIGIN, arrival, sightings)
        else:
            if is_own:
                self._reclaim(header.id)
            self._create(_ORIGIN, arrival, sightings)
            (session,) = self._db.execute("SELECT max(key) FROM sessions").fetchone()
            self._db.execute("UPDATE OR IGNORE sessions SET id = ? WHERE key = ?", (header.id, session))
        self._db.execute(
            "INSERT OR REPLACE INTO pushed VALUES (?, ?, ?, ?, ?)",
            (session, change.owner, change.key, copies[0].machine, msgspec.json.encode(header)),
        )
        machines = msgspec.json.encode([held.machine for held in copies]).decode()
        self._db.execute("INSERT OR REPLACE INTO copied_from VALUES (?, ?)", (session, machines))

    def _may_have_lost_a_copy(self, session: int, copies: list[Held]) -> bool:
        """A view of an earlier release has not noted its copies."""
        noted = self._db.execute("SELECT machines FROM copied_from WHERE session = ?", (session,)).fetchone()
        return not noted or bool(
            Counter(msgspec.json.decode(noted[0])) - Counter(held.machine for held in copies)
        )

    def _reclaim(self, session_id: str) -> None:
        """Free an id that another user's session has, for one of the viewer's own."""
        self._db.execute(
            "UPDATE OR IGNORE sessions SET id = native_id "
            "WHERE id = ? AND (SELECT owner FROM pushed WHERE session = sessions.key) != ?",
            (session_id, self._viewer),
        )

    def _drop(self, sessions: list[int]) -> None:
        self.delete(sessions)
        for table in ("pushed", "copied_from"):
            self._db.executemany(
                f"DELETE FROM {table} WHERE session = ?", ((session,) for session in sessions)
            )
        self._writer.note_erasure()


def _set_apart(header: Session, owner: str) -> Session:
    """Return another user's header with names that join no one else's sessions, and with no command to run."""
    return replace(
        header,
        id=f"{header.id}@{owner}",
        parent_id=header.parent_id and f"{header.parent_id}@{owner}",
        family=header.family and f"{header.family}@{owner}",
        resume=None,
    )


def _loses_a_label(encoded: bytes, header: Session) -> bool:
    """An update would keep such a label, which may be that of a copy that is no longer shared."""
    before = msgspec.json.decode(encoded, type=Session)
    return any(getattr(before, name) and not getattr(header, name) for name in Session.__struct_fields__)


def _joined(copies: list[Held]) -> list[Row]:
    """Return each message of any of the copies once."""
    rows = list(map(_row, copies[0].messages))
    for held in copies[1:]:
        others = list(map(_row, held.messages))
        rows = merge.weave(rows, others, merge.pair(rows, others), set())
    return rows


def _absent(db: sqlite3.Connection, session: int, rows: list[Row]) -> list[Row]:
    stored = read_rows(db, session)
    partners = zip(rows, merge.pair(stored, rows), strict=True)
    # The same call under another id was made again, after a rewind.
    kept = {n for row, n in partners if n is not None and len({stored[n].call_id, row.call_id} - {None}) < 2}
    return [row for index, row in enumerate(stored) if index not in kept]


def _row(message: Message) -> Row:
    files, mark = "\n".join(message.files) or None, fingerprint(message.role, message.text)
    row = Row(message.role, message.kind, message.tool, message.at or 0, files, message.text, mark)
    row.call_id, row.failed, row.branch = message.call_id, message.failed, message.branch
    return row
