"""What is particular to each of the other formats."""

import hashlib
import json

import pytest
import zstandard

import source_fixtures as fixtures
from session_recall.errors import SourceError
from session_recall.model.transcript import Message, Session
from session_recall.sources import SOURCES, Reading
from session_recall.sources.formats import own_export
from source_fixtures import (
    EXCHANGES,
    FILE,
    ID,
    PROJECT,
    START,
    WRITERS,
    append,
    codex_line,
    codex_message,
    execute,
    following,
    read,
    said,
    write,
    write_database,
    write_json,
    write_lines,
)

FIRST_TWO = [*EXCHANGES[0], *EXCHANGES[1]]
TITLE = "Slow checkout"


@pytest.mark.parametrize(
    ("name", "title", "project", "resume"),
    [
        ("codex", None, PROJECT, f"codex resume {ID}"),
        ("gemini", None, PROJECT, f"cd {PROJECT} && gemini --resume {ID}"),
        ("cursor", TITLE, PROJECT, None),
        ("cursor-transcripts", None, PROJECT, f"cd {PROJECT} && cursor-agent --resume {ID}"),
        ("vscode", None, PROJECT, None),
        ("copilot-cli", None, PROJECT, f"copilot --resume {ID}"),
        ("opencode", None, PROJECT, f"cd {PROJECT} && opencode --session ses_1"),
        ("cline", TITLE, PROJECT, "cline --id s1"),
        ("cline-tasks", None, PROJECT, None),
        ("pi", None, PROJECT, f"cd {PROJECT} && pi --session {ID}"),
        ("openclaw", TITLE, PROJECT, "openclaw chat --session agent:main:main"),
        ("openclaw-files", None, PROJECT, "openclaw chat --session agent:main:telegram:1"),
        ("claude-ai", TITLE, None, f"https://claude.ai/chat/{ID}"),
        ("chatgpt", TITLE, None, f"https://chatgpt.com/c/{ID}"),
    ],
)
def test_title_project_and_resume_command(home, name, title, project, resume):
    (session,) = read(WRITERS[name](home, EXCHANGES))
    assert (session.title, session.project, session.resume) == (title, project, resume)


@pytest.mark.parametrize(
    ("name", "line", "added"),
    [
        ("codex", codex_line("event_msg", {"type": "thread_rolled_back", "num_turns": 1}), []),
        ("gemini", {"$rewindTo": "u2"}, []),
        ("pi", fixtures.pi_entry("u9", "a1", "user", "instead", START + 900), ["instead"]),
    ],
)
def test_an_appended_rewind_yields_the_whole_session_with_the_turn_undone(home, name, line, added):
    path = WRITERS[name](home, EXCHANGES)
    read(path, first := Reading())
    append(path, line)
    (session,) = read(path, second := following(first))
    assert said(session) == FIRST_TWO + added
    assert (sum(m.undone for m in session.messages), session.appended, second.resumed) == (4, False, False)


def test_codex_reads_its_oldest_layout(home):
    context = codex_message("user", f"<environment_context><cwd>{PROJECT}</cwd></environment_context>")
    lines = [{"id": ID, "timestamp": "2025-08-01T10:00:00Z", "instructions": None}, {"record_type": "state"}]
    (session,) = read(write_lines(home / "old.jsonl", [*lines, context, codex_message("user", "hi")]))
    assert (session.id, session.project, said(session)) == (ID, PROJECT, ["hi"])


def test_codex_reads_a_compressed_rollout_unless_the_plain_one_is_there(home):
    plain = WRITERS["codex"](home, EXCHANGES)
    packed = write(plain.with_suffix(".jsonl.zst"), zstandard.compress(plain.read_bytes()))
    assert read(packed) == read(plain)
    assert list(SOURCES["codex"].find(home / ".codex/sessions")) == [plain]


def test_codex_titles_come_from_its_index_or_its_database(home):
    path = WRITERS["codex"](home, EXCHANGES)
    write_lines(home / ".codex/session_index.jsonl", [{"id": ID, "thread_name": n} for n in ("Old", "New")])
    assert read(path)[0].title == "New"
    write_database(home / ".codex/state_5.sqlite", {"threads(id, name)": [(ID, "Named")]})
    assert read(path)[0].title == "Named"


@pytest.mark.parametrize(
    ("header", "relation"),
    [
        ({"forked_from_id": "p"}, "branch"),
        ({"source": {"subagent": {"thread_spawn": {"parent_thread_id": "p"}}}}, "subagent"),
    ],
)
def test_codex_lineage(home, header, relation):
    path = fixtures.codex(home, EXCHANGES, **header)
    append(path, codex_line("session_meta", {"id": "p"}))
    (session,) = read(path)
    assert (session.id, session.parent_id, session.relation) == (ID, "p", relation)


def test_codex_gives_a_plan_once(home):
    path = WRITERS["codex"](home, [])
    append(
        path,
        codex_line("event_msg", {"type": "item_completed", "item": {"type": "Plan", "text": "Step one"}}),
        codex_line(
            "response_item", codex_message("assistant", "<proposed_plan>\nStep one\n</proposed_plan>")
        ),
    )
    assert said(read(path)[0]) == ["Step one"]


def test_gemini_keeps_the_history_before_a_compaction_once(home):
    path = WRITERS["gemini"](home, EXCHANGES[:2])
    kept = [
        ("user", "<state_snapshot>x</state_snapshot>"),
        ("gemini", "Got it. Thanks for the additional context!"),
    ]
    kept += [("user", EXCHANGES[1][0]), ("gemini", EXCHANGES[1][1])]
    append(path, {"$set": {"messages": [fixtures.gemini_line(f"new{n}", *m) for n, m in enumerate(kept)]}})
    (session,) = read(path)
    assert (said(session), session.messages[-1].kind) == (FIRST_TWO, "summary")


def test_gemini_matches_a_hashed_folder_against_known_projects(home):
    hashed = hashlib.sha256(PROJECT.encode()).hexdigest()
    write_json(home / "projects.json", {"projects": {PROJECT: "shop"}})
    whole = {"sessionId": ID, "projectHash": hashed, "messages": [fixtures.gemini_line("u", "user", "hi")]}
    (session,) = read(write_json(home / f"tmp/{hashed}/chats/session-1.json", whole))
    assert (session.project, said(session)) == (PROJECT, ["hi"])


def test_cursor_prefers_the_editors_record_to_the_transcript(home):
    transcript = WRITERS["cursor-transcripts"](home, EXCHANGES)
    WRITERS["cursor"](home, EXCHANGES)
    assert read(transcript) == []


def test_cursor_finds_subagents_and_the_projects_of_older_builds(home):
    path = WRITERS["cursor"](home, EXCHANGES)
    execute(path, "DELETE FROM ItemTable")
    execute(
        path, "INSERT INTO cursorDiskKV VALUES ('composerData:p', ?)", json.dumps({"subComposerIds": [ID]})
    )
    workspace = path.parents[1] / "workspaceStorage/abc"
    write_json(workspace / "workspace.json", {"folder": "file:///c%3A/my%20shop"})
    listed = ("composer.composerData", {"allComposers": [{"composerId": ID}]})
    write_database(workspace / "state.vscdb", {"ItemTable(key, value)": [listed]})
    (session,) = read(path)
    assert (session.project, session.parent_id, session.relation) == ("c:/my shop", "p", "subagent")


def test_cursor_reads_text_transcripts(home):
    text = (
        "user:\n<user_query>\nhi\n</user_query>\n\nassistant:\n[Thinking] hmm\n  more\nLooking.\n"
        f"[Tool call] Read\n  path: {FILE}\n[Tool result] Read\n  total = 0\n\nDone.\n"
    )
    (session,) = read(write(home / "p/agent-transcripts/c1.txt", text))
    assert [m.text for m in session.messages] == ["hi", "Looking.", f"path: {FILE}", "total = 0", "Done."]
    assert session.messages[2].files == (FILE,)


def test_vscode_joins_references_into_the_sentence_and_skips_button_presses(home):
    reference = {"kind": "inlineReference", "inlineReference": {"path": FILE}}
    requests = [
        {"message": "where?", "response": [{"value": "See "}, reference, {"value": " first."}]},
        {"message": {"text": "@agent Try Again"}, "confirmation": "Try Again"},
    ]
    (session,) = read(write_json(home / "chat.json", {"responderUsername": "Copilot", "requests": requests}))
    assert (said(session), session.snapshot) == (["where?", "See cart.py first."], True)


def test_copilot_splits_off_subagents_and_takes_its_title_from_the_workspace(home):
    path = WRITERS["copilot-cli"](home, EXCHANGES[:2])
    write(path.with_name("workspace.yaml"), "name: 2026\n")
    append(path, fixtures.copilot_event("user.message", {"content": "dig", "source": "agent-1"}, agentId="k"))
    main, child = read(path, first := Reading())
    assert (main.title, said(main), said(child), child.parent_id) == ("2026", FIRST_TWO, ["dig"], ID)
    append(path, fixtures.copilot_event("assistant.message", {"content": "Dug."}, agentId="k"))
    _, more = read(path, following(first))
    assert (more.id, more.appended, said(more)) == (child.id, True, ["Dug."])


def test_opencode_marks_reverted_turns(home):
    path = WRITERS["opencode"](home, EXCHANGES)
    execute(path, "UPDATE session SET revert = ?", json.dumps({"messageID": "m2a"}))
    assert said(read(path)[0]) == FIRST_TWO


def test_opencode_prefers_a_sessions_newer_tables(home):
    rows = [
        ("b", "ses_1", "assistant", 2, 2, 2, {"content": [fixtures.text("Hello.")]}),
        ("a", "ses_1", "user", 1, 1, 1, {"text": "hi"}),
        ("c", "ses_1", "model-switched", 3, 3, 3, {}),
        ("d", "ses_1", "compaction", 4, 4, 4, {"summary": "Greetings."}),
    ]
    tables = {
        "session_v2(id, title)": [("ses_1", TITLE)],
        "session_message(id, session_id, type, seq, time_created, time_updated, data)": rows,
    }
    (session,) = read(write_database(WRITERS["opencode"](home, EXCHANGES), tables))
    assert (session.title, said(session), session.messages[-1].kind) == (TITLE, ["hi", "Hello."], "summary")


def test_a_roo_task_with_only_its_panel_file_is_read(home):
    entries = [("say", "text", "hi"), ("ask", "command", "ls"), ("ask", "followup", '{"question": "Which?"}')]
    panel = [{"ts": START * 1000, "type": how, how: kind, "text": text} for how, kind, text in entries]
    write_json(home / "t1/history_item.json", {"workspace": PROJECT, "parentTaskId": "t0"})
    (session,) = read(write_json(home / "t1/ui_messages.json", panel))
    assert (session.agent, session.id, session.parent_id, said(session)) == (
        "roo",
        "t1",
        "t0",
        ["hi", "Which?"],
    )


def test_a_pi_fork_names_its_parent(home):
    header, *entries = fixtures.pi_entries(EXCHANGES)
    header["parentSession"] = "/s/2026-03-01T10-00-00-000Z_older.jsonl"
    (session,) = read(write_lines(home / "fork.jsonl", [header, *entries]))
    assert (session.parent_id, session.relation) == ("older", "branch")


def test_aider_tells_a_replys_headings_and_quotes_from_its_own_lines(home):
    reply = "#### Plan\n> a quote\n```\n>>>>>>> REPLACE"
    session = (
        f"# aider chat started at 2026-03-02 10:00:00\n#### one  \n#### two  \n\n{reply}\n\n> Error\nmore  \n"
    )
    path = write(home / "repo/.aider.chat.history.md", session * 2)
    first, second = read(path, reading := Reading())
    assert [m.text for m in first.messages] == ["one\ntwo", reply, "Error\nmore"]
    assert first.id != second.id
    write(path, session * 2 + "#### three  \n")
    assert [(s.id, said(s)[-1]) for s in read(path, following(reading))] == [(second.id, "three")]
    (home / "repo/.git").mkdir()
    assert SOURCES["aider"].in_project(home / "repo/src") == [path]
    assert SOURCES["aider"].in_project(home) == []


def test_aider_keeps_a_test_run_whole_and_a_question_once(home):
    printed = "collected 1 item\n    \n>   assert total == 3\nE   AssertionError\n1 failed"
    session = (
        f"# aider chat started at 2026-03-02 10:00:00\n#### /test pytest  \n> {printed}  \n\nIt is off by one.\n\n"
        "#### /ask why?  \n\n#### why?  \n\nRounding.\n\n#### why?  \n"
    )
    (found,) = read(write(home / "repo/.aider.chat.history.md", session))
    assert [(m.role, m.text) for m in found.messages] == [
        ("user", "/test pytest"),
        ("tool", printed.replace("    \n", "\n")),
        ("assistant", "It is off by one."),
        ("user", "/ask why?"),
        ("assistant", "Rounding."),
        ("user", "why?"),
    ]


def test_chatgpt_shows_the_visible_thread_and_withdraws_what_was_replaced(home):
    chat = fixtures.chatgpt_chat(EXCHANGES[:1])
    chat["mapping"]["retry"] = {
        "parent": "n5",
        "message": fixtures.chatgpt_turn("assistant", "Better.", at=START + 9),
    }
    del chat["current_node"]
    (session,) = read(write_json(home / "conversations.json", {"conversations": [chat]}))
    assert said(session) == [EXCHANGES[0][0], "Better."]
    assert [m.text for m in session.messages if m.undone] == [EXCHANGES[0][1]]


def test_claude_ai_keeps_attachments_apart_and_withdraws_edited_prompts(home):
    pasted = [{"file_name": "log.txt", "extracted_content": "boom"}]
    turns = [
        {"uuid": "a", "parent_message_uuid": "root", "sender": "human", "text": "frist"},
        {
            "uuid": "b",
            "parent_message_uuid": "root",
            "sender": "human",
            "text": "first",
            "attachments": pasted,
        },
        {"uuid": "c", "parent_message_uuid": "b", "sender": "assistant", "text": "Yes."},
    ]
    (session,) = read(write_json(home / "conversations.json", [{"uuid": ID, "chat_messages": turns}]))
    assert said(session) == ["first", "Yes."]
    assert session.messages[2] == Message("user", "log.txt\nboom", kind="attachment")


def test_our_export_loses_nothing_however_long_the_session(home, monkeypatch):
    monkeypatch.setattr(own_export, "_LINE_CHARACTERS", 500)
    messages = [Message("tool", "é\n" * 700, 1.5, "call", "sh", (FILE,), True), Message("user", " x ")]
    session = Session(
        "s", "pi", messages, "T", "cli", "work", PROJECT, "m", 1.0, "p", "branch", "f", "pi", snapshot=True
    )
    lines = list(own_export.lines(session))
    assert len(lines) > 2
    assert read(write(home / "out.jsonl", b"".join(lines))) == [session]


def test_an_export_from_a_later_release_is_refused(home):
    with pytest.raises(SourceError, match=r"format 2.*upgrade"):
        read(write_lines(home / "out.jsonl", [{"session_recall": 2}]))
