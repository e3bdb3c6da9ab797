import pytest

from session_recall.services.hooks.cues import cue_in


@pytest.mark.parametrize(
    "prompt",
    [
        "Why did we move the gateway to another port?",
        "what was the name of the staging bucket",
        "Can you remind me which queue we picked for invoices?",
        "Do you remember how this was solved last time?",
        "Tell me what we decided about the invoices last week.",
        "Warum haben wir den Port des Gateways geändert?",
        "网关为什么换了端口？",
    ],
)
def test_a_question_is_worth_a_search(prompt):
    assert cue_in(prompt).question == prompt


@pytest.mark.parametrize(
    "prompt",
    [
        *("", "yes", "commit and push", "Add a retry to the gateway's client.", "/review why is it slow?"),
        *("can you add a test for the gateway?", "should we rename the flag?", "why is this failing?"),
        "Why is it so? " + "Rewrite the parser. " * 30,
        "does the process exit on a skip?",
        "Tell me what this does.",
        "error: no",
        'wrap it: return fmt.Errorf("checkout failed: %w", err)',
        "Q: should status have its own file?",
        '1 of 9 did not pass\nerror: script "test" exited with code 1',
        "    tusk_test.go:65: the walrus has two tusks",
        "Error: Process completed with exit code 2.",
    ],
)
def test_a_task_or_a_remark_on_the_present_is_not(prompt):
    assert cue_in(prompt) is None


@pytest.mark.parametrize(
    ("prompt", "error"),
    [
        (
            "I get KeyError: the walrus table has no column tusk",
            "KeyError: the walrus table has no column tusk",
        ),
        ("fix:\n  at main\nerror[E0382]: borrow of moved value\n", "error[E0382]: borrow of moved value"),
        ('error: no tusk was found\nerror: script "test" exited with code 1', "error: no tusk was found"),
        (
            "pay.ts(3,1): error TS2304: no name 'key'\nerror: the build broke",
            "pay.ts(3,1): error TS2304: no name 'key'",
        ),
        (
            '(fail) the walrus has tusks\nerror: script "test" exited with code 1',
            "(fail) the walrus has tusks",
        ),
        ("  tusk_test.go:65: it has two\n--- FAIL: TestTusks (0.02s)\nFAIL", "--- FAIL: TestTusks (0.02s)"),
        ("FAILED test_tusks.py::test_two - assert 1 == 2", "FAILED test_tusks.py::test_two - assert 1 == 2"),
        ("all.go:1: : # zoo/walrus\nzoo/tusk.go:4:9: undefined: ivory", "tusk.go:4:9: undefined: ivory"),
        ("zsh: command not found: walrusctl", "zsh: command not found: walrusctl"),
    ],
)
def test_the_line_that_reports_an_error_is_picked_out(prompt, error):
    assert cue_in(prompt).error == error
