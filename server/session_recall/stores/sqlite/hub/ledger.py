"""The hub's own data: users, and each machine's copies as they were pushed. The views follow from it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import zstandard

from session_recall.errors import ArchiveError
from session_recall.model.pushed import Batch, Copy, Holdings, Machine, Piece
from session_recall.model.transcript import Message
from session_recall.stores.hub import adds_messages
from session_recall.stores.sqlite import database

_FORMAT = 1
_BUSY_SECONDS = 60
_SCHEMA = f"""
    CREATE TABLE users (name TEXT PRIMARY KEY, token_hash TEXT UNIQUE);
    CREATE TABLE machines (owner TEXT, id TEXT, name TEXT NOT NULL, PRIMARY KEY (owner, id));
    CREATE TABLE copies (
        id INTEGER PRIMARY KEY,
        owner TEXT NOT NULL, key TEXT NOT NULL, machine TEXT NOT NULL,
        shared INTEGER NOT NULL,
        copy BLOB NOT NULL,
        UNIQUE (owner, key, machine)
    );
    CREATE TABLE pieces (
        copy INTEGER REFERENCES copies ON DELETE CASCADE, start INTEGER, messages BLOB NOT NULL,
        PRIMARY KEY (copy, start)
    );
    CREATE TABLE forgotten (owner TEXT, key TEXT, PRIMARY KEY (owner, key));
    CREATE TABLE changes (                      -- the last of each session
        revision INTEGER PRIMARY KEY AUTOINCREMENT,
        owner TEXT NOT NULL, key TEXT NOT NULL,
        audience TEXT NOT NULL,                 -- the owner, or '' for everyone
        UNIQUE (owner, key, audience)
    );
    CREATE INDEX changes_by_audience ON changes (audience, revision);
    PRAGMA user_version = {_FORMAT};
"""


class Change(NamedTuple):
    revision: int
    owner: str
    key: str


class Held(NamedTuple):
    machine: str
    """Its name."""
    copy: Copy
    messages: list[Message]


class Ledger:
    """One transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @classmethod
    @contextmanager
    def open(cls, folder: Path, *, to_write: bool = False) -> Iterator["Ledger"]:
        path = folder / "ledger.db"
        try:
            if not path.exists():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.touch(mode=0o600)
            with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
                _prepare(db, path)
                db.execute("BEGIN IMMEDIATE" if to_write else "BEGIN")
                yield cls(db)
                db.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise ArchiveError(f"Cannot use the hub's ledger {path}: {error}") from error

    def users(self) -> dict[str, str | None]:
        return dict(self._db.execute("SELECT name, token_hash FROM users ORDER BY name"))

    def user_with(self, token_hash: str) -> str | None:
        found = self._db.execute("SELECT name FROM users WHERE token_hash = ?", (token_hash,)).fetchone()
        return found[0] if found else None

    def set_token(self, name: str, token_hash: str | None) -> None:
        self._db.execute("INSERT OR REPLACE INTO users VALUES (?, ?)", (name, token_hash))

    def erase_user(self, name: str) -> None:
        self._erase("owner = ?", name)
        for place in ("users WHERE name", "machines WHERE owner", "forgotten WHERE owner"):
            self._db.execute(f"DELETE FROM {place} = ?", (name,))

    def machines(self, owner: str) -> list[Machine]:
        query = "SELECT id, name FROM machines WHERE owner = ? ORDER BY id"
        return [Machine(*row) for row in self._db.execute(query, (owner,))]

    def holdings(self, owner: str, machine_id: str) -> Holdings:
        query = "SELECT copy FROM copies WHERE owner = ? AND machine = ? ORDER BY id"
        copies = [_copy(encoded) for (encoded,) in self._db.execute(query, (owner, machine_id))]
        forgotten = self._db.execute("SELECT key FROM forgotten WHERE owner = ?", (owner,))
        return Holdings(copies, [key for (key,) in forgotten])

    def messages(self, owner: str, machine_id: str, key: str) -> list[Message]:
        pieces = self._db.execute(
            "SELECT messages FROM pieces JOIN copies ON id = pieces.copy "
            "WHERE owner = ? AND key = ? AND machine = ? ORDER BY start",
            (owner, key, machine_id),
        )
        return [
            message
            for (packed,) in pieces
            for message in msgspec.json.decode(zstandard.decompress(packed), type=list[Message])
        ]

    def take(self, owner: str, batch: Batch) -> None:
        machine = batch.machine
        self._db.execute(
            "INSERT OR REPLACE INTO machines VALUES (?, ?, ?)", (owner, machine.id, machine.name)
        )
        for key in batch.forget:
            self._db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", (owner, key))
            self._erase("owner = ? AND key = ?", owner, key)
        for key in batch.withdraw:
            self._erase("owner = ? AND key = ? AND machine = ?", owner, key, machine.id)
        for piece in batch.pieces:
            query = "SELECT 1 FROM forgotten WHERE owner = ? AND key = ?"
            if not self._db.execute(query, (owner, piece.copy.key)).fetchone():
                self._store(owner, machine.id, piece)

    def last_revision(self, viewer: str) -> int:
        """Return the revision of the last change that the viewer may see."""
        last = "coalesce((SELECT max(revision) FROM changes WHERE audience = ?), 0)"
        return int(*self._db.execute(f"SELECT max({last}, {last})", (viewer, "")).fetchone())

    def changes(self, viewer: str, after: int) -> list[Change]:
        """Return the last change of each session that the viewer may see or saw, oldest first."""
        found = self._db.execute(
            "SELECT max(revision), owner, key FROM changes WHERE audience IN (?, '') AND revision > ? "
            "GROUP BY owner, key ORDER BY 1",
            (viewer, after),
        )
        return list(map(Change._make, found))

    def readable(self, viewer: str, owner: str, key: str) -> list[Held]:
        """Return the copies of a session that the viewer may read, longest first. This is the access rule."""
        found = self._db.execute(
            "SELECT m.id, m.name, c.copy FROM copies c JOIN machines m ON (m.owner, m.id) = (c.owner, c.machine) "
            "WHERE c.owner = ? AND c.key = ? AND (c.owner = ? OR c.shared) ORDER BY c.id",
            (owner, key, viewer),
        ).fetchall()
        held = [Held(name, _copy(copy), self.messages(owner, machine, key)) for machine, name, copy in found]
        return sorted(held, key=lambda each: -each.copy.count)

    def _store(self, owner: str, machine_id: str, piece: Piece) -> None:
        copy, place = piece.copy, (owner, piece.copy.key, machine_id)
        query = "SELECT copy FROM copies WHERE owner = ? AND key = ? AND machine = ?"
        held = next((_copy(encoded) for (encoded,) in self._db.execute(query, place)), None)
        has_news = adds_messages(piece, held)
        ((number,),) = self._db.execute(
            "INSERT INTO copies VALUES (NULL, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET shared = excluded.shared, copy = excluded.copy RETURNING id",
            (*place, copy.shared, msgspec.json.encode(copy)),
        )
        if has_news:
            packed = zstandard.compress(msgspec.json.encode(piece.messages))
            self._db.execute("DELETE FROM pieces WHERE copy = ? AND start >= ?", (number, piece.start))
            self._db.execute("INSERT INTO pieces VALUES (?, ?, ?)", (number, piece.start, packed))
        if has_news or not held or (held.header, held.shared) != (copy.header, copy.shared):
            self._note_change(owner, copy.key, copy.shared or bool(held and held.shared))

    def _erase(self, where: str, *values: str) -> None:
        query = f"DELETE FROM copies WHERE {where} RETURNING owner, key, shared"
        for owner, key, shared in self._db.execute(query, values).fetchall():
            self._note_change(owner, key, shared)

    def _note_change(self, owner: str, key: str, concerns_everyone: bool) -> None:
        audience = "" if concerns_everyone else owner
        self._db.execute("INSERT OR REPLACE INTO changes VALUES (NULL, ?, ?, ?)", (owner, key, audience))


def _copy(encoded: bytes) -> Copy:
    return msgspec.json.decode(encoded, type=Copy)


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    def version() -> int:
        return int(*db.execute("PRAGMA user_version").fetchone())

    db.executescript("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;")
    if version() > _FORMAT:
        raise ArchiveError(f"{path} was written by a newer session-recall. It was left untouched: upgrade.")
    if not version():
        with database.transaction(db):
            if not version():
                database.run_script(db, _SCHEMA)
