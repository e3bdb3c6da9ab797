"""The tool calls between two turns, as the page shows them."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from session_recall.model.passage import has_failed
from session_recall.services.page.conversation import Entry
from session_recall.web.display import counted, first_words
from session_recall.work import pairs

_OLD, _NEW = (f"{age}_?(?:string|str|text): " for age in ("old", "new"))
# A deletion has no new text.
_edit = re.compile(
    rf"(?P<before>(?:.*\n)*?){_OLD}(?P<old>(?s:.*?))(?:\n{_NEW}(?P<new>(?s:.*?)))?"
    r"(?P<after>(?:\n(?:replace_?all|file_?path|path): .*)*)",
    re.IGNORECASE,
).fullmatch
_old_texts = re.compile(_OLD, re.IGNORECASE).findall
_LONGEST_EDIT = 12_000


@dataclass(slots=True)
class ToolUse:
    """A call and its result. Either may be missing, or on another page."""

    call: Entry | None
    result: Entry | None = None

    @property
    def has_failed(self) -> bool:
        if self.result is None:
            return False
        # Not every program records that a call failed.
        result = self.result.message
        return result.failed or has_failed(result.tool, result.text)


def runs(entries: Iterable[Entry]) -> list[list[Entry]]:
    """Return each turn alone, and the tool rows between two turns together."""
    grouped: list[list[Entry]] = []
    for entry in entries:
        is_marked = entry.starts_episode or entry.starts_session
        if grouped and not is_marked and entry.message.role == grouped[-1][-1].message.role == "tool":
            grouped[-1].append(entry)
        else:
            grouped.append([entry])
    return grouped


def uses(run: Sequence[Entry]) -> list[ToolUse]:
    """Return each call with its result, and each result that has no call here alone."""
    by_id = {entry.message.id: entry for entry in run}
    paired = pairs.results([entry.message for entry in run], len(run))
    results = {
        index: next((part for part in parts if part.failed), parts[0]) for index, parts in paired.items()
    }
    answers = {result.id for result in results.values()}
    return [
        ToolUse(entry, by_id[results[index].id] if index in results else None)
        if entry.message.kind == "call"
        else ToolUse(None, entry)
        for index, entry in enumerate(run)
        if entry.message.id not in answers
    ]


def tally(run: Sequence[Entry]) -> tuple[str, str]:
    """Return such as "3 tool calls" and "Read ×2, Bash"; of a lone call, also what it asked."""
    calls = [entry.message for entry in run if entry.message.kind == "call"]
    rows = calls or [entry.message for entry in run]
    names = Counter(row.tool for row in rows if row.tool)
    listed = ", ".join(f"{name} ×{count}" if count > 1 else name for name, count in names.items())
    if len(calls) == 1:
        listed += f" · {first_words(calls[0].text)}"
    return counted(len(rows), "tool call" if calls else "tool result"), listed


def as_diff(call: str) -> str | None:
    """Return a call that patches a file, or replaces one text by another, as a diff."""
    if len(call) > _LONGEST_EDIT:
        return None
    if call.removeprefix("input: ").startswith("*** Begin Patch"):
        return call
    if len(_old_texts(call)) != 1 or not (edit := _edit(call)):
        return None
    old, new = edit["old"].split("\n"), edit["new"].split("\n") if edit["new"] else []
    lines = list(difflib.unified_diff(old, new, n=len(old) + len(new), lineterm=""))[3:]
    return edit["before"] + "\n".join(lines) + edit["after"] if lines else None
