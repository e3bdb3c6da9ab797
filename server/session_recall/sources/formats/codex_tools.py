"""Codex's tool calls, and how each ended, which it notes in a wrapper, a heading or an event."""

import re

from session_recall.model.transcript import Message
from session_recall.sources.io.content import inside
from session_recall.sources.io.fields import Record, dig, label, record, string
from session_recall.sources.io.jsonfiles import embedded
from session_recall.sources.io.tools import Tools, patched_files, run_by_user
from session_recall.text.patterns import regex

_REFUSED = regex(
    r"(?:exec command|patch) rejected|apply_patch verification failed|(?:exec_command|write_stdin) failed"
    r"|failed to parse function arguments|failed in sandbox|execution error:|unsupported (?:custom tool )?call"
    r"|approval policy is |Script failed|(?:Wall time: .*\n)?aborted(?: by user|\Z)"
)
_EXIT_CODE = regex(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = regex(r"^Process running with session ID (\d+)$", re.MULTILINE)
_REMEMBERED = 8


class CodexTools:
    """Makes the messages of calls and results. What it has to remember between passes is kept in `state`."""

    def __init__(self, state: Record) -> None:
        self._tools = Tools(state.get("calls"))
        state["calls"] = self._tools.pending
        self._failed: dict[str, str] = state.setdefault("failed", {})
        self._running: dict[str, str] = state.setdefault("running", {})
        """The call that started a command, by the id of its process and of each call that polls it."""

    def call(self, name: object, arguments: object, at: float | None, call_id: object) -> Message:
        message = self._tools.call(name, arguments, at, call_id)
        if name == "exec":
            # A script holds its patches in JavaScript strings.
            script = string(arguments).replace("\\\\", "\0").replace("\\n", "\n").replace("\0", "\\")
            message.files = tuple(dict.fromkeys(patched_files(script)))
        elif name == "write_stdin":
            process = label(dig(embedded(arguments), "session_id")) or ""
            if started_by := self._running.get(process):
                _remember(self._running, string(call_id), started_by)
        return message

    def note_end(self, event: Record) -> None:
        call_id, status = string(event.get("call_id")), string(event.get("status"))
        if call_id in self._tools.pending and (
            event.get("success") is False or status in ("failed", "declined")
        ):
            _remember(self._failed, call_id, status)

    def result(self, output: object, at: float | None, call_id: object) -> Message:
        """Return a result. What a command prints after its call has returned belongs to that call."""
        code, wrapper = None, record(embedded(output))
        if wrapper.keys() == {"output", "metadata"}:
            output, code = wrapper["output"], dig(wrapper, "metadata", "exit_code")
        failed = self._failed.pop(string(call_id), None) is not None
        result = self._tools.result(output, at, call_id, failed=failed, exit_code=code)
        result.call_id = self._running.pop(string(call_id), result.call_id)
        if code is None:
            heading, has_heading, _ = result.text.partition("\nOutput:")
            exited = has_heading and _EXIT_CODE.search(heading)
            result.failed |= bool(_REFUSED.match(heading) or (exited and int(exited[1])))
            if has_heading and result.call_id and (running := _RUNNING.search(heading)):
                _remember(self._running, running[1], result.call_id)
        return result


def shell_escape(text: str, at: float | None) -> list[Message]:
    """Return the command and its output, if the text is Codex's note of what the user ran after `!`."""
    if not text.startswith("<user_shell_command>"):
        return []
    output = inside(text, "result") or ""
    exited = _EXIT_CODE.match(output)
    return run_by_user(inside(text, "command") or "", output, at, int(exited[1]) if exited else None)


def _remember(recent: dict[str, str], key: str, value: str) -> None:
    recent[key] = value
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
