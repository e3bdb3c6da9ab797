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


async def test_a_yes_comes_with_the_question_that_it_answers(tmp_path):
    question = "Shall I leave all of that for next week?"
    advice = "\n\n".join([CLAIM, *["Other things were looked at and put back. " * 12] * 14, question])
    async with opened(tmp_path, talk("a", *rivals(), "Look.", advice, "yes", *filler(2))) as ask:
        texts = [
            each["text"] for each in (await ask.top("kiln thermostat fixed", max_chars=3_000))["passages"]
        ]
    assert texts[0].startswith(CLAIM) and "yes" in texts and question in texts


REMARK = "Never put the glaze recipe there."
REFUSED = (
    "The user doesn't want to proceed with this tool use. " + "It was rejected. " * 12 + "the user said:\n"
)
UNCHANGED = "".join(f"setting_{n} = {n}\n" for n in range(40))
DEEDS = {
    "Bash": ("command: git stash push kiln.py", ["git stash push kiln.py"]),
    "Edit": (
        f"file_path: /w/kiln.py\nold_string: {UNCHANGED}\nnew_string: {UNCHANGED}cobalt = 3",
        ["/w/kiln.py", "cobalt = 3"],
    ),
    "ExitPlanMode": (f"allowedPrompts: {UNCHANGED}plan: # Rebuild the kiln", ["Rebuild the kiln"]),
}


def refusing(tool, answer=REFUSED + REMARK):
    deed = call(DEEDS[tool][0], tool)
    return talk("a", "Tidy up.", "On it.", deed, output(answer, tool), said("user", REMARK), *filler(30))


@pytest.mark.parametrize("tool", DEEDS)
async def test_a_remark_comes_with_the_call_that_it_refused(tmp_path, tool):
    async with opened(tmp_path, refusing(tool)) as ask:
        passages = (await ask.top("glaze recipe"))["passages"]
    refused = "\n".join(each["text"] for each in passages if each.get("failed"))
    assert all(part in refused for part in DEEDS[tool][1])
    assert [each["role"] for each in passages if REMARK in each["text"]] == ["user"]


async def test_a_refused_call_comes_with_the_remark(tmp_path):
    async with opened(tmp_path, refusing("Bash")) as ask:
        deed, remark = (await ask.top("git stash push"))["passages"][:2]
    assert deed["failed"] and (remark["role"], remark["text"]) == ("user", REMARK)


async def test_a_turn_typed_while_a_call_ran_is_not_about_that_call(tmp_path):
    async with opened(tmp_path, refusing("Bash", "Saved working directory")) as ask:
        assert "stash" not in str((await ask.top("glaze recipe"))["passages"])
        assert REMARK not in str((await ask.top("git stash push"))["passages"][:2])


async def test_a_choice_comes_with_the_question_that_a_tool_put(tmp_path):
    asked = [
        call("question: Which one?", "AskUserQuestion"),
        output('"Which one?"="Cobalt"', "AskUserQuestion"),
    ]
    chosen = said("user", "Cobalt, as the glaze")
    async with opened(tmp_path, talk("a", "Paint it.", "On it.", *asked, chosen, *filler(30))) as ask:
        assert "Which one?" in str((await ask.top("glaze"))["passages"])


async def test_a_remark_is_about_the_call_that_was_refused_and_not_one_cancelled_with_it(tmp_path):
    calls = [call("command: rm -r kiln", "Bash"), call("command: git status", "Bash")]
    results = [output(REFUSED + REMARK, "Bash"), output("The user doesn't want to take this action.", "Bash")]
    async with opened(tmp_path, talk("a", "Tidy.", "On it.", *calls, *results, said("user", REMARK))) as ask:
        passages = (await ask.top("glaze recipe"))["passages"]
    assert [each["text"] for each in passages if each.get("failed")] == ["command: rm -r kiln"]
