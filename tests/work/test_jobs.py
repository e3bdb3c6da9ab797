"""A developer's everyday questions, each in one call."""

import json
import shutil
import subprocess

import pytest

from archive_kit import Archive
from session_recall import Caller
from source_fixtures import START, append, claude_line, iso, write_lines
from work_kit import Work

DAY = 86_400
GOAL = "Orders are charged twice when the webhook is retried"
RULING = "No, keep the old table: the reports must go on reading it"
ERROR = "shop/pay.go:41:9: undefined: idempotencyKey"
OUTCOME = "Retries now reuse the key instead of charging again, and the tests pass."
ADDRESS = "https://example.com/acme/shop/pull/12"


@pytest.fixture
def archive(home):
    work = (
        Work(home, "maker", project="/w/shop").ask(GOAL).answer("Let me look:").on("fix/retry").edit("pay.go")
    )
    work.run("go build ./... 2>&1", f"Exit code 1\n# shop\n{ERROR}", failed=True)
    work.answer("The key was never declared in this package.").edit("key.go").run(
        "cd shop && go build ./... | tail"
    )
    work.answer("It builds.").ask(RULING).answer("Kept.").ask("commit").commit("0825633a", "Reuse the key")
    work.run('gh pr create --title "Reuse the key"', ADDRESS).answer(OUTCOME)
    viewer = Work(home, "viewer", project="/w/shop", at=START + DAY).ask("What changed in 0825633a, and why?")
    viewer.run("git log --oneline", "0825633a Reuse the key\n77aa77aa Reuse the key\n5555555 By hand")
    viewer.use("Read", "package shop", file_path="/w/shop/pay.go").edit("pay.go", "Not found", failed=True)
    viewer.answer("Commit 0825633a reuses the key.").ask("Now add refunds, and test them as well")
    todos = [
        {"content": "Write refunds", "status": "completed"},
        {"content": "Test refunds", "status": "pending"},
    ]
    viewer.use("TodoWrite", "Modified", todos=todos).edit("refund.go")
    viewer.run("go test ./...", "Exit code 1\n--- FAIL: TestRefund", failed=True).answer("Now let me commit:")
    archive = Archive()
    archive.sync()
    return archive


def cards(archive, **arguments):
    return {each.session_id: each for each in archive.search(**arguments).results}


def events(archive, query="", **arguments):
    return archive.search(query, mode="timeline", **arguments).events


@pytest.mark.parametrize(
    "query",
    [
        *(
            "0825633",
            "0825633A",
            "0825633a" + "e" * 32,
            "commit 08256",
            "who made 0825633?",
            "PR #12",
            ADDRESS,
        ),
        *(
            "git show 0825633a",
            "explain 0825633a",
            f"{ADDRESS}/files",
            "https://example.com/a/shop/commit/0825633a",
        ),
    ],
)
def test_a_commit_or_pull_request_leads_to_where_it_was_made(archive, query):
    reply = archive.search(query)
    assert (reply.results[0].session_id, reply.retrieval.strength) == ("maker", "strong")
    assert reply.results[0].event.request == f"{RULING} → commit"
    assert reply.results[0].event.branch == "fix/retry"
    assert [event.session_id for event in events(archive, query)] == ["maker"]


REVERT = "We reverted 3f9a2c1 because it deadlocked the scheduler."


@pytest.mark.parametrize(
    "query", ["why did we revert 3f9a2c1", REVERT, f'"{REVERT}"', "3f9a2c1 AND scheduler"]
)
@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_question_about_a_commit_gets_its_answer_before_the_commit(home, query, is_elsewhere):
    work = Work(home, "maker").ask("Commit the work").commit("3f9a2c1", "Add a retry").answer("Done.")
    (Work(home, "later", at=START + DAY) if is_elsewhere else work).ask("What happened?").answer(REVERT)
    (archive := Archive()).sync()
    first, *rest = archive.search(query).results
    assert (first.passages[0].text, bool(first.event)) == (REVERT, not is_elsewhere)
    is_bound = "AND" in query or '"' in query
    assert [each.session_id for each in rest] == (["maker"] if is_elsewhere and not is_bound else [])


def test_a_commits_maker_keeps_its_other_passages(home):
    Work(home, "maker").ask("Commit").commit("3f9a2c1", "Add a retry").answer("Done.").ask("And?").answer(
        REVERT
    )
    (archive := Archive()).sync()
    (result,) = archive.search("why was 3f9a2c1 taken out of production").results
    assert result.event and REVERT in [each.text for each in result.passages]


def test_a_commit_does_not_stand_in_for_the_other_words_of_a_short_or_strict_query(archive):
    for query in ("0825633a AND zebra", "0825633a AND deadbeef1", '"zebra crossing" 0825633a'):
        assert archive.search(query).results == []
    reply = archive.search("0825633a zebra")
    assert (reply.results[0].session_id, reply.results[0].match) == ("maker", "partial")
    assert (reply.retrieval.strength, reply.retrieval.missing_terms) == ("weak", ["zebra"])


def test_paging_past_a_commits_maker_loses_and_repeats_nothing(archive):
    pages = [archive.search("0825633a", limit=1, offset=offset) for offset in range(2)]
    assert [(page.results[0].session_id, page.has_more) for page in pages] == [
        ("maker", True),
        ("viewer", False),
    ]


@pytest.mark.parametrize("query", ["3f9a2c1 deploy", "why did we revert 3f9a2c1"])
def test_pages_about_a_commit_hold_each_conversation_once(home, query):
    Work(home, "maker").ask("Commit the work").commit("3f9a2c1", "Add a retry").answer("Done.")
    for n in range(40):
        said = REVERT * (n % 3 + 1) if n % 2 else "We deploy and revert. " * (n % 7 + 1)
        Work(home, f"s{n}", at=START + n * DAY).ask(f"Step {n}").answer(said)
    (archive := Archive()).sync()
    pages = [archive.search(query, limit=3, offset=offset) for offset in range(0, 42, 3)]
    listed = [each.session_id for page in pages for each in page.results]
    assert "maker" in listed[:2]
    assert len(set(listed)) == len(listed) == 41


def test_a_hash_that_was_only_seen_is_not_claimed(archive):
    rebased = archive.search("77aa77aa")
    assert (rebased.results[0].session_id, rebased.retrieval.strength) == ("maker", "weak")
    assert "same subject" in rebased.retrieval.hint
    assert [(each.session_id, each.event) for each in archive.search("5555555").results] == [("viewer", None)]
    assert not any(each.event for each in archive.search("PR 112").results)


def test_a_pull_request_that_was_only_mentioned_is_said_to_be(home):
    Work(home, "s").ask("Review PR 112 for me").answer("PR 112 looks right.")
    (archive := Archive()).sync()
    assert "only mention it" in archive.search("PR 112").retrieval.hint
    assert "only mention it" in archive.search("PR 112", mode="timeline").hint


def test_a_bare_command_is_a_prompt_only_if_it_set_off_work(home):
    Work(home, "s").ask("/clear").ask("/review").answer("It looks right.").ask("/exit")
    (archive := Archive()).sync()
    assert [(event.text, event.outcome) for event in events(archive)] == [("/review", "It looks right.")]


def test_a_files_edits_come_with_their_requests(archive):
    for name in ("pay.go", "SHOP/pay.go", "/w/shop/pay.go"):
        (edit,) = events(archive, file=name)
        assert (edit.session_id, edit.path, edit.request, edit.text) == (
            "maker",
            "pay.go",
            GOAL,
            "Edit: new()",
        )
    assert [edit.path for edit in events(archive, file="shop/")] == ["pay.go", "key.go", "refund.go"]
    assert "No edit" in archive.search(mode="timeline", file="absent.go").hint


def test_an_error_is_found_at_other_lines_with_its_resolution(archive):
    moved = ERROR.replace("41:9", "77:2")
    (listed,) = events(archive, moved)
    for error in (listed, archive.search(moved).results[0].event):
        assert ERROR in error.text
        assert error.resolution.startswith("The key was never declared")
        assert "Edited key.go [" in error.resolution
    assert [error.resolution for error in events(archive, "TestRefund")] == [None]


def test_cards_say_how_it_ended_and_what_is_open(archive):
    maker, viewer = cards(archive)["maker"], cards(archive)["viewer"]
    assert (maker.branch, maker.outcome, maker.unfinished) == ("fix/retry", OUTCOME, None)
    assert (maker.files_changed, maker.commits) == (["key.go", "pay.go"], ["0825633a Reuse the key"])
    assert maker.pull_requests == [ADDRESS]
    assert viewer.last_request == "Now add refunds, and test them as well"
    assert viewer.outcome == "Commit 0825633a reuses the key."
    assert viewer.unfinished == [
        "The last request has no closing answer",
        "Failed and not run again: go test ./...",
        "To do: Test refunds",
    ]
    assert archive.search(session_id="viewer").windows[0].session_meta.unfinished == viewer.unfinished


def test_tasks_that_were_closed_are_not_open_but_edits_after_a_commit_are(home):
    work = Work(home, "s").ask("Go")
    for number in (1, 2):
        work.use("TaskCreate", f"Task #{number} created", subject=f"Step {number}")
    work.use("TaskUpdate", "Updated", taskId="1", status="completed").commit("1234abc", "One").edit("late.py")
    work.answer("Half done.").ask("/exit")
    (archive := Archive()).sync()
    assert cards(archive)["s"].unfinished == ["To do: Step 2", "Edited after the last commit: late.py"]


def test_a_subagents_work_is_its_parents_and_its_task_is_no_prompt(home):
    parent = Work(home, "parent", project="/w/shop").ask(GOAL)
    call = {"type": "tool_use", "id": "e", "name": "Write", "input": {"file_path": "/w/shop/sub.py"}}
    turns = [("user", "Write sub.py"), ("assistant", [call]), ("assistant", "Written.")]
    lines = [claude_line(f"s{n}", None, *turn, parent.at + 1 + n) for n, turn in enumerate(turns)]
    side = {"sessionId": "parent", "isSidechain": True, "cwd": "/w/shop"}
    write_lines(parent.path.with_suffix("") / "subagents/agent-a.jsonl", [line | side for line in lines])
    parent.answer("Delegated.").ask("A later request, about something else")
    (archive := Archive()).sync()
    assert cards(archive)["parent"].files_changed == ["sub.py"]
    assert [edit.request for edit in events(archive, file="sub.py")] == [GOAL]
    assert {event.session_id for event in events(archive)} == {"parent"}
    assert [event.text for event in events(archive, source="subagent")] == ["Write sub.py"]


def test_a_period_has_outcomes_commits_and_totals_by_day(archive):
    reply = archive.search(mode="timeline", limit=2)
    assert (reply.total, reply.total_sessions, reply.next_offset) == (7, 2, 2)
    assert reply.by_kind == {"prompt": 5, "commit": 1, "pull_request": 1}
    assert list(reply.by_day.values()) == [5, 2]
    assert [event.outcome for event in reply.events] == ["It builds.", "Kept."]
    assert events(archive, sort="newest") == events(archive)[::-1]
    assert [event.outcome for event in events(archive, after=iso(START + DAY))] == [
        "Commit 0825633a reuses the key.",
        None,
    ]
    assert "there are 7 events" in archive.search(mode="timeline", offset=7).hint
    period = archive.search(mode="summary", before=iso(START + DAY))
    assert "not an LLM's summary" in period.hint
    assert [each.commits for each in period.results] == [["0825633a Reuse the key"]]


def test_totals_count_every_match_and_pages_hold_each_once(home):
    for number in range(12):
        work = Work(home, f"s{number}", at=START + number * DAY).ask("Run the suite")
        for line in range(5):
            work.run("make check", f"Exit code 1\na.c:{line}:1: deadlock detected " + "é" * 300, failed=True)
    (archive := Archive()).sync()
    seen, offset = [], 0
    while offset is not None:
        reply = archive.search("deadlock", mode="timeline", offset=offset, max_chars=3_000)
        assert (reply.total, reply.total_sessions, len(reply.to_json()) <= 3_000) == (60, 12, True)
        seen, offset = seen + [event.id for event in reply.events], reply.next_offset
    assert len(set(seen)) == len(seen) == 60
    assert archive.search("deadlock OR suite", mode="timeline").total == 72
    assert archive.search("livelock", also=["deadlock"], mode="timeline", session_id="s3").total == 5


def test_a_branch_filters_sessions_and_events(archive):
    assert list(cards(archive, branch="fix/retry")) == ["maker"]
    assert list(cards(archive, branch="main")) == ["viewer", "maker"]
    assert archive.found("key", branch="fix/retry") == ["maker"]
    assert [event.text for event in events(archive, branch="main", session_id="maker")] == [GOAL]
    for near in ("fix/retyr", "fix"):
        assert "branch: fix/retry" in archive.search(branch=near).hint
    assert "drop the dates" in archive.search(mode="timeline", branch="main", after="7d").hint


def test_a_brief_hands_over_with_ids(archive):
    reply = archive.search(session_id="maker", view="brief")
    brief, ids = reply.windows[0].brief, archive.ids()
    for text in (GOAL, RULING, OUTCOME):
        assert f"{text} [#{ids[text]}]" in brief
    for fact in ("branch fix/retry", "key.go, pay.go", "0825633a Reuse the key", ADDRESS):
        assert fact in brief
    assert "To do: Test refunds" in archive.search(project="shop", view="brief").windows[0].brief
    assert "leave `mode` out" in archive.search("key", view="brief", mode="fast").error


def test_a_brief_keeps_a_short_goal_and_a_short_reason_and_tells_answers_apart(home):
    work = Work(home, "s").ask("hi").answer("Hello!").ask("Plan the migration")
    work.answer("## Root cause\nWe decided to use alembic.").ask(
        "In one release\nNever drop columns (for now)\nYes"
    )
    work.answer("Understood.").ask("go on").answer("Done.")
    (archive := Archive()).sync()
    brief = archive.search(session_id="s", view="brief").windows[0].brief
    assert "Goal: Plan the migration" in brief
    assert "- assistant: We decided to use alembic." in brief
    assert "- user: In one release; Never drop columns (for now); Yes" in brief


def test_a_brief_takes_an_answered_command_for_its_goal_and_no_report_or_question_for_a_decision(home):
    work = (
        Work(home, "s")
        .ask("/plan")
        .answer("Of what?")
        .ask("/model opus")
        .ask("/review 167")
        .answer("Should I split it, because it is long?")
    )
    work.ask("It only logs the score but it is not updated in the table").answer("So it does.")
    work.ask("ok, let's keep the score in the old table").answer("Kept.")
    work.ask("Die alte Tabelle bleibt, und das ist auch gut so").answer("Gut.").ask("thanks").answer("Bye.")
    (archive := Archive()).sync()
    lines = [line.partition(" [#")[0] for line in archive.search(view="brief").windows[0].brief.splitlines()]
    assert lines[2:6] == [
        "Goal: /review 167",
        "Decisions:",
        "- user: ok, let's keep the score in the old table",
        "- user: Die alte Tabelle bleibt, und das ist auch gut so",
    ]


def test_an_explanation_before_a_question_to_the_user_is_an_answer(home):
    work = (
        Work(home, "s")
        .ask(GOAL)
        .answer("The key is not reused.")
        .use("AskUserQuestion", "Asked", question="Fix?")
    )
    (archive := Archive()).sync()
    assert cards(archive)["s"].unfinished == ["The last request has no closing answer"]
    work.ask("yes").answer(OUTCOME)
    archive.sync()
    assert [event.outcome for event in events(archive)] == ["The key is not reused.", OUTCOME]


def test_a_long_session_is_briefed_within_the_limit_and_read_in_turns_from_either_end(home):
    work = Work(home, "long")
    for number in range(60):
        work.ask(f"Request {number}: never " + 'say "this" ' * 60).answer("Let me edit:").edit(
            f"file{number}.py"
        )
        work.commit(f"abc{number:04}", f"Change {number}").answer(f"Answer {number}. " + "And so on. " * 90)
    (archive := Archive()).sync()
    brief = archive.search(session_id="long", view="brief")
    assert len(brief.to_json()) <= 4_000
    assert "abc0059" in brief.windows[0].brief
    for view in ("brief", "turns"):
        small = archive.search(session_id="long", view=view, max_chars=1_000)
        assert (small.success, len(small.to_json()) <= 1_000) == (True, True)
    expected = [f"{word} {number}" for number in range(60) for word in ("Request", "Answer")]
    for sort in ("oldest", "newest"):
        pages, offset = [], 0
        while offset is not None:
            (window,) = archive.search(session_id="long", view="turns", sort=sort, offset=offset).windows
            pages.append([" ".join(turn.content.split()[:2]).rstrip(":.") for turn in window.messages])
            offset = window.next_offset
        assert [turn for page in (pages if sort == "oldest" else pages[::-1]) for turn in page] == expected
    assert "Nothing is left" in archive.search(session_id="long", view="turns", offset=120).windows[0].warning


@pytest.mark.parametrize("max_chars", [1_000, 1_500, 2_600, 6_000])
def test_every_job_keeps_to_its_budget(archive, max_chars):
    calls = [
        {},
        {"query": "0825633"},
        {"query": ERROR},
        {"mode": "timeline"},
        {"mode": "timeline", "query": ERROR},
    ]
    calls += [{"session_id": "viewer", "view": view} for view in (None, "turns", "brief")]
    for arguments in calls:
        reply = archive.search(**arguments, max_chars=max_chars)
        assert (reply.success, len(reply.to_json()) <= max_chars) == (True, True), arguments


def test_the_record_outlives_its_transcripts_an_export_and_a_rebuild_but_not_forgetting(
    archive, home, tmp_path
):
    def record(opened):
        return [
            (each.kind, each.text, each.branch, each.request)
            for each in events(opened, "key OR refund OR pay")
        ]

    before = record(archive)
    shutil.rmtree(home / ".claude")
    archive.sync()
    archive.reindex()
    (export := tmp_path / "export.jsonl").write_text(archive.export(), "utf-8")
    (copy := Archive(tmp_path / "copy")).add(export)
    assert record(archive) == record(copy) == before != []
    archive.forget("maker")
    assert not archive.traces("fix/retry", "key.go", "acme/shop/pull/12")


def test_what_the_settings_exclude_is_not_in_the_record(archive):
    limited = Archive(only={"projects": ["garden"]})
    assert limited.search(mode="timeline").total == 0
    assert limited.search("0825633").results == limited.search("0825633", mode="timeline").events == []


def test_a_repository_includes_its_worktrees_and_checkouts(home, tmp_path, monkeypatch):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b.c", *map(str, words)], check=True)

    if not shutil.which("git"):
        pytest.skip("git is not installed")
    main, linked = tmp_path / "store", tmp_path / "elsewhere/coupons"
    git("init", "-q", main)
    git("-C", main, "remote", "add", "origin", "git@example.com:acme/shop.git")
    git("-C", main, "commit", "-q", "--allow-empty", "-m", "Start")
    git("-C", main, "worktree", "add", "-q", linked)
    for folder in (main / "api", linked / "web"):
        folder.mkdir()
    for name, folder in {"main": main, "linked": linked, "api": main / "api", "other": "/w/garden"}.items():
        Work(home, name, project=str(folder).replace("\\", "/")).ask("Hello there").edit("pay.py")
    Work(home, "laptop", project="/gone/s2").ask("Push").run(
        "git push", "To https://example.com/acme/shop.git\n ok"
    )
    codex = {"id": "codex", "cwd": "/gone/s3", "git": {"repository_url": "https://example.com/acme/shop"}}
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hello"}]}
    lines = [
        {"timestamp": iso(START), "type": kind, "payload": each}
        for kind, each in (("session_meta", codex), ("response_item", said))
    ]
    write_lines(home / ".codex/sessions/2026/01/01/rollout-a.jsonl", lines)
    (archive := Archive()).sync()
    whole = {"main", "linked", "api", "laptop", "codex"}
    for name in ("store", "coupons", "acme/shop", "s2"):
        assert set(cards(archive, project=name)) == whole
    assert set(cards(archive, project="store/api")) == {"api"}
    assert {edit.session_id for edit in events(archive, file=str(main / "pay.py"))} == {"main", "linked"}
    monkeypatch.chdir(linked / "web")
    assert set(cards(archive, project=".")) == whole
    assert [each.session_id for each in archive.forget(project="coupons", dry_run=True).sessions] == [
        "linked"
    ]

    def as_called_by(caller):
        return archive.use(lambda recall: recall.call({"project": "."}, caller=caller))

    assert "cannot tell" in as_called_by(Caller("remote", folder=None)).error
    assert as_called_by(Caller("remote", "api", None)).results == []


def test_a_title_names_the_plan(home):
    work = Work(home, "s").ask("Implement the following plan:\n\n# Retry webhooks\n\nFirst this.")
    (archive := Archive()).sync()
    assert cards(archive)["s"].title == "Retry webhooks"
    append(work.path, {"type": "custom-title", "customTitle": "Mine"})
    archive.sync()
    assert json.loads(archive.search().to_json())["results"][0]["title"] == "Mine"
