"""What a tool call does, told from the tool's name and from its arguments as they are stored."""

import json
import re
import shlex
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from session_recall.model.stored import StoredMessage
from session_recall.text.patterns import regex

Action = Literal["command", "commit", "edit", "plan"]

_ACTIONS: dict[Action, re.Pattern[str]] = {
    "plan": regex(r".*todo(?!_?read).*|update_plan|task(create|update|_tracker)|checklist"),
    "command": regex(
        r"(git_)?bash(_tool)?|(local_|power)?shell(_command|_call)?|exec(ute)?(_command|_cmd|_bash)?|terminal"
        r"|command|(builtin_)?run_(shell_command|terminal_(cmd|command)\w*|in_terminal|commands?)"
    ),
    # Aider commits by itself.
    "commit": regex("commit"),
    # VS Code follows each edit of a `copilot_` tool with a record of the edit itself.
    "edit": regex(
        r"(?!copilot_).*(edit|write|patch|replace|insert|(create|delete|new)_?file).*"
        r"|create|delete(_path)?|apply_diff|applieddiff|filedeleted"
    ),
}
_command = regex(r"^(?:(?:commands: )?command|cmd|commands|commandline): ", re.MULTILINE | re.IGNORECASE)
# The arguments that may follow a command, which may itself have several lines.
_further_argument = regex(
    r"\n(?:description|timeout\w*|workdir|cwd|dir_path|directory|run_in_background|\w*background|explanation"
    r"|justification|yield_time_ms|max_output_tokens|requires_approval|\w+_permissions|dangerously\w+"
    r"|[cC]wd|cd|working_?[dD]ir\w*|shell(?:Id)?|login|[pt]ty|prefix_rule|mode|initial_wait|goal|isBackground"
    r"|is_input|reset|security_risk|summary|__tool_use_purpose|require_user_approval|block_until_ms|yieldMs"
    r"|waitForCompletion|auto_background_after|notify_on_complete|WaitMsBeforeAsync|Blocking|SafeToAutoRun"
    r"|tool(?:Action|Summary)): "
)
# Codex may call its tools from JavaScript.
_in_script = regex(r"""tools\.exec_command\(\s*\{\s*"?cmd"?:\s*("(?:[^"\\\n]|\\.)*")""")
_wrapping = regex(
    r"(?:query: (?s:.*?)\n)?(?:[oO]utput|result|stdout): "
    r"|(?:Command: (?s:.*?)\n)?(?:Chunk ID: |Exit code: |Script completed)(?:.*\n){2,4}Output:(?:\n+|\Z)"
)
_bad_exit = regex(r"^(?:Exit code:|Process exited with code) (-?[1-9]\d*)$", re.MULTILINE)
_folder = regex(r'(?:^(?:workdir|cwd|dir_path|directory): |"?workdir"?:\s*")([^"\n]+)', re.MULTILINE)
_patch = regex(r"\*\*\* Begin Patch(?s:.*?)(?:\*\*\* End Patch|\Z)")
_applies_patch = regex(r"(?:cd \S+ && )?apply_?patch\W*+(?:(\w+)\W+\1\W*)?")
_tool_in_script = regex(r"\btools\.(\w+)\(")
_in_shell = regex(r"\S*\b(?:ba|z)?sh -l?c ")
_asks_user = regex(r"(?i)ask_?(?:user|followup)?_?(?:question)?|exit_?plan_?mode|request_user_input")
_proposes_plan = regex(r"(?i)exit_?plan_?mode|create_?plan")
_only_views = regex(r"^(?:command|action): (?:view|read)$", re.MULTILINE)

_todo_field = regex(r"^(?:\w+: )?(content|step|description|title|status): (.*)", re.MULTILINE)
_unchecked = regex(r"^\W*(?:(?:todos|checklist): \W*)?\[[ -]\] (.+)", re.MULTILINE)
_task_number = regex(r"#(\w+)")
_CLOSED = ("completed", "cancelled", "deleted", "done")
_WHOLE_LIST = "all"


@lru_cache(maxsize=1_000)
def action_of(tool: str | None) -> Action | None:
    """A prefix that names a server or an extension does not count."""
    name = re.split(r"__|\.", (tool or "").lower())[-1]
    return next((action for action, names in _ACTIONS.items() if names.fullmatch(name)), None)


def command_line(call: str) -> str:
    """Return the command in a call's text, without the shell that only wraps it or the text of a patch."""
    call = _patch.sub("", call)
    if scripted := _in_script.findall(call):
        with suppress(ValueError):
            return "\n".join(map(json.loads, scripted))
    start = found.end() if (found := _command.search(call)) else 0
    further = _further_argument.search(call, start)
    line = call[start : further.start() if further else None]
    if _in_shell.match(line):
        with suppress(ValueError):
            return shlex.split(line)[-1]
    return line


def folder_of(call: str) -> str | None:
    """Return the folder that a command was to run in, if the call names one."""
    return found[1] if (found := _folder.search(call)) else None


def only_patches(call: str) -> bool:
    """Return whether a command, or a script of Codex, does nothing but apply patches."""
    if not _patch.search(call):
        return False
    line = command_line(call)
    return set(_tool_in_script.findall(line)) == {"apply_patch"} or bool(_applies_patch.fullmatch(line))


def action_in(tool: str | None, call: str) -> Action | None:
    """As `action_of`, but a patch is an edit even if a shell applies it."""
    action = action_of(tool)
    return "edit" if action == "command" and only_patches(call) else action


def output_start(result: str) -> int:
    """Return where the output starts: after the name of the field that held it, or the heading that Codex adds."""
    return found.end() if (found := _wrapping.match(result)) else 0


def as_printed(result: str) -> str:
    """Return a result from where its output starts, after its exit code if a heading had a bad one."""
    start = output_start(result)
    exited = _bad_exit.search(result, 0, start)
    return (f"Exit code {exited[1]}\n" if exited else "") + result[start:]


def text_start(message: StoredMessage) -> int:
    """Return from where on a message is worth quoting. A heading is, if nothing was printed after it."""
    start = output_start(message.text) if message.kind == "result" else 0
    return start if start < len(message.text) else 0


def carries_out_answer(tool: str | None, text: str) -> bool:
    """Return whether the row is of Aider's applying and committing what its answer said, which come after it."""
    return tool in ("add", "aider", "commit") or (tool == "edit" and text.startswith("Applied"))


def asks_user(tool: str | None) -> bool:
    """Return whether the tool puts a question or a plan to the user."""
    return _asks_user.fullmatch(tool or "") is not None


def proposes_plan(tool: str | None) -> bool:
    return _proposes_plan.fullmatch(tool or "") is not None


def asks_question(tool: str | None) -> bool:
    """Return whether the tool puts a question to the user, and no plan."""
    return asks_user(tool) and not proposes_plan(tool)


def needs_consent(tool: str | None) -> bool:
    """Return whether the user may refuse the tool. What another returns may well begin "The user cancelled"."""
    return action_of(tool) in ("command", "edit") or proposes_plan(tool)


def only_views(call: str) -> bool:
    """Return whether an editor that can also show a file was asked for just that."""
    return _only_views.search(call) is not None


def plan_change(call: str, result: str) -> tuple[str, str] | None:
    """Return which item of the to-do list a call changes, and what is then open of it."""
    if only_views(call):
        return None
    if task := _argument("taskId", call):
        return (task, "") if _argument("status", call) in _CLOSED else None
    if (subject := _argument("subject", call)) and (number := _task_number.search(result)):
        return number[1], subject
    fields = _todo_field.findall(call)
    wordings = [name for name, _ in fields if name != "status"]
    items = [value for name, value in fields if wordings and name == wordings[0]]
    states = [value for name, value in fields if name == "status"]
    still_open = [item for item, state in zip(items, states, strict=False) if state not in _CLOSED]
    return _WHOLE_LIST, "\n".join(still_open or _unchecked.findall(call))


def _argument(name: str, call: str) -> str | None:
    found = re.search(rf"^{name}: (.*)", call, re.MULTILINE)
    return found[1] if found else None
