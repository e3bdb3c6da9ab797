"""Says what came of the tool calls that a reply quotes, so that none passes for done that failed or was refused."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from msgspec.structs import replace

from session_recall.model.events import EventFilters, StoredEvent
from session_recall.model.filters import Filters
from session_recall.model.passage import Passage
from session_recall.model.stored import StoredMessage
from session_recall.model.transcript import EVERY_ROLE
from session_recall.search.rank import Hit
from session_recall.stores.base import Stretch
from session_recall.text import paths
from session_recall.tool.call import Call
from session_recall.work import commands, pairs, reading, tools
from session_recall.work.events import REACH

# Nearly every result comes within so many rows of its call, and reading rows takes time.
_USUAL_REACH = 4
# Such as a count, which a search does not find, as it has none of the words that ask for it.
_BRIEF_OUTPUT_CHARS = 200
_MOST_EVENTS = 10_000

_Results = Mapping[StoredMessage, StoredMessage]
"""The result of each deed."""


async def follow_up_deeds(call: Call, hits: list[Hit]) -> None:
    """Give each command among the passages its output, if that is brief, and each edit its file. Mark what failed."""
    quoted = [each.message for hit in hits for each in (hit.anchor, *hit.passages)]
    if not (rows := {each.id for each in quoted if each.role == "tool"}):
        return
    results = await _results_in(call, hits)
    events = await call.archive.events(
        EventFilters(("error", "edit"), call.limits, messages=rows), _MOST_EVENTS
    )
    failed = {row for each in events if each.kind == "error" for row in (each.message, each.call)}
    # A call that was refused is no event, nor is an edit that failed.
    failed |= _failed(results)
    edits = [each for each in events if each.kind == "edit"]
    for hit in hits:
        files = _only_files(edits, hit.episode.project)
        passages = (hit.anchor, *_with_outputs(hit.passages, results, call.filters))
        hit.anchor, *hit.passages = (_marked(each, failed, files) for each in passages)


async def with_failures_marked(call: Call, messages: Sequence[StoredMessage]) -> list[StoredMessage]:
    """Return a stretch of a conversation, with `failed` on each deed that failed or was refused."""
    results = _paired(messages)
    failed = _failed(results) | {error.call for error in await _errors(call, {each.id for each in results})}
    return [replace(each, failed=True) if each.id in failed else each for each in messages]


async def failure_of(call: Call, session: int, message: StoredMessage) -> int | None:
    """Return the id of the message's result, if it is a deed that failed or was refused."""
    if not _is_deed(message):
        return None
    if errors := await _errors(call, {message.id}):
        return errors[0].message
    result = await _result(call, session, message)
    return result.id if result and _came_to_nothing(message, result) else None


async def _errors(call: Call, rows: set[int]) -> list[StoredEvent]:
    """Return the errors that these rows are the call or the output of. A transcript may flag neither."""
    wanted = EventFilters(("error",), call.limits, messages=rows)
    return await call.archive.events(wanted, len(rows)) if rows else []


async def _results_in(call: Call, hits: list[Hit]) -> _Results:
    deeds: dict[int, set[StoredMessage]] = defaultdict(set)
    for hit in hits:
        for each in (hit.anchor, *hit.passages):
            if _is_deed(each.message):
                deeds[hit.episode.conversation].add(each.message)
    results: dict[StoredMessage, StoredMessage] = {}
    for conversation, its_own in deeds.items():
        keys = {each.id: each.key for each in await call.archive.conversation(conversation, call.limits)}
        results |= {
            each: found for each in its_own if (found := await _result(call, keys[each.session_id], each))
        }
    return results


async def _result(call: Call, session: int, deed: StoredMessage) -> StoredMessage | None:
    # Without an id, a result is paired by the order of the calls.
    first = deed.position - (0 if deed.call_id else REACH)
    for reach in (_USUAL_REACH, REACH) if deed.call_id else (REACH,):
        end = deed.position + reach + 1
        rows = await call.archive.read(Stretch(session, first - 1, end, EVERY_ROLE), end - first)
        result = next((result for each, result in _paired(rows).items() if each.id == deed.id), None)
        if result and not commands.is_still_running(result.text):
            return result
    return None


def _paired(rows: Sequence[StoredMessage]) -> _Results:
    """Of a command that was polled, the last result tells how it ended."""
    answered = pairs.results(rows, REACH).items()
    return {rows[place]: parts[-1] for place, parts in answered if _is_deed(rows[place])}


def _failed(results: _Results) -> set[int]:
    return {deed.id for deed, result in results.items() if _came_to_nothing(deed, result)}


def _with_outputs(passages: Sequence[Passage], results: _Results, filters: Filters) -> Iterator[Passage]:
    """Yield the passages, each output with its command's id, and after each command a brief output that they lack."""
    had = {each.message.id for each in passages}
    outputs = {deed: result for deed, result in results.items() if tools.action_of(deed.tool) == "command"}
    command_of = {result.id: deed.id for deed, result in outputs.items()}
    for each in passages:
        yield replace(each, answers=command_of.get(each.message.id, each.answers))
        output, command = outputs.get(each.message), each.message.id
        start = tools.text_start(output) if output else 0
        is_brief = output and 0 < len(output.text) - start <= _BRIEF_OUTPUT_CHARS
        if output and is_brief and output.id not in had and filters.admits_time(output.at):
            had.add(output.id)
            yield Passage(output, start, len(output.text), each.score, only_beside=command, answers=command)


def _is_deed(message: StoredMessage) -> bool:
    """Return whether it calls a tool, and not just to ask the user a question."""
    return message.kind == "call" and not tools.asks_question(message.tool)


def _came_to_nothing(deed: StoredMessage, result: StoredMessage) -> bool:
    if deed.tool == "ExitPlanMode":
        # Claude Code records "accept and clear context" as a refusal too, but with no remark.
        return commands.was_not_run(result.text) and "the user said:" in result.text
    if result.failed and tools.action_of(deed.tool) == "command":
        return not reading.found_nothing(tools.command_line(deed.text), tools.as_printed(result.text))
    return result.failed or (tools.needs_consent(deed.tool) and commands.was_not_run(result.text))


def _only_files(edits: Sequence[StoredEvent], project: str | None) -> dict[int, str]:
    """Return the file of each edit, unless it changed several."""
    counts = Counter(each.message for each in edits)
    return {
        each.message: paths.from_folder(project, each.key or "")
        for each in edits
        if counts[each.message] == 1
    }


def _marked(passage: Passage, failed: Container[int | None], files: Mapping[int, str]) -> Passage:
    message = replace(passage.message, failed=True) if passage.message.id in failed else passage.message
    return replace(passage, message=message, path=files.get(message.id))
