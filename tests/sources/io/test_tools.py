"""A command and its output are kept as they were."""

import json
import shlex

import pytest

import source_fixtures
from session_recall.sources.io.tools import Tools
from source_fixtures import EXCHANGES, WRITERS, codex_line, read

PRINTED = '{"owner": null, "tags": [], "note": "", "ratio": 1.50, "signature": "v1"}'
# These programs wrap every output in JSON of their own.
WRAPPING = ("hermes", "hermes-files", "cursor")


def results(path):
    return [message.text for message in read(path)[0].messages if message.kind == "result"]


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {*WRAPPING, "cursor-transcripts"}))
def test_json_that_a_tool_printed_stays_as_printed(name, home, monkeypatch):
    monkeypatch.setattr(source_fixtures, "OUTPUT", PRINTED)
    assert results(WRITERS[name](home, EXCHANGES[:1])) == [PRINTED]


@pytest.mark.parametrize("name", WRAPPING)
def test_only_the_programs_own_wrapper_is_taken_off(name, home, monkeypatch):
    monkeypatch.setattr(source_fixtures, "OUTPUT", json.dumps({"output": PRINTED, "error": None}))
    assert results(WRITERS[name](home, EXCHANGES[:1])) == [f"output: {PRINTED}"]


def test_printed_json_with_metadata_is_not_taken_for_codexs_wrapper(home):
    path, printed = WRITERS["codex"](home, []), '{"kind": "Pod", "metadata": {"name": "web"}}'
    source_fixtures.append(
        path, codex_line("response_item", {"type": "function_call_output", "output": printed})
    )
    assert results(path) == [printed]


@pytest.mark.parametrize("words", [["zsh", "-lc", "pwd && ls"], ["git", "commit", "-m", "it's done", ""]])
def test_a_command_given_as_words_runs_the_same_when_copied(words):
    text = Tools().call("shell", json.dumps({"command": words}), None).text
    assert shlex.split(text.removeprefix("command: ")) == words


def test_several_commands_do_not_run_together():
    assert Tools().call("run_commands", {"commands": ["rm a", "ls"]}, None).text == "commands: rm a\nls"
