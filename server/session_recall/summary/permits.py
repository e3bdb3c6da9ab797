"""The bound on calls in progress, shared fairly between clients."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct


class _Client(Struct):
    running: int = 0
    waiting: dict[asyncio.Event, int] = {}
    """Each with its rank."""


class Permits:
    """A free permit goes to the client that holds fewest, and among equals to each in turn."""

    def __init__(self, total: int, per_client: int) -> None:
        self._free = total
        self._per_client = per_client
        self._clients: dict[str, _Client] = {}

    @asynccontextmanager
    async def hold(self, name: str, rank: int) -> AsyncIterator[None]:
        """Wait for a permit. Of one client's requests, the lowest rank goes first."""
        client = self._clients.setdefault(name, _Client())
        granted = asyncio.Event()
        client.waiting[granted] = rank
        self._grant()
        try:
            await granted.wait()
            yield
        finally:
            if granted.is_set():
                client.running -= 1
                self._free += 1
                self._clients[name] = self._clients.pop(name)
            else:
                del client.waiting[granted]
            if not (client.running or client.waiting):
                del self._clients[name]
            self._grant()

    def _grant(self) -> None:
        while self._free:
            ready = [
                each for each in self._clients.values() if each.waiting and each.running < self._per_client
            ]
            if not ready:
                return
            client = min(ready, key=lambda each: each.running)
            granted = min(client.waiting, key=client.waiting.__getitem__)
            del client.waiting[granted]
            client.running += 1
            self._free -= 1
            granted.set()
