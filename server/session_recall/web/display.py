"""How dates, names and messages are put before a person. The templates call these."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from markupsafe import Markup

from session_recall.model.events import Tally
from session_recall.model.replies import Recent, Result
from session_recall.model.stored import StoredMessage
from session_recall.text.dates import local_time
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.matching.literal import Literal
from session_recall.text.shortening import shorten
from session_recall.text.tokens import fold
from session_recall.web import markup
from session_recall.web.state import State

MOST_LISTED = 100
EVENT_NAMES = {
    "prompt": "prompt",
    "task": "task",
    "edit": "edit",
    "command": "command",
    "error": "error",
    "commit": "commit",
    "pull_request": "pull request",
}
_OPENING_CHARS, _OPENING_LINES = 320, 4
_citation = re.compile(r"\[#(\d{1,18})\]")
_passed_at = re.compile(r"Passed at \[#\d+\]\.$")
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
    is_literal = isinstance(highlighter, Literal)
    marks = highlighter.marks(text) if highlighter and (is_literal or occurrence) else []
    if occurrence := min(occurrence or 0, len(marks)):
        start, end, _ = marks[occurrence - 1]
        start = start - room // 2 if end > room else 0
        occurrence -= sum(mark[0] < start for mark in marks)
    else:
        start = highlighter.best_start(text, room) if highlighter and is_focus and len(text) > room else 0
    shown = text[start : start + room]
    if diff:
        content = markup.code(diff, "diff")
    elif not is_prose or start:
        content = markup.verbatim(shown)
    elif message.role == "user" and message.kind == "turn":
        content = markup.typed(shown)
    else:
        content = markup.markdown(shown)
        if highlighter and occurrence and not is_literal:
            # Markdown hides some, such as those in a link's address.
            up_to_it = markup.markdown(shown[: marks[occurrence - 1][1]])
            occurrence = max(1, len(highlighter.marks(markup.visible(up_to_it))))
    if (
        highlighter
        and is_literal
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


def totals(counts: Mapping[str, int]) -> str:
    """Return such as "2 files · 1 commit"."""
    return " · ".join(counted(count, noun) for noun, count in counts.items() if count)


def event_totals(tally: Tally) -> str:
    by_kind = {str(kind): count for kind, count in tally.by_kind.items()}
    return totals({noun: by_kind.get(kind, 0) for kind, noun in EVENT_NAMES.items()})


def opening(answer: str) -> Markup:
    """Return the first few lines of an answer, up to any code or table."""
    kept: list[str] = []
    lines = [line for line in answer.splitlines() if line.strip()]
    for line in lines[:_OPENING_LINES]:
        if kept and (line.lstrip().startswith(("```", "|")) or len("".join(kept) + line) > _OPENING_CHARS):
            break
        kept.append(line if len(line) <= _OPENING_CHARS else shorten(line, _OPENING_CHARS))
    # A heading or a lead-in says nothing without what follows it.
    while len(kept) > 1 and (kept[-1].startswith("#") or kept[-1].rstrip("* ").endswith(":")):
        kept.pop()
    return markup.markdown("\n\n".join(kept))


def gist(answer: str) -> str:
    """Return an answer that was put on one line, up to its first heading, table or block of code."""
    return re.split(r" (?:#+ |\| |```)", answer.lstrip("# "))[0]


def with_links(resolution: str, state: State) -> Markup:
    cited = set(map(int, _citation.findall(resolution)))
    return markup.with_citations(resolution, cited, lambda message: state.url(m=message))


def without_citations(resolution: str) -> str:
    return re.sub(f" ?{_citation.pattern}", "", _passed_at.sub("Then it passed.", resolution))


def search_problem(problem: str) -> str:
    return "Type a word to search for." if "no word" in problem else f"Cannot search: {problem}."


def corrected_query(query: str, corrected: Mapping[str, str]) -> str:
    meant = {fold(typed): word for typed, word in corrected.items()}
    return re.sub(r"\w+", lambda word: meant.get(fold(word[0]), word[0]), query)


def uncorrected(query: str, corrected: Collection[str]) -> str:
    """Return the query with these words in quotes, in which none is corrected."""
    typed = "|".join(re.escape(each.removesuffix("*")) for each in corrected)
    return re.sub(rf"(?i)(?<!\w)(?:{typed})(?!\w)", r'"\g<0>"', query)


def first_words(text: str) -> str:
    return shorten(text, 140)


def moment(at: float | str) -> datetime:
    return datetime.fromisoformat(at) if isinstance(at, str) else local_time(at)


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


def day(at: float | str) -> str:
    then = moment(at)
    return f"{then:%A} {then.day} {then:%B %Y}"


def days(start: date, end: date) -> str:
    """Name the days from `start` to the one before `end`."""
    last = end - timedelta(days=1)
    return " to ".join(f"{each.day} {each:%b %Y}" for each in dict.fromkeys((start, last)))


def chosen_dates(state: State) -> str:
    try:
        return days(date.fromisoformat(state.after), date.fromisoformat(state.before))
    except ValueError:
        bounds = {"from": state.after, "before": state.before}
        return " ".join(f"{word} {bound}" for word, bound in bounds.items() if bound)


def axis(start: date, unit: str) -> tuple[str, str]:
    """Return a bar's own label, and that of the longer period in which it starts."""
    if unit == "year":
        return f"’{start:%y}", ""
    return (f"{start:%b}", f"{start:%Y}") if unit == "month" else (str(start.day), f"{start:%b}")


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


def fits_date_field(value: str) -> bool:
    return re.fullmatch(r"(?:\d{4}-\d\d-\d\d)?", value) is not None
