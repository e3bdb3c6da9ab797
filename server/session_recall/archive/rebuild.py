"""Builds the derived index again from the sessions and messages, which it never deletes."""

import sqlite3
from collections.abc import Callable

from session_recall.archive import database, erasure
from session_recall.archive.fulltext import FullText
from session_recall.archive.layout import Layout, read_rows
from session_recall.archive.messages import preview
from session_recall.archive.rows import Row, fingerprint
from session_recall.archive.schema import (
    CACHE_SCHEMA,
    CACHE_TABLES,
    INDEX_SCHEMA,
    INDEX_TABLES,
    INDEX_VERSION,
    USER_TABLES,
)
from session_recall.archive.sessions import Sessions
from session_recall.archive.writer import Writer

_FLUSH_CHARS = 12_000_000

Progress = Callable[[int, int], None]


def rebuild(
    writer: Writer, mask: Callable[[str], str] | None = None, progress: Progress | None = None
) -> None:
    """One transaction: readers see the old index until it commits. `mask` is applied to stored text."""
    db = writer.db
    if unreadable := [table for table in USER_TABLES if not _is_sound(db, table)]:
        raise database.damaged(writer.path, f"its table of {unreadable[0]} cannot be read")
    if caches := [table for table in CACHE_TABLES if not _is_sound(db, table)]:
        _abandon(db, caches)
    try:
        _replace_index(writer, mask, progress)
    except sqlite3.DatabaseError as error:
        if _is_passing(error):
            raise
        _abandon(db, [])
        _replace_index(writer, mask, progress)
    erasure.scrub_if_needed(writer)


def _is_passing(error: sqlite3.Error) -> bool:
    causes = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_READONLY")
    return getattr(error, "sqlite_errorname", "").startswith(causes)


def _is_sound(db: sqlite3.Connection, table: str) -> bool:
    try:
        return db.execute(f"PRAGMA quick_check({table})").fetchall() == [("ok",)]
    except sqlite3.DatabaseError as error:
        if _is_passing(error):
            raise
        return False


def _abandon(db: sqlite3.Connection, caches: list[str]) -> None:
    """A damaged table cannot be dropped, since dropping walks it: strike it from the schema instead."""
    with database.transaction(db):
        database.set_meta(db, "index_version", None)
        (schema_version,) = db.execute("PRAGMA schema_version").fetchone()
        db.execute("PRAGMA writable_schema = ON")
        names = (*INDEX_TABLES, *caches)
        db.executemany("DELETE FROM sqlite_master WHERE tbl_name GLOB ?", ((f"{name}*",) for name in names))
        db.execute(f"PRAGMA schema_version = {schema_version + 1}")
    db.execute("PRAGMA writable_schema = RESET")
    database.vacuum(db)


def _replace_index(writer: Writer, mask: Callable[[str], str] | None, progress: Progress | None) -> None:
    db = writer.db
    with database.transaction(db):
        for table in INDEX_TABLES:
            db.execute(f"DROP TABLE IF EXISTS {table}")
        database.run_script(db, INDEX_SCHEMA + CACHE_SCHEMA)
        db.execute("DELETE FROM meta WHERE name IN ('turns', 'tool_rows', 'size')")
        if mask and _mask_empty_sessions(db, mask):
            writer.note_erasure()
        fulltext = FullText(db)
        layout = Layout(db, fulltext)
        sessions = db.execute("SELECT key FROM sessions ORDER BY key").fetchall()
        unflushed = 0
        for done, (session,) in enumerate(sessions, 1):
            rows = read_rows(db, session)
            if mask and _mask(db, session, rows, mask):
                Sessions(db, layout).drop_recaps(session)
                writer.note_erasure()
            layout.extend(session, rows, 1)
            unflushed += sum(len(row.text) for row in rows)
            if unflushed > _FLUSH_CHARS or done == len(sessions):
                fulltext.flush()
                unflushed = 0
                if progress:
                    progress(done, len(sessions))
        database.set_meta(db, "index_version", INDEX_VERSION)
        database.note_index(db)


def _mask(db: sqlite3.Connection, session: int, rows: list[Row], mask: Callable[[str], str]) -> bool:
    """Mask secrets that were stored while redaction was off, and say whether there were any."""
    (title,) = db.execute("SELECT title FROM sessions WHERE key = ?", (session,)).fetchone()
    masked_title = title and mask(title)
    changed: bool = masked_title != title
    for row in rows:
        masked = mask(row.text), row.tool and mask(row.tool), row.files and mask(row.files)
        if masked != (row.text, row.tool, row.files):
            changed, (row.text, row.tool, row.files) = True, masked
            row.fingerprint = fingerprint(row.role, row.text)
            db.execute(
                "UPDATE messages SET text = ?, tool = ?, files = ?, fingerprint = ? WHERE id = ?",
                (*masked, row.fingerprint, row.id),
            )
            db.execute("DELETE FROM vectors WHERE message = ?", (row.id,))
    if changed:
        db.execute(
            "UPDATE sessions SET title = ?, preview = ?, opening = ? WHERE key = ?",
            (masked_title, preview(rows), rows[0].fingerprint, session),
        )
    return changed


def _mask_empty_sessions(db: sqlite3.Connection, mask: Callable[[str], str]) -> bool:
    title = "json_extract(header, '$.title')"
    titles = db.execute(f"SELECT DISTINCT {title} FROM sightings WHERE {title} NOTNULL").fetchall()
    changes = [(masked, text) for (text,) in titles if (masked := mask(text)) != text]
    db.executemany(f"UPDATE sightings SET header = json_set(header, '$.title', ?) WHERE {title} = ?", changes)
    return bool(changes)
