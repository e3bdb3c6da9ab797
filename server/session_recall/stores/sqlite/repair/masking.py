"""Masks secrets in what is already stored. No id or fingerprint changes, and no source file is needed."""

import sqlite3
from collections.abc import Callable
from functools import partial

from session_recall.model.reports import Progress
from session_recall.stores.sqlite.index.layout import read_rows
from session_recall.stores.sqlite.repair import erasure
from session_recall.stores.sqlite.repair.sweep import sweep
from session_recall.stores.sqlite.write.messages import preview
from session_recall.stores.sqlite.write.writer import Batch, Writer

Mask = Callable[[str], str]

_LABELS = ("title", "project", "resume", "branch", "repository")
_MARK = "masked"


def mask_all(writer: Writer, mask: Mask, version: int, progress: Progress | None) -> None:
    """Apply this version of the rules unless that has been done."""

    def conclude() -> None:
        # The words of a turn that was taken back stay in the index's segments until a scrub.
        if _mask_notes(writer.db, mask) or writer.db.execute("SELECT 1 FROM undone LIMIT 1").fetchone():
            writer.note_erasure()

    if sweep(writer, _MARK, version, partial(_mask_session, writer, mask), progress, conclude):
        erasure.scrub_if_needed(writer)


def note_unmasked(writer: Writer) -> None:
    """Have `mask_all` start again, because text is being stored as it is."""
    writer.set(_MARK, None)


def _mask_session(writer: Writer, mask: Mask, batch: Batch, session: int) -> int:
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
