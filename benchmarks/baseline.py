"""What anyone would build first: one FTS5 table with Porter stemming, and the query's words OR-ed."""

import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from session_recall.text.language.english import STOP_WORDS


class Baseline:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS plain USING fts5 (text, tokenize = porter)")

    def insert(self, rows: Iterable[tuple[int, str]]) -> None:
        with self.db:
            self.db.executemany("INSERT INTO plain (rowid, text) VALUES (?, ?)", rows)

    def search(self, query: str) -> list[int]:
        """Return message ids, best first."""
        return self._best("rowid", query, 300)

    def reply(self, query: str, chars: int) -> list[str]:
        """Return FTS5's longest snippet of each of the best messages, up to this size together."""
        snippets = []
        for snippet in self._best("snippet(plain, 0, '', '', '', 64)", query, 40):
            if chars > 0:
                snippets.append(snippet[:chars])
                chars -= len(snippet) + 1
        return snippets

    def _best(self, column: str, query: str, count: int) -> list[Any]:
        words = re.findall(r"[^\W_]+", query.lower())
        telling = [word for word in words if word not in STOP_WORDS] or words
        found = self.db.execute(
            f"SELECT {column} FROM plain WHERE plain MATCH ? ORDER BY bm25(plain) LIMIT {count}",
            (" OR ".join(f'"{word}"' for word in telling),),
        )
        return [value for (value,) in found]
