"""Sessions that no person started: subagents, and cron jobs."""

import pytest

from histories import call, day, delegated, filler, opened, output, talk

QUERY = "webhook signature replay tolerance window"
FINDING = "The webhook signature check has a replay tolerance window of 300 seconds, which is too wide."
CHECKED = "I read this part of the service and it follows the conventions of the rest of the code. " * 5
# It has every word within three turns, and says nothing of the matter.
PASSING = talk(
    "passing",
    *filler(8),
    "Rename the webhook folder and fix my mail signature.",
    "Done. Shall I replay the log?",
    "No, I have no tolerance for that. Close the window.",
    at=day(1),
)
PARTIAL = [
    talk(f"partial-{n}", f"Open the window number {n}.", "It is open.", at=day(2 + n)) for n in range(4)
]
PARENT = talk(
    "parent",
    "Have the payment service reviewed.",
    call("description: Review", "Agent"),
    output("Async agent launched successfully.", "Agent"),
    "The review is running.",
)


def review(name="review", parent="parent"):
    report = "\n\n".join([*[CHECKED] * 8, FINDING, CHECKED])
    return delegated(parent, name, "Review the payment service.", call("ls"), output("a.py"), report)


@pytest.mark.parametrize("others", [[PARENT], []], ids=["with its parent", "without"])
async def test_a_finding_deep_in_a_subagents_report_is_in_the_first_reply(tmp_path, others):
    async with opened(tmp_path, review(), PASSING, *PARTIAL, *others) as ask:
        first = await ask.top(QUERY)
    assert (first["session_id"], first["source"]) == ("review", "subagent")
    assert FINDING in first["passages"][0]["text"]


async def test_the_user_still_comes_first_for_a_few_words_or_the_very_text(tmp_path):
    own = talk("own", *filler(30), "Is it safe?", "\n\n".join([*[CHECKED] * 12, FINDING]), at=day(1))
    async with opened(tmp_path, PARENT, review(), own) as ask:
        for query in ("replay tolerance", FINDING):
            assert await ask.ids(query) == ["own", "review"]


async def test_subagents_that_agree_are_neither_rivals_nor_further_matches(tmp_path):
    async with opened(tmp_path, PARENT, *PARTIAL, *(review(f"review-{n}") for n in range(6))) as ask:
        assert (await ask("tolerance window for a replay, by webhook signature"))["retrieval"] == {
            "strength": "strong"
        }


async def test_a_cron_job_follows_the_users_full_match_but_not_the_partial_ones(tmp_path):
    run = talk("run", "Audit the service.", FINDING, source="cron")
    async with opened(tmp_path, run, PASSING, *PARTIAL) as ask:
        assert (await ask.ids(QUERY))[:2] == ["passing", "run"]


async def test_a_subagent_that_used_no_tool_stays_behind_the_users_full_match(tmp_path):
    async with opened(
        tmp_path, PARENT, delegated("parent", "compact", "Summarise.", FINDING), PASSING
    ) as ask:
        assert await ask.ids(QUERY) == ["passing", "compact"]


@pytest.mark.parametrize("source", ["sdk-cli", "exec"])
async def test_a_scripts_summary_follows_the_conversation_and_is_not_handed_over(tmp_path, source):
    real = talk("real", *filler(30), "Is it safe?", FINDING)
    script = talk("script", f"Summarise this: {FINDING}", "Too wide.", source=source, at=day(1))
    async with opened(tmp_path, real, script) as ask:
        for query in ("replay tolerance", QUERY, FINDING):
            for sort in ("relevance", "newest"):
                assert await ask.ids(query, sort=sort) == ["real", "script"]
        assert (await ask.window(view="brief"))["session_id"] == "real"
        assert await ask.ids() == ["script", "real"]
        await ask.add(
            talk("work", "Mend the replay tolerance.", call("ls"), "Mended.", source=source, at=day(2))
        )
        assert (await ask.ids("replay tolerance", sort="newest"))[0] == "work"


async def test_a_prompt_that_was_given_up_follows_its_next_try(tmp_path):
    prompt = "Check the webhook signature and its replay tolerance window."
    given_up = [talk(f"given-up-{n}", prompt, at=day(n), title="Replay tolerance") for n in range(3)]
    tried = talk("tried", prompt, call("ls"), output("a.py"), "It is 300 seconds.", *filler(30), at=day(4))
    async with opened(tmp_path, *given_up, tried, *PARTIAL) as ask:
        for query in ("replay tolerance", QUERY, prompt):
            reply = await ask(query)
            assert (reply["results"][0]["session_id"], reply["retrieval"]["strength"]) == ("tried", "strong")
