"""What programs write in the user's name is not given out as the user's words."""

import pytest

from histories import call, filler, opened, output, said, talk

PREAMBLE = (
    "<system_instruction>\nYou are working inside Conductor. " + "Keep notes in the gitignored folder. " * 30
    + "</system_instruction>\n\n<system-instruction>\nRename the branch.\n</system-instruction>\n\n"
)  # fmt: skip
PROMPT = "Make the kiln log x->y. " + "It has to be readable. " * 40 + "Mind the cobalt glaze."


async def test_conductors_preamble_changes_no_reply(tmp_path):
    async with (
        opened(tmp_path / "with", talk("a", PREAMBLE + PROMPT, "Done.")) as driven,
        opened(tmp_path / "without", talk("a", PROMPT, "Done.")) as plain,
    ):
        for arguments in (
            *(
                {"query": each}
                for each in ("kiln", "cobalt glaze", '"x->y"', "gitignored folder", "rename branch")
            ),
            *({"mode": each} for each in ("browse", "timeline")),
            *({"session_id": "a", "view": each} for each in (None, "turns", "brief")),
        ):
            assert await driven(**arguments) == await plain(**arguments)


async def test_the_same_tag_around_the_users_own_text_is_searched(tmp_path):
    async with opened(
        tmp_path, talk("a", "<system_instruction>Be a pirate.</system_instruction> Improve it.")
    ) as ask:
        assert await ask.ids("pirate") == ["a"]


async def test_a_teammates_message_is_a_report_and_no_prompt(tmp_path):
    message = '<teammate-message teammate_id="potter">The cobalt glaze cracks.</teammate-message>'
    async with opened(tmp_path, talk("a", "Start the team.", "Started.", message, "Noted.")) as ask:
        passage = (await ask.top("cobalt glaze"))["passages"][0]
        assert (passage["text"], passage["kind"]) == (message, "report")
        assert await ask.ids("cobalt glaze", role_filter="user") == []
        assert [each["text"] for each in (await ask(mode="timeline"))["events"]] == ["Start the team."]


@pytest.mark.parametrize("text", ["Tool loaded.", "The user wants to clarify these questions.\nAsk them."])
async def test_claude_codes_own_words_are_no_reaction_and_no_prompt(tmp_path, text):
    rows = ["I will fire the cobalt glaze.", call("query: kiln", "ToolSearch"), output("kiln", "ToolSearch")]
    async with opened(tmp_path, talk("a", "Go on with it.", *rows, said("user", text), "Fired.")) as ask:
        assert text not in [each["text"] for each in (await ask.top("cobalt glaze"))["passages"]]
        assert [each["text"] for each in (await ask(mode="timeline"))["events"]] == ["Go on with it."]


async def test_a_plan_that_was_handed_over_as_a_prompt_is_labelled(tmp_path):
    plan = "Implement the following plan:\n\n# Kiln\n\n" + "\n\n".join(
        [*filler(60), "Test the cobalt glaze."]
    )
    async with opened(tmp_path, talk("a", plan, "Done.")) as ask:
        passage = (await ask.top("cobalt glaze"))["passages"][0]
    assert (passage["role"], passage["kind"]) == ("user", "plan")


@pytest.mark.parametrize("opening", ["", "Another Claude session sent a message:\n"])
async def test_a_session_that_a_teammate_drives_is_named_for_its_task(tmp_path, opening):
    task = (
        opening
        + '<teammate-message teammate_id="lead" summary="a -> b">\nMix the cobalt glaze.\n</teammate-message>'
    )
    async with opened(tmp_path, talk("a", task, "Mixed.")) as ask:
        (card,) = (await ask(mode="browse"))["results"]
    assert (card["title"], card["outcome"]) == ("Mix the cobalt glaze.", "Mixed.")
