"""Applies a new version of some rules to every stored session, in batches that each commit."""

import json
from collections.abc import Callable

from session_recall.model.reports import Progress
from session_recall.stores.sqlite.write.writer import Batch, Writer

# Holds the write lock for about a second.
_BATCH_CHARS = 6_000_000


def sweep(
    writer: Writer,
    mark: str,
    version: int,
    apply: Callable[[Batch, int], int],
    progress: Progress | None,
    conclude: Callable[[], None] | None = None,
) -> bool:
    """Apply the rules to each session that this version has yet to reach. Return False if it had reached all.

    `mark` names the entry of `meta` that holds the version, and the last session reached or null after all.
    `apply` returns how many characters it read, and `conclude` runs in the last batch.
    """
    if reached_by(version, writer.get(mark)) is None:
        return False
    while True:
        with writer.batch() as batch:
            # Read under the lock, since another process may be at it too.
            if (reached := reached_by(version, writer.get(mark))) is None:
                return True
            reached = _apply_after(writer, batch, reached, apply)
            if reached is None and conclude:
                conclude()
            writer.set(mark, json.dumps([version, reached]))
        if progress and reached:
            query = "SELECT count(*) FILTER (WHERE key <= ?), count(*) FROM sessions"
            progress(*writer.db.execute(query, (reached,)).fetchone())


def reached_by(version: int, entry: str | None) -> int | None:
    """Return the last session that this version has reached, by its entry in `meta`, or None if none is left."""
    applied, reached = json.loads(entry or "[0, 0]")
    if applied == version:
        return None if reached is None else int(reached)
    return 0 if applied < version else None


def _apply_after(
    writer: Writer, batch: Batch, session: int, apply: Callable[[Batch, int], int]
) -> int | None:
    """Apply the rules to the next few sessions. Return the last of them, or None if none is left."""
    chars = 0
    while chars < _BATCH_CHARS:
        (session,) = writer.db.execute("SELECT min(key) FROM sessions WHERE key > ?", (session,)).fetchone()
        if session is None:
            return None
        chars += apply(batch, session)
    return session
