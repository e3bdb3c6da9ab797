"""Fills in the vectors that search by meaning needs: newest first, a few at a time, resumable."""

from session_recall.archive import database, vectors
from session_recall.archive.writer import Writer
from session_recall.config import Config
from session_recall.ingest.sync import Progress

# A second or two of work: what a kill can lose, and how long a new message waits behind the backlog.
_MESSAGES_PER_STEP = 64


class Backfill:
    def __init__(self, config: Config, writer: Writer, *, threads: int) -> None:
        # Imported here to keep NumPy out of a process that only syncs.
        from session_recall.text.embedding import Embedder, ModelError

        self._db = writer.db
        self._seen_up_to = 0
        try:
            self._embedder = Embedder(config.semantic.model, threads=threads, download=True)
        except ModelError as error:
            writer.set("vector_error", str(error))
            writer.set("vector_error_model", config.semantic.model)
            raise
        with database.transaction(self._db):
            vectors.use_model(self._db, config.semantic.model)

    def run(self, progress: Progress | None = None) -> None:
        waiting: list[int] = []
        done = 0
        while True:
            if (newest := vectors.last_message(self._db)) > self._seen_up_to:
                waiting += vectors.pending(self._db, self._seen_up_to)
                self._seen_up_to = newest
            if not waiting:
                if database.get_meta(self._db, "vectors_up_to") != newest:
                    database.set_meta(self._db, "vectors_up_to", newest)
                return
            step, waiting[-_MESSAGES_PER_STEP:] = waiting[-_MESSAGES_PER_STEP:], []
            rows = [
                (message, *self._embedder.encode(text)) for message, text in vectors.texts(self._db, step)
            ]
            with database.transaction(self._db):
                vectors.save(self._db, rows)
            done += len(step)
            if progress:
                progress(done, done + len(waiting))
