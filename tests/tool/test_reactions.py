"""What the assistant said is quoted with how the user took it."""

import time

import pytest

from histories import call, day, filler, opened, output, said, talk
from session_recall import Caller

CLAIM = "The kiln thermostat is fixed now, and the kiln holds its heat."
OBJECTION = "No, it still fails:\n" + "\n".join(f"probe {n} reads zero" for n in range(60))


def rivals():
    return [f"Note {n} on the kiln thermostat. " + "It was looked at and put back. " * 14 for n in range(16)]


async def test_a_claim_comes_with_the_start_of_the_objection(tmp_path):
    async with opened(tmp_path, talk("a", *rivals(), "Mend it.", CLAIM, OBJECTION, *filler(2))) as ask:
        claim, objection = (await ask.top("kiln thermostat fixed"))["passages"][:2]
        alone = (await ask.top("kiln thermostat fixed", role_filter="assistant"))["passages"]
    assert claim["text"] == CLAIM and OBJECTION.startswith(objection["text"])
    assert 100 < len(objection["text"]) <= 200 < objection["content_chars"]
    assert {each["role"] for each in alone} == {"assistant"}


@pytest.mark.parametrize("has_work_between", [False, True])
async def test_a_pick_stands_after_the_options(tmp_path, has_work_between):
    between = [call("ls"), output("notes")] * has_work_between
    options = "For the kiln thermostat there are options: 1 replace it, 2 recalibrate it."
    async with opened(
        tmp_path, talk("a", *rivals(), "Advise me.", options, *between, "2", *filler(2))
    ) as ask:
        passages = (await ask.top("kiln thermostat options"))["passages"]
    assert [each["text"] for each in passages[:2]] == [options, "2"]


@pytest.mark.parametrize(("text", "at"), [("/compact", None), ("No, revert the invoice change.", day(9))])
async def test_a_bare_command_or_a_turn_of_another_episode_is_no_reaction(tmp_path, text, at):
    async with opened(tmp_path, talk("a", "Mend it.", CLAIM, said("user", text, at))) as ask:
        assert text not in str((await ask.top("kiln thermostat fixed"))["passages"])


async def test_the_question_that_is_being_asked_is_no_reaction(tmp_path):
    asking = said("user", "Did that really help?", time.time())
    async with opened(tmp_path, talk("a", "Mend it.", CLAIM, asking, at=time.time() - 200)) as ask:
        assert "really" not in str((await ask.top("kiln thermostat fixed", caller=Caller()))["passages"])


async def test_a_bare_command_is_not_quoted_for_standing_near_the_answer(tmp_path):
    async with opened(tmp_path, talk("a", "Mend it.", CLAIM, "/config", "The kiln is on.")) as ask:
        assert "/config" not in str((await ask.top("kiln thermostat fixed"))["passages"])
        assert "/config" in str((await ask.top("kiln thermostat config"))["passages"])
