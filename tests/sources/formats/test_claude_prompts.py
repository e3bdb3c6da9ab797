"""The user's words that Claude Code records somewhere other than in a plain prompt line."""

import pytest

from session_recall.sources import SOURCES, Reading
from source_fixtures import (
    ID,
    START,
    append,
    as_lines,
    claude_line,
    following,
    iso,
    read,
    said,
    write,
    write_lines,
)

ASKED = claude_line("u1", None, "user", "fix the cart")
WORKING = claude_line("a1", "u1", "assistant", "Looking.")
DONE = claude_line("a2", "a1", "assistant", "Fixed.")
LATE = "add a test too"


def queue(operation, content=None):
    line = {"type": "queue-operation", "operation": operation, "sessionId": ID, "timestamp": iso(START)}
    return line | ({"content": content} if content else {})


def transcript(home):
    return home / f".claude/projects/-w-shop/{ID}.jsonl"


def call_and_result(tool, output, **fields):
    call = {"type": "tool_use", "id": "c1", "name": tool, "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": output}
    return [claude_line("c", "u1", "assistant", [call]), claude_line("r", "c", "user", [result], **fields)]


ENQUEUED, REMOVED = queue("enqueue", LATE), queue("remove")
ATTACHED = {"type": "attachment", "uuid": "q", "parentUuid": "a1"} | {
    "attachment": {"type": "queued_command", "prompt": LATE}
}
QUEUES = {
    "handed to the running turn": ([ENQUEUED, REMOVED, DONE], [LATE, "Fixed."]),
    "behind a notice": ([queue("enqueue", '{"task_id":"b1"}'), ENQUEUED, REMOVED, DONE], [LATE, "Fixed."]),
    "two at once": ([ENQUEUED, queue("enqueue", "and push"), REMOVED, REMOVED], [LATE, "and push"]),
    "attached afterwards": ([ENQUEUED, REMOVED, ATTACHED], [LATE]),
    "attached before": ([ENQUEUED, ATTACHED, REMOVED], [LATE]),
    "sent after the turn": (
        [ENQUEUED, DONE, queue("dequeue"), claude_line("u2", "a2", "user", LATE), REMOVED],
        ["Fixed.", LATE],
    ),
    "taken back": ([ENQUEUED, queue("popAll", LATE), REMOVED, DONE], ["Fixed."]),
    "never sent": ([ENQUEUED, DONE], ["Fixed."]),
    "rewound": (
        [
            *(claude_line("u2", "a1", "user", "rename it"), claude_line("a3", "u2", "assistant", "Busy.")),
            *(ENQUEUED, REMOVED, claude_line("u3", "a1", "user", "leave it")),
        ],
        ["leave it"],
    ),
}


@pytest.mark.parametrize(("lines", "expected"), QUEUES.values(), ids=QUEUES)
def test_a_prompt_typed_while_it_was_busy_is_read_once_if_it_was_sent(home, lines, expected):
    path, reading = write_lines(transcript(home), [ASKED, WORKING]), Reading()
    held = said(*read(path, reading))
    for line in lines:
        append(path, line)
        (session,) = read(path, reading := following(reading))
        held = (held if session.appended else []) + said(session)
        assert LATE not in repr(reading.cursor)
    assert held == said(*read(path)) == ["fix the cart", "Looking.", *expected]


def test_an_answer_to_a_question_is_a_turn_of_the_user(home):
    details = {"answers": {"Which store?": "the one we run already"}}
    lines = call_and_result("AskUserQuestion", "Answered.", toolUseResult=details)
    assert said(*read(write_lines(transcript(home), [ASKED, *lines])))[1:] == ["the one we run already"]


def test_the_reason_for_refusing_a_call_is_a_turn_of_the_user(home):
    refusal = (
        "The user doesn't want to proceed with this tool use. To tell you how, the user said:\nnot that file"
    )
    lines = call_and_result("Edit", refusal)
    assert said(*read(write_lines(transcript(home), [ASKED, *lines])))[1:] == ["not that file"]


def test_a_hooks_refusal_of_a_prompt_is_no_turn_of_the_user(home):
    stopped = claude_line("stopped", ASKED["uuid"], "user", "Operation stopped by hook: not now", START)
    assert said(*read(write_lines(transcript(home), [ASKED, stopped])))[1:] == []


def test_output_saved_beside_the_transcript_is_read_from_there_only(home):
    outside = write(home / "tool-results/b1.txt", "not this one")
    preview = f"<persisted-output>\nOutput too large (40KB). Full output saved to: {outside}\n\nPreview"
    path = write_lines(transcript(home), [ASKED, *call_and_result("Bash", preview)])
    assert read(path)[0].messages[-1].text == preview
    write(path.with_suffix("") / "tool-results/b1.txt", "1 failed")
    last = read(path)[0].messages[-1]
    assert (last.kind, last.tool, last.text) == ("result", "Bash", "1 failed")


def test_a_role_is_read_in_any_case(home):
    lines = [claude_line("u1", None, "User", "fix the cart"), claude_line("a1", "u1", "ASSISTANT", "Fixed.")]
    assert said(*read(write_lines(transcript(home), lines))) == ["fix the cart", "Fixed."]


@pytest.mark.parametrize("between", [b"", b"\r", b", "])
def test_records_that_share_a_line_are_all_read(home, between):
    data = as_lines([ASKED, WORKING, DONE]).replace(b"\n", between, 1)
    reading = Reading()
    (session,) = SOURCES["claude-code"].read(write(transcript(home), data), reading)
    assert (said(session), reading.skipped) == (["fix the cart", "Looking.", "Fixed."], {})


def test_a_memory_plugins_observer_is_background_work(home):
    line = ASKED | {"cwd": "/home/me/.claude-mem/observer-sessions"}
    assert read(write_lines(transcript(home), [line]))[0].source == "tool"
