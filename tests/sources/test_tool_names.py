"""The work record knows each program's tools by name, and finds the command among their arguments."""

import pytest

from session_recall.sources.io.tools import Tools
from session_recall.work import commands, tools
from session_recall.work.edits import written

LINE = "cat <<END\nnote: kept\nEND"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("run_command", {"CommandLine": LINE, "Cwd": "/w", "WaitMsBeforeAsync": 5}),
        ("execute_cmd", {"command": LINE, "__tool_use_purpose": "Show it"}),
        ("terminal", {"command": LINE, "cd": "shop"}),
        ("terminal", {"command": LINE, "security_risk": "LOW"}),
        ("run_in_terminal", {"command": LINE, "isBackground": False}),
        ("powershell", {"command": LINE, "initial_wait": 30}),
        ("builtin_run_terminal_command", {"command": LINE, "waitForCompletion": True}),
        ("run_commands", {"commands": [{"command": LINE}]}),
        ("shell", {"command": ["zsh", "-lc", LINE], "workdir": "/w"}),
        ("command", LINE),
    ],
)
def test_a_command_is_found_without_the_arguments_around_it(tool, arguments):
    assert tools.action_of(tool) == "command"
    assert tools.command_line(Tools().call(tool, arguments, None).text) == LINE


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("search_and_replace", {"path": "a.py", "new_text": "x = 2"}),
        ("write_to_file", {"path": "a.py", "CodeContent": "x = 2"}),
        ("StrReplaceFile", {"path": "a.py", "edit": {"old": "y\nx = 1", "new": "y\nx = 2"}}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "a.py", "newString": "x = 2"}]}),
        ("Write", {"path": "a.py", "contents": "x = 2"}),
    ],
)
def test_an_edit_names_its_file_and_what_it_adds(tool, arguments):
    call = Tools().call(tool, arguments, None)
    assert (tools.action_of(tool), call.files, written(call.text)) == ("edit", ("a.py",), "x = 2")


def test_reading_the_plan_does_not_empty_it():
    assert tools.plan_change("action: read", "") is None


@pytest.mark.parametrize(
    "output",
    [
        "exec command rejected by user",
        "error: [Operation Cancelled] Reason: User did not allow tool call",
        "message: The user rejected this tool call.\ncode: rejected",
        'Tool "Bash" was not run because the user rejected the approval request.',
        "<user_cancellation>Tool execution skipped by user.</user_cancellation>",
        '{"status":"denied"}',
    ],
)
def test_a_refused_command_is_no_error(output):
    assert commands.was_not_run(output)
