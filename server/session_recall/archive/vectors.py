"""Passage vectors, one row a message. They are derived, but kept by message id, so they outlive a reindex."""

import sqlite3
from collections.abc import Iterable, Sequence

from session_recall.archive import slots
from session_recall.archive.database import add_to_meta, get_meta, set_meta
from session_recall.archive.reader import Snapshot, as_json

_TURNS = f"x.slot & {slots.VOICE_MASK} <= {slots.VOICES['assistant']}"


def use_model(db: sqlite3.Connection, model: str) -> None:
    """Vectors of two models cannot be compared, so a change of model starts again."""
    if get_meta(db, "vector_model") != model:
        db.execute("DELETE FROM vectors")
        set_meta(db, "vector_model", model)
        set_meta(db, "vectors_up_to", None)
    set_meta(db, "vector_error", None)


def why_no_model(archive: Snapshot, model: str) -> str | None:
    """Why the last attempt to load this model failed, if it did."""
    return archive.meta.get("vector_error") if archive.meta.get("vector_error_model") == model else None


def pending(db: sqlite3.Connection, after_message: int) -> list[int]:
    """The turns that lack a vector, oldest first."""
    found = db.execute(
        "SELECT id FROM messages m WHERE id > ? AND role != 'tool' "
        "AND NOT EXISTS (SELECT 1 FROM vectors WHERE message = m.id) ORDER BY at",
        (after_message,),
    )
    return [message for (message,) in found]


def last_message(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM messages").fetchone()[0])


def texts(db: sqlite3.Connection, messages: Sequence[int]) -> list[tuple[int, str]]:
    return db.execute(
        "SELECT m.id, text FROM json_each(?) j CROSS JOIN messages m ON m.id = j.value "
        "WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE message = m.id)",
        (as_json(messages),),
    ).fetchall()


def save(db: sqlite3.Connection, rows: Iterable[tuple[int, bytes, bytes]]) -> None:
    # The message may have been forgotten while it was being embedded.
    db.executemany(
        "INSERT OR IGNORE INTO vectors (message, signs, passages) SELECT id, ?2, ?3 FROM messages WHERE id = ?1",
        rows,
    )
    add_to_meta(db, "vector_generation", 1)


async def signs_after(archive: Snapshot, last_row: int, count: int) -> list[tuple[int, int, bytes]]:
    return await archive.rows(
        "SELECT id, message, signs FROM vectors WHERE id > ? ORDER BY id LIMIT ?", (last_row, count)
    )


async def of_messages(archive: Snapshot, messages: Sequence[int]) -> list[tuple[int, bytes]]:
    """Each indexed message's slot and passage vectors."""
    return await archive.rows(
        "SELECT x.slot, v.passages FROM json_each(?1) j CROSS JOIN messages m ON m.id = j.value "
        "CROSS JOIN episodes e ON e.key = (SELECT key FROM episodes WHERE session = m.session "
        " AND first_position <= m.position ORDER BY first_position DESC LIMIT 1) "
        f"CROSS JOIN entries x ON x.slot BETWEEN e.key << ?2 AND (e.key << ?2) + ?3 AND x.message = m.id AND {_TURNS} "
        "CROSS JOIN vectors v ON v.message = m.id",
        (as_json(messages), slots.EPISODE_SHIFT, slots.FIRST_TOOL_ORDINAL << slots.ORDINAL_SHIFT),
    )


async def messages_in(archive: Snapshot, episodes: Sequence[int]) -> str | None:
    (listing,) = await archive.column(
        "SELECT group_concat(message) FROM json_each(?1) j CROSS JOIN entries "
        "ON slot BETWEEN j.value << ?2 AND (j.value << ?2) + ?3",
        (as_json(episodes), slots.EPISODE_SHIFT, slots.FIRST_TOOL_ORDINAL << slots.ORDINAL_SHIFT),
    )
    return str(listing) if listing else None


async def coverage(archive: Snapshot) -> float:
    """The share of turns that have a vector, counted only while the backfill is behind."""
    ((newest, seen),) = await archive.rows(
        "SELECT (SELECT max(id) FROM messages), ?", (archive.meta.get("vectors_up_to"),)
    )
    if newest is None or (seen or 0) >= newest:
        return 1.0
    (done,) = await archive.column("SELECT count(*) FROM vectors")
    if seen:
        # Only what came since the backfill last caught up can be missing.
        query = (
            "SELECT count(*) FROM messages m WHERE id > ? AND role != 'tool' "
            "AND NOT EXISTS (SELECT 1 FROM vectors WHERE message = m.id)"
        )
        (lacking,) = await archive.column(query, (seen,))
        return float(done / (done + lacking)) if lacking else 1.0
    return min(0.99, float(done / max(1, archive.meta.get("turns", 0))))
