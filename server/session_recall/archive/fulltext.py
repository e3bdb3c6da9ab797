"""Changes to the FTS5 tables and their vocabulary, gathered so that a batch writes them once."""

import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from session_recall.archive import slots
from session_recall.archive.database import add_to_meta
from session_recall.text.english import stems

_LONGEST_WORD = 40
_LONGEST_CODE = 6

_Documents = dict[int, tuple[bytes, str]]


def in_vocabulary(word: str) -> bool:
    """Hashes and long numbers are searchable but unlisted: they have no other forms, and are legion."""
    return len(word) <= _LONGEST_CODE or (len(word) <= _LONGEST_WORD and not any(map(str.isdigit, word)))


class FullText:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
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
        self._stage()
        # One statement keeps SQLite busy without the GIL, while this thread counts words.
        with ThreadPoolExecutor(1) as pool:
            written = pool.submit(self._write_staged)
            counts = [self._count(tools) for tools in (False, True)]
            written.result()
        self._update_vocabulary(*counts)
        self._update_totals()
        self._added.clear()
        self._removed.clear()

    def _stage(self) -> None:
        self._db.execute("CREATE TEMP TABLE IF NOT EXISTS staged (tool, command, slot, tokens)")
        for command, documents in (("delete", self._removed), (None, self._added)):
            # FTS5 starts a new segment whenever row ids fall, hence the sorting.
            self._db.executemany(
                "INSERT INTO staged VALUES (?, ?, ?, ?)",
                (
                    (slots.is_tool(slot), command, slot, tokens + shelf.encode())
                    for slot, (tokens, shelf) in sorted(documents.items())
                ),
            )

    def _write_staged(self) -> None:
        for tool, table in enumerate(("prose_index", "tool_index")):
            self._db.execute(
                f"INSERT INTO {table} ({table}, rowid, tokens) "
                "SELECT command, slot, CAST(tokens AS TEXT) FROM staged WHERE tool = ?",
                (tool,),
            )
        self._db.execute("DELETE FROM staged")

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
