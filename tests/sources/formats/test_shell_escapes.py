"""A command that the user ran after `!` is work that was done, and the program's note of it is not their words."""

import pytest

from archive_kit import Archive
from session_recall.sources import SOURCES
from source_fixtures import (
    EXCHANGES,
    START,
    WRITERS,
    append,
    claude_line,
    codex_line,
    codex_message,
    gemini_line,
    read,
    said,
)
from writers.qwen import qwen_record
from writers.vibe import message

LATER = START + 900
GEMINIS = (
    "I ran the following shell command:\n```sh\n{}\n```\n\nThis produced the following result:\n```\n{}\n```"
)
CODEXS = (
    "<user_shell_command>\n<command>\nmake\n</command>\n"
    "<result>\nExit code: 2\nOutput:\nno walrus\n</result>\n</user_shell_command>"
)
VIBES = (
    "Manual `!` command result from the user. Use this as context only.\n\nCommand: `make`\n\n"
    "Working directory: `/w`\n\nExit code: 2\n\nStderr:\n```text\nno walrus\n```"
)
NOTES = {
    "claude-code": [
        claude_line("u8", "a2", "user", "<bash-input>make</bash-input>", LATER),
        claude_line(
            "u9", "u8", "user", "<bash-stdout></bash-stdout><bash-stderr>no walrus</bash-stderr>", LATER
        ),
    ],
    "codex": [codex_line("response_item", codex_message("user", CODEXS), LATER)],
    "gemini": [gemini_line("u9", "user", [{"text": GEMINIS.format("make", "no walrus")}], LATER)],
    "qwen": [qwen_record("u9", "a2", "user", {"text": GEMINIS.format("make", "no walrus")})],
    "vibe": [message("user", injected=True, content=VIBES)],
}


def ending_in(name, home, *lines):
    append(path := WRITERS[name](home, EXCHANGES), *lines)
    (session,) = read(path)
    return session


@pytest.mark.parametrize("name", NOTES)
def test_it_is_a_call_and_its_result(name, home):
    session = ending_in(name, home, *NOTES[name])
    call, result = [each for each in session.messages if each.text][-2:]
    assert (call.kind, call.text, result.kind) == ("call", "command: make", "result")
    assert "no walrus" in result.text and result.failed == (name in ("codex", "vibe"))
    assert [text for text in said(session) if "make" in text] == (["! make"] if name == "claude-code" else [])


@pytest.mark.parametrize(
    ("written", "typed"),
    [(r"echo \`pwd\` a\\b", r"echo `pwd` a\b"), (r"dir \\host\c `x`", r"dir \\host\c `x`")],
)
def test_geminis_escapes_are_undone_where_it_made_them(home, written, typed):
    session = ending_in("gemini", home, gemini_line("u9", "user", GEMINIS.format(written, "ok"), LATER))
    assert session.messages[-2].text == f"command: {typed}"


@pytest.mark.parametrize(
    ("note", "typed"),
    [
        ("Here is the user's editor context as a JSON object. This is for your information only.", []),
        ("User has manually exited Plan Mode. Switching to Default mode.", []),
        ("- **Workspace Directories:**\n  - /w", []),
        ("Background execution update:\n<background_output>\nok\n</background_output>", []),
        (
            "User steering update:\n<user_input>\nskip the docs\n</user_input>\nInternal instruction",
            ["skip the docs"],
        ),
        ("I ran the following shell command: make. Why did it fail?", None),
    ],
)
def test_geminis_other_notes_are_not_the_users_words(home, note, typed):
    session = ending_in("gemini", home, gemini_line("u9", "user", [{"text": note}], LATER))
    assert said(session)[2 * len(EXCHANGES) :] == ([note] if typed is None else typed)


def test_a_note_that_was_archived_as_a_prompt_is_taken_back(home, monkeypatch):
    ending_in("gemini", home, *NOTES["gemini"])
    archive, prompts = Archive(), "SELECT id, text FROM messages WHERE role = 'user' ORDER BY id"
    with monkeypatch.context() as older:
        older.setattr(type(SOURCES["gemini"]), "version", 3)
        older.setattr("session_recall.sources.formats.gemini.shell_escape", lambda text, at: [])
        archive.sync()
    *typed, note = archive.rows(prompts)
    archive.sync()
    assert "I ran the following" in note[1] and archive.rows(prompts) == typed
    assert archive.rows("SELECT role FROM messages WHERE text = 'no walrus'") == [("tool",)]
