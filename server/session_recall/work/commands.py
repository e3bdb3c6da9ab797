"""How a shell command ended, told from its output."""

import re

from session_recall.model.passage import has_failed
from session_recall.text.patterns import regex
from session_recall.text.shortening import shorten
from session_recall.work import git, programs

# A pipe or a wrapper hides the exit code, but not the lines that follow.
_LOGGED = r"Traceback \(most recent|fatal: |error: (?!failed to push)|[\w -]{1,70}\.{4,80}Failed\b"
_NAMES_FAILURE = (
    r"--- FAIL|FAIL(?:ED)?\b|\(fail\) |panic: |error\[\w+\]: |npm (?:ERR!|error)|error: failed to push"
)
_DIAGNOSTIC = r"\S+\.\w+[:(]\d+[:,]\d+\)?(?::| -) (?:error|undefined)|\S+\.go:\d+:\d+: "
_VERDICT = (
    r"(?:=+ | {0,2}Tests?:? +)?[1-9]\d* (?:fail(?:ed|ing)?\b|issues:)|\d+ examples?, [1-9]\d* failure|FAILURES!"
    r"|Found [1-9]\d* errors?(?:\.(?!\S)| in (?:\d|the same|\S+:\d)| \((?!.*\b0 remaining))"
    r"|✖ \d+ problems? \([1-9]|(?:BUILD|Build) FAIL|ERROR task failed|ninja: build stopped"
    r"|g?make: \*\*\* (?!.*Broken pipe)|husky - [\w-]+ (?:script failed|hook exited)"
)
# A task runner puts its task's name first. So does a service in its log, whose errors must not count.
_TASK = r"(?:\[[\w:.-]+\] )?"
_failure_line = regex(
    rf"\n[ \t]{{0,4}}(?:(?P<logged>{_LOGGED})|{_NAMES_FAILURE}|{_TASK}(?:{_DIAGNOSTIC}|(?P<verdict>{_VERDICT})))"
)
# Tests that pass log the errors that they provoke. A runner's verdict clears those, as does a commit or push.
_passing_line = regex(
    r"^ {0,6}(?:(?:=+ |Tests:? +)?\d+ pass(?:ed|ing)\b(?!.*\b[1-9]\d* (?:fail|error))|0 fail$|\d+ examples?, 0 failures"
    r"|OK(?: \(.*\))?$|PASS$|ok  \t|test result: ok\.|Finished .*target\(s\)|Success: no issues|All checks passed"
    rf"|{_TASK}BUILD SUCCESS|Build succeeded|Passed! |{_TASK}0 issues\.)",
    re.MULTILINE,
)
_not_run = regex(
    r"<tool_use_error>|(?:message: )?(?:the )?user (?:doesn't want|rejected|denied|cancelled|chose to skip)"
    r'|exec command rejected|(?:error: )?\[operation cancelled]|the tool call is rejected|tool "\w+" was not run'
    r'|<user_cancellation>|\{"status":"denied"|permission to run tool denied|rejected: true'
    r"|permission to use \w+ (?s:.*?)has been denied",
    re.IGNORECASE,
)
# As a first line, this is no file's text, whatever program was meant to show one.
_never_started = regex(
    r"\S+: (?:(?:illegal|invalid|unrecognized) option|(?:line \d+: )?(?:\S+: )?command not found|no matches found: )"
)
_still_running = regex(
    r"Command (?:running in background|was manually backgrounded)|(?:.*\n){0,3}Process running with session ID"
)
_opening_errors = regex(r"(?:(?:error|fatal)\b.*\n)+", re.IGNORECASE)
_quoted_status = regex(r"(?<=: )exit status \d+")
_complaint = regex(
    r"error|fail|fatal|panic|exception|cannot|undefined|denied|not found|no such|conflict|\.\w+:\d+:",
    re.IGNORECASE,
)
_status_line = regex(
    r"(?:exit|process exited with)[ _]code\W+\d+$|(?:chunk id|wall time|original token count): |output:$",
    re.IGNORECASE,
)
_SCANNED_CHARS = 4_000


def was_not_run(output: str) -> bool:
    """Return whether the user refused the call, or the agent never made it."""
    return _not_run.match(output) is not None


def has_ended_badly(line: str, output: str) -> bool:
    """Return whether the output of this command says that it failed."""
    edges = _edges(output)
    if (opening := _opening_errors.match(edges)) and git.last_success_at(edges):
        edges = edges[opening.end() :]
    has_bad_status = has_failed(None, edges)
    if has_bad_status and _passing_line.search(edges):
        # A test that passes may log how a program that it started ended.
        edges = _quoted_status.sub("", edges)
        has_bad_status = has_failed(None, edges)
    return has_bad_status or bool(_never_started.match(output) or (_failures(edges) and programs.steps(line)))


def is_still_running(output: str) -> bool:
    return _still_running.match(output) is not None


def hides_its_end(line: str, output: str) -> bool:
    """Return whether a pipe may have dropped the lines in which the command said that it failed."""
    return bool(output) and programs.is_sifted(line) and not _passing_line.search(_edges(output))


def _edges(output: str) -> str:
    return output if len(output) < 2 * _SCANNED_CHARS else output[:_SCANNED_CHARS] + output[-_SCANNED_CHARS:]


def _failures(output: str) -> list[re.Match[str]]:
    """Return the lines that report a failure, but for those that were only logged on the way to passing."""
    if not (lines := list(_failure_line.finditer(f"\n{output}"))):
        return []
    passed_at = max(
        [git.last_success_at(output), *(found.start() for found in _passing_line.finditer(output))]
    )
    return [line for line in lines if not line["logged"] or line.start() >= passed_at]


def complaint(output: str, chars: int) -> str:
    """Return the part of a failed command's output that says what went wrong."""
    if failures := _failures(output):
        # A line that names what failed says more than one that any test may log, and that more than a count.
        found = min(failures, key=lambda line: (bool(line["verdict"]), bool(line["logged"])))
        # The cause is often told just before the verdict.
        before = output[: found.start()].splitlines()[-2:]
        start = found.start() - sum(len(line) + 1 for line in before) * any(map(_complaint.search, before))
        return shorten(output[max(0, start) :], chars)
    lines = [line for line in output.splitlines() if not _status_line.match(line)]
    first = next((number for number, line in enumerate(lines) if _complaint.search(line)), 0)
    return shorten("\n".join(lines[first:]) or output, chars)
