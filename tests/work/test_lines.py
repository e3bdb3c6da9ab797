"""A value, a message or a comment is quoted from the code that was written, though no turn has it."""

import pytest

from source_fixtures import START, iso
from work_kit import Work, search

LINES = "# The kiln cooling delay keeps the glaze from cracking.\nCOOLING_DELAY = 45"
OTHER = "\n".join(f"def shelf_{n}():\n    return {n}" for n in range(80))
QUESTION = "what delay did we give the kiln for cooling?"
PATH = "/w/shop/firing.py"


@pytest.fixture
def work(home):
    """The question's words are common in files, so that the ranking does not look them up there."""
    work = Work(home, "kiln").ask("Give the kiln a delay for cooling.")
    for n in range(35):
        work.use("Read", f"kiln cooling delay {n}", file_path=f"/w/shop/part{n}.py")
    return work


def write(work, path=PATH, failed=False):
    return work.use("Write", "Done.", failed, file_path=path, content=f"{OTHER}\n{LINES}\n{OTHER}")


def quoted(**arguments):
    return [each for each in search(QUESTION, **arguments).results[0].passages if "= 45" in each.text]


def test_a_few_lines_are_quoted_with_their_file(work):
    write(work).answer("It is in place.")
    (lines,) = quoted()
    assert lines.text.startswith(LINES) and len(lines.text) <= 300 and lines.path == "firing.py"
    assert quoted(role_filter="user,assistant") == quoted(before=iso(START + 600)) == []


def test_they_are_quoted_within_the_session_and_in_guided_mode_too(work):
    write(work).answer("It is in place.")
    (lines,), top = quoted(), search(QUESTION).results[0]
    assert quoted(session_id=top.session_id, mode="fast") == [lines]
    for named in (
        {"mode": "guided"},
        {"session_id": top.session_id},
        {"around_message_id": top.match_message_id},
    ):
        assert lines in search(QUESTION, **named).windows[0].passages


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Edit", {"file_path": PATH, "old_string": OTHER, "new_string": f"{OTHER}\n{LINES}"}),
        (
            "replace_in_file",
            {"path": PATH, "diff": f"------- SEARCH\npass\n=======\n{LINES}\n+++++++ REPLACE"},
        ),
        (
            "apply_patch",
            {"input": f"*** Begin Patch\n*** Update File: {PATH}\n-pass\n+" + LINES.replace("\n", "\n+")},
        ),
    ],
)
def test_each_form_of_edit_counts(work, tool, arguments):
    work.use(tool, "Done.", **arguments)
    assert len(quoted()) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"old_string": "COOLING_DELAY = 45", "new_string": "COOLING_DELAY = 90"},
        {"content": OTHER},
        {"old_string": LINES},
        {"old_string": "DELAY = 45", "new_string": "DELAY = 90"},
        {"old_string": "COOLING_DELAY = 45", "new_string": "# COOLING_DELAY = 45"},
    ],
    ids=["changed", "rewritten", "deleted", "in part", "commented out"],
)
def test_lines_that_the_session_took_out_again_are_not_quoted_as_written(work, arguments):
    write(work).use("Edit", "Done.", file_path=PATH, **arguments)
    assert quoted() == []


@pytest.mark.parametrize("arguments", [{"failed": True}, {"path": "/w/shop/tests/firing.py"}])
def test_a_failed_edit_or_a_test_is_not_quoted(work, arguments):
    write(work, **arguments)
    assert quoted() == []


@pytest.mark.parametrize(
    ("command", "stands"),
    [
        ("rm firing.py", False),
        ("cd shop && git checkout -- ./firing.py", False),
        ("git restore --staged firing.py", True),
    ],
)
def test_lines_go_with_a_file_that_a_command_discards(work, command, stands):
    write(work).run(command, "ok")
    assert bool(quoted()) is stands


def test_lines_keep_to_the_branch_that_is_asked_for(work):
    write(work.on("cooling")).on("main").ask("Back to it.")
    assert quoted(branch="cooling") and not quoted(branch="main")
