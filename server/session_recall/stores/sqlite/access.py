"""Which file the archive's path leads to, and how to read one that cannot be written."""

import os
import sqlite3
from pathlib import Path

from session_recall.stores.sqlite.holder import PatientConnection

FileState = tuple[int, ...] | None


def is_read_only(path: Path) -> bool:
    """Return whether the archive exists, but it or its folder cannot be written."""
    return os.access(path, os.R_OK) and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def identity(path: Path) -> FileState:
    """Return what tells the file from one that takes its place, for as long as the first is held open."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def last_write(path: Path) -> FileState:
    """Return what changes when anyone replaces the archive or writes to it."""
    try:
        found = [file.stat() for file in (path, _log(path)) if file.exists()]
    except OSError:
        return None
    return tuple(part for status in found for part in (status.st_ino, status.st_size, status.st_mtime_ns))


def has_log(path: Path) -> bool:
    return _log(path).exists()


def is_read_unlocked(path: Path) -> bool:
    """Return whether SQLite's locks are out of reach: they live in the -shm file, which cannot be made."""
    return is_read_only(path) and not (has_log(path) and Path(f"{path}-shm").exists())


def connect_to_read(path: Path, timeout: float, *, may_fold_log: bool = True) -> sqlite3.Connection:
    """Connect without creating the archive. Unless forbidden, the last connection to close folds the log in."""
    is_unlocked = is_read_unlocked(path)
    options = "mode=rw" if may_fold_log and not is_read_only(path) else "mode=ro"
    if is_unlocked and not has_log(path):
        options += "&immutable=1"
    elif is_unlocked:
        options += "&vfs=win32-none" if os.name == "nt" else "&vfs=unix-none"
    uri = f"{path.absolute().as_uri()}?{options}"
    db = sqlite3.connect(
        uri,
        timeout=timeout,
        uri=True,
        isolation_level=None,
        check_same_thread=False,
        factory=PatientConnection,
    )
    db.path = path
    if is_unlocked:
        # In this mode SQLite indexes the log in memory.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db


def _log(path: Path) -> Path:
    return Path(f"{path}-wal")
