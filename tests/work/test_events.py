"""Which events a transcript gives."""

import random

import pytest

from archive_kit import Archive
from session_recall.text.repositories import named
from session_recall.work import commands, git, tools, turns
from session_recall.work.events import REACH
from work_kit import Work

REFUSAL = "The user doesn't want to proceed with this tool use."
HEREDOC = "git add -A && git commit -q -m \"$(cat <<'EOF'\nFix the tax\n\nAt length.\nEOF\n)\""


def recorded(*kinds):
    archive = Archive()
    archive.sync()
    archive.check()
    rows = archive.rows("SELECT kind, key, text FROM events ORDER BY session, position, number")
    return [row[1:] if len(kinds) == 1 else row for row in rows if row[0] in kinds]


@pytest.mark.parametrize("label", ["", "output: ", "query: git push \\\n  origin\nresult: "])
def test_the_first_line_of_an_output_counts_behind_its_fields_name(home, label):
    work = Work(home, "s").ask("Go").run("git push", f"{label}To example.com:a/b.git")
    work.run("go test ./... | tail", f"{label}--- FAIL: TestTax")
    assert [kind for kind, _, _ in recorded("push", "error")] == ["push", "error"]


def test_reads_and_failed_refused_or_waiting_edits_are_not_edits(home):
    work = Work(home, "s", project="/w").ask("Go").use("Read", "error: text", file_path="/w/read.py")
    work.edit("failed.py", "<tool_use_error>String not found</tool_use_error>", failed=True)
    work.edit("refused.py", REFUSAL, failed=True).edit("flagged.py", "No room", failed=True).edit("Done.py")
    work.use("str_replace_editor", "text", command="view", path="/w/viewed.py")
    work.call("last", "Write", file_path="/w/waiting.py", content="x")
    assert recorded("edit") == [("/w/Done.py", "")]
    work.result("last", "File created")
    assert [path for path, _ in recorded("edit")] == ["/w/Done.py", "/w/waiting.py"]


def test_results_that_come_out_of_order_or_not_at_all_reach_their_own_calls(home):
    work = Work(home, "s").ask("Go")
    for name in ("quiet", "good", "bad"):
        work.call(name, "Bash", command=f"make {name}")
    work.result("bad", "Exit code 2\nno rule", failed=True).result("good", "ok").answer("Done.")
    assert recorded("command", "error") == [
        ("command", None, "make quiet"),
        ("command", None, "make good"),
        ("error", None, "make bad"),
    ]


@pytest.mark.parametrize(
    ("command", "output", "has_failed"),
    [
        ("pytest | tail -3", "x\n=== 2 failed, 5 passed ===", True),
        ("go test ./... 2>&1 | head", "=== RUN A\n--- FAIL: TestA (0.1s)", True),
        ("make", "Process exited with code 2\nOutput:\nno rule", True),
        ("go vet ./... 2>&1 | head", "# shop\n./pay.go:26:2: declared and not used: key", True),
        ("task lint | tail", "[lint:go] pay.go:26:2: unchecked error", True),
        ("ruff check . | tail -1", "Found 3 errors.", True),
        ("make 2>&1 | tail -1", "make: *** [all] Error 2", True),
        ("go test -v | tail", "pay_test.go:2: as expected: exit status 1\nPASS", False),
        ("go test && make", "PASS\nexit status 1", True),
        ("tsc | tail -2", "Found 1 error in src/a.ts:3\r\n", True),
        ("gradle build | tail", "BUILD FAILED in 3s", True),
        ("mvn test | tail", "[INFO] BUILD FAILURE", True),
        ("vitest run | tail", "x\n      Tests  1 failed | 3 passed (4)", True),
        ("eslint . | tail", "✖ 3 problems (2 errors, 1 warning)", True),
        ("rspec | tail", "12 examples, 1 failure", True),
        ("eslint . | tail", "✖ 1 problem (0 errors, 1 warning)", False),
        ("ruff check --fix .", "Found 1 error (1 fixed, 0 remaining).", False),
        ("./check-data", "Found 3 errors in the input, and skipped them.", False),
        ("make | head -1", "make: *** [all] Broken pipe", False),
        ("docker compose logs", "[api] error: retrying\n[worker-1] FAILED to connect", False),
        ("git commit -am x || git commit -am x", "ruff....Failed\nruff....Passed\n[main abc1234] x", False),
        ("pytest | tail", "=== 7 passed, 0 failed ===", False),
        ("cat ci.log | tail", "x\nFAILED tests/a.py", False),
    ],
)
def test_a_failure_shows_through_a_pipe_but_a_log_that_was_read_is_none(command, output, has_failed):
    assert commands.has_ended_badly(command, output) == has_failed


@pytest.mark.parametrize(
    "logged", ["error: no basket", "fatal: no basket", "Traceback (most recent call last):"]
)
@pytest.mark.parametrize(
    "verdict",
    [
        " 12 pass\n 0 fail",
        "===== 12 passed, 1 skipped in 0.4s =====",
        "Ran 12 tests in 0.4s\n\nOK (skipped=1)",
        "Tests:       12 passed, 12 total",
        "      Tests  12 passed (12)",
        "  12 passing (40ms)",
        "ok  \texample.com/shop\t0.4s",
        "test result: ok. 12 passed; 0 failed",
        "12 examples, 0 failures",
        "[main 1a2b3c4] Keep the basket",
    ],
)
def test_an_error_that_is_logged_on_the_way_to_passing_is_no_failure(logged, verdict):
    assert not commands.has_ended_badly("make check", f"starting\n{logged}\n{verdict}")
    assert commands.has_ended_badly("make check", f"{verdict}\n{logged}")


@pytest.mark.parametrize(
    "rest",
    [
        " 11 pass\n 1 fail",
        "=== 11 passed, 1 error in 0.4s ===",
        "  11 passing\n  1 failing",
        "--- FAIL: TestBasket\nok  \texample.com/shop\t0.4s",
    ],
)
def test_tests_that_pass_beside_one_that_fails_clear_nothing(rest):
    assert commands.has_ended_badly("make check | tail", f"starting\nerror: no basket\n{rest}")


def test_the_complaint_is_the_error_that_stopped_the_command_and_not_one_that_was_logged():
    real = "src/pay.ts(4,9): error TS2304: Cannot find name 'key'."
    assert commands.complaint(f"error: no basket\n 0 fail\nRan 12 tests.\n$ tsc\n{real}", 100) == real
    assert commands.complaint("error: no basket\na\nb\n(fail) pays\n 1 fail", 100) == "(fail) pays 1 fail"
    assert commands.complaint("error: no basket\na\nb\n 1 fail", 100).startswith("error: no basket")


@pytest.mark.parametrize(
    ("command", "output", "has_failed", "made"),
    [
        ("git commit -m x", "[fix/a (root-commit) 1a2b3c4] x", False, [("1a2b3c4", "x", "fix/a")]),
        (
            "git commit -m x && git push",
            "[main 1a2b3c4] x\nerror: failed to push",
            True,
            [("1a2b3c4", "x", "main")],
        ),
        ("git rebase --continue", "[detached HEAD 1a2b3c4] x", False, [("1a2b3c4", "x", None)]),
        (
            "git -C ../a commit -qam 'Fix it' && git rev-parse HEAD",
            "a" * 40,
            False,
            [("a" * 40, "Fix it", None)],
        ),
        (HEREDOC, "", False, [(None, "Fix the tax", None)]),
        (HEREDOC, "the hook failed", True, []),
        ("git commit -m x", "nothing to commit, working tree clean", False, []),
        ('git commit --dry-run -m "x"', "", False, []),
        ("bash <<'EOF'\ngit commit -qm 'x'\nEOF", "", False, [(None, "x", None)]),
        ("printf 'cout << a;\ncout << b;' > a.cpp; git commit -qm 'x'", "", False, [(None, "x", None)]),
        ("cat old.log", "[main 1a2b3c4] x", False, []),
    ],
)
def test_commits(command, output, has_failed, made):
    assert git.commits(command, output, has_failed=has_failed) == made


@pytest.mark.parametrize(
    ("command", "output", "name"),
    [
        ("git log --oneline -2", "9f8e7d6 (HEAD -> main) Fix the tax\n1111111 Older", "9f8e7d6"),
        ("git show", f"commit {'9f' * 20}\nAuthor: A\nDate: B\n\n    Fix the tax", "9f" * 20),
        ("git push", "To example.com:a/b.git\n   1111111..9f8e7d6  main -> main", "9f8e7d6"),
        ("git pull --rebase && git push", "   1111111..9f8e7d6  main -> main", None),
    ],
)
def test_a_quiet_commit_gets_its_hash_from_what_follows(home, command, output, name):
    work = Work(home, "s").ask("Commit").run(HEREDOC).answer("Committed.")
    assert recorded("commit") == [(None, "Fix the tax")]
    work.run(command, output)
    assert recorded("commit") == [(name, "Fix the tax")]


@pytest.mark.parametrize(
    ("call", "line"),
    [
        ("command: bash -lc 'make && ls'\nworkdir: /w", "make && ls"),
        ("description: Try\ncommand: a\nb: c\ntimeout: 5", "a\nb: c"),
        ("cmd: ls", "ls"),
    ],
)
def test_a_command_line_is_told_from_the_other_arguments(call, line):
    assert tools.command_line(call) == line


@pytest.mark.parametrize(
    ("prompts", "subject"),
    [
        (["Implement the following plan:\n\n# Plan: Retry webhooks\n\nText"], "Retry webhooks"),
        (["/clear", "hi", "Why is the build slow?"], "Why is the build slow?"),
        (["Why is the build slow?", "# Notes"], None),
        (["#482 is back again"], None),
    ],
)
def test_subjects(prompts, subject):
    assert turns.subject((each, False) for each in prompts) == subject


@pytest.mark.parametrize(
    "address",
    [
        "git@example.com:Acme/shop.git",
        "https://user:s3cret@example.com/acme/shop.git/",
        "ssh://git@example.com:2222/acme/shop",
        "example.com/acme/shop",
    ],
)
def test_every_form_of_an_address_names_one_repository(address):
    assert named(address) == "example.com/acme/shop"


@pytest.mark.parametrize("seed", range(3))
def test_a_session_read_piece_by_piece_has_the_record_that_a_rebuild_gives(home, seed):
    dice, work, archive = random.Random(seed), Work(home, "s").ask("hi"), Archive()
    steps = [
        lambda n: work.on(f"b{n % 3}").ask(f"Request number {n}"),
        lambda n: work.answer(dice.choice(["Done.", "Now this:"])),
        lambda n: work.edit(f"f{n % 4}.py", failed=n % 5 == 0),
        lambda n: work.run(f'git commit -qm "Change {n % 7}"'),
        lambda n: work.run("git log --oneline", f"abc{n:04} Change {n % 7}"),
        lambda n: work.call(f"late-{n % 3}", "Bash", command="make"),
        lambda n: work.result(f"late-{n % 3}", "Exit code 1", failed=True),
    ]
    for number in range(4 * REACH):
        dice.choice(steps)(number)
        if dice.random() < 0.1:
            archive.sync()
    archive.sync()
    assert {event[1] for event in archive.check()["events"]} >= {
        "prompt",
        "answer",
        "edit",
        "commit",
        "error",
    }
