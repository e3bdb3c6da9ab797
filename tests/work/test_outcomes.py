"""What the record claims about a failure: that it was resolved, or that it still stands."""

import pytest

from archive_kit import Archive
from histories import call, compaction, day, opened, output, said, talk
from session_recall import Caller
from work_kit import Work, synced

FAILURE = "Exit code 1\nthe walrus is missing"
COMMIT = 'git commit -m "Add the walrus"'
BACKGROUNDED = "Command running in background with ID: b1."


@pytest.mark.parametrize(
    ("rerun", "printed", "has_passed"),
    [
        ("npm test", "all fine", True),
        ("npm test | tail -3", "all fine", True),
        ("npm test | grep FAIL", "", True),
        ("npm test | grep pass", "9 passed", True),
        ("npm test | head", "All checks passed!", True),
        ("npm test | head", "[lint] 0 issues.", True),
        ("npm test | grep Ran", "Ran 9 tests", False),
        ("npm test 2>&1 | head -2", "starting\nloading", False),
        ("npm test", BACKGROUNDED, False),
        ("npm test", "Chunk ID: 1\nWall time: 10 seconds\nProcess running with session ID 7\nOutput:", False),
    ],
)
def test_only_a_rerun_whose_end_was_seen_resolves_an_error(home, rerun, printed, has_passed):
    Work(home, "s").ask("Go").run("npm test", FAILURE, failed=True).run(rerun, printed).answer("So it is.")
    archive = synced()
    (error,) = archive.search("walrus", mode="timeline").events
    assert (error.resolution is not None) == has_passed
    assert archive.search().results[0].unfinished is None


async def test_a_rerun_whose_output_a_compaction_took_resolves_nothing(tmp_path):
    run = [call("npm test"), output(FAILURE), call("npm test"), compaction("So far: tests.")]
    async with opened(tmp_path, talk("s", "Go", *run, said("assistant", "So it is."))) as ask:
        (error,) = (await ask("walrus", mode="timeline"))["events"]
    assert error["kind"] == "error"
    assert "resolution" not in error


@pytest.mark.parametrize(
    ("failed", "later", "still_fails"),
    [
        ("timeout 5 go test ./...", "go test ./pay", False),
        ("pytest", "uv run pytest -x", False),
        ("git fetch && git merge origin/main", "git commit --no-edit", False),
        ("go test ./...", "go build ./...", True),
        ("npm ci && npm test", "npm ci", True),
        ("go test ./...", COMMIT, True),
        ("pytest && ruff check .", "ruff check .", True),
        ("npm --prefix web test", "npm install", True),
        ("cargo test", "cargo --version", True),
        ("pytest -q", "pip install pytest", True),
        ("python3 build.py", "python3 -c 'print(1)'", True),
        ("cargo test", "git commit -am 'cargo test still fails'", True),
        ("git stash && make lint; git stash pop", "git stash drop", True),
    ],
)
def test_a_command_still_fails_unless_it_was_run_again_in_some_form(home, failed, later, still_fails):
    Work(home, "s").ask("Go").run(failed, FAILURE, failed=True).run(later, "done").answer("So it is.")
    assert synced().search().results[0].unfinished == (
        [f"Failed and not run again: {failed}"] if still_fails else None
    )


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        (f"{COMMIT} | tail", "ruff.........Failed\n- hook id: ruff"),
        (f"{COMMIT} | tail", "husky - pre-commit script failed (code 1)"),
        (COMMIT, BACKGROUNDED),
        (COMMIT, f"Permission to use Bash with command {COMMIT} has been denied."),
        (f"python3 - <<EOF\nprint('{COMMIT}')\nEOF", ""),
        (f"cat > release.sh <<'EOF'\nset -e\n{COMMIT}\nEOF", ""),
    ],
)
def test_a_commit_that_was_rejected_unfinished_or_only_written_down_is_none(home, command, printed):
    Work(home, "s").ask("Go").run(command, printed).answer("So it is.")
    assert synced().search().results[0].commits is None


def test_a_refusal_of_git_stands_only_until_it_is_tried_again_or_answered_for(home):
    Work(home, "open").ask("Go").run(f"git add a && {COMMIT}", FAILURE, failed=True).run(
        "git -C x add b", "ok"
    )
    Work(home, "again").ask("Go on").run(f"git add a && {COMMIT}", FAILURE, failed=True).run(COMMIT, "ok")
    Work(home, "told").ask("Do").run(COMMIT, FAILURE, failed=True).answer("A hook had made the commit.")
    failing = [
        card.session_id
        for card in synced().search().results
        if "Failed and not run again" in str(card.unfinished)
    ]
    assert failing == ["open"]


def test_a_commit_after_a_written_script_is_one(home):
    Work(home, "s").ask("Go").run(f"cat > a.txt <<EOF\ntusk\nEOF\n{COMMIT} -q").answer("So it is.")
    assert synced().search().results[0].commits == ["Add the walrus"]


def test_what_is_typed_during_work_is_on_that_works_branch_and_a_bare_command_is_no_request(home):
    work = (
        Work(home, "s")
        .on("first")
        .ask("Add the walrus")
        .run("make")
        .on(None)
        .ask("Give it tusks")
        .ask("/model")
    )
    work.on("first").answer("It has tusks.").on("second").ask("Now the seal").answer("Done.")
    listed = synced().search(mode="timeline", branch="first").events
    assert [(each.text, each.outcome) for each in listed] == [
        ("Add the walrus", None),
        ("Give it tusks", "It has tusks."),
    ]


def test_an_error_beside_the_answer_is_not_what_the_query_is_about(home):
    work = Work(home, "s").ask("How is the walrus fed?").answer("The walrus is fed clams by the keeper.")
    work.run("make", "Exit code 1\nunused variable: walrus clams, try sea-ice", failed=True).answer(
        "So it is."
    )
    archive = synced()
    (result,) = archive.search("walrus clams keeper").results
    assert "tool" in {passage.role for passage in result.passages[:3]}
    assert result.event is None
    assert archive.search("unused variable walrus clams, try the sea-ice").results[0].event.kind == "error"


def test_aiders_answer_closes_a_request_although_its_edit_and_commit_follow(home):
    lines = ["# aider chat started at 2025-03-03 09:00:00", "#### Round the tax  ", "The tax is now rounded."]
    lines += ["> Applied edit to tax.py  ", "> Commit 4f2a9c1 Round the tax  "]
    (history := home / ".aider.chat.history.md").write_text("\n\n".join(lines) + "\n")
    (archive := Archive()).add(history)
    (card,) = archive.search().results
    assert (card.outcome, card.commits, card.unfinished) == (
        "The tax is now rounded.",
        ["4f2a9c1 Round the tax"],
        None,
    )


def test_a_timeline_tells_errors_apart_by_their_code_and_says_that_a_date_is_no_filter(home):
    work = Work(home, "s").ask("Go")
    for code in (1, 137, 1):
        work.run("make", f"Exit code {code}\nerror: {code + 2} targets were left", failed=True)
    archive = synced()
    totals = {
        query: archive.search(query, mode="timeline").total
        for query in ("exit code 137", "exit code 9", "error: 9 targets left")
    }
    assert totals == {"exit code 137": 1, "exit code 9": 0, "error: 9 targets left": 3}
    assert archive.search("targets left (0.22s) 12:00:01", mode="timeline").total == 3
    hint = archive.search("targets left on May 4 2025", mode="timeline").hint
    assert "after=2025-05-04 and before=2025-05-05" in hint


async def test_asking_how_often_an_error_came_is_not_a_further_time(tmp_path):
    earlier = talk("earlier", "Build it", call("make"), output("Exit code 1\nENOSPC"))
    async with opened(tmp_path, earlier, talk("live", "How often did ENOSPC come up", at=day(1))) as ask:
        totals = [
            (await ask("ENOSPC", mode="timeline", caller=caller))["total"]
            for caller in (None, Caller(session_id="live"))
        ]
    assert totals == [2, 1]


def test_the_commits_of_one_command_keep_their_order(home):
    printed = "[main 2222222] First\n[main 9999999] Second\n[main 5555555] Third"
    Work(home, "s").ask("Go").run("git cherry-pick a b c", printed).answer("So it is.")
    assert synced().search().results[0].commits == ["5555555 Third", "9999999 Second", "2222222 First"]


@pytest.mark.parametrize(
    ("printed", "kind"),
    [
        ("cat: illegal option -- A\nusage: cat [file ...]", "error"),
        ("bash: line 1: cat: command not found", "error"),
        ("(eval):1: no matches found: walrus*", "error"),
        ("Notes\ncat: illegal option -- A", "command"),
    ],
)
def test_a_command_that_never_started_has_failed_even_behind_a_pipe(home, printed, kind):
    Work(home, "s").ask("Go").run("cat -A walrus* | head", printed).answer("So it is.")
    assert [each.kind for each in synced().search("walrus", mode="timeline").events] == [kind]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ("   98b484b..04ef02a  walrus -> walrus", "command"),
        (
            " ! [rejected] a -> a\nerror: failed to push some refs\nTo me:shop\n * [new branch] b -> b",
            "error",
        ),
        (" * [new branch]      walrus -> walrus", "command"),
        (" ! [rejected]        walrus -> walrus (fetch first)", "error"),
        ("   98b484b..04ef02a  walrus -> walrus\nerror: failed to push some refs", "error"),
    ],
)
def test_what_a_hook_logs_before_a_push_goes_through_is_no_failure(home, answer, kind):
    printed = f"error: API request failed\nTo git.example:me/shop.git\n{answer}"
    Work(home, "s").ask("Go").run("git push origin walrus", printed).answer("So it is.")
    assert [each.kind for each in synced().search("walrus", mode="timeline").events] == [kind]


@pytest.mark.parametrize(
    ("query", "is_said"), [("walrus ledger", True), ('"walrus ledger"', False), ("", False)]
)
def test_a_timeline_says_that_it_counts_words_and_not_a_topic(home, query, is_said):
    Work(home, "s").ask("Mend the walrus ledger.").answer("Done.")
    reply = synced().search(query, mode="timeline")
    assert reply.total == 1 and ("not all the work on a topic" in (reply.hint or "")) is is_said
