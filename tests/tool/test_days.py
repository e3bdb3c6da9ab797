"""A conversation that runs over several days passes off no day's words or work as another's."""

import pytest

from histories import HOUR, day, opened, said, talk

MONDAY, TUESDAY = "The kiln thermostat is set to 1200.", "The kiln thermostat is set to 1250 now."


def overnight():
    return talk(
        "long",
        said("user", "Set the kiln thermostat.", day(0) + 14.9 * HOUR),
        MONDAY,
        said("user", "Hotter.", day(0) + 15.1 * HOUR),
        TUESDAY,
    )


async def test_a_passage_of_another_day_than_its_result_has_its_own_time(tmp_path):
    async with opened(tmp_path, overnight()) as ask:
        result = await ask.top("kiln thermostat", sort="oldest")
    days = {each["text"]: each.get("at", "")[:16] for each in result["passages"]}
    assert result["at"].startswith("2025-03-03")
    assert (days[MONDAY], days[TUESDAY]) == ("", "2025-03-04T00:07")


@pytest.mark.parametrize(
    ("dates", "kept", "left_out"),
    [({"before": "2025-03-04"}, MONDAY, TUESDAY), ({"after": "2025-03-04"}, TUESDAY, MONDAY)],
)
async def test_a_recap_keeps_to_the_dates_and_says_so(tmp_path, dates, kept, left_out):
    async with opened(tmp_path, overnight()) as ask:
        (part,) = (await ask("kiln thermostat", mode="summary", **dates))["results"]
        (whole,) = (await ask("kiln thermostat", mode="summary", after="2025-03-01"))["results"]
    assert kept in part["summary"]
    assert left_out not in part["summary"]
    assert "within the dates" in part["summary_note"]
    assert left_out in whole["summary"]
    assert "within the dates" not in whole["summary_note"]


async def test_browse_names_the_cards_that_have_work_from_outside_the_dates(tmp_path):
    async with opened(tmp_path, overnight(), talk("brief", "Glaze it.", "It is glazed.")) as ask:
        assert "outside the dates: long." in (await ask(after="2025-03-03", before="2025-03-04"))["hint"]
        assert "hint" not in await ask(after="2025-03-03", before="2025-03-05")
        assert "hint" not in await ask()
