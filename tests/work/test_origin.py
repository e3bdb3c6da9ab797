"""Code leads to the edit that wrote or removed it, with the request and what was said of it."""

import pytest

from histories import call, day, opened, output, said, talk
from session_recall import Caller

LINE = "limit := min(maxRetries*2, ceiling)"
OLD, NEW = "func send() {\n}", f"func retryBudget() int {{\n\t{LINE}\n}}\nfunc send() {{\n}}"
REQUEST, REMARK, ANSWER = (
    "Uploads hammer the server.",
    "I will cap the attempts.",
    "They now stop after a while.",
)


def edit(name, old, new, at, request=REQUEST):
    change = call(f"file_path: /w/net.go\nold_string: {old}\nnew_string: {new}", "Edit", ("/w/net.go",))
    return talk(name, request, REMARK, change, output("ok", "Edit"), said("assistant", ANSWER), at=day(at))


def history():
    review = talk(
        "review", "Review retryBudget.", f"In retryBudget, `{LINE}` is fine. Add a test.", at=day(2)
    )
    return [
        edit("wrote", OLD, NEW, 1),
        review,
        edit("kept", NEW, f"// Sends.\n{NEW}", 3, "Comment it."),
        edit("removed", NEW, OLD, 4, "The gateway limits uploads by now."),
    ]


@pytest.mark.parametrize(
    "query",
    [LINE, NEW, f"why did we add `{LINE}`?", "who wrote the function retryBudget?", f"```go\n{NEW}\n```"],
)
async def test_the_edit_that_wrote_it_comes_first_with_its_reasons(tmp_path, query):
    async with opened(tmp_path, *history()) as ask:
        reply = await ask(query)
        paged = [each["session_id"] for each in await ask.pages(query, limit=1)]
    assert (paged[0], sorted(paged)) == ("wrote", ["kept", "removed", "review", "wrote"])
    top = reply["results"][0]
    assert (top["session_id"], top["event"]["kind"], top["event"]["path"]) == ("wrote", "edit", "/w/net.go")
    assert {REQUEST, REMARK, ANSWER} <= {each["text"] for each in top["passages"]}
    assert reply["retrieval"] == {"strength": "strong"}


@pytest.mark.parametrize("query", [f"why was `{LINE}` removed?", "why did we delete retryBudget?"])
async def test_a_question_about_its_removal_leads_to_that_edit(tmp_path, query):
    async with opened(tmp_path, *history()) as ask:
        top = await ask.top(query)
        timeline = await ask(query, mode="timeline")
    assert (top["session_id"], top["event"]["request"]) == ("removed", "The gateway limits uploads by now.")
    assert "removed" in {each["session_id"] for each in timeline["events"]}


@pytest.mark.parametrize("query", ["retryBudget", "is retryBudget fine?", "add a test for retryBudget"])
async def test_any_other_question_about_a_name_is_left_to_the_ranking(tmp_path, query):
    async with opened(tmp_path, *history()) as ask:
        assert await ask.ids(query, limit=1) == ["review"]


async def test_code_that_a_tool_had_shown_before_was_not_written_there(tmp_path):
    read = talk("read", "Look.", call("cat old.go"), output(NEW), at=day(0))
    async with opened(tmp_path, read, *history()) as ask:
        assert "event" not in await ask.top(LINE)


async def test_the_writer_is_not_shown_to_itself_or_past_a_filter(tmp_path):
    async with opened(tmp_path, *history()) as ask:
        assert "wrote" not in await ask.ids(LINE, caller=Caller(session_id="wrote"))
        assert "wrote" not in await ask.ids(LINE, project="elsewhere")
