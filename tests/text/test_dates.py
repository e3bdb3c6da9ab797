from datetime import datetime

import pytest

from session_recall.errors import RequestError
from session_recall.text.dates import date_group, local_time, named_period, parse_moment

NOW = datetime(2025, 8, 13, 15, 30)  # a Wednesday


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2025-03-14", "2025-03-14"),
        ("2025-03-14 09:30", "2025-03-14T09:30"),
        ("2025-03-14t09:30:00z", "2025-03-14T09:30+00:00"),
        ("2025-03", "2025-03-01"),
        ("2024", "2024-01-01"),
        ("7d", "2025-08-06T15:30"),
        ("12h", "2025-08-13T03:30"),
        ("2 weeks ago", "2025-07-30T15:30"),
        (" Yesterday", "2025-08-12"),
        ("today", "2025-08-13"),
        ("last week", "2025-08-04"),
        ("March 14, 2025", "2025-03-14"),
        ("late February 2025", "2025-02-17"),
    ],
)
def test_a_filter_is_read(typed, meant):
    assert parse_moment(typed, NOW) == at(meant)


@pytest.mark.parametrize("day", ["1900-01-01", "1970-01-01", "9999-01-01"])
def test_a_far_date_is_read_and_shown(day):
    assert local_time(parse_moment(day, NOW)).date().isoformat() == day
    assert named_period(f"on {day}", NOW).holds(parse_moment(day, NOW))


@pytest.mark.parametrize(
    "typed", ["03/04/2025", "2025-02-30", "30m", "not yesterday", "before yesterday", "0000"]
)
def test_an_unclear_filter_is_refused(typed):
    with pytest.raises(RequestError, match="7d"):
        parse_moment(typed, NOW)


@pytest.mark.parametrize(
    ("phrase", "inside", "outside"),
    [
        ("last March", "2025-03-31", "2024-03-15"),
        ("last August", "2024-08-15", "2025-08-01"),
        ("in December", "2024-12-31", "2025-12-01"),
        ("on 3rd of May 2023", "2023-05-03T12:00", "2023-05-04"),
        ("on Feb 29", "2024-02-29T12:00", "2025-03-01"),
        ("three weeks ago", "2025-07-23", "2025-08-06"),
        ("a couple of days ago", "2025-08-11T12:00", "2025-08-13"),
        ("last Wednesday", "2025-08-06T12:00", "2025-08-13T12:00"),
        ("on Monday", "2025-08-11T12:00", "2025-08-04T12:00"),
        ("last month", "2025-07-31", "2025-08-01"),
        ("on August 20", "2024-08-20T12:00", "2025-08-20T12:00"),
        ("in 0.4.3 Feb 12", "2025-02-12T12:00", "2025-02-03T12:00"),
        ("at 10:00:01 February 2025", "2025-02-12T12:00", "2025-03-01"),
        ("on 10 Feb 14:00", "2025-02-10T12:00", "2025-02-14T12:00"),
        ("on Feb 3-6", "2025-02-06T12:00", "2025-02-07T12:00"),
        ("between Feb 3 and March 6, 2024", "2024-02-20", "2025-02-20"),
        ("from 2025-02-03 to 2025-02-06", "2025-02-05", "2025-02-07"),
        ("before Feb 10", "2024-11-01", "2025-02-10T12:00"),
        ("since last month", "2025-08-12", "2025-06-30"),
        ("the week before Feb 10", "2025-02-10T12:00", "2024-11-01"),
        ("the day before yesterday", "2025-08-11T12:00", "2025-08-12T12:00"),
        ("on 3 March 2 times", "2025-03-03T12:00", "2025-03-02T12:00"),
        ("from August 11 to August 15", "2025-08-12", "2025-08-10"),
        ("before August 20", "2024-08-19", "2025-08-12"),
        ("since August 20", "2024-12-01", "2024-08-19"),
        ("since Feb 1 until Feb 10", "2025-02-09", "2025-03-01"),
        ("on March 5 and March 3", "2025-03-05T12:00", "2024-09-01"),
        ("from 2024-01-01 to 2025-06-01", "2025-05-01", "2025-07-01"),
        ("two days before March 3", "2025-03-03T12:00", "2024-11-01"),
        ("in late February", "2025-02-25", "2025-02-02"),
        ("early March 2024", "2024-03-02", "2024-03-25"),
        ("mid to late February", "2025-02-12", "2025-03-02"),
        ("in late August", "2025-08-12", "2025-07-25"),
        ("in the week of Feb 10", "2025-02-15", "2025-02-18"),
        ("the week of 10 February", "2025-02-15", "2025-02-08"),
        ("in 2023", "2023-12-31", "2024-01-01"),
    ],
)
def test_a_question_names_a_period(phrase, inside, outside):
    spans = named_period(f"What broke {phrase}?", NOW).spans
    assert [any(start <= at(moment) < end for start, end in spans) for moment in (inside, outside)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "it may fail",
        "this may fail",
        "they march on",
        "in 2048 bytes",
        "February 31",
        "in dec",
        "before 0001-01-02",
    ],
)
def test_words_shaped_like_dates_name_none(text):
    assert named_period(text, NOW) is None


def test_groups_follow_calendar_days():
    moments = ["2025-08-13T00:00", "2025-08-12T23:59", "2025-08-07", "2025-08-06T23:59"]
    assert [date_group(at(each), NOW) for each in moments] == ["Today", "Yesterday", "This Week", "Earlier"]
