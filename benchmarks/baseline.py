"""What anyone would build first: one FTS5 table with Porter stemming, and the query's words OR-ed."""

import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from session_recall.text.english import STOP_WORDS


class Baseline:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS plain USING fts5 (text, tokenize = porter)")

    def insert(self, rows: Iterable[tuple[int, str]]) -> None:
        with self.db:
            self.db.executemany("INSERT INTO plain (rowid, text) VALUES (?, ?)", rows)

    def search(self, query: str) -> list[int]:
        """Message ids, best first."""
        words = re.findall(r"[^\W_]+", query.lower())
        telling = [word for word in words if word not in STOP_WORDS] or words
        found = self.db.execute(
            "SELECT rowid FROM plain WHERE plain MATCH ? ORDER BY bm25(plain) LIMIT 300",
            (" OR ".join(f'"{word}"' for word in telling),),
        )
        return [message for (message,) in found]
