import json

import pytest
import zstandard

from session_recall.sources import Reading
from source_fixtures import FILE, NOISE, OUTPUT, PROJECT, START, read, said, text
from writers.zed import database, thread

ASKED = {"User": {"content": [{"Text": "why?"}]}}


def test_a_compressed_thread_is_read_with_its_details():
    (session,) = read(database(zstandard.compress(json.dumps(thread(ASKED)).encode()), "zstd", "lead"))
    assert said(session) == ["why?"]
    assert (session.project, session.model, session.started_at) == (PROJECT, "m", START)
    assert (session.relation, session.parent_id) == ("subagent", "lead")


def test_a_mention_gives_its_name_but_not_its_content():
    mention = {"Mention": {"uri": {"File": {"abs_path": FILE}}, "content": NOISE}}
    (session,) = read(database(thread({"User": {"content": [{"Text": "is "}, mention, {"Text": " slow?"}]}})))
    assert said(session) == [f"is {FILE} slow?"]


def test_a_compaction_is_a_summary():
    (session,) = read(database(thread(ASKED, {"Compaction": {"Summary": "So far."}})))
    assert [(m.kind, m.text) for m in session.messages] == [("turn", "why?"), ("summary", "So far.")]


@pytest.mark.parametrize("content", [OUTPUT, {"Text": OUTPUT}])
def test_the_earlier_layout_is_read(content):
    turns = [
        {"role": "user", "segments": [text("why?")], "context": NOISE},
        {"role": "user", "segments": [text(NOISE)], "is_hidden": True},
        {
            "role": "assistant",
            "segments": [text(NOISE, "thinking"), text("Looking.")],
            "tool_uses": [{"id": "c", "name": "read_file", "input": {"path": FILE}}],
            "tool_results": [{"tool_use_id": "c", "content": content}],
        },
    ]
    (session,) = read(database(thread(*turns, version="0.2.0")))
    assert [m.text for m in session.messages] == ["why?", "Looking.", f"path: {FILE}", OUTPUT]
    assert session.messages[-1].tool == "read_file"


@pytest.mark.parametrize(
    "data, encoding", [(thread(ASKED, version="0.4.0"), "json"), (b"damaged", "zstd"), (b"?", "brotli")]
)
def test_a_thread_that_cannot_be_read_is_counted_and_not_taken_for_empty_or_deleted(data, encoding):
    assert read(database(data, encoding), reading := Reading()) == []
    assert reading.skipped.total() + reading.unknown.total() == len(reading.present) == 1
