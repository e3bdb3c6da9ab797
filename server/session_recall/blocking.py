"""Blocking work inside coroutines, with an event loop or without one.

A hook or a search from the shell has nothing else to do meanwhile, and asyncio would take a twentieth of its time.
"""

from collections.abc import Callable, Coroutine
from contextlib import closing
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

_has_loop = ContextVar("has_loop", default=True)


async def aside(work: Callable[..., T], *arguments: object, threads: "Executor | None" = None) -> T:
    """Run `work` in another thread, so that the event loop goes on. Under `without_loop`, run it in this one."""
    if not _has_loop.get():
        return work(*arguments)
    import asyncio

    return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, work, *arguments)


def without_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """Return the result of a coroutine that waits for nothing but `aside`."""
    before = _has_loop.set(False)
    try:
        with closing(coroutine):
            coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    finally:
        _has_loop.reset(before)
    raise RuntimeError("A coroutine that was run without an event loop waited for one.")
