"""The writer. Any process may have one; it holds SQLite's write lock for one batch at a time."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct

from session_recall.stores.sqlite import access, database
from session_recall.stores.sqlite.index.fulltext import FullText
from session_recall.stores.sqlite.index.layout import Layout
from session_recall.stores.sqlite.schema import INDEX_PARTS
from session_recall.stores.sqlite.write.origins import Origins
from session_recall.stores.sqlite.write.sessions import Sessions


class Batch(Struct, frozen=True):
    sessions: Sessions
    origins: Origins
    layout: Layout


class Writer:
    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path = path
        self.db = db
        self.origins = Origins(db)

    @classmethod
    @contextmanager
    def open(cls, home: Path) -> Iterator["Writer"]:
        path = database.prepare(home)
        if access.is_read_only(path):
            raise database.read_only(path)
        with database.explained(path):
            db = database.connect(path)
            try:
                yield cls(path, db)
            finally:
                db.close()

    @contextmanager
    def batch(self, *, bulk: bool = False) -> Iterator[Batch]:
        """A `bulk` batch leaves merging and the vocabulary to `bulk.finish`."""
        with database.explained(self.path), database.transaction(self.db):
            database.check_version(self.db, self.path)
            self.check_index()
            fulltext = FullText(self.db, bulk=bulk)
            layout = Layout(self.db, fulltext)
            yield Batch(Sessions(self.db, layout), self.origins, layout)
            fulltext.flush()
            if bulk:
                database.add_to_meta(self.db, "bulk_batches", 1)
            database.note_index(self.db)

    def check_index(self) -> None:
        database.check_index_version(self.get("index_version"))
        query = f"SELECT (SELECT value FROM meta WHERE name = 'index_parts'), {INDEX_PARTS}"
        database.check_index_parts(*self.db.execute(query).fetchone())

    def get(self, name: str) -> Any:
        return database.get_meta(self.db, name)

    def set(self, name: str, value: object) -> None:
        database.set_meta(self.db, name, value)

    def report_progress(self, done: int, total: int) -> None:
        """Tell every process's readers how far the sync is. A note that goes stale is ignored."""
        self.set("progress", json.dumps([done, total, time.time()]) if done < total else None)

    def note_erasure(self) -> None:
        """Text was deleted, and its traces have yet to be scrubbed from the files."""
        self.set("unscrubbed", time.time())

    def save_recap(self, key: str, conversation: int, value: str) -> None:
        # The conversation may have been forgotten while the model was writing.
        self.db.execute(
            "INSERT OR REPLACE INTO recaps SELECT ?, ?, ? "
            "WHERE EXISTS (SELECT 1 FROM sessions WHERE conversation = ?)",
            (key, conversation, value, conversation),
        )
