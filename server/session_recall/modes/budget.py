"""Keeps a reply within its budget, and says what was cut and how to get it."""

from collections.abc import Callable
from typing import TypeVar

from session_recall.errors import RequestError
from session_recall.replies import BrowseReply, Part, SearchReply

P = TypeVar("P", bound=Part)

LIST_CHARS = 8_000
READING_CHARS = 24_000


def fits(reply: Part, budget: int) -> bool:
    return len(reply.to_json()) <= budget


def largest_fitting(build: Callable[[int], P], low: int, high: int, budget: int) -> P | None:
    """The reply built with the largest size from `low` to `high` that fits. Replies grow with size."""
    if fits(best := build(high), budget):
        return best
    found = None
    high -= 1
    while low <= high:
        middle = (low + high) // 2
        if fits(reply := build(middle), budget):
            found, low = reply, middle + 1 + middle // 50
        else:
            high = middle - 1 - middle // 50
    return found


def too_small(budget: int) -> RequestError:
    return RequestError(f"max_chars={budget} cannot hold this reply: raise it, or ask for less at once")


def drop_last_results(reply: SearchReply | BrowseReply, budget: int, offset: int) -> None:
    wanted = len(reply.results)
    while not fits(reply, budget):
        if len(reply.results) <= 1:
            raise too_small(budget)
        reply.results.pop()
        reply.count, reply.has_more = len(reply.results), True
        reply.next_offset = offset + reply.count
        reply.truncated = (
            f"{wanted - reply.count} results cut to fit max_chars; offset={reply.next_offset} has them"
        )
