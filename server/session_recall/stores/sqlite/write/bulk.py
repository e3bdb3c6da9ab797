"""Index work that a large sync puts off, because doing it once is cheaper than doing it in every batch."""

from session_recall.stores.sqlite.index.tables import COUNT_COLUMNS, FTS_TABLES
from session_recall.stores.sqlite.write.writer import Writer
from session_recall.text.language.english import stems
from session_recall.text.tokens import in_vocabulary

# Each step holds the write lock for a fraction of a second.
_WORDS_PER_STEP = 10_000
_PAGES_PER_STEP = 8_000


def is_worthwhile(writer: Writer, backlog_bytes: int) -> bool:
    """Finishing visits the whole index, which pays only if much of it is new."""
    (page_size,), (pages,) = (
        writer.db.execute(f"PRAGMA page_{what}").fetchone() for what in ("size", "count")
    )
    return bool(4 * backlog_bytes > page_size * pages)


def finish(writer: Writer) -> None:
    """Does nothing unless a bulk batch was written. After a kill, the next sync does it."""
    if batches := writer.get("bulk_batches"):
        merge_segments(writer)
        count_words(writer)
        writer.db.execute("DELETE FROM meta WHERE name = 'bulk_batches' AND value = ?", (batches,))


def count_words(writer: Writer) -> None:
    """Take the vocabulary's counts from FTS5, which is several times faster than counting them."""
    db = writer.db
    for table, column in COUNT_COLUMNS.items():
        db.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms USING fts5vocab (main, {table}, row)"
        )
        last: str | None = ""
        while last is not None:
            with writer.batch():
                query = f"SELECT term, doc FROM {table}_terms WHERE term > ? LIMIT {_WORDS_PER_STEP}"
                found = db.execute(query, (last,)).fetchall()
                counts = {word: count for word, count in found if in_vocabulary(word)}
                db.executemany(
                    f"INSERT INTO vocabulary (stem, word, {column}) VALUES (?, ?, ?) "
                    f"ON CONFLICT DO UPDATE SET {column} = excluded.{column}",
                    zip(stems(list(counts)), counts, counts.values(), strict=True),
                )
            last = found[-1][0] if len(found) == _WORDS_PER_STEP else None


def merge_segments(writer: Writer) -> None:
    """A search seeks in every segment. Merging in steps lets each reuse the pages that the last freed."""
    db = writer.db
    for table in FTS_TABLES:
        pages, is_done = -_PAGES_PER_STEP, False  # a negative count starts a merge of all segments
        while not is_done:
            with writer.batch():
                before = db.total_changes
                db.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (pages,))
                pages, is_done = _PAGES_PER_STEP, db.total_changes - before < 2
    db.executescript("PRAGMA incremental_vacuum")
