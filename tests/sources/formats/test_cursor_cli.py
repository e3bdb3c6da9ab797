"""Cursor CLI chats that lie in a store."""

import pytest

from session_recall.errors import SourceError
from session_recall.sources import Reading
from source_fixtures import (
    EXCHANGES,
    PROJECT,
    START,
    WRITERS,
    cursor_cli_messages,
    execute,
    protobuf,
    read,
    said,
    write_cursor_cli,
)


def test_it_has_its_project_and_time_but_not_the_default_name(home):
    (session,) = read(WRITERS["cursor-cli"](home, EXCHANGES))
    assert (session.project, session.started_at, session.title) == (PROJECT, START, None)


def test_a_chat_that_has_a_transcript_is_read_from_that(home):
    WRITERS["cursor-transcripts"](home, EXCHANGES)
    assert read(WRITERS["cursor-cli"](home, EXCHANGES)) == []


def test_what_a_summary_replaced_comes_before_it(home):
    early = {b"e%d" % n: message for n, message in enumerate(cursor_cli_messages(EXCHANGES[:1]))}
    summary = {
        "role": "user",
        "content": "So far: an index.",
        "providerOptions": {"cursor": {"isSummary": True}},
    }
    late = {b"s": summary, b"y": {"role": "user", "content": "yes"}}
    replaced = {b"r": protobuf(*((1, key) for key in early))}
    state = protobuf((1, b"s"), (1, b"y"), (1, b"y"), (13, b"r"))
    (session,) = read(write_cursor_cli(home, early | late | replaced, state))
    assert said(session) == [*EXCHANGES[0], "yes", "yes"]
    assert (session.messages[-3].kind, session.messages[-3].text) == ("summary", "So far: an index.")


def test_a_missing_message_is_counted(home):
    path, reading = WRITERS["cursor-cli"](home, EXCHANGES[:1]), Reading()
    execute(path, "DELETE FROM blobs WHERE data LIKE '%index is missing%'")
    (session,) = read(path, reading)
    assert (said(session), reading.skipped.total()) == ([EXCHANGES[0][0]], 1)


@pytest.mark.parametrize("state", [b"", b"\x0a\x20short", b"\x0f", b'{"messages": []}'])
def test_a_state_in_another_form_is_not_read_as_empty(home, state):
    with pytest.raises(SourceError, match="list of messages"):
        read(write_cursor_cli(home, {}, state))
