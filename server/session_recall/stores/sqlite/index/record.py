"""Keeps a session's events, branches and subject in step with its messages."""

import posixpath
import sqlite3
from collections.abc import Sequence
from typing import get_args

from session_recall.model.events import EventKind, StoredEvent
from session_recall.stores.sqlite.rows import Row, Standing
from session_recall.work.events import REACH, Recorder, subject_of

# New messages can change the events within reach before them, and those rest on what is within their reach.
ROWS_BEFORE = 2 * REACH


def extend(
    db: sqlite3.Connection,
    session: int,
    rows: Sequence[Row],
    first_position: int,
    project: str | None,
    *,
    is_background: bool,
) -> None:
    """Record the session's last rows. Unless they are all its rows, the first few only give context."""
    since = 1 if first_position == 1 else first_position + REACH
    retract(db, session, since)
    copied = {position for position, row in enumerate(rows, first_position) if row.standing == Standing.COPY}
    found = Recorder(session, project, is_background, rows, first_position).events()
    events = [event for event in found if event.position >= since and event.position not in copied]
    db.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((*event, number, *_name_and_path(event)) for number, event in enumerate(events)),
    )
    branches = {event.branch: event.position for event in reversed(events) if event.branch}
    db.executemany(
        "INSERT OR IGNORE INTO branches VALUES (?, ?, ?)", ((session, *each) for each in branches.items())
    )
    if first_position == 1:
        subject = subject_of(rows)
        db.execute(
            "UPDATE sessions SET subject = ? WHERE key = ? AND subject IS NOT ?", (subject, session, subject)
        )


def _name_and_path(event: StoredEvent) -> tuple[str, str] | tuple[None, None]:
    if event.kind != "edit" or not event.key:
        return None, None
    return posixpath.basename(event.key).lower(), event.key.lower()


def retract(db: sqlite3.Connection, session: int, position: int) -> None:
    db.execute("DELETE FROM branches WHERE session = ? AND position >= ?", (session, position))
    # Naming every kind lets SQLite seek to the position, instead of visiting all the session's events.
    among = f" AND kind IN {get_args(EventKind)}" if position > 1 else ""
    db.execute(f"DELETE FROM events WHERE session = ?{among} AND position >= ?", (session, position))
