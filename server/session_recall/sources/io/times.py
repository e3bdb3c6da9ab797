"""Times as programs and people write them, as seconds since the epoch."""

import re
from datetime import datetime

from session_recall.text.patterns import regex

_YEAR_3000 = 32_503_680_000.0
_NUMBER = regex(r"\d{9,19}(\.\d+)?")
_YEAR_FIRST = regex(r"\d{4}\D")
# Zone names that dateutil would ignore. CST and IST each name several zones, and stay unread.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

AMBIGUOUS_DATE = "a date whose day and month could be either way round (write it as 2026-03-02)"
UNREADABLE_DATE = "a date that could not be read (write it as 2026-03-02T10:00:00Z)"


def moment(value: object) -> float | None:
    """ISO 8601, where no zone means local time, or a count of seconds or of a finer unit."""
    if isinstance(value, str):
        if value[4:5] != "-" and _NUMBER.fullmatch(value := value.strip()):
            return moment(float(value))
        try:
            seconds = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError, OSError):
            return None
        return seconds if 0.0 < seconds < _YEAR_3000 else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e20:
        return None
    seconds = float(value)
    while seconds > 1e11:
        seconds /= 1000
    return seconds if seconds < _YEAR_3000 else None


def written_moment(value: object) -> float | None:
    """Also the spellings that people use. Raises ValueError, with the reason, rather than guess."""
    if (seconds := moment(value)) is not None or not (isinstance(value, str) and value.strip()):
        return seconds
    text = value.strip()
    readings = {_spelled(text, day_first=False)}
    if not _YEAR_FIRST.match(text):
        readings.add(_spelled(text, day_first=True))
    if len(readings) > 1:
        raise ValueError(AMBIGUOUS_DATE)
    return readings.pop()


def _spelled(text: str, *, day_first: bool) -> float:
    from dateutil import parser

    # dateutil reads GMT+0100 as POSIX does, an hour west; JavaScript and people mean east.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", "", text[:100])
    try:
        # Two defaults that disagree show whether the text itself holds a whole date.
        (seconds,) = {
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone).timestamp()
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 2))
        }
    except (ValueError, ArithmeticError, OSError, KeyError) as error:
        raise ValueError(UNREADABLE_DATE) from error
    if not 0 < seconds < _YEAR_3000:
        raise ValueError(UNREADABLE_DATE)
    return seconds


def _zone(name: str | None, offset: int | None) -> int | None:
    return offset if offset is not None or name is None else _ZONE_HOURS[name] * 3600
