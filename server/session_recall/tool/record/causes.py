"""What led to an event, and what came of it."""

import posixpath
from collections.abc import Mapping, Sequence
from itertools import chain

from session_recall.model.events import END, UNSEEN, EventKind, Place, StoredEvent
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.model.transcript import PROSE
from session_recall.stores.base import Archive, Stretch
from session_recall.text.shortening import shorten
from session_recall.text.tokens import words
from session_recall.tool.call import Call
from session_recall.work import git, programs, turns

PROMPTS_BACK = 4
# How many later commands are looked through for the one that passed.
_COMMANDS_AHEAD = 100
_TURNS_AHEAD = 12
_DIAGNOSIS_CHARS = 80
_FILES_NAMED = 5
# Of the two lines' words. `npm run lint` has just half of those that it and `npm run test` have.
_SHARED_WITH_A_RETRY = 0.5


async def requests(
    call: Call, events: Sequence[StoredEvent], sessions: Mapping[int, StoredSession]
) -> list[list[StoredEvent]]:
    """Return the prompt that led to each event. Before one such as "yes" stands the last that says more."""
    places = [Place(event.session, "prompt", event.position) for event in events]
    found = await call.archive.nearest_events(places, PROMPTS_BACK, backwards=True) if places else []
    inherited: dict[int, list[StoredEvent]] = {}
    for session in {event.session for event, prompts in zip(events, found, strict=True) if not prompts}:
        inherited[session] = await _parents_prompts(call, sessions[session])
    chains = []
    for event, prompts in zip(events, found, strict=True):
        prompts = prompts or inherited[event.session]
        fuller = next((each for each in prompts if turns.stands_alone(each.text)), None)
        chains.append(list(dict.fromkeys(filter(None, [fuller, *prompts[:1]]))))
    return chains


async def outcomes(archive: Archive, prompts: Sequence[StoredEvent]) -> list[StoredEvent | None]:
    """Return each prompt's closing answer, if it has one."""
    places = [Place(each.session, kind, each.position) for each in prompts for kind in ("answer", each.kind)]
    found = await archive.nearest_events(places) if places else []
    return [
        answers[0] if answers and not (following and following[0].position < answers[0].position) else None
        for answers, following in zip(found[::2], found[1::2], strict=True)
    ]


async def ran_again(archive: Archive, error: StoredEvent, aims: list[list[str]]) -> bool:
    """Return whether each of these programs ran after the error, and reported no failure."""
    steps = [step for each in await _commands_after(archive, error) for step in programs.steps(each.text)]
    later = list(map(programs.program, steps))
    return all(any(each[: len(aim)] == aim[: len(each)] for each in later) for aim in aims)


async def _passing(archive: Archive, error: StoredEvent) -> StoredEvent | None:
    """Return the command by which all that failed had run again and was seen to pass."""
    waiting = set(programs.steps(error.text) or [error.text])
    for command in await _commands_after(archive, error):
        # What passes while the changes are set aside says nothing of them.
        is_of_other_code = git.stashes(command.text) and not git.stashes(error.text)
        if command.key != UNSEEN and not is_of_other_code:
            waiting.difference_update(programs.steps(command.text) or [command.text])
        if not waiting:
            return command
    return None


async def _commands_after(archive: Archive, error: StoredEvent) -> list[StoredEvent]:
    place = Place(error.session, "command", error.position)
    return (await archive.nearest_events([place], _COMMANDS_AHEAD))[0]


async def resolution(archive: Archive, error: StoredEvent, chars: int) -> str | None:
    """Return what was said and edited between an error and the same command's passing, if it did pass."""
    if (passed := await _passing(archive, error)) is None:
        return None
    (edits,) = await archive.nearest_events([Place(error.session, "edit", error.position)], _COMMANDS_AHEAD)
    edits = [edit for edit in edits if edit.position < passed.position]
    names = list(dict.fromkeys(posixpath.basename(edit.key or "") for edit in edits))
    files = ", ".join(names[:_FILES_NAMED]) + ("…" if len(names) > _FILES_NAMED else "")
    between = Stretch(error.session, error.position, passed.position, PROSE, own_words=True)
    said = await archive.read(between, _TURNS_AHEAD)
    # The diagnosis is mostly the first turn of some length.
    fullest = max(said, key=lambda turn: min(len(turn.text), _DIAGNOSIS_CHARS), default=None)
    parts = [
        f"{shorten(fullest.text, chars)} [#{fullest.id}]" if fullest else None,
        f"Edited {files} [#{edits[0].message}]." if edits else None,
        f"Passed at [#{passed.message}].",
    ]
    return " ".join(filter(None, parts))


async def retry(archive: Archive, error: StoredEvent, output: StoredMessage) -> StoredEvent | None:
    """Return the next command that did not fail, if it is the failed one changed a little and nothing else changed."""
    kinds: tuple[EventKind, ...] = ("command", "edit", "prompt")
    following = await archive.nearest_events([Place(error.session, kind, error.position) for kind in kinds])
    first = min(chain.from_iterable(following), key=lambda event: event.position, default=None)
    # A call that was sent along with the failed one is no reaction to it.
    if first is None or first.kind != "command" or first.position < output.position:
        return None
    was, now = (words(programs.without_trimming(each.text)) for each in (error, first))
    is_rerun = first.key == UNSEEN and set(programs.steps(first.text)) <= set(programs.steps(error.text))
    if was == now or is_rerun:
        return None
    failed, tried = set(was), set(now)
    return first if len(failed & tried) > _SHARED_WITH_A_RETRY * len(failed | tried) else None


async def _parents_prompts(call: Call, session: StoredSession) -> list[StoredEvent]:
    """A subagent, or a conversation carried on by itself, works on what its parent was last asked."""
    if not session.parent_session_id or not session.parent:
        return []
    visible = await call.archive.with_prefix(session.parent_session_id, call.limits, 1)
    if not visible or visible[0].key != session.parent:
        return []
    started = await call.archive.first_position(session.parent, session.started_at)
    place = Place(session.parent, "prompt", (started or END) if session.relation == "subagent" else END)
    return (await call.archive.nearest_events([place], PROMPTS_BACK, backwards=True))[0]
