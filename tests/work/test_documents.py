"""Plans, subagents' reports and written prose answer questions, and say what they are."""

import pytest

from archive_kit import Archive
from hook_kit import GATEWAY, context
from session_recall.model.passage import Genre, tool_genre
from session_recall.work.documents import is_document, label_of
from work_kit import Work, search

FACT = "The kiln thermostat is polled every nine seconds, because the probe is slow to settle."
FILLER = "\n\n".join(f"Part {n}. " + "The shelves were counted and put back. " * 12 for n in range(12))
DOCUMENT = f"{FILLER}\n\n{FACT}\n\n{FILLER}"
QUESTION = "is the dusted kiln thermostat in the shop polled in seconds for the probe"


def busy(home, **where):
    """Return a session that says much about the kiln, beside files that have all the question's words."""
    work = Work(home, "kiln", **where)
    for n in range(35):
        work.use("Read", f"kiln.thermostat.polled({n})", file_path=f"/w/part{n}.py")
    for n in range(8):
        work.ask(
            f"Look at the kiln thermostat again, round {n}. " + "It is the one at the back of the shop. " * 10
        )
        work.answer(
            f"The kiln thermostat was polled and dusted in round {n}. "
            + "There is not much to say of it. " * 12
        )
    return work


def quoted(**arguments):
    return [each for each in search(QUESTION, **arguments).results[0].passages if FACT in each.text]


def test_a_fact_deep_in_a_plan_is_quoted_as_a_plan(home):
    busy(home).use("ExitPlanMode", "User has approved your plan.", plan=DOCUMENT).answer("Done.")
    assert [(each.role, each.kind, each.path) for each in quoted()] == [("tool", "plan", None)]


def test_a_fact_deep_in_a_report_is_quoted_as_a_report(home):
    busy(home).use("Task", DOCUMENT, prompt="Look around.").answer("Done.")
    assert [each.kind for each in quoted()] == ["report"]
    assert FACT not in str(search(QUESTION, role_filter="user,assistant"))


def test_a_fact_deep_in_a_written_document_is_quoted_with_its_file(home):
    work = busy(home)
    work.use("Write", "File created.", file_path=f"{work.project}/docs/heat.md", content=DOCUMENT)
    assert [(each.kind, each.path) for each in quoted()] == [(None, "docs/heat.md")]
    for chars in range(1_000, 3_000, 130):
        assert len(search(QUESTION, max_chars=chars).to_json()) <= chars


def test_text_that_an_edit_took_out_is_no_answer(home):
    busy(home).use(
        "Edit", "Updated.", file_path="/w/heat.md", old_string=DOCUMENT, new_string="See the wiki."
    )
    assert quoted() == []


def test_a_document_that_repeats_the_words_does_not_outweigh_a_turn_that_says_them(home):
    Work(home, "said").ask("Is it set?").answer(FACT)
    report = "\n\n".join(f"Part {n}. {FACT} " + "The shelves were put back. " * 14 for n in range(60))
    Work(home, "reported").ask("Is it set?").use("Task", report, prompt="Look.").answer(
        "It is, and all is well."
    )
    assert [each.session_id for each in search("probe thermostat seconds kiln").results] == [
        "said",
        "reported",
    ]


def test_the_prompt_hook_says_that_it_quotes_a_plan(home):
    Work(home, "kiln", project=GATEWAY).ask("Plan it.").use("ExitPlanMode", "Approved.", plan=FACT)
    Archive().sync()
    assert f"tool (plan): plan: {FACT}" in context(
        "prompt", prompt="Why did we poll the kiln thermostat probe?"
    )


FETCHED = (
    "<task_id>a1</task_id>\n\n<task_type>{}</task_type>\n\n<status>{}</status>\n\n<output>\nAll is well."
)


@pytest.mark.parametrize(
    ("kind", "tool", "text", "label"),
    [
        ("call", "exit_plan_mode", "plan: Do it.", "plan"),
        ("result", "ExitPlanMode", "User has approved your plan.", None),
        ("result", "delegate_task", "summary: One sequence lags.", "report"),
        ("call", "Task", "prompt: Look around.", None),
        ("result", "Agent", "Async agent launched successfully.", None),
        ("result", "TaskCreate", "Task #1 created", None),
        ("result", "TaskOutput", FETCHED.format("local_agent", "completed"), "report"),
        ("result", "TaskOutput", FETCHED.format("local_agent", "running"), None),
        ("result", "TaskOutput", FETCHED.format("local_bash", "completed"), None),
    ],
)
def test_plans_and_reports_are_told_from_the_rows_around_them(kind, tool, text, label):
    assert label_of(kind, tool, text) == label


@pytest.mark.parametrize(
    ("tool", "files", "text", "expected"),
    [
        ("write_file", "/w/README.MD", "content: Hello.", True),
        ("apply_patch", "notes.rst", "*** Begin Patch\n*** Add File: notes.rst\n+Hello.", True),
        ("apply_patch", "notes.md\nmain.py", "*** Begin Patch\n+Hello.", False),
        ("Edit", "a.md", f"old_string: {FILLER}\nnew_string: {FILLER}\n{FACT}", True),
        (
            "apply_patch",
            "a.md",
            "*** Begin Patch\n" + "".join(f"-- Old item number {n}\n" for n in range(30)),
            False,
        ),
        (
            "replace_in_file",
            "a.md",
            f"diff: ------- SEARCH\n{FILLER}\n=======\nGone.\n+++++++ REPLACE",
            False,
        ),
        ("replace_in_file", "a.md", f"diff: ------- SEARCH\nSoon.\n=======\n{FILLER}\n+++++++ REPLACE", True),
        ("Write", "requirements.txt", "content: numpy", False),
        ("Read", "README.md", "file_path: README.md", False),
        ("str_replace_editor", "README.md", "command: view\npath: README.md", False),
    ],
)
def test_only_an_edit_that_adds_to_files_of_prose_is_a_document(tool, files, text, expected):
    assert is_document("call", tool, files, text) is expected


def test_a_card_names_the_plan_that_ends_a_conversation(home):
    work = Work(home, "s").ask("Plan the firing.")
    work.use(
        "ExitPlanMode", "The user doesn't want to proceed.", True, plan=f"# Plan: Poll the kiln\n\n{FACT}"
    )
    assert search().results[0].unfinished[1:] == ["Ends with a plan: Poll the kiln"]
    work.run("make kiln", "Built.")
    assert search().results[0].unfinished[1:] == []


def test_a_plan_that_was_sent_back_is_not_quoted_from_its_draft(home):
    work = busy(home).use("Write", "Created.", file_path="/u/.claude/plans/kiln.md", content=DOCUMENT)
    remark = "The user doesn't want to proceed with this tool use. So the user said:\nNo, push it."
    work.use("ExitPlanMode", remark, True, plan=DOCUMENT)
    assert [(each.kind, each.failed) for each in quoted()] == [("plan", True)]


def test_a_part_of_an_edit_says_that_it_starts_in_what_was_replaced(home):
    work = Work(home, "kiln", project=GATEWAY).ask("Update it.")
    old, new = f"{FILLER}\n\n{FACT}\n\n{FILLER}", f"{FILLER}\n\nThe oven damper is shut at night.\n\n{FILLER}"
    work.use("Edit", "Updated.", file_path=f"{GATEWAY}/heat.md", old_string=old, new_string=new)
    assert [(each.kind, each.path) for each in quoted()] == [("replaced", "heat.md")]
    assert {each.kind for each in search("shelves counted").results[0].passages if FACT not in each.text} == {
        None
    }
    assert search("oven damper").results[0].passages[0].kind is None
    recalled = context("prompt", prompt="Why did we poll the kiln thermostat probe?")
    assert "tool (replaced) (heat.md): " in recalled


def test_an_error_is_no_report_and_a_report_on_a_refusal_is_no_failure(home):
    work = Work(home, "s").ask("Look.").use("Task", "No agent is named walrus.", True, prompt="Go.")
    work.use("Task", "The user cancelled the walrus upload twice.", prompt="Count walrus uploads.")
    shown = {each.text: (each.kind, each.failed) for each in search("walrus").results[0].passages}
    assert shown["No agent is named walrus."] == (None, True)
    assert shown["The user cancelled the walrus upload twice."] == ("report", None)
    assert shown["prompt: Count walrus uploads."] == (None, None)


def test_another_agents_plan_is_marked_if_it_was_refused(home):
    Work(home, "s").ask("Plan it.").use("exit_plan_mode", "The user rejected this.", plan=FACT)
    assert [(each.kind, each.failed) for each in quoted()] == [("plan", True)]


def test_a_to_do_list_is_no_file_although_it_is_written():
    assert tool_genre("call", "TodoWrite", "todos: content: Weigh the walrus") == Genre.COMMAND
