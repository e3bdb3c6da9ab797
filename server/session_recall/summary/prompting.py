"""Filling in the sections of prompts/summary.md."""

import re
from functools import cache
from importlib.resources import files
from string import Template

from msgspec import Struct

from session_recall.summary.jobs import Job
from session_recall.summary.transcript import as_data, pieces, size

# Few for English, about right for code and for Chinese: an estimate that errs towards fitting.
BYTES_PER_TOKEN = 3
_LONGEST_TITLE = 150
_LONGEST_QUERY = 600


class Prompt(Struct, frozen=True):
    system: str
    user: str

    @property
    def tokens(self) -> int:
        return (size(self.system) + size(self.user)) // BYTES_PER_TOKEN + 1


def for_whole(job: Job, record: str) -> Prompt:
    return _prompt("whole", job, record, _recap_task(job))


def for_part(job: Job, record: str) -> Prompt:
    return _prompt("whole", job, record, _sections()["notes"])


def for_combining(job: Job, notes: list[str]) -> Prompt:
    record = "\n".join(f"Part {number}: {as_data(note)}" for number, note in enumerate(notes, 1))
    return _prompt("combine", job, record, _recap_task(job))


def room_for_record(job: Job, input_tokens: int) -> int:
    """The bytes that the longest of the prompts leaves free."""
    frames = (for_whole(job, ""), for_part(job, ""), for_combining(job, []))
    return (input_tokens - max(frame.tokens for frame in frames)) * BYTES_PER_TOKEN


def _prompt(frame: str, job: Job, record: str, task: str) -> Prompt:
    sections = _sections()
    focus = sections["everything"]
    if query := _line(job.query, _LONGEST_QUERY):
        focus = Template(sections["topic"]).substitute(query=query)
        if job.weak:
            focus += f" {sections['weak']}"
    title = _line(job.title, _LONGEST_TITLE)
    user = Template(sections[frame]).substitute(title=title, record=record, focus=focus, task=task)
    return Prompt(sections["system"], user)


def _recap_task(job: Job) -> str:
    return f"{_sections()['recap']}\n{_sections()['way-out']}" if job.query.strip() else _sections()["recap"]


def _line(text: str, room: int) -> str:
    return "".join(pieces(as_data(" ".join(text.split())), room)[:1])


@cache
def _sections() -> dict[str, str]:
    text = files("session_recall.prompts").joinpath("summary.md").read_text(encoding="utf-8")
    _, *named = re.split(r"^<!-- (\S+) -->$", text, flags=re.MULTILINE)
    return {name: body.strip() for name, body in zip(named[::2], named[1::2], strict=True)}
