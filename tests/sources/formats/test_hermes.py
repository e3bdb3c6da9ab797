import os
import sqlite3
from contextlib import closing

import pytest

from session_recall.sources import SOURCES, Reading
from session_recall.sources.io.database import Database
from source_fixtures import (
    EXCHANGES,
    HERMES_MESSAGES,
    HERMES_SESSIONS,
    START,
    WRITERS,
    execute,
    following,
    read,
    said,
    write_database,
    write_lines,
)

INSERT = "INSERT INTO messages(session_id, role, content, timestamp) VALUES ('s1', ?, ?, ?)"
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] Checkout was slow."


@pytest.fixture
def path(home):
    return WRITERS["hermes"](home, EXCHANGES)


def next_pass(path, *statements, quick):
    first = Reading()
    before = read(path, first)
    for statement in statements:
        execute(path, *statement)
    return read(path, following(first, before, quick=quick))


def test_a_quick_pass_yields_only_the_new_rows(path):
    (session,) = next_pass(path, (INSERT, "user", "thanks", START + 900), quick=True)
    assert (session.appended, session.stamp, said(session)) == (True, None, ["thanks"])


def test_a_result_read_after_its_call_still_gets_the_tools_name(path):
    execute(path, "DELETE FROM messages WHERE id > 11")
    result = "INSERT INTO messages VALUES (NULL, 's1', 'tool', 'x', 1, NULL, 'c2', 1, 0)"
    (session,) = next_pass(path, (result,), quick=True)
    assert [message.tool for message in session.messages] == ["read_file"]


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM messages WHERE id = 5",
        "UPDATE messages SET active = 0 WHERE id = 5",
        "UPDATE messages SET content = 'Addef.' WHERE id = 9",
        "UPDATE sessions SET title = 'Renamed'",
    ],
)
def test_a_thorough_pass_notices_changes_in_place(path, change):
    before = read(path)
    (session,) = next_pass(path, (change,), quick=False)
    assert (session.title, session.messages) != (before[0].title, before[0].messages)


@pytest.mark.parametrize("quick", [False, True])
def test_what_compaction_reinserts_counts_once_even_with_new_times(path, quick):
    (before,) = read(path)
    copy = (
        "INSERT INTO messages(session_id, role, content, timestamp, tool_calls, tool_call_id) "
        "SELECT session_id, role, iif(role = 'tool', '[pruned]', content), timestamp + 999, "
        "tool_calls, tool_call_id FROM messages WHERE id BETWEEN ? AND ?"
    )
    (session,) = next_pass(
        path,
        ("UPDATE messages SET active = 0, compacted = 1",),
        (copy, 2, 4),
        (INSERT, "assistant", SUMMARY, START + 999),
        (copy, 10, 13),
        (INSERT, "user", EXCHANGES[2][0], START + 2000),
        quick=quick,
    )
    assert not session.appended
    assert session.messages[:-2] == before.messages
    assert [(m.kind, m.text) for m in session.messages[-2:]] == [
        ("summary", SUMMARY),
        ("turn", EXCHANGES[2][0]),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "[IMPORTANT: You are running as a scheduled cron job. Say [SILENT] if idle.]\n\nReport.",
            ["Report."],
        ),
        (
            '[IMPORTANT: The user has invoked the "plan" skill.]\nbody\n'
            "alongside the skill invocation: a trip",
            ["/plan a trip"],
        ),
        ("Review the conversation above and save memories", []),
        (f"{SUMMARY}\n--- END OF CONTEXT SUMMARY — reply below ---\n\nnext step", ["next step"]),
        (f"[PRIOR CONTEXT — old]\nmy words\n[END OF PRIOR CONTEXT — summary below]\n{SUMMARY}", ["my words"]),
    ],
)
def test_machine_text_is_not_the_users(path, content, expected):
    execute(path, "DELETE FROM messages")
    execute(path, INSERT, "user", content, START)
    assert said(read(path)[0]) == expected


@pytest.mark.parametrize(
    ("reason", "began", "markers", "relation"),
    [
        ("compression", 100, None, "continuation"),
        ("compression", 100, {"_branched_from": "grandparent"}, "continuation"),
        ("compression", 50, None, "subagent"),
        ("compression", 100, {"_reset_from": "p"}, None),
        ("branched", 100, None, "branch"),
        ("cli_close", 50, {"_branched_from": "p"}, "branch"),
        ("cli_close", 200, {"_delegate_from": "p"}, "subagent"),
        ("session_reset", 200, None, None),
    ],
)
def test_children_are_told_apart(home, reason, began, markers, relation):
    sessions = [
        ("p", "cli", START, None, None, None, START + 100, reason, None),
        ("c", "cli", START + began, None, None, "p", None, None, markers),
    ]
    child, _ = read(write_database(home / "state.db", {HERMES_SESSIONS: sessions, HERMES_MESSAGES: []}))
    assert (child.relation, child.parent_id) == (relation, relation and "p")


def test_profiles_are_found_and_named_in_the_database_and_its_files(path, home, monkeypatch):
    work = home / ".hermes/profiles/work"
    log = write_lines(
        work / "sessions/s1.jsonl", [{"role": "session_meta"}, {"role": "user", "content": "hi"}]
    )
    os.link(path, work / "state.db")
    monkeypatch.setenv("HERMES_HOME", str(work))
    (root,) = SOURCES["hermes"].roots()
    assert {read(file)[0].profile for file in SOURCES["hermes"].find(root)} == {"default", "work"}
    (copy,) = read(log)
    assert (copy.id, copy.profile, copy.snapshot) == ("s1", "work", True)
    assert copy.resume == "hermes --profile work --resume s1"


def test_rows_still_in_the_write_ahead_log_are_read_and_the_writer_is_not_blocked(path):
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as writer:
        writer.execute(INSERT, ("user", "just now", START + 900))
        sessions = SOURCES["hermes"].read(path, Reading())
        assert said(next(sessions))[-1] == "just now"
        assert writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        sessions.close()


def test_a_writer_that_starts_during_a_read_is_noticed(path):
    with Database(path) as database, closing(sqlite3.connect(path, isolation_level=None)) as writer:
        assert database.rows("SELECT count(*) FROM messages") == [(13,)]
        writer.execute(INSERT, ("user", "just now", START + 900))
        assert database.rows("SELECT count(*) FROM messages") == [(14,)]


def test_a_row_written_during_a_pass_is_not_appended_twice(path):
    execute(path, "INSERT INTO sessions(id, source, started_at) VALUES ('newer', 'cli', ?)", START + 1)
    sessions = SOURCES["hermes"].read(path, first := Reading())
    next(sessions)
    execute(path, INSERT, "user", "meanwhile", START + 900)
    assert said(*sessions)[-1] == "meanwhile"
    (again,) = read(path, following(first, quick=True))
    assert not again.appended


def test_a_database_in_a_folder_that_cannot_be_written_is_read(path):
    path.parent.chmod(0o555)
    try:
        assert len(said(read(path)[0])) == 6
        assert [file.name for file in path.parent.iterdir()] == ["state.db"]
    finally:
        path.parent.chmod(0o755)
