"""Code leads to the edit that wrote or removed it, with the request and what was said of it."""

import pytest

from histories import call, day, opened, output, said, talk
from session_recall import Caller
from session_recall.work.edits import sides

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
    [
        LINE,
        NEW,
        NEW.replace("\n", "\r\n"),
        f"why did we add `{LINE}`?",
        "who wrote the function retryBudget?",
        f"```go\n{NEW}\n```",
    ],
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


@pytest.mark.parametrize(
    "query",
    [
        "why did we not add retryBudget?",
        "why did we add retryBudget last week?",
        "what error did we hit after we added retryBudget?",
        f"q := zebra()\n{LINE}\nlaunchRocket()",
    ],
)
async def test_more_than_the_edit_has_does_not_lead_to_it(tmp_path, query):
    async with opened(tmp_path, *history()) as ask:
        assert "event" not in await ask.top(query)


async def test_a_document_that_quotes_a_command_did_not_write_it(tmp_path):
    command = "kubectl rollout restart deploy/api --namespace=prod"
    noting = call(f"file_path: /w/NOTES.md\ncontent: {command}", "Write", ("/w/NOTES.md",))
    ran = talk("ran", "Restart it.", f"I ran {command}")
    async with opened(
        tmp_path, ran, talk("noted", "Note it.", noting, output("ok", "Write"), at=day(2))
    ) as ask:
        assert (await ask.ids(command))[0] == "ran"


async def test_a_timeline_keeps_a_verb_that_is_no_question(tmp_path):
    runs = [call(f"command: psql -c '{verb} FROM user_sessions'", "Bash") for verb in ("DELETE", "SELECT id")]
    async with opened(
        tmp_path, talk("s", "Go", runs[0], output("ok", "Bash"), runs[1], output("ok", "Bash"))
    ) as ask:
        assert (await ask("DELETE FROM user_sessions", mode="timeline"))["total"] == 1


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("old_string: a\nnew_string: b", (["a"], ["b"])),
        ("new_string: b\nold_string: a", (["a"], ["b"])),
        ("old_string: a", (["a"], [])),
        ("content: b", ([], ["b"])),
        ("edits: old_string: a\nnew_string: b\nold_string: c\nnew_string: d", (["a", "c"], ["b", "d"])),
        ("*** Update File: x.go\n@@\n-a\n+b\n c", (["a"], ["b"])),
    ],
)
def test_the_sides_of_an_edit_are_told_apart(arguments, expected):
    assert tuple(map(str.split, sides(f"file_path: x.go\n{arguments}"))) == expected
