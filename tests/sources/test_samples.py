"""Files that the real programs wrote, where they are at hand."""

import re
import shutil

import pytest

from session_recall.sources import SOURCES, Reading, candidates, recognise
from source_fixtures import following, read, said

FOLDERS = {
    name: name for name in ("claude-code", "codex", "copilot-cli", "cursor", "opencode", "cline", "roo")
}
FOLDERS |= {name: name for name in ("pi", "openclaw", "aider", "hermes", "generic")}
FOLDERS |= {"gemini-cli": "gemini", "vscode-copilot": "vscode"}
FOLDERS |= {"claude-ai-export": "claude-ai", "chatgpt-export": "chatgpt"}
INJECTED = re.compile(
    r"<(system-reminder|environment_\w+|session_context|user_query|task>|local-command)|# AGENTS"
)


@pytest.mark.parametrize(("folder", "agent"), FOLDERS.items())
def test_every_sample_is_read_with_nothing_skipped_unknown_or_injected(samples, tmp_path, folder, agent):
    copy = shutil.copytree(samples / folder, tmp_path / folder)
    sessions, reading = [], Reading()
    for path in candidates(copy):
        if path.parent.name != "project":
            reading.cursor = {}
            sessions += read(path, reading)
    assert {session.agent for session in sessions if said(session)} == {agent}
    assert (reading.skipped, reading.unknown) == ({}, {})
    assert not [m for s in sessions for m in s.messages if m.role == "user" and INJECTED.match(m.text)]


@pytest.mark.parametrize("folder", ["claude-code", "codex", "copilot-cli", "gemini-cli", "pi"])
def test_a_sample_read_line_by_line_equals_one_read_whole(samples, tmp_path, folder):
    for sample in (path for path in (samples / folder).rglob("*.jsonl") if path.stat().st_size < 200_000):
        path, reading, held = tmp_path / sample.name, Reading(), {}
        source = recognise(sample)
        with path.open("wb", buffering=0) as file:
            for line in sample.read_bytes().splitlines(keepends=True):
                file.write(line)
                for session in source.read(path, reading := following(reading)):
                    held[session.id] = (held[session.id] if session.appended else []) + session.messages
        whole = {session.id: session.messages for session in source.read(path, Reading()) if session.messages}
        assert {key: messages for key, messages in held.items() if messages} == whole


@pytest.mark.parametrize(
    "name", ["state-0.13.0.db", "state-0.16.0.db", "state-0.19.0.db", "export-0.19.0.jsonl"]
)
def test_every_hermes_release_gives_the_same_lineage_and_words(samples, tmp_path, name):
    path = shutil.copyfile(samples / "hermes" / name, tmp_path / name)
    sessions = {session.id[-6:]: session for session in read(path)}
    relations = {key: session.relation for key, session in sessions.items() if session.relation}
    assert relations == {"0a1b2c": "continuation", "de1e6a": "subagent", "b1b1b1": "branch"}
    text = "\n".join(m.text for session in sessions.values() for m in session.messages if not m.undone)
    assert all(word in text for word in ("重试上限", "白屏问题", "ECONNRESET", "marmoset_sync"))
    assert not any(word in text for word in ("pelican", "sysonlyword", "decorrelated", "base64", "IMPORTANT"))
    assert text.count("quokka") == (recognise(path) is SOURCES["hermes"] and "0.19" in name)
