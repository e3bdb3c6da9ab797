"""Opening the archive file: privacy, version checks, migrations, and errors that say what to do."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any

from session_recall.errors import ArchiveError, IndexDamagedError, IndexOutdatedError, UnwritableError
from session_recall.stores.sqlite import access
from session_recall.stores.sqlite.holder import PatientConnection, Wait
from session_recall.stores.sqlite.schema import (
    APPLICATION_ID,
    CACHE_SCHEMA,
    INDEX_PARTS,
    INDEX_SCHEMA,
    INDEX_TABLES,
    INDEX_VERSION,
    MIGRATIONS,
)

# How long a writer waits in silence, before it asks who holds the archive.
BUSY_SECONDS = 1
# The first with RETURNING and MATERIALIZED.
_OLDEST_SQLITE = (3, 35)
_STALE_PROGRESS_SECONDS = 20
_SIGNS_OF_DAMAGE = ("fts5", "no such table", "Could not decode", *INDEX_TABLES)
_RECOVERY = (
    "It was left untouched. Stop any running server, then restore it from a backup; or move it, with its "
    "-wal file, to another folder and run `session-recall add` on it, to recover what can still be read."
)


def archive_path(home: Path) -> Path:
    return home / "archive.db"


def is_read_only(home: Path) -> bool:
    return access.is_read_only(archive_path(home))


def read_only(path: Path) -> UnwritableError:
    return UnwritableError(f"The archive {path} is read-only, so it cannot be updated.")


def damaged(path: Path, cause: object) -> ArchiveError:
    return ArchiveError(f"The archive {path} is damaged ({cause}). {_RECOVERY}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ours."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        name, text = getattr(error, "sqlite_errorname", ""), str(error)
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise UnwritableError(f"Cannot write {path}: {text}. Free some space and sync again.") from error
        if name == "SQLITE_READONLY":
            raise read_only(path) from error
        if name.startswith("SQLITE_BUSY"):
            raise UnwritableError(
                f"Another process has kept {path} locked; try again when it ends."
            ) from error
        if name == "SQLITE_NOTADB":
            raise damaged(path, error) from error
        if name.startswith("SQLITE_CORRUPT") or any(sign in text for sign in _SIGNS_OF_DAMAGE):
            # It may be only the index. Rebuilding checks the user's tables first.
            raise IndexDamagedError(f"Part of {path} is damaged ({text}).") from error
        raise ArchiveError(f"Cannot use the archive {path}: {text}") from error


def run_script(db: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit the open transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


@contextmanager
def turn_at(lock_path: Path) -> Iterator[None]:
    """Hold a lock file under which the archive is written, without waiting in silence for it."""
    from filelock import FileLock, Timeout  # Slow to import, and a reader never needs it.

    lock, wait = FileLock(lock_path, mode=0o600), Wait(archive_path(lock_path.parent), patience=inf)
    while not lock.is_locked:
        try:
            lock.acquire(BUSY_SECONDS)
        except Timeout:
            wait.go_on()
    try:
        yield
    finally:
        lock.release()


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=PatientConnection
    )
    db.path = path
    try:
        # Without secure_delete, forgotten text would linger in freed pages.
        run_script(
            db, "PRAGMA secure_delete = ON;\nPRAGMA synchronous = NORMAL;\nPRAGMA temp_store = MEMORY;"
        )
        run_script(db, "PRAGMA cache_size = -32000;\nPRAGMA journal_size_limit = 4000000;")
    except (sqlite3.Error, ArchiveError):
        db.close()
        raise
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def vacuum(db: sqlite3.Connection) -> None:
    # Its working copy is as large as the archive.
    db.execute("PRAGMA temp_store = FILE")
    try:
        db.execute("VACUUM")
    finally:
        db.execute("PRAGMA temp_store = MEMORY")


def note_index(db: sqlite3.Connection) -> None:
    """The last step of every change to the index."""
    # A savepoint makes FTS5 write out the terms that it holds in memory.
    run_script(db, "SAVEPOINT flush;\nRELEASE flush;")
    db.execute(f"INSERT OR REPLACE INTO meta VALUES ('index_parts', {INDEX_PARTS})")
    add_to_meta(db, "generation", 1)


def check_index_version(version: int | None) -> None:
    if version is None:
        raise IndexDamagedError("The search index is missing.")
    if version != INDEX_VERSION:
        raise IndexOutdatedError("The search index was built by another version.")


def check_index_parts(noted_parts: str | None, parts: str) -> None:
    if noted_parts not in (None, parts):
        raise IndexDamagedError("Part of the search index has lost its contents.")


def get_meta(db: sqlite3.Connection, name: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def set_meta(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))


def add_to_meta(db: sqlite3.Connection, name: str, amount: int) -> None:
    db.execute(
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value",
        (name, amount),
    )


def sync_progress(note: str | None) -> float | None:
    """The share done of a large sync that some process is running. A killed one leaves a stale note."""
    if note is None:
        return None
    done, total, noted_at = json.loads(note)
    return float(done / total) if time.time() - noted_at < _STALE_PROGRESS_SECONDS else None


def check_version(db: sqlite3.Connection, path: Path) -> int:
    version, application, tables = db.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise ArchiveError(
            f"{path} is some other program's database. It was left untouched: "
            "set SESSION_RECALL_HOME to another folder."
        )
    if version > len(MIGRATIONS):
        raise ArchiveError(
            f"{path} was written by a newer session-recall (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}). It was left untouched: upgrade session-recall."
        )
    return int(version)


def _version(path: Path) -> int:
    # On closing, a connection that can write would fold a leftover log into a file that we may refuse.
    with closing(access.connect_to_read(path, BUSY_SECONDS, may_fold_log=not access.has_log(path))) as db:
        return check_version(db, path)


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    # Large pages waste less room beside messages of a kilobyte or two.
    run_script(db, "PRAGMA page_size = 16384;\nPRAGMA auto_vacuum = INCREMENTAL;\nPRAGMA journal_mode = WAL;")
    for version, (name, script) in list(enumerate(MIGRATIONS.items(), 1))[check_version(db, path) :]:
        with transaction(db):
            run_script(db, script)
            db.execute("INSERT INTO migrations VALUES (?, ?, ?)", (version, name, time.time()))
            run_script(db, f"PRAGMA user_version = {version};\nPRAGMA application_id = {APPLICATION_ID};")
            if version == 1:
                run_script(db, INDEX_SCHEMA + CACHE_SCHEMA)
                set_meta(db, "index_version", INDEX_VERSION)


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise ArchiveError(
            f"session-recall needs SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}. "
            "Install it under a Python with a newer SQLite, as `uv tool install --managed-python` does."
        )


def is_prepared(home: Path) -> bool:
    """Return whether the archive exists, and needs no migration."""
    path = archive_path(home)
    with explained(path):
        return path.exists() and _version(path) == len(MIGRATIONS)


def prepare(home: Path) -> Path:
    """Create or migrate the archive, and return its path. One that is read-only is only checked."""
    _check_sqlite()
    path = archive_path(home)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            _create(path)
        with explained(path):
            if _version(path) < len(MIGRATIONS) and not access.is_read_only(path):
                with turn_at(home / "migrate.lock"), closing(connect(path)) as db:
                    _migrate(db, path)
    except IndexDamagedError as error:
        raise damaged(path, error.__cause__) from error
    except OSError as error:
        raise ArchiveError(f"Cannot use the data folder {home}: {error.strerror}") from error
    return path


def _create(path: Path) -> None:
    _make_private(path.parent)
    with turn_at(path.parent / "migrate.lock"):
        if not path.exists():
            # A process that has a deleted archive open still uses its index of the log.
            Path(f"{path}-shm").unlink(missing_ok=True)
            path.touch(mode=0o600)


def _make_private(home: Path) -> None:
    """Close a folder that the user made for us, but not one that has other uses or another owner."""
    ours = ("archive.db*", "config.*", "*.lock", "*token*", "servers", "hooks", "backups")
    if all(any(map(entry.match, ours)) for entry in home.iterdir()):
        with suppress(PermissionError):
            home.chmod(0o700)
