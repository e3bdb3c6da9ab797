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
        ("5 minutes", "5m"),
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
        ("CPU", "two CPUs"),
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
    ],
)
async def test_another_amount_is_missing(tmp_path, typed, written):
    retrieval = (await reply_to(tmp_path, typed, written))["retrieval"]
    assert retrieval["strength"] != "strong"
    assert retrieval["missing_terms"] == [typed]


async def test_quotes_keep_to_one_writing(tmp_path):
    assert (await reply_to(tmp_path, '"30s"', "30 seconds"))["results"] == []


async def test_figures_are_no_filler_where_the_history_has_spanish(tmp_path):
    spanish = talk("es", "¿Dónde está el horno de la casa para que lo usemos con los platos?", at=day(1))
    async with opened(tmp_path, spanish, talk("en", "Upgrade python to 3.8 for the wheels.")) as ask:
        assert (await ask("upgrade python 3.9 wheels"))["retrieval"]["missing_terms"] == ["3.9"]
