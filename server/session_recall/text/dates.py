"""Dates as callers type them: in a filter, or in the middle of a question. All in the local zone."""

import math
import re
from calendar import isleap
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct

from session_recall.text.language.english import NUMERALS
from session_recall.text.patterns import regex
from session_recall.text.wording import refusal

DAY = 86_400
# Every time zone's midnight falls between two such steps.
QUARTER_HOUR = 900
_UNIT_SECONDS = {"hour": 3_600, "day": DAY, "week": 7 * DAY, "month": 30.4 * DAY, "year": 365.25 * DAY}
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, **{name: n for n, name in enumerate(NUMERALS, 1)}}
# A month named without its year may be any recent one.
_YEARS_BACK = 5
# Where the year is left open, "March 5 and March 3" are two days and not most of a year.
_LONGEST_YEARLESS_RANGE = 330 * DAY
# How far "around 3 May" reaches, each way.
_VICINITY = 3 * DAY

Span = tuple[float, float]


def _midnight(now: datetime, days_back: int = 0) -> datetime:
    return now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days_back)


def _seconds(moment: datetime) -> float:
    try:
        return moment.timestamp()
    except OSError:  # Windows knows no local time before 2 January 1970, or after 3000.
        return moment.replace(tzinfo=UTC).timestamp()


def parse_moment(text: str, now: datetime | None = None) -> float:
    """Read `after` or `before`: an ISO date or time, an age such as `7d`, or when `yesterday` began."""
    now, typed = now or datetime.now(), text.strip().lower()
    if typed == "now":
        return now.timestamp()
    if age := re.fullmatch(r"(\d{1,5}) ?(h|hours?|d|days?|w|weeks?|mo|months?|y|years?)( ago)?", typed):
        unit = next(seconds for name, seconds in _UNIT_SECONDS.items() if name[0] == age[2][0])
        return now.timestamp() - int(age[1]) * unit
    if re.fullmatch(r"\d{4}(-\d\d)?", typed):
        typed = (typed + "-01-01")[:10]
    with suppress(ValueError, OverflowError, OSError):
        return _seconds(datetime.fromisoformat(typed.upper()))
    if (period := _first_named(typed[:100], now)) and period.phrase == typed:
        return _begun(period.spans, now)[0][0]
    raise refusal("bad_date", text=text[:40])


class Period(Struct, frozen=True):
    """The time that a question points at, and the words that name it."""

    phrase: str
    spans: list[Span]
    margin: float = 0
    """How far each span reaches beyond the time that was named."""

    @property
    def is_in_figures(self) -> bool:
        return self.phrase.replace("-", "").isdigit()

    def holds(self, at: float) -> bool:
        return any(start <= at < end for start, end in self.spans)

    def filter_dates(self, at: float = 0) -> dict[str, date]:
        """Return `after` and `before` for the span that holds this moment, or else for the latest."""
        start, end = next((span for span in self.spans if span[0] <= at < span[1]), self.spans[0])
        return {"after": local_time(start).date(), "before": local_time(end - 1).date() + timedelta(1)}


def _days(first: datetime, count: int = 1) -> list[Span]:
    return [(_seconds(first), _seconds(first + timedelta(days=count)))]


def _part_of_month(month: Span, lead: str | None, now: datetime) -> Span:
    """People draw these lines loosely, so the parts overlap. One that is yet to come is the month so far."""
    start, end = month
    parts = {
        "early": (start, start + 14 * DAY),
        "mid": (start + 7 * DAY, start + 23 * DAY),
        "late": (start + 16 * DAY, end),
    }
    part = parts.get(lead or "", month)
    return month if start <= now.timestamp() < part[0] else part


def _month(year: int, month: int) -> list[Span]:
    return [(_seconds(datetime(year, month, 1)), _seconds(datetime(year + month // 12, month % 12 + 1, 1)))]


def _year(year: int) -> list[Span]:
    return _days(datetime(year, 1, 1), 365 + isleap(year))


def _ago(found: re.Match[str], now: datetime) -> list[Span]:
    count, unit = _COUNTS.get(found[1]) or int(found[1]), _UNIT_SECONDS[found[2]]
    centre, blur = now.timestamp() - count * unit, unit * max(0.6, count / 5)
    return [(centre - blur, centre + blur)]


def _this_or_last(found: re.Match[str], now: datetime) -> list[Span]:
    back, unit = found[1] != "this", found[2]
    if found[1] == "past" and unit in _UNIT_SECONDS:
        return [(now.timestamp() - _UNIT_SECONDS[unit], now.timestamp())]
    if unit in _WEEKDAYS:
        return _days(_midnight(now, (now.weekday() - _WEEKDAYS.index(unit) - back) % 7 + back))
    if unit == "week":
        return _days(_midnight(now, now.weekday() + 7 * back), 7)
    if unit == "month":
        year, month = divmod(now.year * 12 + now.month - 1 - back, 12)
        return _month(year, month + 1)
    return _year(now.year - back)


def _calendar(found: re.Match[str], now: datetime) -> list[Span]:
    lead, day, year = found["lead"], found["day"] or found["day_after"], found["year"]
    # "may" and "march" are verbs too, and "dec" or "mar" may be anything.
    if not (day or year or (lead and found["month"] in _MONTHS and found[0] != "this may")):
        return []
    month = [name[:3] for name in _MONTHS].index(found["month"][:3]) + 1
    latest = now.year - (month > now.month or (lead == "last" and month == now.month))
    years = (
        [int(year)] if year else range(latest, latest - (1 if lead in ("last", "this") else _YEARS_BACK), -1)
    )
    if month == 2 and day and int(day) == 29:
        years = list(filter(isleap, years))
    if not day:
        part = None if _ends_range_of_parts.search(found.string[: found.start()]) else lead
        return [_part_of_month(span, part, now) for y in years for span in _month(y, month)]
    count = max(1, int(found["last_day"] or day) - int(day) + 1)
    return [span for y in years for span in _days(datetime(y, month, int(day)), count)]


_MONTH_NAME = "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)])
_ORDINAL = r"\d{1,2})(?:st|nd|rd|th)?\b"
_PHRASES: list[tuple[str, Callable[[re.Match[str], datetime], list[Span]]]] = [
    (r"\d{4}-\d\d-\d\d", lambda found, _: _days(datetime.fromisoformat(found[0]))),
    # By itself, it may as well be a version.
    (r"(?:in|during) (20\d\d)-(\d\d)(?![\w/-])", lambda found, _: _month(int(found[1]), int(found[2]))),
    (
        rf"(?:(?P<lead>last|this|in|during|early|late|mid|of)[ -])?(?:(?<!\d[.:])(?P<day>{_ORDINAL} (?:of )?)?"
        rf"(?P<month>{_MONTH_NAME})(?: (?P<day_after>{_ORDINAL}(?!:\d)(?:[-–](?P<last_day>{_ORDINAL})?)?"
        r"(?:,? (?P<year>(?:19|20)\d\d))?",
        _calendar,
    ),
    (rf"(\d{{1,3}}|{'|'.join(_COUNTS)}) ({'|'.join(_UNIT_SECONDS)})s? ago", _ago),
    (rf"(this|last|past) (week|month|year|{'|'.join(_WEEKDAYS)})", _this_or_last),
    (rf"(on) ({'|'.join(_WEEKDAYS)})", _this_or_last),
    (r"day before yesterday", lambda _, now: _days(_midnight(now, 2))),
    (r"yesterday|last night", lambda _, now: _days(_midnight(now, 1))),
    (r"today|this morning", lambda _, now: _days(_midnight(now))),
    (r"(?:in|during) (20\d\d)", lambda found, now: _year(int(found[1])) if int(found[1]) <= now.year else []),
]
_PATTERNS = [(regex(rf"\b(?:{pattern})\b"), resolve) for pattern, resolve in _PHRASES]
# "The week before 3 May" is near that day, while "before 3 May" is any earlier time.
_opens_range = regex(r"(?P<unit>(?:day|night|week|weekend|month)s? )?\b(?P<edge>before|until|since|after) $")
_ends_range_of_parts = regex(r"\b(?:early|mid)(?:[ -](?:to|or|and)[ -]|[-–/])$")
_ends_in_weekday = regex(rf"\b(?:{'|'.join(_WEEKDAYS)}),? $")
_opens_vicinity = regex(r"\baround $")
_opens_week = regex(r"\bweek of (?=.{0,3}$)")
_joins_range = regex(r" (?:and|to|until|through|[-–]) ")


def named_period(question: str, now: datetime | None = None) -> Period | None:
    """Return the first time that the question names, or the range of which that is an end."""
    now, lowered = now or datetime.now(), question.lower()
    if (period := _first_named(lowered, now)) is None:
        return None
    (head, _, tail), spans = lowered.partition(period.phrase), _begun(period.spans, now)
    if joined := _joined(period, tail, now):
        return joined
    if week := _opens_week.search(head[-20:] + period.phrase[:3]):
        phrase = week[0] + period.phrase.removeprefix("of ")
        return Period(phrase, [(start, max(end, start + 7 * DAY)) for start, end in spans])
    if near := _opens_vicinity.search(head[-20:]):
        widened = [(start - _VICINITY, end + _VICINITY) for start, end in spans]
        return Period(near[0] + period.phrase, widened, _VICINITY)
    if not (found := _opens_range.search(head[-20:])) or found["unit"]:
        is_one_day = spans[0][1] - spans[0][0] < 2 * DAY
        weekday = _ends_in_weekday.search(head[-20:]) if is_one_day else None
        return Period((weekday[0] if weekday else "") + period.phrase, spans)
    (start, end), phrase = spans[0], found[0] + period.phrase
    if found["edge"] in ("since", "after"):
        return Period(phrase, [(start, max(end, now.timestamp()))])
    return Period(phrase, [(0, start if found["edge"] == "before" else end)]) if start > 0 else None


def _joined(first: Period, tail: str, now: datetime) -> Period | None:
    """Return the range from the first period to one that the rest of the text goes on with."""
    joint = _joins_range.match(tail)
    last = _first_named(tail, now) if joint else None
    if not (joint and last and tail.startswith(joint[0] + last.phrase)):
        return None
    longest = _LONGEST_YEARLESS_RANGE if len(first.spans) * len(last.spans) > 1 else math.inf
    spans = [(start, end) for start, _ in first.spans for _, end in last.spans if 0 < end - start < longest]
    return Period(first.phrase + joint[0] + last.phrase, _begun(spans, now)) if spans else None


def _begun(spans: list[Span], now: datetime) -> list[Span]:
    return [span for span in spans if span[0] <= now.timestamp()] or spans


def _first_named(lowered: str, now: datetime) -> Period | None:
    for pattern, resolve in _PATTERNS:
        for found in pattern.finditer(lowered):
            try:
                spans = resolve(found, now)
            except (ValueError, OverflowError, OSError):
                continue  # shaped like a date, but none: February 31
            if spans:
                return Period(found[0], spans)
    return None


def local_time(at: float) -> datetime:
    try:
        return datetime.fromtimestamp(at).astimezone()
    except OSError:  # As in `_seconds`.
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=at)


def day_around(at: float) -> Span:
    """Return the local day of this moment."""
    return _days(_midnight(local_time(at).replace(tzinfo=None)))[0]


def by_local_day(counts: Iterable[tuple[int, int]]) -> dict[str, int]:
    """Add up counts for quarter hours since the epoch by their local date, in ISO form."""
    days = Counter[str]()
    for quarter, count in counts:
        days[local_time(quarter * QUARTER_HOUR).date().isoformat()] += count
    return dict(days)


def date_group(at: float, now: datetime | None = None) -> str:
    days = ((now or datetime.now()).date() - datetime.fromtimestamp(at).date()).days
    return "Today" if days <= 0 else "Yesterday" if days == 1 else "This Week" if days < 7 else "Earlier"
