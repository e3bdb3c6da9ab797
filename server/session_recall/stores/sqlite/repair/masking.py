"""Masks secrets in what is already stored. No id or fingerprint changes, and no source file is needed."""

import json
import sqlite3
from collections.abc import Callable

from session_recall.stores.sqlite.index.layout import read_rows
from session_recall.stores.sqlite.repair import erasure
from session_recall.stores.sqlite.write.messages import preview
from session_recall.stores.sqlite.write.writer import Batch, Writer

Mask = Callable[[str], str]

# Holds the write lock for about a second.
_BATCH_CHARS = 6_000_000
_LABELS = ("title", "project", "resume", "branch", "repository")
# JSON: the version of the rules, and the last session that they reached, or null once they reached all.
_MARK = "masked"


def mask_all(writer: Writer, mask: Mask, version: int, progress: Callable[[int, int], None] | None) -> None:
    """Apply this version of the rules unless that has been done, in batches that each commit."""
    if _reached(writer, version) is None:
        return
    while True:
        with writer.batch() as batch:
            # Read under the lock, since another process may be at it too.
            if (reached := _reached(writer, version)) is None:
                break
            reached = _mask_after(writer, batch, reached, mask)
            writer.set(_MARK, json.dumps([version, reached]))
        if progress and reached:
            query = "SELECT count(*) FILTER (WHERE key <= ?), count(*) FROM sessions"
            progress(*writer.db.execute(query, (reached,)).fetchone())
    erasure.scrub_if_needed(writer)


def note_unmasked(writer: Writer) -> None:
    """Have `mask_all` start again, because text is being stored as it is."""
    writer.set(_MARK, None)


def _reached(writer: Writer, version: int) -> int | None:
    applied, reached = json.loads(writer.get(_MARK) or "[0, 0]")
    if applied == version:
        return None if reached is None else int(reached)
    return 0 if applied < version else None


def _mask_after(writer: Writer, batch: Batch, session: int, mask: Mask) -> int | None:
    """Mask the next few sessions. Return the last of them, or None if none is left."""
    db, chars = writer.db, 0
    while chars < _BATCH_CHARS:
        (session,) = db.execute("SELECT min(key) FROM sessions WHERE key > ?", (session,)).fetchone()
        if session is None:
            if _mask_notes(db, mask):
                writer.note_erasure()
            return None
        chars += _mask_session(writer, batch, session, mask)
    return session


def _mask_session(writer: Writer, batch: Batch, session: int, mask: Mask) -> int:
    """Return the number of characters read."""
    db = writer.db
    labels = db.execute(f"SELECT {', '.join(_LABELS)} FROM sessions WHERE key = ?", (session,)).fetchone()
    masked_labels = tuple(label and mask(label) for label in labels)
    rows, changed = read_rows(db, session), []
    for row in rows:
        masked = mask(row.text), _if_any(mask, row.tool), _if_any(mask, row.files), _if_any(mask, row.branch)
        if masked != (row.text, row.tool, row.files, row.branch):
            row.text, row.tool, row.files, row.branch = masked
            changed.append(row)
    if changed or masked_labels != labels:
        # The index finds what to remove by the text that it was given, so this comes first.
        batch.layout.retract(session)
        for row in changed:
            query = "UPDATE messages SET text = ?, tool = ?, files = ?, branch = ? WHERE id = ?"
            db.execute(query, (row.text, row.tool, row.files, row.branch, row.id))
            if db.execute("DELETE FROM vectors WHERE message = ?", (row.id,)).rowcount:
                writer.set("vectors_up_to", None)
        db.execute(
            f"UPDATE sessions SET ({', '.join(_LABELS)}, preview) = (?, ?, ?, ?, ?, ?) WHERE key = ?",
            (*masked_labels, preview(rows), session),
        )
        batch.layout.extend(session, rows, 1)
        batch.sessions.drop_recaps(session)
        writer.note_erasure()
    return sum(len(row.text) for row in rows)


def _if_any(mask: Mask, label: str | None) -> str | None:
    return label and mask(label)


def _mask_notes(db: sqlite3.Connection, mask: Mask) -> bool:
    """Mask what is kept beside the sessions, and say whether any of it held a secret."""
    before = db.total_changes
    db.create_function("mask", 1, lambda text: text and mask(text))
    for label in _LABELS:
        value = f"json_extract(header, '$.{label}')"
        db.execute(
            f"UPDATE sightings SET header = json_set(header, '$.{label}', mask({value})) "
            f"WHERE mask({value}) != {value}"
        )
    db.execute("UPDATE origins SET error = mask(error) WHERE mask(error) != error")
    db.execute(
        "UPDATE origins SET unknown = (SELECT json_group_object(mask(key), value) FROM json_each(unknown)) "
        "WHERE EXISTS (SELECT 1 FROM json_each(unknown) WHERE mask(key) != key)"
    )
    return db.total_changes > before
