"""Brings a session's stored messages up to date with one file's reading of it."""

import sqlite3
import time
from collections.abc import Sequence

from session_recall.stores.sqlite.index.layout import Layout, read_rows
from session_recall.stores.sqlite.rows import Arrival, Row
from session_recall.stores.sqlite.write import likeness, merge, standing
from session_recall.stores.sqlite.write.lineage import Lineage
from session_recall.stores.sqlite.write.undone import Undone
from session_recall.text.boilerplate import without_boilerplate
from session_recall.text.dates import DAY
from session_recall.work.turns import as_task

_PREVIEW_CHARS = 160
_HELD = "(m.origin = :origin OR EXISTS (SELECT 1 FROM holders WHERE message = m.id AND origin = :origin))"


def preview(rows: Sequence[Row]) -> str | None:
    """The first prompt that says something: `/clear` does not."""
    prompts = (without_boilerplate(row.text) for row in rows if row.role == "user" and row.kind == "turn")
    prompt = " ".join(next(filter(None, map(as_task, prompts)), "")[: 4 * _PREVIEW_CHARS].split())
    return prompt[: _PREVIEW_CHARS - 1] + "…" if len(prompt) > _PREVIEW_CHARS else prompt or None


def last_active(times: Sequence[float]) -> float:
    """Return the latest time that is not in the future. If all are, it may be our clock that is wrong."""
    tomorrow = time.time() + DAY
    return max([at for at in times if at <= tomorrow] or times)


class Messages:
    def __init__(
        self, db: sqlite3.Connection, layout: Layout, session: int, origin: int, undone: Undone
    ) -> None:
        self._db, self._layout, self._undone = db, layout, undone
        self._session, self._origin = session, origin
        self._lineage = Lineage(db, layout)

    def begin(self, rows: list[Row]) -> None:
        for row, its_standing in zip(rows, standing.echoes(rows), strict=True):
            row.standing = its_standing
        self._insert(list(enumerate(rows, 1)))
        self._undone.note()
        self._layout.extend(self._session, rows, 1)

    def merge(self, arrival: Arrival, *, mended: bool) -> tuple[int, bool]:
        """Return how many messages are new, and whether the arrival lacks some that stay.

        If `mended`, an older version of the arrival's reader read the stored messages.
        """
        # What was appended can only be among the messages that other copies have brought since.
        settled = self._last_held() if arrival.header.appended else 0
        stored = read_rows(self._db, self._session, settled + 1)
        arrival.rows = likeness.as_stored(stored, arrival.rows)
        arrival.undone = arrival.undone and likeness.as_stored(stored, arrival.undone)
        if (mended or arrival.unnamed) and not arrival.header.appended:
            self._revise(stored, arrival, mended=mended)
        pairs = [
            (row, partner)
            for row, partner in zip(
                arrival.rows, merge.pair(stored, arrival.rows, arrival.undone), strict=True
            )
            if partner is not None or not self._undone.bars(row)
        ]
        fresh, partners = [row for row, _ in pairs], [partner for _, partner in pairs]
        new = [row for row, partner in pairs if partner is None]
        held = set() if arrival.header.appended else self._held()
        removed = _removed(arrival, stored, set(partners), held, new)
        self._db.executemany(
            "INSERT OR IGNORE INTO holders VALUES (?, ?)",
            ((stored[n].id, self._origin) for n in partners if n is not None and stored[n].id not in held),
        )
        rows = merge.weave(stored, fresh, partners, removed)
        withdrawn = [stored[n] for n in sorted(removed)]
        same = next((n for n, row in enumerate(stored) if n == len(rows) or rows[n] is not row), None)
        if same is None:
            self._append(rows[len(stored) :])
        else:
            head = read_rows(self._db, self._session)[:settled] if settled else []
            self._rearrange(head + rows, settled + same + 1, withdrawn)
        self._undone.note(withdrawn)
        return len(new), len(rows) > len(fresh)

    def _revise(self, stored: list[Row], arrival: Arrival, *, mended: bool) -> None:
        """Make stored messages read as they now do, under the ids that they have."""
        partners, undone = merge.pair(stored, arrival.rows), {row.fingerprint for row in arrival.undone}
        reworded = likeness.revisions(stored, arrival.rows, partners, timed=arrival.timed, loosely=mended)
        changed, rewritten = {}, []
        for place, row in enumerate(arrival.rows):
            index = reworded.get(place, partners[place])
            if index is None or (old := stored[index]).fingerprint in undone:
                continue
            has_grown = place in reworded and index == len(stored) - 1
            if has_grown and not mended and len(row.text) < len(old.text):
                row.fingerprint = old.fingerprint  # An older copy.
            elif mended or has_grown:
                text, at = row.text if place in reworded else old.text, row.at if arrival.timed else old.at
                new = Row(
                    *(row.role, row.kind, row.tool, at, row.files, text, row.fingerprint),
                    *(old.id, old.standing, row.call_id, row.failed, row.branch),
                )
                if new != old:
                    changed[index] = stored[index] = new
                if (new.kind, new.text) != (old.kind, old.text):
                    rewritten.append(old.id)
        if not changed:
            return
        first = self._layout.retract(self._session, min(changed) + 1)
        self._db.executemany(
            "UPDATE messages SET (kind, tool, at, files, text, fingerprint, call_id, failed, branch) "
            "= (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            (
                (r.kind, r.tool, r.at, r.files, r.text, r.fingerprint, r.call_id, r.failed, r.branch, r.id)
                for r in changed.values()
            ),
        )
        self._db.executemany("DELETE FROM vectors WHERE message = ?", ((each,) for each in rewritten))
        self._db.execute("DELETE FROM meta WHERE name = 'vectors_up_to'")
        self._lay_out_again(stored, first)
        stored[:] = read_rows(self._db, self._session)

    def _held(self) -> set[int]:
        query = f"SELECT id FROM messages m WHERE session = :session AND {_HELD}"
        found = self._db.execute(query, {"session": self._session, "origin": self._origin})
        return {message for (message,) in found}

    def _last_held(self) -> int:
        found = self._db.execute(
            f"SELECT position FROM messages m WHERE session = :session AND {_HELD} "
            "ORDER BY position DESC LIMIT 1",
            {"session": self._session, "origin": self._origin},
        ).fetchone()
        return found[0] if found else 0

    def _insert(self, placed: Sequence[tuple[int, Row]]) -> None:
        self._undone.restore([row for _, row in placed])
        # Rows with an id of old go in first, so that the others get consecutive ones.
        unnumbered = [each for each in placed if not each[1].id]
        session, origin = self._session, self._origin
        (unnamed,) = self._db.execute("SELECT unnamed FROM sessions WHERE key = ?", (session,)).fetchone()
        self._db.executemany(
            f"INSERT INTO messages VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {unnamed}, ?, ?, ?)",
            (
                (
                    *(r.id, session, n, origin, r.fingerprint, int(r.standing), r.role, r.kind, r.tool),
                    *(r.at, r.files, r.text, r.call_id, int(r.failed), r.branch),
                )
                for n, r in [each for each in placed if each[1].id] + unnumbered
            ),
        )
        (last_id,) = self._db.execute("SELECT last_insert_rowid()").fetchone()
        for message_id, (_, row) in enumerate(unnumbered, last_id - len(unnumbered) + 1):
            row.id = message_id

    def _append(self, rows: list[Row]) -> None:
        if not rows:
            return
        session = self._session
        query = "SELECT message_count, last_active FROM sessions WHERE key = ?"
        count, active = self._db.execute(query, (session,)).fetchone()
        bears_on_lineage = self._lineage.may_change(session, count, rows)
        # A new turn may retell a result, whose call and that call's prompt each lie as far back again.
        first_recent = max(1, count - 3 * standing.ECHO_REACH)
        recent = read_rows(self._db, session, first_recent)
        wanted = standing.echoes([*recent, *rows])
        for row, its_standing in zip(rows, wanted[len(recent) :], strict=True):
            row.standing = its_standing
        self._insert(list(enumerate(rows, count + 1)))
        times = [row.at for row in rows]
        self._db.execute(
            "UPDATE sessions SET message_count = message_count + ?, started_at = min(started_at, ?), "
            "last_active = ?, preview = coalesce(preview, ?) WHERE key = ?",
            (len(rows), min(times), last_active([active, *times]), preview(rows), session),
        )
        self._layout.extend(session, rows, count + 1)
        if raised := [
            (int(now), row.id) for row, now in zip(recent, wanted, strict=False) if now > row.standing
        ]:
            self._db.executemany("UPDATE messages SET standing = ? WHERE id = ?", raised)
            self._layout.redo(session, first_recent)
        if bears_on_lineage:
            self._lineage.settle(session)

    def _rearrange(self, rows: list[Row], first_changed: int, withdrawn: list[Row]) -> None:
        session = self._session
        first = self._layout.retract(session, first_changed)
        for place in ("messages WHERE id", "holders WHERE message", "vectors WHERE message"):
            self._db.executemany(f"DELETE FROM {place} = ?", ((row.id,) for row in withdrawn))
        placed = list(enumerate(rows, 1))[first_changed - 1 :]
        self._db.executemany(
            "UPDATE messages SET position = ? WHERE id = ? AND position != ?",
            ((position, row.id, position) for position, row in placed if row.id),
        )
        self._insert([(position, row) for position, row in placed if not row.id])
        self._db.execute("UPDATE sessions SET message_count = ? WHERE key = ?", (len(rows), session))
        if rows:
            self._lay_out_again(rows, first)

    def _lay_out_again(self, rows: list[Row], first: int) -> None:
        """Bring up to date what follows from the session's rows, whose index was dropped from `first` on."""
        session, times = self._session, [row.at for row in rows]
        self._db.execute(
            "UPDATE sessions SET opening = ?, preview = ?, started_at = ?, last_active = ? WHERE key = ?",
            (rows[0].fingerprint, preview(rows), min(times), last_active(times), session),
        )
        self._layout.extend(session, read_rows(self._db, session, first), first)
        self._lineage.settle(session)


def _removed(
    arrival: Arrival, stored: list[Row], paired: set[int | None], held: set[int], new: list[Row]
) -> set[int]:
    """The stored rows to drop: those undone, and those that this file had and no longer has."""
    undone = {row.fingerprint for row in arrival.undone}
    # What a rewrite replaced with a summary is history, not a retraction; nor is it one the next time.
    is_compaction = any(row.kind == "summary" for row in new)
    last_summary = max((n for n, row in enumerate(stored) if row.kind == "summary"), default=-1)
    # A log that is merely shorter is an older copy of itself: its program never cuts one.
    is_older = arrival.only_grows and paired == set(range(len(paired)))
    retracts = arrival.rows and not (arrival.header.snapshot or arrival.partial or is_compaction or is_older)
    return {
        index
        for index, row in enumerate(stored)
        if index not in paired
        and (row.fingerprint in undone or (retracts and row.id in held and index > last_summary))
    }
