"""Marks the tool calls that came to nothing, so that a reader does not take them for work that was done."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from session_recall.model.events import EventFilters
from session_recall.model.passage import Passage
from session_recall.model.stored import StoredMessage
from session_recall.model.transcript import EVERY_ROLE
from session_recall.search.rank import Hit
from session_recall.stores.base import Stretch
from session_recall.tool.call import Call
from session_recall.work import commands, pairs, tools

# Calls that are made together come before all their results.
_CALLS_TOGETHER = 12


async def mark_failures(call: Call, hits: list[Hit]) -> None:
    """Set `failed` on the hits' deeds that failed or were refused, and on the output of failed commands."""
    quoted = [each.message for hit in hits for each in (hit.anchor, *hit.passages)]
    if not (rows := {each.id for each in quoted if each.role == "tool"}):
        return
    errors = await call.archive.events(EventFilters(("error",), call.limits, messages=rows), len(rows))
    failed = {row for error in errors for row in (error.message, error.call)}
    for hit in hits:
        # A call that was refused is no event, nor is an edit that failed.
        if deeds := {each.message for each in (hit.anchor, *hit.passages) if _is_deed(each.message)}:
            sessions = await call.archive.conversation(hit.episode.conversation, call.limits)
            keys = {each.id: each.key for each in sessions}
            failed |= {each.id for each in deeds if await failure_of(call, keys[each.session_id], each)}
        hit.anchor, *hit.passages = (_marked(each, failed) for each in (hit.anchor, *hit.passages))


def with_failures_marked(messages: Sequence[StoredMessage]) -> list[StoredMessage]:
    """Return a stretch of a conversation, with `failed` on each deed that failed or was refused."""
    failed = _failures(messages)
    return [replace(each, failed=True) if each.id in failed else each for each in messages]


async def failure_of(call: Call, session: int, message: StoredMessage) -> StoredMessage | None:
    """Return the result that says that this deed failed or was refused."""
    if not _is_deed(message):
        return None
    # Without an id, a result is paired by the order of the calls.
    first = message.position - (0 if message.call_id else _CALLS_TOGETHER)
    end = message.position + _CALLS_TOGETHER + 1
    rows = await call.archive.read(Stretch(session, first - 1, end, EVERY_ROLE), end - first)
    return _failures(rows).get(message.id)


def _failures(rows: Sequence[StoredMessage]) -> dict[int, StoredMessage]:
    """Return, by the id of each deed that came to nothing, its result."""
    answered = ((rows[place], parts[0]) for place, parts in pairs.results(rows, _CALLS_TOGETHER).items())
    return {each.id: result for each, result in answered if _is_deed(each) and _came_to_nothing(each, result)}


def _is_deed(message: StoredMessage) -> bool:
    """Return whether it runs a command, edits a file or puts a plan to the user."""
    acts = tools.action_of(message.tool) in ("command", "edit") or tools.proposes_plan(message.tool)
    return message.kind == "call" and acts


def _came_to_nothing(deed: StoredMessage, result: StoredMessage) -> bool:
    if tools.proposes_plan(deed.tool):
        # Claude Code records "accept and clear context" as a refusal too, but with no remark.
        return commands.was_not_run(result.text) and "the user said:" in result.text
    return result.failed or commands.was_not_run(result.text)


def _marked(passage: Passage, failed: Container[int | None]) -> Passage:
    if passage.message.id not in failed:
        return passage
    return replace(passage, message=replace(passage.message, failed=True))
