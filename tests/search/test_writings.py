"""A thing is found however it was written, and another amount does not pass for it."""

import pytest

from histories import day, opened, talk

NOISE = "At 13:45:07 the kiln had 45 pots, 50 lids and 500 tiles; wait some seconds, 2 or 3."


async def reply_to(tmp_path, typed, written):
    about = talk("about", "And the kiln?", f"The kiln takes {written} in all.")
    async with opened(tmp_path, about, talk("other", "A glaze.", "It ran.", at=day(1))) as ask:
        return await ask(f"kiln {typed}")


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("30s", "30 seconds"),
        ("30 sec", "a 30-second wait"),
        ("800 milliseconds", "800ms"),
        ("5 minutes", "5min"),
        ("1.5 hours", "1.5h"),
        ("10 MB", "10MB"),
        ("3 days", "three days"),
        ("3pm", "until 3:00 PM"),
        ("10,000", "10000"),
        ("10000", "10k"),
        ("2.5k", "2,500"),
        ("1,000,000", "1000000"),
        ("50 dollars", "$50.00"),
        ("$2,500", "2500 USD"),
        ("$50", "$40-50"),
        ("20 percent", "20-30%"),
        ("€20", "20 €"),
        ("utf8", "UTF-8"),
        ("ent221", "ENT-221"),
        ("PRs", "one PR"),
        ("90 USD", "USD 90"),
        ("£70", "70 pounds"),
        ("7%", "7 per cent"),
        ("U.S.", "the U.S. plug"),
        ("precommit", "a pre-commit hook, and preCommitPointID"),
        ("didnt takes", "what it didn't"),
    ],
)
async def test_another_writing_is_found_and_marked(tmp_path, typed, written):
    reply = await reply_to(tmp_path, typed, written)
    assert reply["retrieval"] == {"strength": "strong"}
    assert reply["results"][0]["snippet"].count(">>>") > 1


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("3.0s", "30s"),
        ("45 seconds", f"30 seconds. {NOISE}"),
        ("$2,500", f"$1,500. {NOISE}"),
        ("$50", f"$40. {NOISE}"),
        ("50%", f"$50 or 150%. {NOISE}"),
        ("5 minutes", "5 hours and some minutes"),
        ("$800", "$1,800"),
        ("$50", "$50.99"),
        ("5 miles", "0.5 miles"),
        ("3 days", "a 3D print"),
        ("3.10", "version 3.1"),
        ("2.0", "2 hours"),
    ],
)
async def test_another_amount_is_missing(tmp_path, typed, written):
    retrieval = (await reply_to(tmp_path, typed, written))["retrieval"]
    assert retrieval["strength"] != "strong"
    assert retrieval["missing_terms"] == [typed]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("5 days", "5 business days"),
        ("45 seconds", "45 * time.Second"),
        ("90 days", "retention_days: 90"),
        ("10 minutes", "10-15 minutes"),
    ],
)
async def test_a_number_near_its_unit_is_not_missing(tmp_path, typed, written):
    assert "missing_terms" not in (await reply_to(tmp_path, typed, written))["retrieval"]


async def test_near_takes_a_number_and_a_unit_as_two_words(tmp_path):
    assert (await reply_to(tmp_path, "AND NEAR(30 seconds, 3)", "30 more seconds"))["count"] == 1


@pytest.mark.parametrize("name", ["COM3", "HTTP"])
async def test_a_name_that_the_history_has_finds_no_link(tmp_path, name):
    sessions = talk("port", "Send HTTP to COM3."), talk("link", "See https://example.com [3].", at=day(1))
    async with opened(tmp_path, *sessions) as ask:
        assert await ask.ids(name) == ["port"]


async def test_quotes_keep_to_one_writing(tmp_path):
    assert (await reply_to(tmp_path, '"30s"', "30 seconds"))["results"] == []


async def test_figures_are_no_filler_where_the_history_has_spanish(tmp_path):
    spanish = talk("es", "¿Dónde está el horno de la casa para que lo usemos con los platos?", at=day(1))
    async with opened(tmp_path, spanish, talk("en", "Upgrade python to 3.8 for the wheels.")) as ask:
        assert (await ask("upgrade python 3.9 wheels"))["retrieval"]["missing_terms"] == ["3.9"]
