"""Keeps a reply within its budget, and says what was cut and how to get it."""

from collections.abc import Callable
from typing import TypeVar

from session_recall.model.replies import BrowseReply, Part, Recent, Result, Retrieval, SearchReply
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint, refusal

P = TypeVar("P", bound=Part)
Listing = TypeVar("Listing", SearchReply, BrowseReply)

FAST_CHARS = 6_000
LIST_CHARS = 8_000
READING_CHARS = 24_000
_SHORTEST_TEXT, _LONGEST_PARED_TEXT = 8, 200


def fits(reply: Part, budget: int) -> bool:
    return len(reply.to_json()) <= budget


def largest_fitting(build: Callable[[int], P], low: int, high: int, budget: int) -> P | None:
    """The reply built with about the largest size from `low` to `high` that fits. Replies grow with size."""
    if fits(best := build(high), budget):
        return best
    if not fits(best := build(low), budget):
        return None
    while high - low > 1 + low // 50:
        middle = (low + high) // 2
        if fits(reply := build(middle), budget):
            best, low = reply, middle
        else:
            high = middle
    return best


def barest(build: Callable[[int], P], budget: int) -> P:
    """The last resort, for one result that does not fit by itself: every text in it is cut."""
    if reply := largest_fitting(build, _SHORTEST_TEXT, _LONGEST_PARED_TEXT, budget):
        return reply
    raise refusal("budget_too_small", budget=budget)


def leave_last_for_next_page(reply: SearchReply | BrowseReply, offset: int) -> None:
    reply.results.pop()
    reply.count, reply.has_more = len(reply.results), True
    reply.next_offset = offset + reply.count


def drop_last_results(reply: SearchReply | BrowseReply, budget: int, offset: int, reserve: int = 0) -> None:
    """Leave what fits with `reserve` more characters a result, and at least one result."""
    earlier = reply.truncated
    while reply.count > 1 and not fits(reply, budget - reserve * reply.count):
        leave_last_for_next_page(reply, offset)
        reply.truncated = " ".join(filter(None, [earlier, hint("results_cut", offset=reply.next_offset)]))


def fitted(reply: Listing, budget: int, offset: int) -> Listing:
    drop_last_results(reply, budget, offset)
    return reply if fits(reply, budget) else barest(lambda chars: pared(reply, chars), budget)


def pared(reply: Listing, chars: int) -> Listing:
    """Without the optional details, and with no text much longer than `chars`."""
    update: dict[str, object] = {
        "truncated": hint("details_cut"),
        "results": [_pared_result(each, chars) for each in reply.results],
    }
    if isinstance(reply, SearchReply):
        update |= {"query": shorten(reply.query, chars), "retrieval": pared_retrieval(reply.retrieval, chars)}
    else:
        update["hint"] = reply.hint and shorten(reply.hint, 3 * chars)
    return reply.model_copy(update=update)


def pared_retrieval(retrieval: Retrieval, chars: int) -> Retrieval:
    return Retrieval(
        strength=retrieval.strength,
        missing_terms=(retrieval.missing_terms or [])[: chars // 30] or None,
        corrected=dict(list((retrieval.corrected or {}).items())[: chars // 30]) or None,
        hint=retrieval.hint and shorten(retrieval.hint, 3 * chars),
        indexing=retrieval.indexing and shorten(retrieval.indexing, 3 * chars),
    )


def _pared_result(result: Result | Recent, chars: int) -> Part:
    details = (
        "source",
        "profile",
        "project",
        "model",
        "parent_session_id",
        "missing_terms",
        "context",
        "event",
    )
    update: dict[str, object] = {name: None for name in details if hasattr(result, name)}
    for name in ("title", "preview", "note", "summary_note"):
        if text := getattr(result, name, None):
            update[name] = shorten(text, chars)
    if isinstance(result, Result):
        update |= {"snippet": _from_first_mark(result.snippet, chars), "unverified": None}
    return result.model_copy(update=update)


def _from_first_mark(snippet: str, chars: int) -> str:
    start = max(0, snippet.find(">>>")) if len(snippet) > chars else 0
    kept = shorten(snippet[start:], chars)
    if kept.rfind(">>>") > kept.rfind("<<<"):
        kept += "<<<"
    return f"…{kept}" if start else kept
