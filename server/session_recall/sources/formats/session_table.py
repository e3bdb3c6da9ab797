"""What the databases of Goose, Zed and Crush share: a table with one row for each session."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from session_recall.model.transcript import Session
from session_recall.sources.base import Reading, Source
from session_recall.sources.io.counting import recounted
from session_recall.sources.io.database import Database, write_ahead_log
from session_recall.sources.io.fields import Record, digest, label
from session_recall.sources.io.probe import Probe


class SessionTable(Source):
    table: ClassVar[str] = "sessions"
    mark: ClassVar[tuple[str, str]]
    """A table, and a column of it that only this program has."""
    columns: ClassVar[tuple[str, ...]]
    """What `session` is given of a row, `id` and `updated_at` among it."""
    extent: ClassVar[str]
    """A query, given the row's id, whose answer changes when the session's messages do."""

    @abstractmethod
    def session(self, database: Database, head: Record, reading: Reading) -> Session | None:
        """Return the session of a row, or None if it was counted as unreadable."""

    def session_id(self, head: Record) -> str:
        return label(head["id"]) or ""

    def recognises(self, probe: Probe) -> bool:
        table, column = self.mark
        if not {self.table, table} <= probe.tables:
            return False
        with Database(probe.path) as database:
            return column in database.columns(table)

    def companions(self, path: Path) -> Sequence[Path]:
        return (write_ahead_log(path),)

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        with Database(path) as database:
            yield from recounted(self._changed(database, reading), reading)

    def _changed(self, database: Database, reading: Reading) -> Iterator[Session]:
        for head in database.records(self.table, self.columns, "ORDER BY updated_at DESC"):
            if not label(head["id"]):
                reading.skip("a session without an id")
                continue
            stamp = digest(head, database.rows(self.extent, head["id"]))
            if reading.unchanged(self.session_id(head), stamp):
                continue
            if session := self.session(database, head, reading):
                session.stamp = stamp
                yield session
