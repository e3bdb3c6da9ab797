"""Changes to the FTS5 tables and their vocabulary, gathered so that a batch writes them once."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from session_recall.archive import slots
from session_recall.archive.database import add_to_meta, run_script
from session_recall.text.english import stems

FTS_TABLES = ("prose_index", "tool_index")
_USUAL_AUTOMERGE = 4
_LONGEST_WORD = 40
_LONGEST_CODE = 6

_Documents = dict[int, tuple[bytes, str]]


def in_vocabulary(word: str) -> bool:
    """Hashes and long numbers are searchable but unlisted: they have no other forms, and are legion."""
    return len(word) <= _LONGEST_CODE or (len(word) <= _LONGEST_WORD and not any(map(str.isdigit, word)))


class FullText:
    def __init__(self, db: sqlite3.Connection, *, bulk: bool = False) -> None:
        self._db = db
        self._is_bulk = bulk
        self._added: _Documents = {}
        self._removed: _Documents = {}

    def add(self, slot: int, tokens: bytes, shelf: str) -> None:
        self._added[slot] = tokens, shelf

    def remove(self, slot: int, tokens: bytes, shelf: str) -> None:
        """A contentless index can only drop a row when told its exact tokens."""
        if self._added.pop(slot, None) is None:
            self._removed[slot] = tokens, shelf

    def flush(self) -> None:
        if not (self._added or self._removed):
            return
        with self._merging_put_off() if self._is_bulk else nullcontext():
            self._write("delete", self._removed)
            self._write(None, self._added)
        if self._removed or not self._is_bulk:
            self._update_vocabulary(self._count(tools=False), self._count(tools=True))
        self._update_totals()
        self._added.clear()
        self._removed.clear()

    @contextmanager
    def _merging_put_off(self) -> Iterator[None]:
        for table in FTS_TABLES:
            self._db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('automerge', 0)")
        yield
        # A savepoint makes FTS5 write its segment now, while it will not merge.
        run_script(self._db, "SAVEPOINT flush;\nRELEASE flush;")
        for table in FTS_TABLES:
            self._db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('automerge', {_USUAL_AUTOMERGE})")

    def _write(self, command: str | None, documents: _Documents) -> None:
        # FTS5 starts a new segment whenever row ids fall, hence the sorting.
        ordered = sorted(documents.items())
        for is_tool, table in enumerate(FTS_TABLES):
            self._db.executemany(
                f"INSERT INTO {table} ({table}, rowid, tokens) VALUES (?, ?, CAST(? AS TEXT))",
                (
                    (command, slot, tokens + shelf.encode())
                    for slot, (tokens, shelf) in ordered
                    if slots.is_tool(slot) == is_tool
                ),
            )

    def _count(self, tools: bool) -> Counter[bytes]:
        added, removed = Counter[bytes](), Counter[bytes]()
        for counter, documents in ((added, self._added), (removed, self._removed)):
            for slot, (tokens, _) in documents.items():
                if slots.is_tool(slot) == tools:
                    counter.update(iter(set(tokens.split())))
        added.subtract(removed)
        return added

    def _update_vocabulary(self, in_prose: Counter[bytes], in_tools: Counter[bytes]) -> None:
        words = [word for word in map(bytes.decode, in_prose.keys() | in_tools.keys()) if in_vocabulary(word)]
        changes = sorted(
            (stem, word, in_prose.get(raw := word.encode(), 0), in_tools.get(raw, 0))
            for stem, word in zip(stems(words), words, strict=True)
        )
        self._db.executemany(
            "INSERT INTO vocabulary VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET in_prose = in_prose + ?3, in_tools = in_tools + ?4",
            changes,
        )
        if self._removed:
            self._db.executemany(
                "DELETE FROM vocabulary WHERE stem = ? AND word = ? AND in_prose <= 0 AND in_tools <= 0",
                (change[:2] for change in changes),
            )

    def _update_totals(self) -> None:
        totals = Counter[str]()
        for sign, documents in ((1, self._added), (-1, self._removed)):
            for slot, (tokens, _) in documents.items():
                if slots.is_tool(slot):
                    totals["tool_rows"] += sign
                else:
                    totals["turns"] += sign
                    totals["size"] += sign * len(tokens)
        for name, change in totals.items():
            add_to_meta(self._db, name, change)
