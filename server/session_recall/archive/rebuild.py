"""Builds the derived index again from the sessions and messages, which it never deletes."""

import sqlite3
from collections.abc import Callable

from session_recall.archive import database
from session_recall.archive.fulltext import FullText
from session_recall.archive.layout import Layout, read_rows
from session_recall.archive.rows import Row, fingerprint
from session_recall.archive.schema import INDEX_SCHEMA, INDEX_TABLES, INDEX_VERSION
from session_recall.archive.sessions import preview
from session_recall.archive.writer import Writer

_FLUSH_CHARS = 12_000_000
_USER_TABLES = ("meta", "sessions", "messages", "undone", "forgotten", "places", "origins", "sightings")

Progress = Callable[[int, int], None]


def rebuild(
    writer: Writer, mask: Callable[[str], str] | None = None, progress: Progress | None = None
) -> None:
    """One transaction: readers see the old index until it commits. `mask` is applied to stored text."""
    _check_user_data(writer)
    try:
        _replace_index(writer.db, mask, progress)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY")):
            raise
        _abandon_index(writer.db)
        _replace_index(writer.db, mask, progress)
    if writer.get("unscrubbed"):
        writer.scrub()


def _check_user_data(writer: Writer) -> None:
    try:
        verdicts = {writer.db.execute(f"PRAGMA quick_check({table})").fetchone()[0] for table in _USER_TABLES}
    except sqlite3.DatabaseError as error:
        raise database.damaged(writer.path, error) from error
    if verdicts != {"ok"}:
        raise database.damaged(writer.path, "its sessions or messages cannot all be read")


def _abandon_index(db: sqlite3.Connection) -> None:
    """A damaged table cannot be dropped, since dropping walks it: strike it from the schema instead."""
    with database.transaction(db):
        database.set_meta(db, "index_version", None)
        (schema_version,) = db.execute("PRAGMA schema_version").fetchone()
        db.execute("PRAGMA writable_schema = ON")
        db.executemany("DELETE FROM sqlite_master WHERE tbl_name GLOB ?", ((f"{t}*",) for t in INDEX_TABLES))
        db.execute(f"PRAGMA schema_version = {schema_version + 1}")
    db.execute("PRAGMA writable_schema = RESET")
    db.execute("VACUUM")


def _replace_index(
    db: sqlite3.Connection, mask: Callable[[str], str] | None, progress: Progress | None
) -> None:
    with database.transaction(db):
        for table in INDEX_TABLES:
            db.execute(f"DROP TABLE IF EXISTS {table}")
        database.run_script(db, INDEX_SCHEMA)
        db.execute("DELETE FROM meta WHERE name IN ('turns', 'tool_rows', 'size')")
        fulltext = FullText(db)
        layout = Layout(db, fulltext)
        sessions = db.execute("SELECT key FROM sessions ORDER BY key").fetchall()
        unflushed = 0
        for done, (session,) in enumerate(sessions, 1):
            rows = read_rows(db, session)
            if mask:
                _mask(db, session, rows, mask)
            layout.extend(session, rows, 1)
            unflushed += sum(len(row.text) for row in rows)
            if unflushed > _FLUSH_CHARS or done == len(sessions):
                fulltext.flush()
                unflushed = 0
                if progress:
                    progress(done, len(sessions))
        database.set_meta(db, "index_version", INDEX_VERSION)
        database.add_to_meta(db, "generation", 1)


def _mask(db: sqlite3.Connection, session: int, rows: list[Row], mask: Callable[[str], str]) -> None:
    """Mask secrets that were stored while redaction was off, and drop what was derived from them."""
    labels = db.execute("SELECT title, preview FROM sessions WHERE key = ?", (session,)).fetchone()
    masked_labels = tuple(label and mask(label) for label in labels)
    changed = masked_labels != labels
    for row in rows:
        if (masked := mask(row.text)) != row.text:
            changed, row.text, row.fingerprint = True, masked, fingerprint(row.role, masked)
            db.execute(
                "UPDATE messages SET text = ?, fingerprint = ? WHERE id = ?",
                (masked, row.fingerprint, row.id),
            )
            db.execute("DELETE FROM vectors WHERE message = ?", (row.id,))
    if changed:
        db.execute(
            "UPDATE sessions SET title = ?, preview = ?, opening = ? WHERE key = ?",
            (masked_labels[0], preview(rows), rows[0].fingerprint, session),
        )
        db.execute(
            "DELETE FROM recaps WHERE conversation = (SELECT conversation FROM sessions WHERE key = ?)",
            (session,),
        )
        database.set_meta(db, "unscrubbed", 1)
