"""Passage vectors, one row a message. They are derived, but kept by message id, so they outlive a reindex."""

import sqlite3
from collections.abc import Iterable, Sequence

from session_recall.model.passage import Genre
from session_recall.stores.sqlite.database import add_to_meta, get_meta, set_meta
from session_recall.stores.sqlite.index.layout import rows_where
from session_recall.stores.sqlite.read.reader import Snapshot, as_json
from session_recall.work.documents import may_be_document
from session_recall.work.genres import genre_of


def is_in_use(db: sqlite3.Connection, model: str, digest: str) -> bool:
    """Return whether the stored vectors are those of the model with this name and these weights."""
    return (get_meta(db, "vector_model"), get_meta(db, "vector_digest")) == (model, digest)


def use_model(db: sqlite3.Connection, model: str, digest: str) -> None:
    """Vectors of two models cannot be compared, so other weights start again. A new name alone does not."""
    if get_meta(db, "vector_digest") != digest:
        db.execute("DELETE FROM vectors")
        set_meta(db, "vector_digest", digest)
        set_meta(db, "vectors_up_to", None)
        add_to_meta(db, "vector_restarts", 1)
        add_to_meta(db, "vector_generation", 1)
    set_meta(db, "vector_model", model)
    set_meta(db, "vector_error", None)


def why_no_model(snapshot: Snapshot, model: str) -> str | None:
    """Why the last attempt to load this model failed, if it did."""
    return snapshot.meta.get("vector_error") if snapshot.meta.get("vector_error_model") == model else None


def pending(db: sqlite3.Connection, after_message: int) -> list[int]:
    """The turns and documents that lack a vector, oldest first."""
    found = db.execute(
        "SELECT at, id, role, kind, tool, files FROM messages m WHERE id > ? "
        "AND NOT EXISTS (SELECT 1 FROM vectors WHERE message = m.id)",
        (after_message,),
    )
    wanted = sorted(
        (at, message)
        for at, message, role, kind, tool, files in found
        if role != "tool" or (may_be_document(kind, tool, files) and _is_document(db, message))
    )
    return [message for _, message in wanted]


def _is_document(db: sqlite3.Connection, message: int) -> bool:
    return any(genre_of(row) == Genre.DOCUMENT for row in rows_where(db, "id = ?", message))


def last_message(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM messages").fetchone()[0])


def texts(db: sqlite3.Connection, messages: Sequence[int]) -> list[tuple[int, str]]:
    return db.execute(
        "SELECT m.id, text FROM json_each(?) j CROSS JOIN messages m ON m.id = j.value "
        "WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE message = m.id)",
        (as_json(messages),),
    ).fetchall()


def save(db: sqlite3.Connection, rows: Iterable[tuple[int, str, bytes, bytes]]) -> None:
    # The message may have been forgotten or masked while it was being embedded.
    db.executemany(
        "INSERT OR IGNORE INTO vectors (message, signs, numbers) "
        "SELECT id, ?, ? FROM messages WHERE id = ? AND text = ?",
        ((signs, numbers, message, text) for message, text, signs, numbers in rows),
    )
    add_to_meta(db, "vector_generation", 1)


async def coverage(snapshot: Snapshot) -> float:
    """About what share of the turns have a vector, counted only while the backfill is behind."""
    ((newest, seen),) = await snapshot.rows(
        "SELECT (SELECT max(id) FROM messages), ?", (snapshot.meta.get("vectors_up_to"),)
    )
    if newest is None or (seen or 0) >= newest:
        return 1.0
    (done,) = await snapshot.column("SELECT count(*) FROM vectors")
    if seen:
        # Only what came since the backfill last caught up can be missing.
        query = (
            "SELECT count(*) FROM messages m WHERE id > ? AND role != 'tool' "
            "AND NOT EXISTS (SELECT 1 FROM vectors WHERE message = m.id)"
        )
        (lacking,) = await snapshot.column(query, (seen,))
        return float(done / (done + lacking)) if lacking else 1.0
    (turns,) = await snapshot.column("SELECT total(turns) FROM episodes")
    return min(0.99, float(done / max(1, turns)))
