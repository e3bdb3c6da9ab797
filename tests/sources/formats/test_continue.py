import pytest

from source_fixtures import OUTPUT, PROJECT, START, read
from writers.continue_dev import called, item, session_file


def test_the_start_comes_from_the_index_and_the_project_from_a_uri(home):
    (session,) = read(session_file(home, [item("user", "why?")]))
    assert (session.started_at, session.project, session.title) == (START, PROJECT, None)


@pytest.mark.parametrize("fields", [{"toolCallStates": [called("c")]}, {"toolCallState": called("c")}])
def test_an_output_that_is_kept_only_with_its_call_is_read(home, fields):
    (session,) = read(session_file(home, [item("assistant", "", **fields)]))
    assert [(m.kind, m.tool) for m in session.messages] == [("call", "read_file"), ("result", "read_file")]
    assert session.messages[1].text == OUTPUT


def test_compaction_in_an_editor_follows_the_reply(home):
    (session,) = read(session_file(home, [item("assistant", "Done.", conversationSummary="So far.")]))
    assert [(m.kind, m.text) for m in session.messages] == [("turn", "Done."), ("summary", "So far.")]
    assert not session.snapshot


def test_compaction_in_the_terminal_removes_no_earlier_turn(home):
    (session,) = read(session_file(home, [item("assistant", "So far.", conversationSummary="So far.")]))
    assert [(m.kind, m.text) for m in session.messages] == [("summary", "So far.")]
    assert session.snapshot
