"""Recapping several conversations at once, within a deadline."""

import asyncio
import logging
from collections.abc import Sequence

from msgspec.structs import replace

from session_recall.config import SummarySettings
from session_recall.model.reports import AsyncProgress
from session_recall.summary.calls import Requester
from session_recall.summary.extracts import extract
from session_recall.summary.failures import CallError
from session_recall.summary.jobs import Cache, Job, Recap, Usage
from session_recall.summary.providers import unusable
from session_recall.summary.recapper import Recapper

log = logging.getLogger(__name__)


class Summariser:
    """One for the whole server, since it holds the limits and the calls in flight."""

    def __init__(self, settings: SummarySettings, cache: Cache) -> None:
        self._settings = settings
        self._unusable = unusable(settings)
        self._recapper = None if self._unusable else Recapper(settings, cache)
        self._started = 0

    async def recap(
        self, jobs: Sequence[Job], *, client: str, progress: AsyncProgress | None = None
    ) -> tuple[list[Recap], Usage]:
        """A recap for each job, in order: the model's where it finished in time, or else an extract."""
        if self._recapper is None:
            return [extract(job, str(self._unusable)) for job in jobs], Usage()
        requester = Requester(client, Usage(self._settings.model))
        # Earlier jobs go first, so that the deadline finds some finished rather than all begun.
        tasks = [
            asyncio.create_task(_recap(self._recapper, job, requester, rank))
            for rank, job in enumerate(jobs, self._started)
        ]
        self._started += len(jobs)
        try:
            async with asyncio.timeout(self._settings.deadline):
                await _follow(tasks, progress)
        except TimeoutError:
            requester.out_of_time = True
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        advice = requester.setback or "the work so far is kept, so ask again to complete it"
        late = f"not finished by the deadline of {self._settings.deadline:g} s; {advice}"
        recaps = [
            extract(job, late) if task.cancelled() else task.result()
            for job, task in zip(jobs, tasks, strict=True)
        ]
        return recaps, replace(requester.usage, cost=self._cost(requester.usage))

    async def aclose(self) -> None:
        """Stop the calls in flight and close the connections."""
        if self._recapper:
            await self._recapper.aclose()

    def _cost(self, usage: Usage) -> float | None:
        input_price, output_price = self._settings.input_price, self._settings.output_price
        if input_price is None or output_price is None:
            return None
        return round((usage.input_tokens * input_price + usage.output_tokens * output_price) / 1e6, 6)


async def _recap(recapper: Recapper, job: Job, requester: Requester, rank: int) -> Recap:
    try:
        return await recapper.write(job, requester, rank)
    except CallError as error:
        log.warning("No summary: %s", error)
        return extract(job, str(error))
    except Exception as error:
        log.exception("No summary")
        return extract(job, f"summarising failed with {type(error).__name__}; see the server's log")


async def _follow(tasks: list[asyncio.Task[Recap]], progress: AsyncProgress | None) -> None:
    pending, done = set(tasks), 0
    while pending:
        finished, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        for _ in finished:
            done += 1
            try:
                if progress:
                    await progress(done, len(tasks))
            except Exception as error:
                log.warning("Progress was not reported: %r", error)
