"""A hand-off: what another agent needs to carry on a conversation's work, in that conversation's own words."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import ClassVar, Self

from msgspec import Struct

from session_recall.model.events import END, QUOTING_KINDS, Place, StoredEvent
from session_recall.model.stored import StoredSession
from session_recall.text.language.languages import is_foreign
from session_recall.text.patterns import regex
from session_recall.text.shortening import shorten
from session_recall.tool import describe
from session_recall.tool.call import Call
from session_recall.tool.record.cards import Record
from session_recall.work import turns

Line = tuple[str, int]
"""A text, and the id of its message."""

_ANSWERS_READ = 60
# About what a brief shows of a prompt.
_RULING_CHARS = 220
_sentence_end = regex(r"(?<=[.!?。])\s+|\n+")
_code_block = regex(r"```.*?(?:```|$)", re.DOTALL)
_reason = regex(r"\b(?:because|instead of|rather than|decided|chose|root cause|trade-?off)\b", re.IGNORECASE)
# "Use" or "no" rules where it opens a clause. Within one, it may as well report a fault.
_ruling = regex(
    r"(?:^|[.!,;:>-] |\n)(?:(?:ok|okay|yes|yeah|please|but|and|just|also|then|actually|i think) )*"
    r"(?:no|nah|nope|don['’]t|do not|never|always|keep|use|let['’]s|go with|leave|skip|only)\b"
    r"|\b(?:instead|rather|prefer|must|(?:we|you) should|should (?:not|never|always|only|be)|i (?:don['’]t )?want)\b",
    re.IGNORECASE,
)
_question = regex(r"[?？]\s*$|^(?:\w+,? )?(?:can you|what|why|how)\b", re.IGNORECASE)
_bare_line_end = regex(r"(?<=[\w)])\n+")
_SHORTEST_REASON, _LONGEST_REASON = 40, 400


class Brief(Struct, frozen=True):
    record: Record
    goal: Line | None
    decisions: list[tuple[int, str, Line]]
    """Weightiest first, each with its place in the conversation and who said it."""
    outcome: Line | None

    FULLEST: ClassVar[int] = 100

    @classmethod
    async def of(cls, call: Call, record: Record, said: Sequence[StoredEvent]) -> Self:
        asked = [each for each in said if each.kind != "answer"]
        first = _goal(said) or next(iter(asked), None)
        answers = [each for each in said if each.kind == "answer"][-_ANSWERS_READ:]
        whole = await call.archive.messages([each.message for each in answers])
        place = {each.message: number for number, each in enumerate(said)}
        weighed = []
        for prompt in asked:
            if (
                prompt == record.last_request
                or (first and prompt.text == first.text)
                or not turns.stands_alone(prompt.text)
            ):
                continue
            # A ruling outweighs a reason.
            if _may_be_a_ruling(prompt.text):
                weighed.append(
                    (3, place[prompt.message], "user", (_in_one_line(prompt.text), prompt.message))
                )
        for message in whole.values():
            sentences = _sentence_end.split(_code_block.sub("", message.text))
            reasons = [each for each in sentences if _gives_a_reason(each)]
            weighed += [
                (2, place[message.id], "assistant", (each.replace("**", "").lstrip("-*# "), message.id))
                for each in reasons[:1]
            ]
        last = whole.get(record.outcome.message) if record.outcome else None
        return cls(
            record,
            (first.text, first.message) if first else None,
            [each[1:] for each in sorted(weighed, reverse=True)],
            (last.text, last.id) if last else None,
        )

    def text(self, size: int) -> str:
        """Return the hand-off, with more of everything as `size` goes from 1 to `FULLEST`."""
        record, session = self.record, self.record.session
        facts = (session.agent, session.project, record.branch and f"branch {record.branch}")
        lines = [
            f"# {session.label}",
            " | ".join(
                filter(None, (session.id, *facts, f"last active {describe.iso(session.last_active)[:16]}"))
            ),
        ]
        asked = record.last_request
        last_request = (
            (asked.text, asked.message)
            if asked and (not self.goal or asked.message != self.goal[1])
            else None
        )
        decisions = sorted(self.decisions[: size // 6])
        commits = [(each.caption, each.message) for each in record.events["commit"]]
        opened = [(each.caption, each.message) for each in record.events["pull_request"]]
        lines += _one("Goal", self.goal, 60 + 6 * size)
        lines += _listed(
            "Decisions", [(f"{who}: {text}", at) for _, who, (text, at) in decisions], size, 120 + size
        )
        if files := [record.path(edit) for edit in record.edits]:
            most = 1 + size // 2
            lines.append(f"Files changed: {', '.join(files[:most])}{_more(len(files) - most, ', ')}")
        lines += _listed("Commits", commits[::-1], size, 50 + size)
        lines += _listed("Pull requests", opened, size, 90 + size)
        lines += _one("Last request", last_request, 40 + 4 * size)
        lines += _one(record.outcome_heading, self.outcome, 60 + 10 * size)
        lines += _listed("Open", record.unfinished(), 1 + size // 2, 130)
        return "\n".join(lines)


def _goal(said: Sequence[StoredEvent]) -> StoredEvent | None:
    """Return the first prompt that is more than a greeting. A command such as `/review 12` is, if it was answered."""
    for prompt, following in zip_longest(said, said[1:]):
        is_task = (
            prompt.text.startswith("/")
            and turns.is_request(prompt.text)
            and following
            and following.kind == "answer"
        )
        if prompt.kind != "answer" and (is_task or turns.may_be_a_goal(prompt.text)):
            return prompt
    return None


def _may_be_a_ruling(prompt: str) -> bool:
    """In another language than English, any statement may be one."""
    start = prompt[:_RULING_CHARS]
    return bool(_ruling.search(start) or is_foreign(start)) and not _question.search(prompt)


def _gives_a_reason(sentence: str) -> bool:
    """A short line without a full stop is a heading, such as "Root cause"."""
    is_heading = len(sentence) < _SHORTEST_REASON and not sentence.endswith(".")
    is_statement = not is_heading and not sentence.endswith("?")
    return is_statement and len(sentence) < _LONGEST_REASON and _reason.search(sentence) is not None


def _in_one_line(text: str) -> str:
    """Lines without punctuation, such as the answers to several questions, would run together."""
    return _bare_line_end.sub("; ", text)


def _one(heading: str, line: Line | None, chars: int) -> list[str]:
    return [f"{heading}: {shorten(line[0], chars)} [#{line[1]}]"] if line else []


def _listed(heading: str, lines: Sequence[Line], most: int, chars: int) -> list[str]:
    items = [f"- {shorten(text, chars)} [#{message}]" for text, message in lines[:most]]
    return [f"{heading}:", *items[:-1], items[-1] + _more(len(lines) - most, "\n- ")] if items else []


def _more(count: int, joint: str) -> str:
    return f"{joint}and {count} more" if count > 0 else ""


async def exchanges(call: Call, session: StoredSession) -> list[StoredEvent]:
    """Return the prompts and closing answers of the session's conversation, in reading order."""
    members = [each.key for each in await call.archive.conversation(session.conversation, call.limits)]
    places = [Place(member, kind, 0) for member in members for kind in QUOTING_KINDS]
    events = [event for each in await call.archive.nearest_events(places, END) for event in each]
    return sorted(events, key=lambda event: (members.index(event.session), event.position))
