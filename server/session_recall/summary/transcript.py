"""Rendering a conversation for the model, in parts that fit its input.

Sizes are UTF-8 bytes, which follow token counts across scripts far better than characters do.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import accumulate, pairwise

from msgspec import Struct

from session_recall.model.passage import Passage
from session_recall.model.stored import StoredMessage
from session_recall.summary.jobs import Job
from session_recall.summary.trimming import trimmed
from session_recall.text.passages import PASSAGE_CHARS

# Characters kept of machine text. What was said or attached is never trimmed.
_TRIMMED = {"call": 400, "result": 500, "summary": 1_500}
_TRIMMED_MATCH = 3_000
_LONGEST_ROW = 4_000
_ROWS_PER_PART = 8  # At least: so that even one part has room for a match, the opening and the ending.
_MACHINE_TEXT_DISTANCE = (
    8  # Past the cap, talk this many times further from an essential row is worth as much.
)
_GAP = "[… left out …]"


class Material(Struct, frozen=True):
    """What the model is to read."""

    parts: list[str]
    ids: frozenset[int]
    coverage: float


class _Row(Struct, frozen=True):
    """A message, or one piece of a long one."""

    message: StoredMessage
    text: str
    size: int
    printed: int
    """How many of the message's characters it has, white space aside."""


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def speaker(message: StoredMessage) -> str:
    if message.role == "tool":
        remark = " (failed)" if message.failed and message.kind == "call" else ""
        return f"{' '.join((message.tool or 'tool').split())[:40]} {message.kind}{remark}"
    return {"summary": "compaction summary", "attachment": "attachment"}.get(message.kind, message.role)


def spoken(messages: Sequence[StoredMessage]) -> list[StoredMessage]:
    """The turns, or whatever has text in a conversation without any."""
    with_text = [message for message in messages if message.text.strip()]
    return [message for message in with_text if message.kind == "turn"] or with_text


def day(message: StoredMessage) -> str:
    return date.fromtimestamp(message.at).isoformat()


def as_data(text: str) -> str:
    """Indent and defuse `text`, so that it can neither pose as another message nor end the record."""
    lines = "\n ".join(line.rstrip() for line in text.splitlines() if line.strip())
    return re.sub(r"<(?=\s*/?\s*record\s*>)", "‹", lines, flags=re.IGNORECASE)


def pieces(text: str, room: int) -> list[str]:
    """Cut `text` into pieces of about `room` bytes at most, at white space where there is any."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= room:
        return [encoded.decode()] if encoded else []
    piece = rb"(?s).{1,%d}(?:\Z|(?=\s))|.{1,%d}(?![\x80-\xbf])" % (room, room)
    return [found.decode() for found in re.findall(piece, encoded)]


def plan(job: Job, part_size: int, most_parts: int) -> Material:
    """The whole conversation if it fits, or else its matches, opening and ending with what is near them."""
    rows = list(_rows(job, min(part_size // _ROWS_PER_PART, _LONGEST_ROW)))
    kept = set(range(len(rows)))
    parts = _pack(rows, kept, part_size)
    if len(parts) > most_parts:
        # A part can fall short of full by one row and the gaps beside it.
        unused = max(row.size for row in rows) + 2 * (size(_GAP) + 1)
        kept = _choose(job, rows, most_parts * part_size - (most_parts - 1) * unused)
        parts = _pack(rows, kept, part_size)
    coverage = sum(rows[place].size for place in kept) / sum(row.size for row in rows) if rows else 0.0
    return Material(parts, frozenset(rows[place].message.id for place in kept), coverage)


def _rows(job: Job, room: int) -> Iterator[_Row]:
    for message in job.messages:
        text = message.text
        if message.kind in _TRIMMED:
            passages = job.passages_of(message, _TRIMMED_MATCH)
            text = trimmed(text, _TRIMMED_MATCH if passages else _TRIMMED[message.kind], passages)
        label = speaker(message) + (f", {day(message)}" if message.role == "user" else "")
        for number, piece in enumerate(pieces(as_data(text), room)):
            line = f"[#{message.id}] {'continued' if number else label}: {piece.strip()}"
            yield _Row(message, line, size(line) + 1, _printed(piece))


def _pack(rows: list[_Row], kept: set[int], part_size: int) -> list[str]:
    parts: list[list[str]] = []
    free = 0
    for place, row in enumerate(rows):
        if place not in kept and place > 0 and place - 1 not in kept:
            continue
        line, needed = (row.text, row.size) if place in kept else (_GAP, size(_GAP) + 1)
        if needed > free:
            parts.append([])
            free = part_size
        parts[-1].append(line)
        free -= needed
    return ["\n".join(lines) for lines in parts]


def _choose(job: Job, rows: list[_Row], room: int) -> set[int]:
    essential = _essential_rows(job, rows, room // 2)
    ordered = sorted(essential)

    def distance(place: int) -> int:
        after = bisect_left(ordered, place)
        nearest = min(abs(place - other) for other in ordered[max(after - 1, 0) : after + 1])
        return nearest * (1 if rows[place].message.kind == "turn" else _MACHINE_TEXT_DISTANCE)

    kept: set[int] = set()
    gap = size(_GAP) + 1
    room -= gap
    for place in dict.fromkeys([*essential, *sorted(range(len(rows)), key=distance)]):
        neighbours = sum(beside in kept or not 0 <= beside < len(rows) for beside in (place - 1, place + 1))
        cost = rows[place].size + gap * (1 - neighbours)
        if cost <= room:
            kept.add(place)
            room -= cost
    return kept


def _essential_rows(job: Job, rows: list[_Row], room_for_matches: int) -> list[int]:
    """The rows that must be read, the most needed first."""
    places: dict[int, list[int]] = {}
    for place, row in enumerate(rows):
        places.setdefault(row.message.id, []).append(place)
    matched: list[int] = []
    for passage in job.passages:
        for place in _rows_holding(passage, rows, places.get(passage.message.id, [])):
            if place not in matched:
                matched.append(place)
                room_for_matches -= rows[place].size
        if room_for_matches <= 0:
            break
    turns = [place for place, row in enumerate(rows) if row.message.kind == "turn"] or [0, len(rows) - 1]
    # A long first or last message often has its point at the other end.
    far_ends = [places[rows[turns[-1]].message.id][0], places[rows[turns[0]].message.id][-1]]
    return [*matched[:1], turns[-1], turns[0], *matched[1:], *far_ends]


def _rows_holding(passage: Passage, rows: list[_Row], places: list[int]) -> list[int]:
    """Return those rows of a message that have part of the passage. Machine text is already trimmed to its passages."""
    if passage.message.kind in _TRIMMED:
        return places
    start = _printed(passage.message.text[: passage.start])
    end = start + min(_printed(passage.text), PASSAGE_CHARS)
    bounds = pairwise(accumulate((rows[place].printed for place in places), initial=0))
    return [
        place for place, (first, last) in zip(places, bounds, strict=True) if first < end and start < last
    ]


def _printed(text: str) -> int:
    return sum(map(len, text.split()))
