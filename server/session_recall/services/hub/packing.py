"""Cuts changes into batches of a bounded size."""

from collections.abc import Awaitable, Callable, Iterator

import msgspec
from msgspec.structs import replace

from session_recall.model.pushed import Batch, Copy, Machine, Piece, digest_of
from session_recall.model.transcript import Message
from session_recall.services.hub.wire import MOST_CHANGES

# A slow line sends this within the time that a hub allows a request.
BATCH_BYTES = 1_000_000


def size_of(value: Message | Piece) -> int:
    return len(msgspec.json.encode(value))


def pieces(whole: Copy, messages: list[Message], held: Copy | None) -> Iterator[Piece]:
    """Yield the pieces that make `whole` of the copy that the hub holds. The last alone has its stamp."""
    start, follows = 0, ""
    if held and held.count <= len(messages) and digest_of(messages[: held.count]) == held.digest:
        start, follows = held.count, held.digest
    for run in _runs(messages[start:]):
        start, digest = start + len(run), digest_of(run, follows)
        stamp = whole.stamp if start == len(messages) else ""
        yield Piece(replace(whole, count=start, digest=digest, stamp=stamp), run, follows)
        follows = digest


def _runs(messages: list[Message]) -> Iterator[list[Message]]:
    run: list[Message] = []
    size = 0
    for message in messages:
        its_size = size_of(message)
        if run and (size + its_size > BATCH_BYTES or len(run) == MOST_CHANGES):
            yield run
            run, size = [], 0
        run.append(message)
        size += its_size
    yield run


class Packer:
    """Collects changes, and sends a batch whenever the next one would not fit."""

    def __init__(self, machine: Machine, send: Callable[[Batch], Awaitable[None]]) -> None:
        self._send = send
        self._batch = Batch(machine)
        self._keys: set[str] = set()
        self._bytes = self._changes = 0

    async def forget(self, key: str) -> None:
        await self._make_room(key, 0, 1)
        self._batch.forget.append(key)

    async def withdraw(self, key: str) -> None:
        await self._make_room(key, 0, 1)
        self._batch.withdraw.append(key)

    async def add(self, piece: Piece) -> None:
        await self._make_room(piece.copy.key, size_of(piece), len(piece.messages) or 1)
        self._batch.pieces.append(piece)

    async def flush(self) -> None:
        if self._keys:
            await self._send(self._batch)
        self._batch, self._keys = Batch(self._batch.machine), set()
        self._bytes = self._changes = 0

    async def _make_room(self, key: str, size: int, changes: int) -> None:
        if key in self._keys or self._bytes + size > BATCH_BYTES or self._changes + changes > MOST_CHANGES:
            await self.flush()
        self._keys.add(key)
        self._bytes += size
        self._changes += changes
