"""What programs write in the user's name is not given out as the user's words."""

import pytest

from histories import HOUR, call, filler, opened, output, said, talk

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
        turns = (await ask.window(session_id="a"))["messages"]
    assert (passage["role"], passage["kind"]) == ("user", "plan")
    assert [each.get("kind") for each in turns] == ["plan", None]


POINTER = (
    "\n\nIf you need specific details from before {} (like exact code snippets, error messages), "
    "read the full transcript at: /home/me/.claude/projects/kiln/1234.jsonl"
)
PLAN = "Implement the following plan:\n\n# Plan: Fire the kiln\n\nTest the cobalt glaze."
SUMMARY = "This session is being continued from a previous conversation. The cobalt glaze was tested."


@pytest.mark.parametrize(
    ("text", "kind", "closing"),
    [
        (PLAN, "turn", POINTER.format("exiting plan mode")),
        (SUMMARY, "summary", POINTER.format("compaction")),
        (SUMMARY, "summary", POINTER.format("compaction") + "\nPlease continue the conversation."),
    ],
)
async def test_the_pointer_to_an_older_transcript_changes_no_reply(tmp_path, text, kind, closing):
    async with (
        opened(
            tmp_path / "with", talk("a", said("user", text + closing, kind=kind), said("assistant", "Done."))
        ) as pointed,
        opened(
            tmp_path / "without", talk("a", said("user", text, kind=kind), said("assistant", "Done."))
        ) as plain,
    ):
        for arguments in (
            *({"query": each} for each in ("cobalt glaze", "error messages", '"full transcript"')),
            *({"mode": each} for each in ("browse", "timeline")),
            *({"session_id": "a", "view": each} for each in (None, "turns", "brief")),
        ):
            assert await pointed(**arguments) == await plain(**arguments)


@pytest.mark.parametrize(
    "prompt",
    ["Why does it say this?" + POINTER.format("compaction"), PLAN + POINTER.format("x") + "\nBe quick."],
)
async def test_that_pointer_is_searched_where_the_user_quotes_it_or_writes_on(tmp_path, prompt):
    async with opened(tmp_path, talk("a", prompt, "Done.")) as ask:
        assert await ask.ids("error messages") == ["a"]


async def test_asking_for_the_user_alone_puts_what_they_typed_before_a_plan(tmp_path):
    plan = "Implement the following plan:\n\n# Cobalt glaze\n\nKeep it thin, and test it on a tile."
    typed = talk("typed", *filler(6), "I never want the glaze thin, cobalt or not.", "Noted.")
    async with opened(tmp_path, talk("planned", plan, "Done."), typed) as ask:
        assert await ask.ids("cobalt glaze thin") == ["planned", "typed"]
        assert await ask.ids("cobalt glaze thin", role_filter="user") == ["typed", "planned"]


@pytest.mark.parametrize(
    ("prompt", "delay", "taken"),
    [
        (PLAN, 1, " that session doing took over"),
        (PLAN, HOUR, ""),
        (PLAN.replace("Fire", "Sweep"), 1, ""),
    ],
)
async def test_a_card_names_the_session_that_took_its_plan_over(tmp_path, prompt, delay, taken):
    proposal = call("plan: # Plan: Fire the kiln\n\nTest the cobalt glaze.", "ExitPlanMode")
    refusal = output("The user doesn't want to proceed with this tool use.", "ExitPlanMode")
    planning = talk("planning", "Work out how to fire the kiln.", proposal, refusal)
    async with opened(tmp_path, planning, talk("doing", prompt, "Done.", at=refusal.at + delay)) as ask:
        cards = {each["session_id"]: each for each in (await ask(mode="browse"))["results"]}
    assert cards["planning"]["unfinished"][-1] == f"Ends with a plan{taken}: Fire the kiln"


@pytest.mark.parametrize(
    ("turns", "title"),
    [
        (["/review", call("gh pr list"), "Which one?", "181", "It is sound."], "/review 181"),
        (["/review", "On it.", call("git diff")], "/review"),
        (["/start", "Hello.", "Mix the cobalt glaze.", call("mix")], "Mix the cobalt glaze."),
        (["/clear", said("user", "Mix the cobalt glaze."), "Mixed."], "Mix the cobalt glaze."),
        (["Mix the cobalt glaze.", "Mixed.", "/review", "It is sound."], "Mix the cobalt glaze."),
    ],
)
async def test_a_bare_command_that_opens_the_work_is_in_its_title(tmp_path, turns, title):
    async with opened(tmp_path, talk("a", *turns)) as ask:
        (card,) = (await ask(mode="browse"))["results"]
    assert card["title"] == title


@pytest.mark.parametrize("opening", ["", "Another Claude session sent a message:\n"])
async def test_a_session_that_a_teammate_drives_is_named_for_its_task(tmp_path, opening):
    task = (
        opening
        + '<teammate-message teammate_id="lead" summary="a -> b">\nMix the cobalt glaze.\n</teammate-message>'
    )
    async with opened(tmp_path, talk("a", task, "Mixed.")) as ask:
        (card,) = (await ask(mode="browse"))["results"]
    assert (card["title"], card["outcome"]) == ("Mix the cobalt glaze.", "Mixed.")
