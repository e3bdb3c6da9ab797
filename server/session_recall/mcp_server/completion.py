"""Suggestions for the prompt's topic and for a session's id."""

from typing import TYPE_CHECKING

from mcp.types import Completion

if TYPE_CHECKING:
    from session_recall.model.replies import Recent
    from session_recall.recall import Recall

_MOST_VALUES = 20


async def topics(recall: "Recall", typed: str) -> Completion:
    """Titles that hold what was typed: recent ones, then any that a search finds."""
    titles = [each.title for each in await _recent(recall)]
    if typed.strip():
        found = await recall.call({"mode": "fast", "query": typed, "limit": _MOST_VALUES})
        if found.success and found.mode == "fast":
            titles += [each.title for each in found.results if each.title]
    return _offered([title for title in titles if typed.strip().casefold() in title.casefold()])


async def session_ids(recall: "Recall", typed: str) -> Completion:
    """Ids that start with what was typed, recent ones first."""
    recent = [each.session_id for each in await _recent(recall) if each.session_id.startswith(typed)]
    if not typed:
        return _offered(recent)
    return _offered(recent + await recall.services.session_ids(typed, _MOST_VALUES + 1))


async def _recent(recall: "Recall") -> list["Recent"]:
    reply = await recall.call({"mode": "browse", "limit": 50, "max_chars": 50_000})
    return reply.results if reply.success and reply.mode == "browse" else []


def _offered(values: list[str]) -> Completion:
    distinct = list(dict.fromkeys(values))
    return Completion(values=distinct[:_MOST_VALUES], has_more=len(distinct) > _MOST_VALUES)
