"""What was refused, or no longer stands, is not shown as done."""

import pytest

from archive_kit import Archive
from histories import HOUR, START, call, opened, output, said, talk
from hook_kit import GATEWAY, context
from web_kit import visiting, words
from work_kit import Work, search

REFUSAL = "The user doesn't want to proceed with this tool use."
PUSH = "git push --force origin walrus-tusk-ledger"


@pytest.mark.parametrize("is_flagged", [True, False])
def test_a_passage_says_that_its_command_or_edit_was_refused(home, is_flagged):
    work = Work(home, "veto").ask("Tidy up.").call("a", "Bash", command="git push origin walrus")
    work.call("b", "Bash", command="git log walrus").result("b", "Add tusks").result(
        "a", REFUSAL, failed=is_flagged
    )
    work.call("c", "Write", file_path="/w/zoo.py", content="walrus = 1").result(
        "c", REFUSAL, failed=is_flagged
    )
    work.answer("I left it.")
    passages = search("walrus", role_filter="tool").results[0].passages
    failed = {word: each.failed for word in ("push", "log", "zoo") for each in passages if word in each.text}
    assert failed == {"push": True, "log": None, "zoo": True}


async def test_calls_without_ids_are_marked_by_the_order_of_their_results(tmp_path):
    calls = call("rm -rf walrus"), call("make walrus")
    turns = "Tidy up.", *calls, output("The user rejected this."), output("Built."), "Done in part."
    async with opened(tmp_path, talk("a", *turns)) as ask:
        passages = (await ask.top("walrus", role_filter="tool"))["passages"]
    assert [each["text"] for each in passages if each.get("failed")] == ["rm -rf walrus"]


@pytest.mark.parametrize(("printed", "is_quoted"), [("417", True), ("417 " * 60, False)])
def test_a_command_comes_with_its_output_if_that_is_brief(home, printed, is_quoted):
    Work(home, "count").ask("How many?").run("ls walrus/tusks | wc -l", printed).answer("Enough.")
    texts = [each.text for each in search("count of walrus tusks").results[0].passages]
    assert "wc -l" in texts[0] and (printed in texts) is is_quoted


async def test_an_output_is_never_quoted_without_its_command(tmp_path):
    runs = [
        row for n in range(30) for row in (call(f"count walrus tusks {n} " + "--all " * 40), output(f"n={n}"))
    ]
    async with opened(tmp_path, talk("a", "Count.", *runs, "Done.")) as ask:
        passages = (await ask.top("walrus tusks"))["passages"]
    outputs = [each["id"] for each in passages if each["text"].startswith("n=")]
    assert outputs and {each - 1 for each in outputs} <= {each["id"] for each in passages}


def test_two_commands_that_print_the_same_each_come_with_it(home):
    work = Work(home, "count").ask("How many?").run("ls walrus/tusks | wc -l", "0")
    work.run("ls walrus/old/tusks | wc -l", "0").answer("None.")
    assert [each.text for each in search("walrus tusks").results[0].passages].count("0") == 2


@pytest.fixture(
    params=[(REFUSAL, True), ("Exit code 1\nIt went wrong.", False)], ids=["refused", "unflagged"]
)
def refused(home, request):
    Work(home, "veto", project=GATEWAY).ask("Ship it.").run(PUSH, *request.param).answer("I left it.")


def test_a_window_on_a_refused_call_names_its_result(refused):
    passage = search(PUSH).results[0].passages[0]
    (window,) = search(around_message_id=passage.id, window=0).windows
    assert f"refused: its result is message {passage.id + 1}" in window.warning


def test_an_extract_marks_a_refused_call(refused):
    assert f"Bash call (failed): command: {PUSH}" in search(PUSH, mode="summary").results[0].summary


def test_the_prompt_hook_marks_a_refused_call(refused):
    Archive().sync()
    recalled = context("prompt", prompt="Did we force push to origin walrus-tusk-ledger?")
    assert f"tool (failed): command: {PUSH}" in recalled


async def test_the_page_marks_a_refused_call(tmp_path):
    async with visiting(tmp_path, [talk("a", "Ship it.", call(PUSH), output(REFUSAL), "I left it.")]) as http:
        listed = (await http.get("/parts/list", params={"q": "walrus", "tools": 1})).text
    assert "failed git push" in words(listed)


@pytest.mark.parametrize(
    ("remark", "failed"), [(" To tell you how to proceed, the user said:\nNo.", True), ("", None)]
)
def test_a_plan_is_marked_only_if_it_was_sent_back_with_a_remark(home, remark, failed):
    Work(home, "plan").ask("Plan it.").use("ExitPlanMode", REFUSAL + remark, True, plan="Weigh the walrus.")
    passages = search("walrus").results[0].passages
    assert [each.failed for each in passages if "walrus" in each.text] == [failed]


def test_a_card_leaves_out_a_commit_that_was_amended(home):
    work = Work(home, "amend").ask("Commit.").commit("aaa1111", "Sync").commit("bbb2222", "Sync")
    work.run("git commit --amend --no-edit", "[main ccc3333] Sync\n 1 file changed").answer("Done.")
    assert search().results[0].commits == ["ccc3333 Sync", "aaa1111 Sync"]


def test_a_refused_call_of_any_tool_is_marked_but_a_declined_question_is_not(home):
    work = (
        Work(home, "s").ask("File it.").use("mcp__linear__create_issue", REFUSAL, True, title="Walrus issue")
    )
    work.use("AskUserQuestion", REFUSAL, True, question="Which walrus?").answer("I left it.")
    passages = search("walrus").results[0].passages
    assert {each.text: each.failed for each in passages if "alrus" in each.text} == {
        "title: Walrus issue": True,
        "question: Which walrus?": None,
    }


def test_a_refusal_is_marked_among_many_calls_made_together(home):
    work = Work(home, "s").ask("Tidy up.")
    for n in range(30):
        work.call(f"c{n}", "Bash", command=f"git push origin walrus{n}x")
    for n in range(30):
        work.result(f"c{n}", REFUSAL, failed=True)
    assert search("walrus0x", role_filter="tool").results[0].passages[0].failed


async def test_a_polled_command_comes_with_its_last_output(tmp_path):
    running, ended = "Process running with session ID 7\nOutput:", "Process exited with code 0\nOutput:\n417"
    rows = [call("du -s walrus/tusks", "exec_command"), output(running, "exec_command")]
    for printed in (running, running, running, ended):
        rows += [call("session_id: 7", "write_stdin"), output(printed, "write_stdin")]
    for row in (rows[0], *rows[1::2]):
        row.call_id = "du"
    async with opened(tmp_path, talk("a", "Count.", *rows, "Done.")) as ask:
        passages = (await ask.top("walrus tusks"))["passages"]
    assert [each["text"] for each in passages[:2]] == ["du -s walrus/tusks", ended]


async def test_each_output_follows_its_own_command(tmp_path):
    runs = call("grep -c walrus tusks"), output("7 walrus"), call("grep -c walrus tusks -r"), output("0")
    async with opened(tmp_path, talk("a", "Count.", *runs, "Done.")) as ask:
        texts = [each["text"] for each in (await ask.top("grep walrus tusks"))["passages"]]
    assert {*zip(texts[:4:2], texts[1:4:2], strict=True)} == {
        ("grep -c walrus tusks", "7 walrus"),
        ("grep -c walrus tusks -r", "0"),
    }


async def test_no_output_or_reaction_is_added_from_beyond_the_dates(tmp_path):
    late = START + 2 * HOUR
    counted = talk("a", "Count.", call("ls walrus | wc -l"), said("tool", "417", late, kind="result"))
    claimed = talk("b", "Mend it.", "The walrus is fixed.", said("user", "No, still broken.", late))
    async with opened(tmp_path, counted, claimed) as ask:
        for before, is_quoted in (("2025-03-03T10:00", False), ("2025-03-04", True)):
            quoted = str([each["passages"] for each in (await ask("walrus", before=before))["results"]])
            assert ["417" in quoted, "still broken" in quoted] == [is_quoted] * 2


def test_a_call_that_is_made_again_after_a_rewind_has_its_own_result(home):
    work = Work(home, "s").ask("Hello there.").answer("Hello.")
    work.ask("Ship it.").commit("aaa1111", "Walrus").run(PUSH, "Everything up-to-date").answer("Pushed.")
    Archive().sync()
    work.say("Ship it, but ask first.", role="user", after="s-1")
    work.commit("bbb2222", "Walrus").run(PUSH, REFUSAL, True).answer("I left it.")
    assert search(PUSH).results[0].passages[0].failed
    assert search().results[0].commits == ["bbb2222 Walrus"]
    Archive().check()
