"""What is particular to Qwen Code."""

import pytest

from session_recall.sources import Reading
from source_fixtures import EXCHANGES, ID, PROJECT, append, following, read, said, write_lines
from writers.qwen import qwen, qwen_record


@pytest.mark.parametrize(("parent", "kept"), [("a0", 2), (None, 0), ("lost", 6)])
def test_a_rewind_withdraws_what_follows_its_parent(parent, kept, home):
    path, first = qwen(home, EXCHANGES), Reading()
    (before,) = read(path, first)
    append(path, qwen_record("x", parent, "system", subtype="rewind"))
    (session,) = read(path, following(first))
    assert (said(session), session.appended) == (said(before)[:kept], False)


def test_titles_summaries_and_typed_text_are_read_and_a_new_subtype_is_counted(home):
    path, reading = qwen(home, []), Reading()
    summary = "<state_snapshot>So far</state_snapshot>"
    history = {"compressedHistory": [{"parts": [{"text": summary}]}, {"parts": [{"text": "Got it."}]}]}
    append(
        path,
        qwen_record(
            "a", None, "user", {"text": "a long expansion"}, systemPayload={"displayText": "/review"}
        ),
        qwen_record("b", "a", "system", subtype="custom_title", systemPayload={"customTitle": "Review"}),
        qwen_record("c", "b", "system", subtype="chat_compression", systemPayload=history),
        qwen_record("d", "c", "user", {"text": "whose?"}, subtype="novel"),
    )
    (session,) = read(path, reading)
    assert [(m.kind, m.text) for m in session.messages] == [("turn", "/review"), ("summary", summary)]
    assert (session.title, session.project, reading.unknown) == ("Review", PROJECT, {"novel": 1})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"isSidechain": True, "agentId": "scout"}, (f"{ID}-scout", ID, "subagent")),
        ({"forkedFrom": {"sessionId": "older"}}, (ID, "older", "branch")),
    ],
)
def test_subagents_and_forks_name_their_parent(fields, expected, home):
    (session,) = read(
        write_lines(home / "a.jsonl", [qwen_record("a", None, "user", {"text": "go"}, **fields)])
    )
    assert (session.id, session.parent_id, session.relation) == expected
