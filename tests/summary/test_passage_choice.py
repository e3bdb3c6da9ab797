"""What a recap is made from comes from the passages that fast mode shows."""

import pytest

from histories import filler, opened, output, said, talk
from scripted_llm import scripted_llm

ANSWER = "The kiln thermostat was wired backwards, so we swapped pins 4 and 7."


def buried(row, lines=400):
    text = "\n".join([*filler(lines, "before"), ANSWER, *filler(lines, "after")])
    essays = [" ".join(filler(40, f"essay{n}")) for n in range(300)]
    turns = "Service the oven.", *essays[:150], row(text), *essays[150:], said("assistant", "All done.")
    return talk("a", *turns)


ROWS = pytest.mark.parametrize("row", [str, output], ids=["turn", "output"])
ASKED = pytest.mark.parametrize(
    "asked",
    [
        {"query": "kiln thermostat"},
        {"query": "kiln thermostat", "session_id": "a"},
        {"query": "temperature sensor", "also": ["kiln thermostat"]},
    ],
    ids=["anywhere", "one session", "also"],
)


@ROWS
@ASKED
async def test_an_extract_quotes_the_best_passage_and_cites_its_message(tmp_path, row, asked):
    async with opened(tmp_path, buried(row)) as ask:
        best = (await ask.top(**asked, mode="fast"))["passages"][0]
        assert ANSWER in best["text"]
        for max_chars in (3_000, 24_000):
            result = await ask.top(**asked, mode="summary", max_chars=max_chars)
            assert result["summary_kind"] == "extract"
            assert ANSWER in result["summary"]
            assert best["id"] in result["citations"]


@ROWS
async def test_the_model_reads_the_best_passage_of_a_session_too_long_to_send(tmp_path, row):
    async with scripted_llm() as llm, opened(tmp_path, buried(row), llm=llm) as ask:
        result = await ask.top("kiln thermostat", mode="summary")
    assert result["coverage"] < 1
    assert any(ANSWER in request.prompt for request in llm.requests)


async def test_an_extract_has_two_passages_that_lie_far_apart_in_one_message(tmp_path):
    second = "After that the kiln thermostat held 1240 degrees."
    report = "\n".join([*filler(99), ANSWER, *filler(99, "task"), second, *filler(99, "job")])
    async with opened(tmp_path, talk("a", "Report.", report, "Thanks.", "Bye.")) as ask:
        summary = (await ask.top("kiln thermostat", mode="summary"))["summary"]
    assert ANSWER in summary
    assert second in summary


async def test_an_extract_matches_only_the_roles_asked_for(tmp_path):
    turns = "Service it.", output("thermostat: fault 9"), "The thermostat is broken.", "Thanks.", "Bye."
    async with opened(tmp_path, talk("a", *turns)) as ask:
        assert "fault 9" in (await ask.top("thermostat", mode="summary"))["summary"]
        assert (
            "fault 9" not in (await ask.top("thermostat", mode="summary", role_filter="assistant"))["summary"]
        )
