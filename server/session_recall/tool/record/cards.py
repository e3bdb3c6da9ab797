"""A conversation's card: what it did, and how it ended."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from session_recall.model.events import END, EventFilters, EventKind, Place, StoredEvent
from session_recall.model.replies import UNANSWERED, Card
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.model.transcript import EVERY_ROLE
from session_recall.stores.base import Stretch
from session_recall.text import paths
from session_recall.text.shortening import shorten
from session_recall.tool.call import Call
from session_recall.tool.record import causes
from session_recall.work import documents, git, programs

_LISTED: tuple[EventKind, ...] = ("edit", "commit", "pull_request", "plan")
_ENDING: tuple[EventKind, ...] = ("prompt", "answer", "error")
_ITEM_CHARS, _SHORTEST_SUBJECT = 100, 25
# The new session starts as the old one ends, though others may be running beside them.
_HANDOVER_SECONDS, _PROMPTS_MEANWHILE = 30, 20


class _Size(NamedTuple):
    outcome: int
    request: int
    subjects: int
    """Characters, for all the commits together."""
    files: int
    items: int
    """How many of each other list."""


_SIZES = (
    _Size(500, 250, 1_000, 30, 40),
    _Size(300, 150, 400, 8, 20),
    _Size(160, 80, 120, 2, 10),
    _Size(80, 45, 50, 0, 3),
)


class Record(Struct):
    """Events are in order of time."""

    session: StoredSession
    events: dict[EventKind, list[StoredEvent]] = field(default_factory=lambda: defaultdict(list))
    """Each file's last edit, the commits, the pull requests and the state of the to-do list."""
    last_request: StoredEvent | None = None
    outcome: StoredEvent | None = None
    failing: StoredEvent | None = None
    """The last error, if it came after the last request and nothing shows that it was mended."""
    closing_plan: StoredMessage | None = None
    """A plan that ends the conversation, in place of an answer."""
    successor: StoredSession | None = None
    """The session that was handed that plan."""

    @property
    def branch(self) -> str | None:
        latest = (self.last_request, self.outcome, *self.events["commit"][-1:], *self.events["edit"][-1:])
        on_branches = [event for event in latest if event and event.branch]
        return max(on_branches, key=_moment).branch if on_branches else self.session.branch

    @property
    def edits(self) -> list[StoredEvent]:
        """Each file's last edit: those inside the project first, then the latest first."""
        latest = {event.key: event for event in self.events["edit"]}.values()
        return sorted(latest, key=lambda event: (self.path(event) == event.key, -event.at))

    @property
    def times(self) -> list[float]:
        """When each thing on its card happened."""
        return [each.at for each in chain((self.last_request, self.outcome), *self.events.values()) if each]

    @property
    def is_unanswered(self) -> bool:
        """Whether the last request has no closing answer, so that any outcome is of an earlier one."""
        asked = self.last_request
        return asked is not None and not (self.outcome and _moment(self.outcome) > _moment(asked))

    @property
    def outcome_heading(self) -> str:
        return "Earlier outcome" if self.is_unanswered else "Outcome"

    def path(self, edit: StoredEvent) -> str:
        return paths.from_folder(self.session.project, edit.key or "")

    def unfinished(self) -> list[tuple[str, int]]:
        """Return what was left open, each with a message's id."""
        found = []
        if self.last_request and self.is_unanswered:
            found.append((UNANSWERED, self.last_request.message))
        if plan := self.closing_plan:
            title = shorten(documents.title_of_plan(plan.text), _ITEM_CHARS)
            taken = f" that session {self.successor.id} took over" if self.successor else ""
            found.append((f"Ends with a plan{taken}: {title}".removesuffix(": "), plan.id))
        if self.failing:
            found.append(
                (f"Failed and not run again: {shorten(self.failing.text, _ITEM_CHARS)}", self.failing.message)
            )
        for event in {event.key: event for event in self.events["plan"]}.values():
            found += [
                (f"To do: {shorten(item, _ITEM_CHARS)}", event.message) for item in event.text.splitlines()
            ]
        # Where a conversation never commits, its user does.
        for commit in self.events["commit"][-1:]:
            later = [
                edit for edit in self.edits if _moment(edit) > _moment(commit) and self.path(edit) != edit.key
            ]
            if later:
                files = shorten(", ".join(map(self.path, later)), _ITEM_CHARS)
                found.append((f"Edited after the last commit: {files}", later[0].message))
        return found


async def records(call: Call, sessions: Sequence[StoredSession]) -> list[Record]:
    """Return the record of each session's conversation, with what its subagents did."""
    if not sessions:
        return []
    archive = call.archive
    by_conversation = {session.conversation: Record(session) for session in sessions}
    members = await archive.participants(by_conversation, call.limits)
    record_of = {each.session: by_conversation[each.conversation] for each in members}
    own = [each.session for each in members if not each.is_subagent]
    for event in await archive.latest_events(record_of, _LISTED):
        if event.kind != "plan" or event.session in own:
            record_of[event.session].events[event.kind].append(event)
    places = [Place(session, kind) for session in own for kind in _ENDING]
    for (event,) in filter(None, await archive.nearest_events(places, backwards=True)):
        record = record_of[event.session]
        if event.kind == "prompt":
            record.last_request = event
        elif event.kind == "answer":
            record.outcome = event
        else:
            record.failing = event
    for record in by_conversation.values():
        record.events["commit"] = await _not_amended(call, record.events["commit"])
        if record.failing and not await _still_fails(call, record.failing, record):
            record.failing = None
        if record.last_request and record.is_unanswered:
            record.closing_plan = await _closing_plan(call, record.last_request)
        if record.closing_plan:
            record.successor = await _successor(call, record.closing_plan, record.session)
    return [by_conversation[session.conversation] for session in sessions]


def chars_of(found: Sequence[Record]) -> int:
    """Return the room that the fullest cards take."""
    return sum(_chars(next(_cards(record))) for record in found)


def fill(targets: Sequence[Card], found: Sequence[Record], room: int) -> None:
    """Give each target the fullest card that its share of the room allows. The first has a larger share."""
    for number, (target, record) in enumerate(zip(targets, found, strict=True)):
        waiting = len(targets) - number
        share = room // waiting if number else min(room, 3 * room // (waiting + 2))
        for fields in _cards(record, share):
            if (chars := _chars(fields)) <= share:
                break
        if chars <= room:
            for name, value in fields.items():
                setattr(target, name, value)
            room -= chars


def _cards(record: Record, room: int = END) -> Iterator[dict[str, object]]:
    """Yield the fields of ever barer cards, from the first that might fit the room."""
    asked, outcome = (each.text if each else "" for each in (record.last_request, record.outcome))
    if shorten(asked, _ITEM_CHARS) == shorten(record.session.preview or "", _ITEM_CHARS):
        asked = ""  # The preview has said it.
    branch, commits = record.branch, {each.key or each.text: each for each in record.events["commit"][::-1]}
    lists = {
        "files_changed": [record.path(edit) for edit in record.edits],
        "pull_requests": list(dict.fromkeys(each.key or "" for each in record.events["pull_request"][::-1])),
        "unfinished": [text for text, _ in record.unfinished()],
    }
    for size in [size for size in _SIZES[:-1] if min(size.outcome, len(outcome)) < room / 2] + [_SIZES[-1]]:
        # A hash says more than its subject, so many commits lose their subjects before any is left out.
        subject_chars = min(_ITEM_CHARS, size.subjects // max(1, len(commits)))
        lists["commits"] = [_commit(each, subject_chars) for each in commits.values()]
        most = {name: size.files if name == "files_changed" else size.items for name in lists}
        fields: dict[str, object] = {
            "branch": branch and shorten(branch, _ITEM_CHARS),
            "last_request": shorten(asked, size.request),
            "outcome": shorten(outcome, size.outcome),
            **{name: items[: most[name]] for name, items in lists.items()},
            "left_out": {
                name: len(items) - most[name] for name, items in lists.items() if len(items) > most[name]
            },
        }
        yield {name: value for name, value in fields.items() if value}


def _chars(fields: dict[str, object]) -> int:
    return len(msgspec.json.encode(fields).decode())


def _commit(event: StoredEvent, subject_chars: int) -> str:
    if event.key and subject_chars < _SHORTEST_SUBJECT:
        return event.key
    return " ".join(filter(None, (event.key, shorten(event.text, max(subject_chars, _SHORTEST_SUBJECT)))))


def _moment(event: StoredEvent) -> tuple[float, int]:
    return event.at, event.position


async def _closing_plan(call: Call, request: StoredEvent) -> StoredMessage | None:
    """Only the plan's result may follow it. Claude Code ends a session so when the work goes on in a new one."""
    last = await call.archive.read(
        Stretch(request.session, request.position, END, EVERY_ROLE), 2, backwards=True
    )
    return next(
        (each for each in last if documents.label_of(each.kind, each.tool, each.text) == "plan"), None
    )


async def _successor(call: Call, plan: StoredMessage, planning: StoredSession) -> StoredSession | None:
    then = replace(call.limits, after=plan.at, before=max(plan.at, planning.last_active) + _HANDOVER_SECONDS)
    for prompt in await call.archive.events(EventFilters(("prompt",), then), _PROMPTS_MEANWHILE, newest=True):
        if documents.hands_over(prompt.text, plan.text):
            return (await call.archive.sessions([prompt.session]))[prompt.session]
    return None


async def _not_amended(call: Call, commits: list[StoredEvent]) -> list[StoredEvent]:
    """Leave out each commit that the next one replaced. Two merges may have one subject too."""
    alike = {
        old: new.call or new.message
        for old, new in pairwise(commits)
        if (old.text, old.branch) == (new.text, new.branch)
    }
    calls = await call.archive.messages(alike.values()) if alike else {}
    return [each for each in commits if each not in alike or not git.amends(calls[alike[each]].text)]


async def _still_fails(call: Call, error: StoredEvent, record: Record) -> bool:
    aims = programs.aims(error.text)
    if not aims or (record.last_request and _moment(error) < _moment(record.last_request)):
        return False
    # There are many ways round a refusal of git, so the closing answer knows better how that ended.
    if aims[0][0] == "git" and record.outcome and _moment(record.outcome) > _moment(error):
        return False
    return not await causes.ran_again(call.archive, error, aims)
