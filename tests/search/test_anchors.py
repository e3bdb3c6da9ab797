"""Which message of the right session a search points at."""

from histories import call, day, filler, opened, output, said, talk

REPORT = (
    "The exporter crashed because two goroutines closed one channel. It is now closed once, by its owner, "
    "and a test starts and stops it a hundred times. Nothing else needed to change, and all checks pass."
)


def agent_at_work(session_id, **labels):
    return talk(
        session_id,
        *filler(2),
        "Look into the exporter crash",
        said("assistant", "Let me look at the exporter crash."),
        call("cat main.go"),
        output("package main"),
        said("assistant", "Now the exporter crash log:"),
        call("cat err.log"),
        output("panic"),
        said("assistant", REPORT),
        *filler(4),
        **labels,
    )


async def test_an_agents_report_beats_the_prompt_and_its_remarks_on_the_way(tmp_path):
    async with opened(tmp_path, agent_at_work("a"), agent_at_work("b", at=day(1), project="/b")) as ask:
        for query in ("exporter crash", "How did I fix the exporter crash?"):
            assert [result["position"] for result in (await ask(query))["results"]] == [10, 10]
        assert (await ask.top("exporter crash", session_id="a", mode="fast"))["position"] == 10


async def test_the_prompt_is_quoted_beside_the_report(tmp_path):
    async with opened(tmp_path, agent_at_work("a")) as ask:
        passages = (await ask.top("What did I tell you about the exporter crash?"))["passages"]
    report, reaction, prompt = passages[:3]
    assert (report["text"], prompt["text"]) == (REPORT, "Look into the exporter crash")
    assert reaction["position"] == report["position"] + 1


async def test_a_prompt_or_a_tool_row_anchors_when_only_it_is_searched(tmp_path):
    async with opened(tmp_path, agent_at_work("a")) as ask:
        assert (await ask.top("exporter crash", role_filter="user"))["position"] == 3
        assert (await ask.top("err.log", role_filter="tool"))["position"] == 8


async def test_a_question_about_myself_anchors_on_my_own_words(tmp_path):
    turns = "I bought a red kayak in the spring sale.", "A red kayak is a fine thing to have bought."
    async with opened(tmp_path, talk("chat", *turns)) as ask:
        assert (await ask.top("When did I buy my kayak?"))["matched_role"] == "user"


async def test_an_answer_that_lacks_the_words_is_quoted_after_its_question(tmp_path):
    turns = "Which port does the exporter use?", "It listens on 9187, behind the proxy."
    async with opened(tmp_path, talk("chat", *turns)) as ask:
        assert [each["text"] for each in (await ask.top("exporter port"))["passages"]] == list(turns)


async def test_a_bare_reply_does_not_stand_in_for_a_tools_output(tmp_path):
    work = [call("make"), output("walrus.c is missing"), said("user", "/model"), said("assistant", REPORT)]
    async with opened(tmp_path, talk("a", "Build it all again", *work)) as ask:
        assert (await ask.top("walrus"))["position"] == 5
