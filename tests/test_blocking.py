"""Blocking work inside coroutines."""

import asyncio
import threading
from contextvars import ContextVar

import pytest

from session_recall.blocking import aside, without_loop


async def test_an_event_loop_is_not_held_up_even_after_a_run_without_one():
    assert without_loop(aside(threading.get_ident)) == threading.get_ident()
    assert await aside(threading.get_ident) != threading.get_ident()


async def test_the_work_sees_the_caller_s_context():
    request = ContextVar("request", default=None)
    request.set("this one")
    assert await aside(request.get) == "this one"


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        without_loop(aside(divmod, 1, 0))


def test_waiting_for_an_event_loop_that_is_not_there_is_an_error_and_cleans_up():
    ended = []

    async def waits():
        try:
            await asyncio.sleep(0)
        finally:
            ended.append(True)

    with pytest.raises(RuntimeError, match="without an event loop"):
        without_loop(waits())
    assert ended
