"""The page's timeline: events, and a chart of how many there were when."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from session_recall.errors import RequestError
from session_recall.model.events import EventFilters, Tally
from session_recall.model.replies import Event
from session_recall.model.stored import StoredSession
from session_recall.services.page.listing import as_typed
from session_recall.text.dates import local_time
from session_recall.text.matching.highlighter import Highlighter
from session_recall.tool import retrieve
from session_recall.tool.call import Call
from session_recall.tool.record.shown import shown
from session_recall.tool.record.timeline import events_asked_for

Unit = Literal["day", "week", "month", "year"]

EVENTS_A_PAGE = 50
_TEXT_CHARS = 220
_FEWEST_BARS, _MOST_BARS = 14, 31
_MOST_BRANCHES = 30
_DAY = timedelta(days=1)
_FEWEST_DAYS: dict[Unit, int] = {"day": 1, "week": 7, "month": 28}


class Bar(Struct, frozen=True):
    start: date
    end: date
    """The day after its last."""
    count: int
    is_chosen: bool


class Chart(Struct, frozen=True):
    unit: Unit
    bars: list[Bar]


class Timeline(Struct):
    events: list[Event] = []
    sessions: dict[str, StoredSession] = {}
    tally: Tally = field(default_factory=lambda: Tally({}, 0))
    chart: Chart | None = None
    branches: list[str] = []
    highlighter: Highlighter | None = None
    next_offset: int | None = None
    problem: str | None = None


async def timeline(call: Call) -> Timeline:
    """Return a page of the events that the request selects, the newest first unless it asks for the oldest."""
    call = await as_typed(call)
    archive, asked = call.archive, call.request
    try:
        wanted = await events_asked_for(call)
        highlighter = await retrieve.highlighter(call) if asked.query else None
    except RequestError as error:
        return Timeline(problem=str(error))
    tally = await archive.tally(wanted)
    stored = await archive.events(wanted, EVENTS_A_PAGE, asked.offset, newest=asked.sort != "oldest")
    sessions = await archive.sessions({event.session for event in stored})
    end = asked.offset + len(stored)
    return Timeline(
        events=await shown(call, stored, _TEXT_CHARS, highlighter),
        sessions={session.id: session for session in sessions.values()},
        tally=tally,
        chart=await _chart(call, wanted),
        branches=await archive.branches(replace(call.filters, branch=None), _MOST_BRANCHES),
        highlighter=highlighter,
        next_offset=end if stored and end < sum(tally.by_kind.values()) else None,
    )


async def _chart(call: Call, wanted: EventFilters) -> Chart | None:
    filters = wanted.filters
    ever = await call.archive.days(replace(wanted, filters=replace(filters, after=None, before=None)))
    return chart(
        {date.fromisoformat(day): count for day, count in ever.items()},
        None if filters.after is None else local_time(filters.after).date(),
        None if filters.before is None else local_time(filters.before - 1).date(),
    )


def chart(by_day: Mapping[date, int], first_chosen: date | None, last_chosen: date | None) -> Chart | None:
    """Return bars for all the days or, if those are too many to show one by one, for the chosen ones."""
    if not by_day:
        return None
    first, last = min(by_day), max(by_day)
    low, high = max(first, first_chosen or first), min(last, last_chosen or last)
    if (last - first).days < _MOST_BARS:
        first = min(first, last - (_FEWEST_BARS - 1) * _DAY)
    elif low <= high:
        # A single day is shown in its week.
        monday = _start(low, "week")
        first, last = (monday, monday + 6 * _DAY) if low == high else (low, high)
    fitting = (unit for unit, days in _FEWEST_DAYS.items() if (last - first).days < _MOST_BARS * days)
    unit: Unit = next(fitting, "year")
    is_narrowed = bool(first_chosen or last_chosen) and (low, high) != (first, last)
    bars = [
        Bar(
            start,
            end,
            sum(count for day, count in by_day.items() if start <= day < end),
            is_narrowed and low <= start <= high,
        )
        for start, end in _periods(first, last, unit)
    ]
    return Chart(unit, bars)


def _periods(first: date, last: date, unit: Unit) -> Iterator[tuple[date, date]]:
    longest = timedelta(days={"day": 1, "week": 7, "month": 31, "year": 366}[unit])
    while first <= last:
        end = min(_start(_start(first, unit) + longest, unit), last + _DAY)
        yield first, end
        first = end


def _start(day: date, unit: Unit) -> date:
    return {
        "day": day,
        "week": day - day.weekday() * _DAY,
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }[unit]
