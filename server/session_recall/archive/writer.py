"""The writer. Any process may have one; it holds SQLite's write lock for one batch at a time."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from session_recall.archive import database
from session_recall.archive.fulltext import FullText
from session_recall.archive.layout import Layout
from session_recall.archive.origins import Origins
from session_recall.archive.schema import INDEX_VERSION
from session_recall.archive.sessions import Sessions, identity
from session_recall.errors import ArchiveError, IndexDamagedError

_CHECKPOINT_TRIES = 5


@dataclass(slots=True, frozen=True)
class Batch:
    sessions: Sessions
    origins: Origins


class Writer:
    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path = path
        self.db = db
        self.origins = Origins(db)

    @classmethod
    @contextmanager
    def open(cls, home: Path) -> Iterator["Writer"]:
        path = database.prepare(home)
        with database.explained(path):
            db = database.connect(path)
            try:
                yield cls(path, db)
            finally:
                db.close()

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        with database.explained(self.path), database.transaction(self.db):
            database.check_version(self.db, self.path)
            if self.get("index_version") != INDEX_VERSION:
                raise IndexDamagedError("The search index was built by another version.")
            fulltext = FullText(self.db)
            yield Batch(Sessions(self.db, Layout(self.db, fulltext)), self.origins)
            fulltext.flush()
            database.add_to_meta(self.db, "generation", 1)

    def get(self, name: str) -> Any:
        return database.get_meta(self.db, name)

    def set(self, name: str, value: object) -> None:
        database.set_meta(self.db, name, value)

    def report_progress(self, done: int, total: int) -> None:
        """Tell every process's readers how far the sync is. A note that goes stale is ignored."""
        self.set("progress", json.dumps([done, total, time.time()]) if done < total else None)

    def is_syncing(self) -> bool:
        return database.sync_progress(self.get("progress")) is not None

    def forget(self, sessions: Sequence[int]) -> None:
        """Delete the sessions, keep them from coming back, and leave no trace of their text on disk."""
        with self.batch() as batch:
            query = "SELECT agent, profile, native_id, opening FROM sessions WHERE key = ?"
            marks = [(identity(*found),) for key in sessions for found in self.db.execute(query, (key,))]
            self.db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?)", marks)
            batch.sessions.delete(sessions)
            self.set("unscrubbed", 1)
        self.scrub()

    def scrub(self) -> None:
        """Deleted terms stay in FTS5's segments until these merge, and old pages in the log until it is cut."""
        with database.transaction(self.db):
            for table in ("prose_index", "tool_index"):
                self.db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        for _ in range(_CHECKPOINT_TRIES):
            (busy, *_pages) = self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not busy:
                self.set("unscrubbed", None)
                return
            time.sleep(0.2)
        raise ArchiveError(
            "The sessions are deleted, but another program is reading the archive, so their text is still in "
            "its log file. Close that program and run `session-recall sync`."
        )

    def save_recap(self, key: str, conversation: int, value: str) -> None:
        # The conversation may have been forgotten while the model was writing.
        self.db.execute(
            "INSERT OR REPLACE INTO recaps SELECT ?1, ?2, ?3 WHERE EXISTS (SELECT 1 FROM sessions WHERE conversation = ?2)",
            (key, conversation, value),
        )
