"""What an edit puts in and takes out, told from its call's text."""

import posixpath
import re

from session_recall.text.matching.phrases import Span
from session_recall.text.patterns import regex
from session_recall.text.printed_json import has_escaped_patch, unescaped

_new_text = regex(
    r"^(?:\w+: )?(?:new_?(?:string|str|text|source)?|(?:code|replacement)?contents?|file_text|code(?:_edit)?): ",
    re.MULTILINE | re.IGNORECASE,
)
_old_text = regex(r"^(?:\w+: )?(?:old_?(?:string|str|text)?|targetcontent): ", re.MULTILINE | re.IGNORECASE)
_added_line = regex(r"^\+(?!\+)(.*)", re.MULTILINE)
_removed_line = regex(r"^-(?!--)(.*)", re.MULTILINE)
_added_lines = regex(r"(?:^\+(?!\+).*\n?)+", re.MULTILINE)
_search_block = regex(r"[<-]{3,} SEARCH\n(.*?)^={3,}\n(.*?)^[>+]{3,} REPLACE", re.MULTILINE | re.DOTALL)
_discarded = regex(
    r"(?:^|[;&\n] *)(?:(?:git )?rm(?! --cached)|git (?:checkout|restore(?! --staged))) ([^;&|\n]+)"
)
# A shorter line, such as a closing brace, stands all over a file.
_SHORTEST_TELLING_LINE = 4


def written(call: str) -> str:
    """Return the first lines that an edit adds, or else its call."""
    found = _new_text.search(call := _readable(call))
    if found is None:
        return "\n".join(_added_line.findall(call)) or call
    before = set(_old_text.sub("", call[: found.start()]).splitlines())
    return (
        "\n".join(line for line in call[found.end() :].splitlines() if line not in before) or "(no new lines)"
    )


def sides(call: str) -> tuple[str, str]:
    """Return the text that an edit replaces, and the text that it puts there."""
    old, new = _labelled_spans(call := _readable(call))
    if not (old or new):
        return "\n".join(_removed_line.findall(call)), "\n".join(_added_line.findall(call))
    return "\n".join(call[slice(*each)] for each in old), "\n".join(call[slice(*each)] for each in new)


def new_spans(call: str) -> list[Span]:
    """Return where the text stands that the edit puts in, as far as that is sure."""
    old, new = _labelled_spans(call)
    if not (old or new):
        return [found.span() for found in _added_lines.finditer(call)]
    # Unless the sides pair off, a line of the old text may have passed for a label.
    return new if len(old) in (0, len(new)) else []


def starts_in_removed_text(call: str, start: int, end: int) -> bool:
    """Return whether this stretch starts within the old text, and has a line of it that the edit does not keep."""
    old = (call[start : min(high, end)] for low, high in _labelled_spans(call)[0] if low <= start < high)
    if not (had := _telling_lines(next(old, ""))):
        return False
    new = sides(call)[1]
    # The stretch may start and end within a line.
    return any(line not in new for line in had) or not set(_telling_lines(new)).issuperset(had[1:-1])


def discards(command: str, path: str) -> bool:
    """Return whether a command removes a file of this name, or has git restore it."""
    named = (word.strip("'\"") for files in _discarded.findall(command) for word in files.split())
    return posixpath.basename(path) in map(posixpath.basename, named)


def takes_out(call: str, lines: str) -> bool:
    """Return whether this edit of a file that had the lines leaves it without one of them."""
    old, new = sides(call)
    had, taken, kept = _telling_lines(lines), _telling_lines(old), set(_telling_lines(new))
    if not old and (_new_text.search(call) or "*** Delete File: " in call):
        return not kept.issuperset(had)
    # The old text may start and end within a line.
    parts = {*taken[:1], *taken[-1:]} - kept
    return any(line in taken or any(part in line for part in parts) for line in had if line not in kept)


def _readable(call: str) -> str:
    """Return the call without the escapes that a script of Codex, or a shell's quotes, put into its patch."""
    if has_escaped_patch(call):
        return unescaped(call)
    return call.replace("'\"'\"'", "'") if "*** Begin Patch" in call else call


def _telling_lines(text: str) -> list[str]:
    lines = (line.strip("+ \t") for line in text.splitlines())
    return [line for line in lines if len(line) >= _SHORTEST_TELLING_LINE]


def _labelled_spans(call: str) -> tuple[list[Span], list[Span]]:
    """Return where the old texts stand, and where the new. A patch has no labels, but a sign on each line."""
    # Either may come first, or several times. An empty one is not stored.
    fields = sorted([*_old_text.finditer(call), *_new_text.finditer(call)], key=re.Match.start)
    if not fields:
        blocks = list(_search_block.finditer(call))
        return [each.span(1) for each in blocks], [each.span(2) for each in blocks]
    old, new = list[Span](), list[Span]()
    for field, end in zip(fields, [*(each.start() for each in fields[1:]), len(call)], strict=True):
        (old if _old_text.match(field[0]) else new).append((field.end(), end))
    return old, new
