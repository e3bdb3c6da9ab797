"""How dates, names and messages are put before a person. The templates call these."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from markupsafe import Markup

from session_recall.model.replies import Result
from session_recall.model.stored import StoredMessage
from session_recall.services.page import Entry
from session_recall.text.highlighter import Highlighter
from session_recall.text.shortening import shorten
from session_recall.web import markup
from session_recall.web.state import State

_PROSE_CHARS, _TOOL_CHARS, _FOCUSED_CHARS = 12_000, 3_000, 100_000
_markdown_noise = re.compile(r"```\w*|`|\*\*|(?:^|(?<= ))#{2,6} ")


@dataclass(slots=True, frozen=True)
class Body:
    html: Markup
    starts_late: bool
    is_cut: bool


def body(message: StoredMessage, highlighter: Highlighter | None, is_focus: bool) -> Body:
    """The message or, of a very long one, the part with the best match."""
    text, is_prose = message.text, message.role != "tool" and message.kind != "attachment"
    room = _FOCUSED_CHARS if is_focus else _PROSE_CHARS if is_prose else _TOOL_CHARS
    start = highlighter.best_start(text, room) if highlighter and is_focus and len(text) > room else 0
    shown = text[start : start + room]
    content = markup.markdown(shown) if is_prose and not start else markup.verbatim(shown)
    return Body(markup.highlighted(content, highlighter), start > 0, len(shown) < len(text))


def recap(result: Result, state: State) -> Markup:
    """Quoted passages are cut anywhere, so they are not read as Markdown."""
    text = result.summary or ""
    if result.summary_kind == "llm":
        content = markup.markdown(text)
    else:
        content = Markup().join(Markup("<p>{}</p>").format(line) for line in text.splitlines())
    return markup.with_citations(content, result.citations or (), lambda cited: state.url(m=cited))


def runs(entries: Iterable[Entry]) -> list[list[Entry]]:
    """Each turn alone, and the tool rows between two turns together."""
    grouped: list[list[Entry]] = []
    for entry in entries:
        is_marked = entry.starts_episode or entry.starts_session
        if grouped and not is_marked and entry.message.role == grouped[-1][-1].message.role == "tool":
            grouped[-1].append(entry)
        else:
            grouped.append([entry])
    return grouped


def tool_tally(run: Sequence[Entry]) -> tuple[str, str]:
    """Such as "3 tool calls" and "Read ×2, Bash"; of a lone call, also what it asked."""
    calls = [entry.message for entry in run if entry.message.kind == "call"]
    rows = calls or [entry.message for entry in run]
    names = Counter(row.tool for row in rows if row.tool)
    listed = ", ".join(f"{name} ×{count}" if count > 1 else name for name, count in names.items())
    if len(calls) == 1:
        listed += f" · {first_words(calls[0].text)}"
    return counted(len(rows), "tool call" if calls else "tool result"), listed


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_words(text: str) -> str:
    return shorten(text, 140)


def unadorned(snippet: str) -> str:
    return _markdown_noise.sub("", snippet)


def moment(at: float | str) -> datetime:
    return datetime.fromisoformat(at) if isinstance(at, str) else datetime.fromtimestamp(at).astimezone()


def brief_date(at: float | str) -> str:
    then, now = moment(at), datetime.now()
    if then.date() == now.date():
        return f"{then:%H:%M}"
    return f"{then.day} {then:%b}" if then.year == now.year else f"{then.day} {then:%b %Y}"


def full_date(at: float | str) -> str:
    then = moment(at)
    return f"{then:%a} {then.day} {then:%b %Y, %H:%M}"


def folder_name(path: str, depth: int = 1) -> str:
    return "/".join(re.split(r"[/\\]", path.rstrip("/\\"))[-depth:]) or path


def folder_names(paths: Sequence[str]) -> dict[str, str]:
    """For each path, its last name or, where others share that, as many more as tell it apart."""
    names = {path: path for path in paths}
    for depth in (3, 2, 1):
        taken = Counter(folder_name(path, depth) for path in paths)
        names.update({path: name for path in paths if taken[name := folder_name(path, depth)] == 1})
    return names
