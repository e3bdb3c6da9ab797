"""Messages that a file took back. Only hashes are kept: enough to stop another copy from restoring them."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from session_recall.stores.sqlite.rows import Arrival, Row, name_hash
from session_recall.stores.sqlite.write.merge import moment


class Undone:
    """What was taken back from sessions with this arrival's id, as it bears on this arrival."""

    def __init__(self, db: sqlite3.Connection, origin: int, arrival: Arrival) -> None:
        self._db, self._origin, self._arrival = db, origin, arrival
        self._name_hash = name_hash(arrival.header)
        query = "SELECT fingerprint, second, origin, message FROM undone WHERE thread = ? ORDER BY rowid"
        self._records = db.execute(query, (self._name_hash,)).fetchall()
        if texts := {record[0] for record in self._records}:
            for row in (*arrival.rows, *arrival.undone):
                row.fingerprint = next((mark for mark in row.aliases if mark in texts), row.fingerprint)
        # Only the file that took a message back can restore it.
        self._own = {record[:2] for record in self._records if record[2] == origin}
        self._barred = {record[:2] for record in self._records} - self._own
        self._barred_texts = {text for text, _ in self._barred} - {text for text, _ in self._own}

    def bars(self, row: Row) -> bool:
        return moment(row) in self._barred if self._arrival.timed else row.fingerprint in self._barred_texts

    def allowed(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if not self.bars(row)] if self._barred else rows

    def note(self, withdrawn: Sequence[Row] = ()) -> None:
        """Record the stored rows that are being removed, and those that the arrival marks as undone."""
        records = [(*moment(row), row.id) for row in withdrawn]
        if marked := set(map(moment, self._arrival.undone)):
            known = self._own.union(map(moment, (*withdrawn, *self._arrival.rows)))
            records += [(*each, 0) for each in marked - known]
        if records:
            self._db.executemany(
                "INSERT INTO undone VALUES (?, ?, ?, ?, ?)",
                ((self._name_hash, self._origin, *record) for record in records),
            )

    def restore(self, rows: Sequence[Row]) -> None:
        """Give rows that come back the ids that they had, even if a rewrite has restamped them."""
        if not self._own:
            return
        still_undone = set(map(moment, self._arrival.undone))
        by_text = defaultdict(list)
        for text, second, _, message in self._records:
            if (text, second) in self._own:
                by_text[text].append((second, message))
        for row in rows:
            earlier = by_text[row.fingerprint]
            same = [each for each in earlier if each[0] == int(row.at)]
            if not (same or self._arrival.header.appended):
                same = [each for each in earlier if (row.fingerprint, each[0]) not in still_undone]
            if same:
                second, row.id = best = max(same, key=lambda each: bool(each[1]))
                earlier.remove(best)
                self._db.execute(
                    "DELETE FROM undone WHERE thread = ? AND fingerprint = ? AND second = ? "
                    "AND message IN (0, ?)",
                    (self._name_hash, row.fingerprint, second, row.id),
                )
