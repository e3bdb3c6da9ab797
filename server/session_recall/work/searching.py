"""Tells the tool rows that search history, and those that only look at something on the way."""

from session_recall.text.patterns import regex
from session_recall.work import programs, tools
from session_recall.work.events import Entry

_TOOL, _PROGRAM = "session_search", "session-recall"
_searches = regex(rf"(?:\S*/)?{_PROGRAM} (?:search|show|browse|timeline|brief)\b")
_looks = regex(r"(?i)read|view|grep|glob|list|^ls$|skill|todo|(?:tool|file)_?search|search_?files")


def is_search(row: Entry) -> bool:
    """Return whether it is of our own tool, or runs nothing but our command line's search."""
    if _TOOL in (row.tool or ""):
        return True
    if row.kind != "call" or tools.action_of(row.tool) != "command" or _PROGRAM not in row.text:
        return False
    steps = programs.steps(tools.command_line(row.text))
    return bool(steps) and all(map(_searches.match, steps))


def only_looks(call: Entry) -> bool:
    """Return whether the call changes nothing, and learns nothing but what files or history say."""
    if tools.action_of(call.tool) == "command":
        return is_search(call) or not (call.files or programs.steps(tools.command_line(call.text)))
    return is_search(call) or _looks.search(call.tool or "") is not None
