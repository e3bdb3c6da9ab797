import pytest

from session_recall.sources import Reading
from session_recall.sources.io.times import AMBIGUOUS_DATE, UNREADABLE_DATE
from source_fixtures import START, append, following, read, said, write_json, write_lines

TURNS = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "Hello."}]
SHAREGPT = [{"from": "human", "value": "hi"}, {"from": "gpt", "value": "Hello."}]


@pytest.mark.parametrize(
    ("write", "content", "count"),
    [
        (write_json, {"messages": TURNS}, 1),
        (write_json, TURNS, 1),
        (write_json, [{"messages": TURNS}] * 2, 2),
        (write_json, [TURNS] * 2, 2),
        (write_json, {"conversations": SHAREGPT}, 1),
        (write_lines, TURNS, 1),
        (write_lines, [TURNS] * 2, 2),
        (write_lines, [{"conversations": SHAREGPT}] * 2, 2),
        (write_lines, [{**turn, "session_id": key} for turn in TURNS for key in "ab"], 2),
        (write_lines, [{**turn, "role": turn["role"].title()} for turn in TURNS], 1),
    ],
)
@pytest.mark.parametrize("name", ["chat.json", "chat.jsonl"])
def test_every_container_is_read(home, write, content, count, name):
    sessions = read(write(home / name, content))
    assert [said(session) for session in sessions] == [["hi", "Hello."]] * count
    assert len({session.id for session in sessions}) == count


def test_a_list_of_conversations_may_be_wrapped_in_an_object(home):
    sessions = read(write_json(home / "all.json", {"conversations": [{"messages": TURNS}] * 2}))
    assert [said(session) for session in sessions] == [["hi", "Hello."]] * 2


def test_files_of_one_name_in_two_folders_get_two_ids(home):
    assert len({read(write_json(home / folder / "chat.json", TURNS))[0].id for folder in "ab"}) == 2


def test_an_appended_conversation_is_read_alone_under_the_id_it_would_have_had(home):
    path = write_lines(home / "chats.jsonl", [{"messages": TURNS}] * 2)
    read(path, first := Reading())
    append(path, {"messages": TURNS})
    assert read(path, second := following(first)) == read(path)[2:]
    assert second.resumed


def test_a_sharegpt_result_is_named_after_its_call(home):
    call = {"from": "function_call", "value": '{"name": "sum", "arguments": {"of": [1, 2]}}'}
    turns = [*SHAREGPT, call, {"from": "observation", "value": "3"}]
    (session,) = read(write_json(home / "chat.json", {"conversations": turns}))
    assert [(m.tool, m.text) for m in session.messages[2:]] == [("sum", "of: 1 2"), ("sum", "3")]


def timed(home, written):
    (session,) = read(write_json(home / "c.json", [{**TURNS[0], "timestamp": written}]), reading := Reading())
    return session.messages[0].at, list(reading.skipped)


@pytest.mark.parametrize(
    "written",
    [
        *(START, START * 1000, START * 10**6, str(START), "2026-03-02T11:00:00+01:00", " 2026-03-02 10:00Z "),
        *("2026/03/02 10:00 UTC", "2 March 2026 5:00 AM EST", "Mon, 02 Mar 2026 10:00:00 GMT"),
        "Mon Mar 02 2026 11:00:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_a_time_is_read_however_it_is_spelled(home, written):
    assert timed(home, written) == (START, [])


@pytest.mark.parametrize(
    ("written", "reason"),
    [("02/03/2026 10:00", AMBIGUOUS_DATE), ("yesterday", UNREADABLE_DATE), ("10:00", UNREADABLE_DATE)],
)
def test_a_doubtful_date_is_reported_and_its_message_kept(home, written, reason):
    assert timed(home, written) == (None, [reason])
