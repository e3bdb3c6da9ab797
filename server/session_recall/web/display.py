"""How dates, names and messages are put before a person. The templates call these."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from markupsafe import Markup

from session_recall.model.replies import Recent, Result
from session_recall.model.stored import StoredMessage
from session_recall.text.highlighter import Highlighter
from session_recall.text.literal import Literal
from session_recall.text.shortening import shorten
from session_recall.text.tokens import fold
from session_recall.web import markup
from session_recall.web.state import State

_PROSE_CHARS, _TOOL_CHARS, _FOCUSED_CHARS = 12_000, 3_000, 100_000
_has_a_word = re.compile(r"[^\W\d_]{3}|[^\x00-\x7f]").search


@dataclass(slots=True, frozen=True)
class Body:
    html: Markup
    starts_late: bool
    is_cut: bool


def body(
    message: StoredMessage,
    highlighter: Highlighter | None,
    is_focus: bool,
    occurrence: int | None,
    diff: str | None,
) -> Body:
    """Return the message or, of a very long one, the part with the best match or with that occurrence."""
    text, is_prose = message.text, message.role != "tool" and message.kind != "attachment"
    room = _FOCUSED_CHARS if is_focus else _PROSE_CHARS if is_prose else _TOOL_CHARS
    marks = highlighter.marks(text) if isinstance(highlighter, Literal) else []
    if occurrence:
        start, end, _ = marks[occurrence - 1]
        start = start - room // 2 if end > room else 0
        occurrence -= sum(mark[0] < start for mark in marks)
    else:
        start = highlighter.best_start(text, room) if highlighter and is_focus and len(text) > room else 0
    shown = text[start : start + room]
    if diff:
        content = markup.code(diff, "diff")
    elif is_prose and not start:
        content = (
            markup.typed(shown)
            if message.role == "user" and message.kind == "turn"
            else markup.markdown(shown)
        )
    else:
        content = markup.verbatim(shown)
    if (
        highlighter
        and marks
        and len(highlighter.marks(markup.visible(content))) != len(highlighter.marks(shown))
    ):
        content = markup.verbatim(shown)  # The formatting hides or moves what is sought.
    return Body(
        markup.highlighted(content, highlighter, occurrence), start > 0, not diff and len(shown) < len(text)
    )


def recap(result: Result, state: State) -> Markup:
    """Quoted passages are cut anywhere, so they are not read as Markdown."""
    text = result.summary or ""
    if result.summary_kind == "llm":
        content = markup.markdown(text)
    else:
        content = Markup().join(Markup("<p>{}</p>").format(line) for line in text.splitlines())
    return markup.with_citations(content, result.citations or (), lambda cited: state.url(m=cited))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def uncorrected(query: str, corrected: Collection[str]) -> str:
    """Return the query with these words in quotes, in which none is corrected."""
    return re.sub(
        r"\w+", lambda word: f'"{word[0]}"' if fold(word[0]) in map(fold, corrected) else word[0], query
    )


def first_words(text: str) -> str:
    return shorten(text, 140)


def moment(at: float | str) -> datetime:
    return datetime.fromisoformat(at) if isinstance(at, str) else datetime.fromtimestamp(at).astimezone()


def brief_date(at: float | str) -> str:
    then, now = moment(at), datetime.now()
    if then.date() == now.date():
        return f"{then:%H:%M}"
    return f"{then.day} {then:%b}" if then.year == now.year else f"{then.day} {then:%b %Y}"


def heading(recent: Recent) -> str:
    return f"{moment(recent.last_active):%B %Y}" if recent.group == "Earlier" else recent.group


def full_date(at: float | str) -> str:
    then = moment(at)
    return f"{then:%a} {then.day} {then:%b %Y, %H:%M}"


def folder_name(path: str, depth: int = 1) -> str:
    return "/".join(re.split(r"[/\\]", path.rstrip("/\\"))[-depth:]) or path


def folder_names(paths: Sequence[str]) -> dict[str, str]:
    """For each path, its last name or, where others share that, as many more as tell it apart.

    A name without three letters in a row, such as `2`, tells nobody anything.
    """
    names = {path: path for path in paths}
    for depth in (3, 2, 1):
        taken = Counter(folder_name(path, depth) for path in paths)
        for path in paths:
            if taken[name := folder_name(path, depth)] == 1 and _has_a_word(name):
                names[path] = name
    return names
