"""A date beside keywords says when, and is not one of them."""

import pytest

from histories import day, filler, opened, talk


def history():
    """Day 20 is 23 March 2025."""
    then = talk("then", "Is the kiln thermostat safe?", "The kiln thermostat cuts out at 1300.", at=day(20))
    others = [
        talk(f"s{n}", "A kiln.", "Its thermostat is new.", *filler(4), at=day(n)) for n in range(30, 40)
    ]
    return then, *others


@pytest.mark.parametrize(
    "date", ["on March 23, 2025", "around 25 March 2025", "before March 24 2025", "from March 23 2025"]
)
async def test_a_true_date_leaves_a_hit_strong(tmp_path, date):
    async with opened(tmp_path, *history()) as ask:
        reply = await ask(f"kiln thermostat {date}")
    assert reply["results"][0]["session_id"] == "then"
    assert reply["retrieval"]["strength"] == "strong"
    assert "not from the time" not in reply["retrieval"].get("hint", "")


async def test_a_wrong_date_makes_a_hit_weak(tmp_path):
    async with opened(tmp_path, *history()) as ask:
        retrieval = (await ask("kiln thermostat around 5 January 2025"))["retrieval"]
    assert retrieval["strength"] == "weak"
    assert "after=2025-01-02 and before=2025-01-09" in retrieval["hint"]


async def test_each_of_the_few_keywords_beside_a_date_is_needed(tmp_path):
    async with opened(tmp_path, *history(), talk("glaze", "The glaze ran.", at=day(90))) as ask:
        retrieval = (await ask("kiln thermostat glaze on March 23, 2025"))["retrieval"]
    assert (retrieval["strength"], retrieval["missing_terms"]) == ("weak", ["glaze"])


async def test_a_date_outweighs_a_title(tmp_path):
    titled = talk("titled", "The kiln thermostat clicks.", title="Kiln thermostat", at=day(200))
    async with opened(tmp_path, titled, *history()) as ask:
        assert (await ask.ids("kiln thermostat"))[0] == "titled"
        assert (await ask.ids("kiln thermostat on March 23, 2025"))[0] == "then"


async def test_a_date_outweighs_a_word_that_only_frames(tmp_path):
    other = talk("other", "A discussion of the kiln thermostat.", at=day(200))
    async with opened(tmp_path, other, *history()) as ask:
        assert (await ask.ids("kiln thermostat discussion March 23, 2025"))[0] == "then"


async def test_around_a_day_prefers_that_day(tmp_path):
    sessions = [talk(f"s{n}", "The kiln thermostat clicks.", at=day(n)) for n in range(18, 23)]
    async with opened(tmp_path, *sessions) as ask:
        assert (await ask.ids("kiln thermostat around March 23, 2025"))[0] == "s20"
