"""Builds the derived index again from the sessions and messages, which it never deletes."""

import sqlite3

from session_recall.model.reports import Progress
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.index.fulltext import FullText
from session_recall.stores.sqlite.index.layout import Layout, read_rows
from session_recall.stores.sqlite.repair import erasure
from session_recall.stores.sqlite.rows import Standing
from session_recall.stores.sqlite.schema import (
    CACHE_SCHEMA,
    CACHE_TABLES,
    FORMER_INDEX_TABLES,
    INDEX_SCHEMA,
    INDEX_TABLES,
    INDEX_VERSION,
    USER_TABLES,
)
from session_recall.stores.sqlite.write import bulk, standing
from session_recall.stores.sqlite.write.messages import preview
from session_recall.stores.sqlite.write.writer import Writer

_FLUSH_CHARS = 12_000_000
# Holds the write lock for about a second.
_UPGRADE_BATCH_CHARS = 6_000_000


def rebuild(writer: Writer, progress: Progress | None = None) -> None:
    """One transaction: readers see the old index until it commits."""
    db = writer.db
    if unreadable := [table for table in USER_TABLES if not _is_sound(db, table)]:
        raise database.damaged(writer.path, f"its table of {unreadable[0]} cannot be read")
    if caches := [table for table in CACHE_TABLES if not _is_sound(db, table)]:
        _abandon(db, caches)
    try:
        _replace_index(writer, progress)
    except sqlite3.DatabaseError as error:
        if _is_transient(error):
            raise
        _abandon(db, [])
        _replace_index(writer, progress)
    db.execute("PRAGMA wal_checkpoint(PASSIVE)")
    erasure.scrub_if_needed(writer)


def start_upgrade(writer: Writer) -> None:
    """Replace an older release's index with an empty one, for `finish_upgrade` to fill while searches run."""
    db = writer.db
    try:
        with database.transaction(db):
            if database.get_meta(db, "index_version") == INDEX_VERSION:
                return
            _empty_index(db)
            db.execute("INSERT INTO unindexed SELECT key FROM sessions")
            database.note_index(db)
        # The old index may have had forgotten words, and its pages stay in the file until a checkpoint.
        db.execute("PRAGMA wal_checkpoint(PASSIVE)")
    except sqlite3.DatabaseError as error:
        if _is_transient(error):
            raise
        rebuild(writer)


def finish_upgrade(writer: Writer, progress: Progress | None = None) -> None:
    """Index the sessions that are waiting, newest first, in batches that each commit."""
    db = writer.db
    query = "SELECT key FROM unindexed CROSS JOIN sessions ON key = session ORDER BY last_active"
    waiting = [session for (session,) in db.execute(query)]
    total, listed_at = len(waiting), 0
    while waiting:
        with writer.batch(bulk=True) as batch:
            chars = 0
            while waiting and chars < _UPGRADE_BATCH_CHARS:
                session = waiting.pop()
                # Another process may have got to it first.
                if db.execute("DELETE FROM unindexed WHERE session = ?", (session,)).rowcount:
                    chars += _index(db, batch.layout, session)
        # Searches meanwhile need the words listed, and the list grows ever more slowly.
        if waiting and total - len(waiting) >= 4 * listed_at:
            bulk.count_words(writer)
            listed_at = total - len(waiting)
        if progress:
            progress(total - len(waiting), total)
    if total:
        bulk.finish(writer)


def _index(db: sqlite3.Connection, layout: Layout, session: int) -> int:
    """Index the session by today's rules, which also mark its echoes and give its preview. Return its characters."""
    rows = read_rows(db, session)
    for row, now in zip(rows, standing.echoes(rows), strict=True):
        if row.standing not in (now, Standing.COPY):
            row.standing = now
            db.execute("UPDATE messages SET standing = ? WHERE id = ?", (int(now), row.id))
    db.execute(
        "UPDATE sessions SET preview = ?1 WHERE key = ?2 AND preview IS NOT ?1", (preview(rows), session)
    )
    layout.extend(session, rows, 1)
    return sum(len(row.text) for row in rows)


def _is_transient(error: sqlite3.Error) -> bool:
    causes = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_READONLY")
    return getattr(error, "sqlite_errorname", "").startswith(causes)


def _is_sound(db: sqlite3.Connection, table: str) -> bool:
    try:
        return db.execute(f"PRAGMA quick_check({table})").fetchall() == [("ok",)]
    except sqlite3.DatabaseError as error:
        if _is_transient(error):
            raise
        return False


def _abandon(db: sqlite3.Connection, caches: list[str]) -> None:
    """A damaged table cannot be dropped, since dropping walks it: strike it from the schema instead."""
    with database.transaction(db):
        database.set_meta(db, "index_version", None)
        (schema_version,) = db.execute("PRAGMA schema_version").fetchone()
        db.execute("PRAGMA writable_schema = ON")
        names = (*INDEX_TABLES, *FORMER_INDEX_TABLES, *caches)
        db.executemany("DELETE FROM sqlite_master WHERE tbl_name GLOB ?", ((f"{name}*",) for name in names))
        db.execute(f"PRAGMA schema_version = {schema_version + 1}")
    db.execute("PRAGMA writable_schema = RESET")
    database.vacuum(db)


def _empty_index(db: sqlite3.Connection) -> None:
    for table in (*INDEX_TABLES, *FORMER_INDEX_TABLES):
        db.execute(f"DROP TABLE IF EXISTS {table}")
        db.execute("DELETE FROM meta WHERE name = ?", (f"{table}_rows",))
    database.run_script(db, INDEX_SCHEMA + CACHE_SCHEMA)
    database.set_meta(db, "index_version", INDEX_VERSION)


def _replace_index(writer: Writer, progress: Progress | None) -> None:
    db = writer.db
    with database.transaction(db):
        _empty_index(db)
        fulltext = FullText(db)
        layout = Layout(db, fulltext)
        sessions = db.execute("SELECT key FROM sessions ORDER BY key").fetchall()
        unflushed = 0
        for done, (session,) in enumerate(sessions, 1):
            unflushed += _index(db, layout, session)
            if unflushed > _FLUSH_CHARS or done == len(sessions):
                fulltext.flush()
                unflushed = 0
                if progress:
                    progress(done, len(sessions))
        database.note_index(db)
