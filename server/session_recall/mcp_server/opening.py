"""Opens `Recall` just after the handshake, which importing it would otherwise hold up."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from session_recall.config import Config

if TYPE_CHECKING:
    from session_recall.recall import Recall

# A client's first requests are already waiting when the server starts, and take less than this.
_HANDSHAKE_SECONDS = 0.2


class Opening:
    """Made inside the event loop. Indexing starts whether or not anyone asks for `recall()`."""

    def __init__(self, config: Config, stack: AsyncExitStack) -> None:
        self._is_wanted = asyncio.Event()
        self.task = asyncio.create_task(self._open(config, stack))

    async def recall(self) -> "Recall":
        self._is_wanted.set()
        # Shielded, so that one cancelled call does not cancel the opening for all.
        return await asyncio.shield(self.task)

    async def _open(self, config: Config, stack: AsyncExitStack) -> "Recall":
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_wanted.wait(), _HANDSHAKE_SECONDS)
        await asyncio.to_thread(import_module, "session_recall.recall")
        from session_recall.recall import Recall

        return await stack.enter_async_context(Recall(config, watch=True))


@asynccontextmanager
async def opening(config: Config) -> AsyncIterator[Opening]:
    async with AsyncExitStack() as stack:
        started = Opening(config, stack)
        try:
            yield started
        finally:
            started.task.cancel()
            await asyncio.wait([started.task])
