"""Finds passages by their vectors. The signs of every vector stay in memory, and choose the episodes."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from session_recall.model.passage import VOICES, Genre
from session_recall.stores.arrays import Floats, Integers, Vector
from session_recall.stores.base import Passages
from session_recall.stores.sqlite.index.extent import Extent, numbers
from session_recall.stores.sqlite.read.reader import Snapshot, as_json

_MESSAGES_COMPARED = 300
_EPISODES = 16
_ROWS_PER_LOAD = 20_000
# With more episodes in scope than this, the nearest passages are likely to include some of theirs unaided.
_MOST_EPISODES_LISTED = 3_000


class Signs:
    """One bit a dimension for every passage that `model` has embedded."""

    def __init__(self, model: str, digest: Callable[[], str | None] = lambda: None) -> None:
        """`digest` gives that of the weights which embed the queries, once they are loaded."""
        self.model = model
        self._digest = digest
        self._refreshing = threading.Lock()

    def is_usable(self, snapshot: Snapshot) -> bool:
        meta = snapshot.meta
        return meta.get("vector_model") == self.model and self._digest() in (None, meta.get("vector_digest"))

    async def nearest_episodes(self, snapshot: Snapshot, vector: Vector, extent: Extent) -> list[int]:
        if not self.is_usable(snapshot):
            return []
        messages, signs = await self._current(snapshot, -(-len(vector) // 8))
        distances = np.zeros(len(messages), dtype=np.uint16)
        for column, word in zip(signs, _as_words(np.packbits(vector > 0)[None])[0], strict=False):
            distances += np.bitwise_count(column ^ word)
        if extent.episodes is not None and len(extent.episodes) <= _MOST_EPISODES_LISTED:
            (listing,) = await snapshot.column(
                "SELECT group_concat(m.id) FROM json_each(?) j CROSS JOIN episodes e ON e.key = j.value "
                "CROSS JOIN messages m ON m.session = e.session "
                "AND m.position BETWEEN e.first_position AND e.last_position",
                (as_json(extent.episodes.tolist()),),
            )
            inside = np.isin(messages, numbers(listing))
            messages, distances = messages[inside], distances[inside]
        if len(messages) > _MESSAGES_COMPARED:
            messages = messages[np.argpartition(distances, _MESSAGES_COMPARED)[:_MESSAGES_COMPARED]]
        found = await snapshot.rows(
            "SELECT e.key, v.numbers FROM json_each(?) j CROSS JOIN messages m ON m.id = j.value "
            "CROSS JOIN episodes e ON e.session = m.session "
            "AND m.position BETWEEN e.first_position AND e.last_position CROSS JOIN vectors v ON v.message = m.id",
            (as_json(set(messages.tolist())),),
        )
        similarity, firsts = _compared([blob for _, blob in found], vector)
        best = np.maximum.reduceat(similarity, firsts[:-1]) if found else similarity
        episodes = dict.fromkeys(found[n][0] for n in np.argsort(-best))
        return [key for key in episodes if extent.episodes is None or key in extent.episodes][:_EPISODES]

    async def _current(self, snapshot: Snapshot, width: int) -> tuple[Integers, NDArray[np.uint64]]:
        """Return each passage's message, and the signs. A deleted one stays here, and finds no message later."""
        with self._refreshing:
            loaded, restarts = snapshot.kept.get(self), snapshot.meta.get("vector_restarts")
            if loaded is None or loaded.restarts != restarts:
                loaded = snapshot.kept[self] = _Loaded(restarts)
            await loaded.catch_up(snapshot, width)
            return loaded.messages, loaded.signs


class _Loaded:
    """The signs that have been read from one archive since its vectors last started again."""

    def __init__(self, restarts: int | None) -> None:
        self.restarts = restarts
        self.messages = numbers(None)
        self.signs = np.zeros((0, 0), dtype=np.uint64)
        self._generation = None
        self._last_row = 0

    async def catch_up(self, snapshot: Snapshot, width: int) -> None:
        if snapshot.meta.get("vector_generation") == self._generation:
            return
        messages, last_row = [self.messages], self._last_row
        signs = [self.signs] if len(self.messages) else []
        query = "SELECT id, message, signs FROM vectors WHERE id > ? ORDER BY id LIMIT ?"
        while rows := await snapshot.rows(query, (last_row, _ROWS_PER_LOAD)):
            packed = np.frombuffer(b"".join(row[2] for row in rows), dtype=np.uint8).reshape(-1, width)
            signs.append(_as_words(packed).T)
            messages.append(np.repeat([row[1] for row in rows], [len(row[2]) // width for row in rows]))
            last_row = rows[-1][0]
        if last_row != self._last_row:
            self.messages, self.signs = np.concatenate(messages), np.ascontiguousarray(np.hstack(signs))
        self._last_row, self._generation = last_row, snapshot.meta.get("vector_generation")


async def cosines(snapshot: Snapshot, passages: Passages, vector: Vector) -> Floats:
    """Return each passage's cosine with the vector, or NaN where it has none."""
    is_embedded = (passages.voice != VOICES["tool"]) | (passages.genre == Genre.DOCUMENT)
    messages = passages.message[is_embedded & (passages.piece == 0)]
    query = "SELECT message, numbers FROM vectors WHERE message IN (SELECT value FROM json_each(?)) ORDER BY message"
    if not (found := await snapshot.rows(query, (as_json(messages.tolist()),))):
        return np.full(len(passages.message), np.nan)
    similarity, firsts = _compared([blob for _, blob in found], vector)
    embedded = np.array([message for message, _ in found])
    rows = np.minimum(embedded.searchsorted(passages.message), len(found) - 1)
    places = firsts[rows] + passages.piece
    has_vector = (embedded[rows] == passages.message) & (places < firsts[rows + 1])
    return np.where(has_vector, similarity.take(places, mode="clip"), np.nan)


def _compared(blobs: list[bytes], vector: Vector) -> tuple[Floats, NDArray[np.int64]]:
    """Return the cosine of every vector in the blobs, and where each blob's cosines start and the last end."""
    matrix = np.frombuffer(b"".join(blobs), dtype=np.int8).reshape(-1, len(vector)).astype(np.float32)
    similarity = np.einsum("ij,j->i", matrix, vector) / np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return similarity.astype(np.float64), np.cumsum([0, *(len(blob) // len(vector) for blob in blobs)])


def _as_words(packed: NDArray[np.uint8]) -> NDArray[np.uint64]:
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
