"""Every format tells what was done and how it ended, as far as its files allow."""

import pytest

from session_recall.sources import Reading
from source_fixtures import FILE, WRITERS, read
from work_fixtures import BRANCH, MISSED, REMOTE, WORK

WITH_REPOSITORY = {"codex", "copilot-cli", "cline", "grok", "zed"}
WITH_BRANCH = WITH_REPOSITORY | {
    "claude-code",
    "claude-desktop",
    "cursor",
    "hermes",
    "hermes-files",
    "qwen",
    "vibe",
}


def test_every_format_that_notes_how_calls_ended_has_a_fixture():
    others = {"aider", "cursor-transcripts", "chatgpt", "open-webui", "zip", "session-recall"}
    assert WORK.keys() == WRITERS.keys() - others


@pytest.mark.parametrize("name", WORK)
def test_failures_are_paired_with_their_calls_and_the_checkout_is_named(name, home):
    (session,) = read(WORK[name](home, name), reading := Reading())
    calls = [message for message in session.messages if message.kind == "call"][-4:]
    failed = [message.call_id for message in session.messages if message.failed]
    assert [call.files for call in calls] == [(FILE,), (MISSED,), (), ()]
    assert failed == [calls[1].call_id, calls[2].call_id]
    assert all(failed) or name == "cline-tasks"
    assert session.branch == (BRANCH if name in WITH_BRANCH else None)
    assert session.repository == (REMOTE if name in WITH_REPOSITORY else None)
    assert not reading.skipped
    assert not reading.unknown
