"""Finds the events in a stretch of a session's messages."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec import Struct

from session_recall.model.events import MESSAGE_CHARS, UNSEEN, EventKind, StoredEvent
from session_recall.model.passage import has_failed
from session_recall.model.transcript import Kind, Role
from session_recall.text import paths
from session_recall.text.boilerplate import without_boilerplate
from session_recall.work import commands, git, pairs, reading, tools, turns

# Raise this when the rules find other events: each archive then applies them to what it holds.
RULES_VERSION = 9
# How many messages after its own can change an event: a call's result, or a log that names its commit.
REACH = 48
_COMMAND_CHARS = 300


class Entry(Protocol):
    """A message, as a store has it."""

    id: int
    role: Role
    kind: Kind
    tool: str | None
    at: float
    text: str
    files: str | None
    """One path a line."""
    call_id: str | None
    failed: bool
    branch: str | None


def subject_of(entries: Sequence[Entry]) -> str | None:
    """Return what a session that starts with these entries is about, unless its preview says so."""
    prompts = (
        (without_boilerplate(each.text), _leads_to_a_call(entries[index + 1 : REACH]))
        for index, each in enumerate(entries[:REACH])
        if each.role == "user" and each.kind == "turn"
    )
    return turns.subject(prompts)


def _leads_to_a_call(following: Sequence[Entry]) -> bool:
    return next((each.role for each in following if each.role != "assistant"), None) == "tool"


class _Output:
    """What a call printed: one result, or several if its command was polled."""

    def __init__(self, parts: list[Entry]) -> None:
        self.parts = parts
        self.text = "\n".join(tools.as_printed(part.text) for part in parts)
        self.is_running = bool(parts) and commands.is_still_running(parts[-1].text)

    def printing(self, text: str) -> Entry | None:
        return next((part for part in self.parts if text in part.text), None)


class Recorder(Struct):
    session: int
    project: str | None
    is_background: bool
    entries: Sequence[Entry]
    first_position: int
    """That of the first entry."""

    def events(self) -> Iterator[StoredEvent]:
        """Yield the events in order. Those of one message differ in kind or key."""
        results = pairs.results(self.entries, REACH)
        for index, entry in enumerate(self.entries):
            if entry.kind == "call":
                yield from self._of_call(index, results)
            elif entry.kind != "turn":
                continue
            elif entry.role == "user":
                yield from self._of_prompt(index)
            elif entry.role == "assistant" and self._closes(index):
                yield self._event("answer", index)

    def _of_prompt(self, index: int) -> Iterator[StoredEvent]:
        prompt = self.entries[index].text
        if turns.is_from_teammate(prompt):
            yield self._event("task", index)
        elif turns.is_typed(prompt) and (turns.is_request(prompt) or self._sets_off_work(index)):
            # A store reads the start of the message itself, unless that has boilerplate.
            typed = without_boilerplate(prompt)[:MESSAGE_CHARS]
            text = "" if typed == prompt[:MESSAGE_CHARS] else typed
            yield self._event("task" if self.is_background else "prompt", index, text)

    def _sets_off_work(self, index: int) -> bool:
        """Tells `/review`, which the assistant acts on, from `/clear`, and from `/model` typed while it works."""
        was_queued = self.entries[index].branch != self._branch_at(index)
        return not was_queued and any(each.role != "user" for each in self.entries[index + 1 : index + 2])

    def _closes(self, index: int) -> bool:
        following = (
            each
            for each in self.entries[index + 1 : index + REACH]
            if each.kind not in ("summary", "attachment")
            and not tools.carries_out_answer(each.tool, each.text)
        )
        after = next(following, None)
        if after and tools.asks_user(after.tool):
            # While the question waits, the exchange is open.
            after = next((each for each in following if not tools.asks_user(each.tool)), after)
        return (after is None or after.role == "user") and not turns.only_leads_in(self.entries[index].text)

    def _of_call(self, index: int, results: dict[int, list[Entry]]) -> Iterator[StoredEvent]:
        call, printed = self.entries[index], _Output(results.get(index, []))
        action = tools.action_in(call.tool, call.text)
        result, output = next(iter(printed.parts), None), printed.text
        if action is None:
            if git.opens_request(call.tool or "") and (opened := git.pull_request(call.text, output)):
                yield self._event("pull_request", index, opened[1], opened[0], result)
            return
        is_awaited = result is None and bool(results) and self._is_among_last_calls(index)
        if is_awaited or commands.was_not_run(output):
            return
        is_failure = any(part.failed for part in printed.parts)
        if action == "plan":
            if not is_failure and (change := tools.plan_change(call.text, output)):
                yield self._event("plan", index, change[1], change[0])
            return
        if action == "commit":
            for commit in dict.fromkeys(git.reported_commits(output)):
                yield self._event("commit", index, commit.subject, commit.hash, result)
            return
        if action == "command":
            line = tools.command_line(call.text)
            # A server that is polled logs errors, and runs on.
            judged = printed.parts[0].text if printed.is_running else output
            if not is_failure and commands.has_ended_badly(line, judged):
                is_failure = not reading.shows_a_file(call.tool, call.text, output)
            is_failure = is_failure and not reading.found_nothing(line, output)
            yield from self._of_command(index, line, printed, is_failure)
        else:
            is_failure = (
                is_failure or tools.only_views(call.text) or has_failed(None, output.partition("\n")[0])
            )
        # A command names files only in a patch.
        if call.files and not is_failure:
            for path in dict.fromkeys(paths.within(self.project, each) for each in call.files.split("\n")):
                yield self._event("edit", index, key=path)

    def _of_command(self, index: int, line: str, printed: _Output, is_failure: bool) -> Iterator[StoredEvent]:
        parts, output = printed.parts, printed.text
        if is_failure:
            telling = next(
                (part for part in parts[:-1] if commands.has_ended_badly(line, part.text)), parts[-1]
            )
            yield self._event("error", index, line[:_COMMAND_CHARS], result=telling)
        else:
            is_unseen = printed.is_running or (
                commands.hides_its_end(line, output) if parts else self._is_cut_off(index)
            )
            yield self._event("command", index, line[:_COMMAND_CHARS], UNSEEN if is_unseen else None)
        for commit in dict.fromkeys(git.commits(line, output, has_failed=is_failure)):
            name = commit.hash or self._hash_shown_later(index, commit.subject)
            if name or not printed.is_running:
                event = self._event(
                    "commit", index, commit.subject, name, printed.printing(commit.hash or "")
                )
                yield event._replace(branch=commit.branch or event.branch)
        if repository := git.repository_pushed_to(line, output):
            yield self._event("push", index, key=repository)
        if git.opens_request(line) and (opened := git.pull_request(line, output)):
            yield self._event("pull_request", index, opened[1], opened[0], printed.printing(opened[0]))

    def _hash_shown_later(self, index: int, subject: str) -> str | None:
        later = self.entries[index + 1 : index + 1 + REACH]
        if name := git.hash_shown(subject, (each.text for each in later if each.kind == "result")):
            return name
        line = self.entries[index].text
        for entry in later:
            if entry.kind == "call" and git.may_move_head(line := entry.text):
                return None
            if entry.kind == "result" and (name := git.tip_pushed(line, entry.text)):
                return name
        return None

    def _is_cut_off(self, index: int) -> bool:
        """Tells a result that was lost to a compaction from one that was empty."""
        return any(each.kind == "summary" for each in self.entries[index + 1 : index + 2])

    def _is_among_last_calls(self, index: int) -> bool:
        later = self.entries[index + 1 : index + 1 + REACH]
        return all(each.kind == "call" for each in later)

    def _event(
        self, kind: EventKind, index: int, text: str = "", key: str | None = None, result: Entry | None = None
    ) -> StoredEvent:
        entry = self.entries[index]
        message, call = (result.id, entry.id) if result else (entry.id, None)
        position = self.first_position + index
        return StoredEvent(
            self.session, kind, position, entry.at, message, text, key, call, self._branch_at(index)
        )

    def _branch_at(self, index: int) -> str | None:
        """A prompt that waited in a queue names no branch."""
        if own := self.entries[index].branch:
            return own
        earlier = (each.branch for each in reversed(self.entries[max(0, index - REACH) : index]))
        return next(filter(None, earlier), None)
