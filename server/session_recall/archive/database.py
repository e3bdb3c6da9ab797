"""Opening the archive file: privacy, version checks, migrations, and errors that say what to do."""

import json
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from session_recall.archive.rows import fingerprint
from session_recall.archive.schema import (
    APPLICATION_ID,
    CACHE_SCHEMA,
    INDEX_OUTLINE,
    INDEX_SCHEMA,
    INDEX_TABLES,
    INDEX_VERSION,
    MIGRATIONS,
)
from session_recall.errors import ArchiveError, IndexDamagedError

BUSY_SECONDS = 60
_STALE_PROGRESS_SECONDS = 20
_SIGNS_OF_DAMAGE = ("fts5", "no such table", "Could not decode", *INDEX_TABLES)
_RECOVERY = (
    "It was left untouched. Stop any running server, then restore it from a backup; or move it, with its "
    "-wal file, to another folder and run `session-recall add` on it, to recover what can still be read."
)


def archive_path(home: Path) -> Path:
    return home / "archive.db"


def watch_lock_path(home: Path, *, discover: bool, paths: Collection[str]) -> Path:
    """A leader follows every server's default folders, but only the `paths` in its own settings."""
    scope = "" if discover and not paths else f"-{fingerprint(discover, *sorted(paths)) % 16**8:08x}"
    return home / f"watch{scope}.lock"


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
            raise ArchiveError(f"Cannot write {path}: {text}. Free some space and sync again.") from error
        if name.startswith("SQLITE_BUSY"):
            raise ArchiveError(f"Another process has kept {path} locked; try again when it ends.") from error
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


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        # Without secure_delete, forgotten text would linger in freed pages.
        run_script(
            db, "PRAGMA secure_delete = ON;\nPRAGMA synchronous = NORMAL;\nPRAGMA temp_store = MEMORY;"
        )
        run_script(db, "PRAGMA cache_size = -32000;\nPRAGMA journal_size_limit = 4000000;")
    except sqlite3.Error:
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
    db.execute(f"INSERT OR REPLACE INTO meta VALUES ('index_outline', {INDEX_OUTLINE})")
    add_to_meta(db, "generation", 1)


def check_index(version: int | None, noted_outline: str | None, outline: str) -> None:
    if version != INDEX_VERSION:
        raise IndexDamagedError("The search index was built by another version.")
    if noted_outline not in (None, outline):
        raise IndexDamagedError("Part of the search index has lost its contents.")


def get_meta(db: sqlite3.Connection, name: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def set_meta(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))


def add_to_meta(db: sqlite3.Connection, name: str, amount: int) -> None:
    db.execute(
        "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2", (name, amount)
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
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as db:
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


def prepare(home: Path) -> Path:
    """Create or migrate the archive, and return its path."""
    path = archive_path(home)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            _make_private(home)
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
        with explained(path):
            if _version(path) < len(MIGRATIONS):
                with FileLock(home / "migrate.lock", mode=0o600), closing(connect(path)) as db:
                    _migrate(db, path)
    except IndexDamagedError as error:
        raise damaged(path, error.__cause__) from error
    except OSError as error:
        raise ArchiveError(f"Cannot use the data folder {home}: {error.strerror}") from error
    return path


def _make_private(home: Path) -> None:
    """Close a folder that the user made for us, but not one that has other uses or another owner."""
    ours = ("archive.db*", "config.*", "*.lock", "*token*")
    if all(any(map(entry.match, ours)) for entry in home.iterdir()):
        with suppress(PermissionError):
            home.chmod(0o700)
