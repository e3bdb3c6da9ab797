"""Search by meaning. The signs of every passage vector stay in memory; the best few are then scored in full."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from session_recall.archive import vectors
from session_recall.archive.index import Slots, numbers
from session_recall.archive.reader import Snapshot
from session_recall.archive.scope import Scope
from session_recall.text.embedding import Embedder, ModelError

_SHORTLIST = 200
_ROWS_PER_LOAD = 20_000
# With more episodes in scope than this, the shortlist is likely to hold some of them unaided.
_MOST_EPISODES_LISTED = 3_000
# Loading takes a few tenths of a second. A search waits that long for it, and never for the vectors.
_LOAD_PATIENCE_SECONDS = 2.0


@dataclass(slots=True, frozen=True)
class Nearness:
    """The turns nearest to a query, in slot order, each with the cosine of its best passage."""

    slots: Slots
    cosines: NDArray[np.float64]
    passages: Slots
    """Which of the turn's passages that was."""
    counts: Slots


class Meaning:
    def __init__(self, model: str) -> None:
        self._model = model
        self._loading: asyncio.Task[Embedder] | None = None
        self._refreshing = asyncio.Lock()
        self._generation = None
        self._last_row = 0
        self._owners = numbers(None)
        self._signs = np.zeros((0, 0), dtype=np.uint64)
        self.error: str | None = None

    async def nearest(self, archive: Snapshot, text: str, scope: Scope) -> Nearness | None:
        """None while there is no model, or no vector that it made."""
        if archive.meta.get("vector_model") != self._model or not (embedder := await self._embedder()):
            return None
        query = embedder.embed(text)
        signs = _as_words(np.packbits(query > 0)[None])[0]
        await self._refresh(archive, -(-len(query) // 8))
        owners, stored = self._owners, self._signs
        if not len(owners):
            return None
        distances = np.zeros(len(owners), dtype=np.uint16)
        for column, word in zip(stored, signs, strict=True):
            distances += np.bitwise_count(column ^ word)
        if scope.episodes is not None and len(scope.episodes) <= _MOST_EPISODES_LISTED:
            inside = np.isin(owners, numbers(await vectors.messages_in(archive, scope.episodes.tolist())))
            owners, distances = owners[inside], distances[inside]
        if len(owners) > _SHORTLIST:
            owners = owners[np.argpartition(distances, _SHORTLIST)[:_SHORTLIST]]
        return _scored(await vectors.of_messages(archive, list(set(owners.tolist()))), query)

    async def _embedder(self) -> Embedder | None:
        if self._loading is None:
            self._loading = asyncio.create_task(
                asyncio.to_thread(Embedder, self._model, threads=1, download=False)
            )
        if not self._loading.done():
            await asyncio.wait([self._loading], timeout=_LOAD_PATIENCE_SECONDS)
        if not self._loading.done():
            return None
        try:
            return self._loading.result()
        except ModelError as error:
            self.error = str(error)
            return None

    async def _refresh(self, archive: Snapshot, width: int) -> None:
        """Rows are only ever added. A deleted one stays here, and finds no message when it is looked up."""
        async with self._refreshing:
            if archive.meta.get("vector_generation") == self._generation:
                return
            owners, signs, last_row = [self._owners], [self._signs] * bool(len(self._owners)), self._last_row
            while rows := await vectors.signs_after(archive, last_row, _ROWS_PER_LOAD):
                packed = np.frombuffer(b"".join(row[2] for row in rows), dtype=np.uint8).reshape(-1, width)
                signs.append(_as_words(packed).T)
                owners.append(np.repeat([row[1] for row in rows], [len(row[2]) // width for row in rows]))
                last_row = rows[-1][0]
            if last_row != self._last_row:
                self._owners, self._signs = np.concatenate(owners), np.ascontiguousarray(np.hstack(signs))
            self._last_row, self._generation = last_row, archive.meta.get("vector_generation")


def _as_words(packed: NDArray[np.uint8]) -> NDArray[np.uint64]:
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def _scored(rows: Sequence[tuple[int, bytes]], query: NDArray[np.float32]) -> Nearness | None:
    if not rows:
        return None
    rows = sorted(rows)
    matrix = (
        np.frombuffer(b"".join(row[1] for row in rows), dtype=np.int8)
        .reshape(-1, len(query))
        .astype(np.float32)
    )
    cosines = np.einsum("ij,j->i", matrix, query) / np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    counts = np.array([len(row[1]) // len(query) for row in rows])
    starts = np.cumsum(counts) - counts
    best = np.lexsort((-cosines, np.repeat(starts, counts)))[starts]
    return Nearness(
        np.array([row[0] for row in rows]), cosines[best].astype(np.float64), best - starts, counts
    )
