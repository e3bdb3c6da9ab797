"""Changes to the FTS5 tables and their vocabulary, gathered so that a batch writes them once."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

from session_recall.stores.sqlite.database import add_to_meta, run_script
from session_recall.stores.sqlite.index.tables import COUNT_COLUMNS, FTS_TABLES
from session_recall.text.language.english import stems
from session_recall.text.language.languages import Inflection
from session_recall.text.tokens import in_vocabulary

Documents = dict[int, bytes]
"""The tokens of some passages, by key."""

_USUAL_AUTOMERGE = 4


class FullText:
    def __init__(self, db: sqlite3.Connection, *, bulk: bool = False) -> None:
        self._db = db
        self._is_bulk = bulk
        self._added: dict[str, Documents] = {table: {} for table in FTS_TABLES}
        self._removed: dict[str, Documents] = {table: {} for table in FTS_TABLES}
        self._inflections: set[Inflection] = set()

    def add(self, table: str, documents: Documents) -> None:
        self._added[table].update(documents)

    def remove(self, table: str, documents: Documents) -> None:
        """A contentless index can only drop a row when told its exact tokens."""
        for key, tokens in documents.items():
            if self._added[table].pop(key, None) is None:
                self._removed[table][key] = tokens

    def add_inflections(self, inflections: Iterable[Inflection]) -> None:
        self._inflections.update(inflections)

    def flush(self) -> None:
        self._db.executemany("INSERT OR IGNORE INTO inflections VALUES (?, ?, ?)", sorted(self._inflections))
        self._inflections.clear()
        lessened: list[tuple[str, str]] = []
        for table in FTS_TABLES:
            added, removed = self._added[table], self._removed[table]
            if not (added or removed):
                continue
            with self._merging_put_off(table) if self._is_bulk else nullcontext():
                self._write(table, "'delete'", removed)
                self._write(table, "NULL", added)
            if removed or not self._is_bulk:
                lessened += self._count_words(table)
            add_to_meta(self._db, f"{table}_rows", len(added) - len(removed))
            added.clear()
            removed.clear()
        self._drop_unused(lessened)

    @contextmanager
    def _merging_put_off(self, table: str) -> Iterator[None]:
        self._db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('automerge', 0)")
        yield
        # A savepoint makes FTS5 write its segment now, while it will not merge.
        run_script(self._db, "SAVEPOINT flush;\nRELEASE flush;")
        self._db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('automerge', {_USUAL_AUTOMERGE})")

    def _write(self, table: str, command: str, documents: Documents) -> None:
        # FTS5 starts a new segment whenever row ids fall, hence the sorting.
        self._db.executemany(
            f"INSERT INTO {table} ({table}, rowid, tokens) VALUES ({command}, ?, CAST(? AS TEXT))",
            sorted(documents.items()),
        )

    def _count_words(self, table: str) -> list[tuple[str, str]]:
        """Update the vocabulary's counts for this table. Return the stems and words whose count fell."""
        change, removed = Counter[bytes](), Counter[bytes]()
        for counter, documents in ((change, self._added[table]), (removed, self._removed[table])):
            for tokens in documents.values():
                counter.update(iter(set(tokens.split())))
        change.subtract(removed)
        words = [word for raw, count in change.items() if count and in_vocabulary(word := raw.decode())]
        rows = sorted(
            (stem, word, change[word.encode()]) for stem, word in zip(stems(words), words, strict=True)
        )
        column = COUNT_COLUMNS[table]
        self._db.executemany(
            f"INSERT INTO vocabulary (stem, word, {column}) VALUES (?, ?, ?) "
            f"ON CONFLICT DO UPDATE SET {column} = {column} + excluded.{column}",
            rows,
        )
        return [(stem, word) for stem, word, count in rows if count < 0]

    def _drop_unused(self, words: list[tuple[str, str]]) -> None:
        listed = "FROM vocabulary WHERE stem = :stem AND word = :word"
        for statement in (
            f"DELETE {listed} AND max(in_prose, in_tools, in_files) <= 0",
            f"DELETE FROM inflections WHERE word = :word AND NOT EXISTS (SELECT 1 {listed} AND in_prose > 0)",
        ):
            self._db.executemany(statement, ({"stem": stem, "word": word} for stem, word in words))
