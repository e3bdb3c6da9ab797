"""Where and how later releases of the programs keep a conversation."""

import json

import pytest
import zstandard

from archive_kit import Archive, Store
from session_recall.sources import SOURCES, Reading
from session_recall.sources.io.places import app_data
from source_fixtures import (
    EXCHANGES,
    ID,
    START,
    WRITERS,
    chatgpt_chat,
    chatgpt_turn,
    copilot_event,
    execute,
    pi_entries,
    read,
    said,
    text,
    write_json,
    write_lines,
)

MOVES = {
    "gemini": (".gemini", ".cache/.gemini"),
    "openclaw-files": (".openclaw", ".openclaw-work"),
    "claude-desktop": ("space/local_", "space/agent/local_"),
    "cline-tasks": ("{app_data}/Code/User", ".vscode-server/data/User"),
    "cursor-transcripts": (".cursor", ".cursor"),
}


@pytest.mark.parametrize("name", MOVES)
def test_a_transcript_is_found_in_its_programs_other_place(name, home, monkeypatch):
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    monkeypatch.setenv("CURSOR_CONFIG_DIR", str(home / "settings-only"))
    usual, other = MOVES[name]
    path = WRITERS[name](home, EXCHANGES)
    usual = usual.format(app_data=app_data().relative_to(home).as_posix())
    moved = home / path.relative_to(home).as_posix().replace(usual, other)
    moved.parent.mkdir(parents=True, exist_ok=True)
    path.replace(moved)
    assert moved in [file for root in SOURCES[name].roots() for file in SOURCES[name].find(root)]


def test_an_editors_event_log_is_read_unless_the_editor_has_the_chat_too(home):
    events = [
        copilot_event("session.start", {"sessionId": ID, "vscodeVersion": "1"}),
        copilot_event("user.message", {"content": "from the log"}),
    ]
    folder = app_data() / "Code/User/workspaceStorage/abc"
    write_lines(folder / f"GitHub.copilot-chat/transcripts/{ID}.jsonl", events)
    alone, both = Archive(home / "alone"), Archive(home / "both")
    alone.sync()
    assert alone.texts() == {ID: ["from the log"]}
    write_lines(folder / "GitHub.copilot-chat/workspace-chunks.json", events)
    added = Archive(home / "added", discover=False)
    assert added.add(folder.parent).read == [str(folder / f"GitHub.copilot-chat/transcripts/{ID}.jsonl")]
    path = WRITERS["vscode"](home, EXCHANGES)
    assert both.sync().read == [str(path)]


def test_a_deep_research_report_is_the_assistants_answer(home):
    chat = chatgpt_chat([("compare kettles", "Started.")])
    widget = json.dumps({"report_message": chatgpt_turn("assistant", "The steel one lasts.")})
    shown = chatgpt_turn("tool", "", metadata={"chatgpt_sdk": {"widget_state": widget}})
    chat["mapping"]["report"] = {"parent": chat["current_node"], "message": shown}
    path = write_json(home / "conversations.json", [chat | {"current_node": "report"}])
    assert said(*read(path)) == ["compare kettles", "Started.", "The steel one lasts."]


@pytest.mark.parametrize("is_whole", [True, False])
def test_openclaws_compressed_events_are_read_or_counted(home, is_whole):
    path, reading = WRITERS["openclaw"](home, [("water the beans", "At dawn.")]), Reading()
    last = pi_entries([("water the beans", "At dusk.")])[-1]
    data = zstandard.compress(json.dumps(last).encode()) if is_whole else b"damaged"
    execute(path, "ALTER TABLE transcript_events ADD event_zstd")
    execute(path, "UPDATE transcript_events SET event_json = NULL, event_zstd = ? WHERE seq = 5", data)
    assert said(*read(path, reading))[1:] == (["At dusk."] if is_whole else [])
    assert reading.skipped.total() == (0 if is_whole else 1)


def test_a_cursor_prompt_is_dated_by_its_tag(home):
    prompt = "<timestamp>Monday, Mar 2, 2026, 1:00 PM (UTC+3)</timestamp>\n<user_query>hello</user_query>"
    path = write_lines(home / "c1.jsonl", [{"role": "user", "message": {"content": [text(prompt)]}}])
    assert [(m.text, m.at) for m in read(path)[0].messages] == [("hello", START)]


def test_what_a_program_wrote_is_not_the_users_turn(home):
    heading = 'Conversation info: ⟦openclaw:ctx⟧\n```json\n{"id": 1}\n```\n\n'
    entries = pi_entries([("typed", ""), ("[OpenClaw heartbeat poll]", "")], heading)
    assert said(*read(write_lines(home / ".openclaw/agents/main/sessions/s.jsonl", entries))) == ["typed"]

    requests = [{"message": "typed"}, {"message": "a terminal has ended", "isSystemInitiated": True}]
    assert said(*read(write_json(home / "chat.json", {"sessionId": ID, "requests": requests}))) == ["typed"]

    store = Store(home / ".hermes").start("s", "typed", "hidden", "[IMPORTANT: Background process 7 ended]")
    store.run("ALTER TABLE messages ADD display_kind")
    store.run("UPDATE messages SET display_kind = 'hidden' WHERE content = 'hidden'")
    assert said(*read(store.path)) == ["typed"]


def test_clines_reminder_is_not_the_users_and_its_closing_summary_is_an_answer(home):
    submit = {"type": "tool_use", "name": "submit_and_exit", "input": {"summary": "Chose 7431."}}
    turns = [
        {"role": "user", "content": "<user_input>Which port?</user_input>"},
        {"role": "user", "content": "[SYSTEM] Finish with a tool.", "metadata": {"userRunSpan": 0}},
        {"role": "assistant", "content": [submit]},
    ]
    path = write_json(home / "s1/s1.messages.json", {"version": 1, "sessionId": "s1", "messages": turns})
    assert said(read(path)[0]) == ["Which port?", "Chose 7431."]


def test_opencode_keeps_an_exit_code_and_an_attached_file(home):
    path = WRITERS["opencode"](home, [("Which port?", "7431.")])
    attached = {"type": "text", "synthetic": True, "text": "<path>/w/a.txt</path>\n<content>7430</content>"}
    execute(path, "INSERT INTO part VALUES ('m0a9', 'm0a', 'ses_1', 0, ?)", json.dumps(attached))
    execute(path, "UPDATE part SET data = json_set(data, '$.state.metadata.exit', 1) WHERE id = 'm0b1'")
    messages = {message.kind: message for message in read(path)[0].messages}
    assert (messages["attachment"].text, messages["attachment"].files) == ("7430", ("/w/a.txt",))
    assert messages["result"].text == "Exit code 1\np95 4s"
