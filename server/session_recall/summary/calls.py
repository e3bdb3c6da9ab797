"""Getting the answer to one prompt at the least cost: from the cache, from a call in flight, or anew."""

import asyncio
import hashlib
import json
import random

from msgspec import Struct

from session_recall.config import SummarySettings
from session_recall.summary.endpoint import CUT_SHORT, Endpoint
from session_recall.summary.failures import CallError, TransientError
from session_recall.summary.jobs import Cache, Usage
from session_recall.summary.permits import Permits
from session_recall.summary.prompting import Prompt

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 8.0
_CLOSED = "the server is shutting down; ask again"


class Requester(Struct):
    """One request for recaps."""

    client: str
    usage: Usage
    out_of_time: bool = False
    """It stops waiting because of the deadline, and is likely to ask again."""
    setback: str | None = None
    """What had gone wrong with a call that it stopped waiting for."""


class Question(Struct, frozen=True):
    prompt: Prompt
    output_tokens: int
    owner: int
    rank: int


class Answer(Struct, frozen=True):
    text: str
    cached: bool = False
    cut: bool = False


class _Flight:
    task: asyncio.Task[Answer]
    waiters = 0
    paid = False
    """The request has been sent, or its answer is being stored."""
    wanted_later = False
    setback: str | None = None


class Calls:
    def __init__(self, settings: SummarySettings, cache: Cache) -> None:
        self._settings = settings
        self._cache = cache
        self._endpoint = Endpoint(settings)
        total = settings.max_concurrency
        self._slots = Permits(total, settings.max_concurrency_per_session or total)
        self._flights: dict[str, _Flight] = {}
        self._tasks: set[asyncio.Task[Answer]] = set()
        self._closed = False

    async def answer(self, question: Question, requester: Requester) -> Answer:
        if self._closed:
            raise CallError(_CLOSED)
        key = self._key(question)
        flight = self._flights.get(key)
        if flight is None or flight.task.done() or flight.task.cancelling():
            flight = self._launch(key, question, requester)
        flight.waiters += 1
        try:
            # Unlike awaiting the task, this leaves it running when one of its waiters is cancelled.
            await asyncio.wait([flight.task])
        finally:
            flight.waiters -= 1
            flight.wanted_later |= requester.out_of_time
            if not flight.task.done():
                requester.setback = flight.setback or requester.setback
            if not flight.waiters and not (flight.paid and flight.wanted_later):
                flight.task.cancel()
        if flight.task.cancelled():
            raise CallError(_CLOSED)
        return flight.task.result()

    async def aclose(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._endpoint.aclose()

    def _key(self, question: Question) -> str:
        model = (self._endpoint.url, self._settings.model, self._settings.extra_body)
        asked = (question.owner, question.prompt.system, question.prompt.user)
        # An entry without this mark may answer a prompt that was cut unnoticed.
        checked = ["checked for cuts"] if self._endpoint.may_cut_silently else []
        return hashlib.sha256(json.dumps([model, asked, *checked], default=str).encode()).hexdigest()

    def _launch(self, key: str, question: Question, requester: Requester) -> _Flight:
        def land(task: asyncio.Task[Answer]) -> None:
            self._tasks.discard(task)
            if self._flights.get(key) is flight:
                del self._flights[key]
            if not task.cancelled():
                task.exception()  # Nobody may be left to read it.

        flight = self._flights[key] = _Flight()
        flight.task = asyncio.create_task(self._fetch(key, question, requester, flight))
        flight.task.add_done_callback(land)
        self._tasks.add(flight.task)
        return flight

    async def _fetch(self, key: str, question: Question, requester: Requester, flight: _Flight) -> Answer:
        if text := await self._cache.get(key):
            return Answer(text, cached=True)
        answer = await self._call(question, requester, flight)
        if not answer.cut:
            flight.wanted_later = True
            await self._cache.put(key, question.owner, answer.text)
        return answer

    async def _call(self, question: Question, requester: Requester, flight: _Flight) -> Answer:
        failures = 0
        while True:
            try:
                async with self._slots.hold(requester.client, question.rank):
                    flight.paid = True
                    reply = await self._endpoint.ask(question.prompt, question.output_tokens, requester.usage)
                return Answer(reply.text, cut=reply.stop in CUT_SHORT)
            except TransientError as error:
                flight.paid, flight.setback = False, str(error)
                if failures == self._settings.retries or not flight.waiters:
                    raise
                await asyncio.sleep(self._pause(error, failures))
                failures += 1

    def _pause(self, error: TransientError, failures: int) -> float:
        if error.wait is None:
            return min(_FIRST_BACKOFF * 2.0**failures, _LONGEST_BACKOFF) * random.uniform(0.75, 1)
        if error.wait >= self._settings.deadline:
            raise CallError(f"{error} (it asks for a pause of {error.wait:.0f} s)") from None
        return error.wait
