"""What goes on in the background of a server: its part in the watching, and pushing to a hub."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from session_recall.ingest.leading import Member
from session_recall.ingest.settings import Settings

# A small history is indexed within this, so a first call need not come back empty.
_FIRST_CALL_PATIENCE_SECONDS = 2.5


class Workers:
    """Made inside the event loop."""

    def __init__(
        self, settings: Settings, model: str | None, pushing: Coroutine[Any, Any, None] | None
    ) -> None:
        self.member = Member(settings, model)
        self._pushing = asyncio.create_task(pushing) if pushing else None
        self._patient_until = 0.0

    async def aclose(self) -> None:
        if self._pushing:
            self._pushing.cancel()
            await asyncio.wait([self._pushing])
        await self.member.aclose()

    async def let_first_sync_finish(self) -> None:
        """Wait for the watcher to catch up, but only in the first moments after the first call."""
        if not self.member.settled.is_set():
            self._patient_until = (
                self._patient_until or asyncio.get_running_loop().time() + _FIRST_CALL_PATIENCE_SECONDS
            )
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._patient_until):
                    await self.member.settled.wait()
