"""Removes from the files on disk what deleted rows leave behind."""

import sqlite3
import time

from session_recall.errors import ArchiveError
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.index.layout import indexed_documents
from session_recall.stores.sqlite.index.tables import FTS_TABLES
from session_recall.stores.sqlite.write.writer import Writer

_READERS_PATIENCE_SECONDS = 15
_FEW_PAGES = 10


def scrub_if_needed(writer: Writer) -> None:
    """Deleted text stays in FTS5's segments, in the gaps of pages and in the log. A kill only delays this."""
    db = writer.db
    if not (erasures := writer.get("unscrubbed")):
        return
    with writer.batch():
        for table in FTS_TABLES:
            _drop_deleted_terms(db, table)
    database.vacuum(db)
    if not _cut_log(db):
        raise ArchiveError(
            "The text is deleted, but another program is reading the archive, so traces are still in its "
            "files. Close that program and run `session-recall sync`."
        )
    db.execute("DELETE FROM meta WHERE name = 'unscrubbed' AND value = ?", (erasures,))


def _cut_log(db: sqlite3.Connection) -> bool:
    deadline = time.monotonic() + _READERS_PATIENCE_SECONDS
    # Waiting inside SQLite would hold the write lock meanwhile.
    db.execute("PRAGMA busy_timeout = 200")
    try:
        while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
    finally:
        db.execute(f"PRAGMA busy_timeout = {database.BUSY_SECONDS * 1000}")
    return True


def _drop_deleted_terms(db: sqlite3.Connection, table: str) -> None:
    """FTS5 notes a deletion under the deleted term. `optimize` is sure to drop such notes only when it
    merges segments of different levels, which a small segment beside one large one are."""
    optimize = f"INSERT INTO {table} ({table}) VALUES ('optimize')"
    db.execute(optimize)
    (pages,) = db.execute(f"SELECT count(*) FROM (SELECT 1 FROM {table}_data LIMIT {_FEW_PAGES})").fetchone()
    if pages < _FEW_PAGES:
        _refill(db, table)
        return
    for command in (None, "delete"):
        db.execute(f"INSERT INTO {table} ({table}, rowid, tokens) VALUES (?, 0, '§')", (command,))
    db.execute(optimize)


def _refill(db: sqlite3.Connection, table: str) -> None:
    db.execute(f"INSERT INTO {table} ({table}) VALUES ('delete-all')")
    if not database.get_meta(db, f"{table}_rows"):
        return
    for (episode,) in db.execute("SELECT key FROM episodes ORDER BY key").fetchall():
        db.executemany(
            f"INSERT INTO {table} (rowid, tokens) VALUES (?, CAST(? AS TEXT))",
            [
                (key, tokens)
                for its_table, key, tokens in indexed_documents(db, episode)
                if its_table == table
            ],
        )
