"""A command that failed is marked, and the one that worked in its place is given."""

import pytest

from work_kit import Work, search

WRONG, RIGHT = "tar -cf backup.tar --zst shop", "tar -cf backup.tar --zstd shop"
COMPLAINT = "Exit code 2\ntar: unrecognized option"


@pytest.fixture
def work(home):
    return Work(home, "backup", project="/w/shop").ask("Back the shop up.").run(WRONG, COMPLAINT, failed=True)


def test_an_error_comes_with_the_changed_command_that_worked(work):
    work.run(WRONG.replace("zst", "zs"), "Exit code 2\ntar: ambiguous", failed=True).run(RIGHT).answer(
        "Saved."
    )
    event = search("unrecognized option").results[0].event
    assert (event.command, event.retry, event.resolution) == (WRONG, RIGHT, None)
    (window,) = search(around_message_id=event.retry_id, window=1).windows
    assert [RIGHT in each.content for each in window.messages if each.anchor] == [True]
    assert "role_filter" in window.warning


@pytest.mark.parametrize(
    "then",
    [
        lambda work: work.run("git status").run(RIGHT),
        lambda work: work.edit("backup.sh").run(RIGHT),
        lambda work: work.answer("It failed.").ask("Try something else.").run(RIGHT),
        lambda work: work.run(f"{WRONG} 2>&1 | tail -3"),
    ],
    ids=["another command", "an edit", "a new request", "the same line"],
)
def test_what_follows_something_else_is_no_retry(work, then):
    then(work).answer("Saved.")
    assert search("unrecognized option").results[0].event.retry is None


def test_a_call_that_was_sent_along_is_no_retry(home):
    work = (
        Work(home, "both").ask("Back up.").call("a", "Bash", command=WRONG).call("b", "Bash", command=RIGHT)
    )
    work.result("a", COMPLAINT, failed=True).result("b", "tar: done").answer("Saved.")
    assert search("unrecognized option").results[0].event.retry is None


def test_a_pass_with_the_changes_stashed_resolves_nothing(home):
    work = Work(home, "lint").ask("Lint it.").run("make lint", "Exit code 1\nunused walrus", failed=True)
    work.run("git stash && make lint && git stash pop", "ok").edit("zoo.py").run("make lint", "ok").answer(
        "Done."
    )
    assert "Edited zoo.py" in search("unused walrus").results[0].event.resolution


def test_a_passage_says_that_its_command_failed(work):
    work.run(RIGHT, "tar: done").answer("Saved.")
    passages = search("tar", role_filter="tool").results[0].passages
    assert {each.text.split("\n")[0].removeprefix("command: "): each.failed for each in passages} == {
        WRONG: True,
        "Exit code 2": True,
        RIGHT: None,
        "tar: done": None,
    }
