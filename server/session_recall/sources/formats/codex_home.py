"""What Codex keeps around a rollout: its thread's title, and the thread's other files."""

from functools import lru_cache
from pathlib import Path

from session_recall.errors import SourceError
from session_recall.sources.base import Reading
from session_recall.sources.io.database import Database
from session_recall.sources.io.fields import Record, label
from session_recall.sources.io.jsonfiles import file_records
from session_recall.text.patterns import regex

FOLDERS = ("sessions", "archived_sessions")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
FILE_NAME = regex(rf"({_UUID})(?:_({_UUID}))?\.jsonl")
"""The thread's id and, in a further file, that file's own."""


def home_of(path: Path) -> Path | None:
    return next((folder.parent for folder in path.parents[:4] if folder.name in FOLDERS), None)


def rollouts_of(path: Path, thread: str) -> dict[str, Path]:
    """By each file's own id. A plain file wins over its compressed twin."""
    home = home_of(path)
    folders = [home / name for name in FOLDERS] if home else [path.parent]
    found = sorted((file for folder in folders for file in folder.rglob(f"rollout-*{thread}*")), reverse=True)
    return {
        named[2] or named[1]: file
        for file in found
        if file.suffix in (".jsonl", ".zst") and (named := FILE_NAME.search(file.name))
    }


def title_of(path: Path, thread: str) -> str | None:
    if not (home := home_of(path)):
        return None
    row, index = _thread_row(home, thread), home / "session_index.jsonl"
    try:
        stat = index.stat()
        indexed = _indexed_names(index, stat.st_size, stat.st_mtime_ns).get(thread)
    except (OSError, SourceError):
        indexed = None
    # Until the thread is named, its title is only its first prompt.
    title = row.get("title") if row.get("title") != row.get("first_user_message") else None
    return label(row.get("name"), title, indexed)


def _thread_row(home: Path, thread: str) -> Record:
    if stores := sorted(home.glob("state_*.sqlite"), key=lambda store: (len(store.name), store.name)):
        try:
            with Database(stores[-1]) as database:
                columns = ("name", "title", "first_user_message")
                return next(iter(database.records("threads", columns, "WHERE id = ?", thread)), {})
        except (OSError, SourceError):
            pass  # The transcript is read well enough without its title.
    return {}


@lru_cache(maxsize=2)
def _indexed_names(index: Path, *_version: int) -> dict[str | None, str | None]:
    lines = file_records(index, Reading().skip)
    return {label(line.get("id")): label(line.get("thread_name")) for line in lines}
