"""Tells the documents among tool rows: prose that an agent wrote for someone to read."""

from functools import lru_cache
from typing import Literal

from session_recall.model.transcript import Kind
from session_recall.text.boilerplate import HANDED_PLAN
from session_recall.text.patterns import regex
from session_recall.work import edits, tools, turns

Label = Literal["plan", "report"]

_first_line = regex(r"(?m)^plan: [\s#]*(?:Plan: )?(.*)")
_delegates = regex(
    r"task(_v2)?|agent|(run|use)?_?subagent|(read|wait|invoke|spawn)_agent|(delegate|new)_task"
    r"|codebase_investigator"
)
# Claude Code fetches the output of a background agent and of a background command with one tool.
_FETCHES, _AGENT_IS_DONE = "TaskOutput", "<task_type>local_agent</task_type>\n\n<status>completed"
_AGENT_HAS_STARTED = ("Async agent launched", '{"agent_id"')
# Claude Code drafts a plan in a file. The call that proposes it has the final text, and the user's verdict.
_is_draft = regex(r"[/\\]\.claude[/\\]plans[/\\]").search
PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc")
# More would fill passages of its own, in which nothing shows that it was taken out.
_MOST_REMOVED_CHARS = 300


def is_document(kind: Kind, tool: str | None, files: str | None, text: str) -> bool:
    """Return whether the row is a plan, a subagent's report, or an edit that mostly adds to a file of prose."""
    return label_of(kind, tool, text) is not None or _mostly_adds_prose(tool, files, text)


def may_be_document(kind: Kind, tool: str | None, files: str | None) -> bool:
    """Return whether the row's text has to be read to tell."""
    return tool == _FETCHES or _label_by_name(kind, tool) is not None or _edits_prose_file(tool, files)


def label_of(kind: Kind, tool: str | None, text: str) -> Label | None:
    """Return whether the row is a plan or a subagent's report, if it is either."""
    if kind == "turn":
        return _label_of_turn(text)
    if kind == "result" and tool == _FETCHES:
        return "report" if _AGENT_IS_DONE in text else None
    label = _label_by_name(kind, tool)
    return None if label and text.startswith(_AGENT_HAS_STARTED) else label


def title_of_plan(call: str) -> str:
    """Return the plan's first line."""
    return found[1] if (found := _first_line.search(call)) else ""


def hands_over(prompt: str, call: str) -> bool:
    """Return whether the prompt starts as the plan does that the call proposed."""
    first_line = prompt.removeprefix(HANDED_PLAN).lstrip().partition("\n")[0]
    return prompt.startswith(HANDED_PLAN) and f"plan: {first_line}" in call


def _label_of_turn(text: str) -> Label | None:
    if text.startswith(HANDED_PLAN):
        return "plan"
    return "report" if turns.is_from_teammate(text) else None


@lru_cache(maxsize=1_000)
def _label_by_name(kind: Kind, tool: str | None) -> Label | None:
    if kind == "call":
        return "plan" if tools.proposes_plan(tool) else None
    return "report" if _delegates.fullmatch((tool or "").lower()) else None


def _edits_prose_file(tool: str | None, files: str | None) -> bool:
    if not files or not all(path.endswith(PROSE_SUFFIXES) for path in files.lower().split("\n")):
        return False
    return not _is_draft(files) and tools.action_of(tool) in ("edit", "command")


def _mostly_adds_prose(tool: str | None, files: str | None, call: str) -> bool:
    if not _edits_prose_file(tool, files) or tools.action_in(tool, call) != "edit" or tools.only_views(call):
        return False
    old, new = edits.sides(call)
    return sum(map(len, set(old.splitlines()) - set(new.splitlines()))) <= _MOST_REMOVED_CHARS
