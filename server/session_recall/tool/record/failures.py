"""Marks the quoted tool rows that came to nothing, so that a reader does not take them for work that was done."""

from msgspec.structs import replace

from session_recall.model.events import EventFilters
from session_recall.model.stored import StoredMessage
from session_recall.model.transcript import EVERY_ROLE
from session_recall.search.rank import Hit
from session_recall.stores.base import Stretch
from session_recall.tool.call import Call
from session_recall.work import commands, pairs, tools

# Calls that are made together come before all their results.
_CALLS_TOGETHER = 8


async def mark_failures(call: Call, hits: list[Hit]) -> None:
    """Set `failed` on commands and edits that failed or were refused, and on the output of failed commands."""
    rows = {each.message.id for hit in hits for each in hit.passages if each.message.role == "tool"}
    if not rows:
        return
    errors = await call.archive.events(EventFilters(("error",), call.limits, messages=rows), len(rows))
    failed = {row for error in errors for row in (error.message, error.call)}
    for hit in hits:
        failed |= await _without_effect(call, hit)
        hit.passages = [
            replace(each, message=replace(each.message, failed=True)) if each.message.id in failed else each
            for each in hit.passages
        ]


async def _without_effect(call: Call, hit: Hit) -> set[int]:
    """Return the hit's commands and edits that their own result refuses or flags. Most of those are no event."""
    deeds = {each.message.id: each.message for each in hit.passages if _is_deed(each.message)}
    if not deeds:
        return set()
    sessions = await call.archive.conversation(hit.episode.conversation, call.limits)
    keys, found = {each.id: each.key for each in sessions}, set()
    for deed in deeds.values():
        # Without an id, a result is paired by the order of the calls that were made together.
        before = 0 if deed.call_id else _CALLS_TOGETHER
        around = Stretch(
            keys[deed.session_id], deed.position - before - 1, deed.position + _CALLS_TOGETHER + 1, EVERY_ROLE
        )
        rows = await call.archive.read(around, before + _CALLS_TOGETHER + 1)
        results = (
            parts[0]
            for place, parts in pairs.results(rows, _CALLS_TOGETHER).items()
            if rows[place].id == deed.id
        )
        if any(each.failed or commands.was_not_run(each.text) for each in results):
            found.add(deed.id)
    return found


def _is_deed(message: StoredMessage) -> bool:
    return message.kind == "call" and tools.action_of(message.tool) in ("command", "edit")
