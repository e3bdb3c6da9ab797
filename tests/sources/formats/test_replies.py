"""What the user says in answer to a question, or in refusing a call, is a turn of the user's."""

import json

import pytest

from session_recall.model.transcript import Message
from session_recall.sources.formats.replies import with_replies
from source_fixtures import (
    WRITERS,
    append,
    codex_line,
    codex_message,
    copilot_event,
    read,
    said,
    text,
    write_json,
)
from work_fixtures import STEPS, blocks, cursor_store
from writers import openhands

BOTH = 'Redis\n\nthe "old" port, 7430'
FIRST, SECOND = BOTH.split("\n\n")
ANSWERS = {
    "codex": (
        "request_user_input",
        json.dumps({"answers": {"db": {"answers": [FIRST, f"user_note: {SECOND}"]}}}),
    ),
    "gemini and kimi": ("ask_user", json.dumps({"answers": {"0": FIRST, "1": SECOND}})),
    "vscode": (
        "vscode_askQuestions",
        json.dumps({"answers": {"Store": {"selected": [FIRST], "freeText": SECOND}}}),
    ),
    "opencode and grok": (
        "question",
        f'User has answered your questions: "Store?"="{FIRST}", "Why?"="Unanswered", "Port?"="{SECOND}". '
        "You can now continue.",
    ),
    "qwen": (
        "ask_user_question",
        f"User has provided the following answers:\n\n**Store**: {FIRST}\n**Port**: {SECOND}",
    ),
    "continue": ("AskQuestion", f'User provided custom answer: "{BOTH}"'),
    "copilot-cli": ("ask_user", f"User responded: {BOTH}"),
    "crush": ("question", f'Q1: Store?\nUser selected: ["{FIRST}"]\n\nQ2: Port?\nUser provided: {SECOND}'),
    "hermes": ("clarify", f"question: Store?\nchoices_offered: Redis\nDisk\nuser_response: {BOTH}"),
    "vibe": ("ask_user_question", f"answers: {[{'answer': FIRST}, {'answer': SECOND}]}\ncancelled: False"),
}
REFUSALS = [
    f"The user rejected permission to use this specific tool call with the following feedback: {BOTH}",
    f"message: The user rejected this tool call. User feedback: {BOTH}\ncode: denied",
    f"The tool call is rejected by the user. User feedback: {BOTH}",
    f'Tool "Bash" was not run because the user rejected the approval request. Reason: {BOTH}',
]


def replies(tool, output, failed=False):
    result = Message("tool", output, kind="result", tool=tool, failed=failed)
    return [message.text for message in with_replies([result]) if message.role == "user"]


def prompts(path):
    return [m.text for m in read(path)[0].messages if m.role == "user" and not m.undone]


@pytest.mark.parametrize("program", ANSWERS)
def test_an_answer_is_the_users_but_the_same_words_from_another_tool_are_not(program):
    tool, output = ANSWERS[program]
    assert replies(tool, output) == [BOTH]
    assert replies("bash", output) == []


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_remark_is_the_users_only_where_the_call_failed(refusal):
    assert replies("bash", refusal, failed=True) == [BOTH]
    assert replies("bash", refusal) == []


def test_a_question_that_was_dismissed_has_no_answer():
    assert replies("AskUserQuestion", '{"answers": {}, "note": "User dismissed the question."}') == []
    assert replies("question", "User skipped this question") == []


def test_codex_does_not_count_an_answer_among_the_turns_that_it_rolls_back(home):
    path = WRITERS["codex"](home, [("first", "Fine.")])
    tool, output = ANSWERS["codex"]
    items = [
        codex_message("user", "second"),
        {"type": "function_call", "name": tool, "arguments": "{}", "call_id": "q"},
        {"type": "function_call_output", "call_id": "q", "output": output},
    ]
    append(path, *(codex_line("response_item", item) for item in items))
    assert prompts(path) == ["first", "second", BOTH]
    append(path, codex_line("event_msg", {"type": "thread_rolled_back", "num_turns": 1}))
    assert prompts(path) == ["first"]


def test_copilot_keeps_a_remark_in_its_error(home):
    path = WRITERS["copilot-cli"](home, [])
    error = {"message": "The user rejected this tool call. User feedback: keep it", "code": "denied"}
    append(path, copilot_event("tool.execution_complete", {"success": False, "error": error}))
    assert prompts(path) == ["keep it"]


def test_cursor_names_the_chosen_options_by_their_ids(home):
    options = [{"id": "a", "label": "Disk"}, {"id": "b", "label": FIRST}]
    answer = {"questionId": "q", "selectedOptionIds": ["b"], "freeformText": SECOND}
    call = {"name": "ask_question", "params": json.dumps({"questions": [{"id": "q", "options": options}]})}
    bubble = {"type": 2, "toolFormerData": {**call, "result": json.dumps({"answers": [answer]})}}
    assert prompts(cursor_store(home, [bubble])) == [BOTH]


def test_cline_returns_an_answer_as_it_was_typed(home):
    call, result = blocks(STEPS[0], "ask_question", {"question": "Store?"}, BOTH)
    turns = [{"role": "assistant", "content": call}, {"role": "user", "content": result}]
    assert prompts(
        write_json(WRITERS["cline"](home, []), {"version": 1, "sessionId": "s", "messages": turns})
    ) == [BOTH]


@pytest.mark.parametrize(
    "refusal",
    [
        "The user denied this operation and provided the following feedback:\n<feedback>\nkeep it\n</feedback>",
        '{"status":"denied","feedback":"keep it"}',
    ],
)
def test_a_task_keeps_both_the_refusal_and_its_remark(refusal, home):
    call, result = blocks(STEPS[0], "write_to_file", {"path": "a.py"}, [text(refusal)])
    turns = [{"role": "assistant", "content": call}, {"role": "user", "content": result}]
    (session,) = read(write_json(WRITERS["cline-tasks"](home, []), turns))
    assert [message.call_id for message in session.messages if message.failed] == ["c1"]
    assert said(session) == ["keep it"]


def test_openhands_tells_the_users_reasons_from_its_own_and_a_hooks(home):
    path = WRITERS["openhands"](home, [])
    reasons = [("user", "keep it"), ("user", "User rejected the action"), ("hook", "not on main")]
    for index, (source, reason) in enumerate(reasons, 1):
        event = openhands.event("UserRejectObservation", rejection_source=source, rejection_reason=reason)
        openhands.write_event(path.parent, index, event)
    assert prompts(path) == ["keep it"]
