"""Fills in the vectors that search by meaning needs: newest first, a few at a time, resumable."""

import logging

from session_recall.config import Config
from session_recall.embeddings.files import ModelError
from session_recall.model.reports import Progress
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.index import vectors
from session_recall.stores.sqlite.write.writer import Writer

# A second or two of work: what a kill can lose, and how long a new message waits behind the backlog.
_MESSAGES_PER_STEP = 64


class Backfill:
    def __init__(self, config: Config, writer: Writer, *, threads: int) -> None:
        # Imported here to keep NumPy out of a process that only syncs.
        from session_recall.embeddings.model import Embedder

        self._db = writer.db
        self._has_run = False
        self._restarts: int | None = None
        former = writer.get("vector_model")
        has_changed = former not in (None, config.semantic.model)
        try:
            self._embedder = Embedder(config.semantic.model, threads=threads, download=True)
        except ModelError as error:
            remedy = f"; to go on with the stored vectors, set semantic.model to {former}"
            writer.set("vector_error", str(error).removesuffix(".") + remedy if has_changed else str(error))
            writer.set("vector_error_model", config.semantic.model)
            raise
        if has_changed and writer.get("vector_digest") != self._embedder.digest:
            logging.getLogger(__name__).info("The model is no longer %s, so all is embedded again.", former)
        self._model = config.semantic.model, self._embedder.digest
        with database.transaction(self._db):
            vectors.use_model(self._db, *self._model)

    def run(self, progress: Progress | None = None) -> None:
        """Embed what lacks a vector, unless another process has moved the archive to another model."""
        # Whoever drops the vectors of messages that stay also clears `vectors_up_to`.
        noted = database.get_meta(self._db, "vectors_up_to") or 0
        seen_up_to, self._has_run = noted if self._has_run else 0, True
        self._restarts = database.get_meta(self._db, "vector_restarts")
        waiting: list[int] = []
        done = 0
        while self._is_wanted():
            if (newest := vectors.last_message(self._db)) > seen_up_to:
                waiting += vectors.pending(self._db, seen_up_to)
                seen_up_to = newest
            if not waiting and database.get_meta(self._db, "vectors_up_to") == newest:
                return
            step, waiting[-_MESSAGES_PER_STEP:] = waiting[-_MESSAGES_PER_STEP:], []
            rows = [
                (message, text, *self._embedder.encode(text))
                for message, text in vectors.texts(self._db, step)
            ]
            with database.transaction(self._db):
                if not self._is_wanted():
                    return
                vectors.save(self._db, rows)
                if not waiting:
                    database.set_meta(self._db, "vectors_up_to", newest)
            done += len(step)
            if progress and step:
                progress(done, done + len(waiting))

    def _is_wanted(self) -> bool:
        """Return whether the vectors are this model's, and have not been started again during this run."""
        has_restarted = database.get_meta(self._db, "vector_restarts") != self._restarts
        return vectors.is_in_use(self._db, *self._model) and not has_restarted
