"""Finds the edit that wrote or removed the code that a query is about."""

import re

from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.events import EventFilters, StoredEvent
from session_recall.search.planning.query import cleaned
from session_recall.stores.base import Lookup, Scope
from session_recall.text.matching.phrases import has_symbols
from session_recall.text.patterns import regex
from session_recall.text.tokens import words
from session_recall.tool.call import Call
from session_recall.work import tools
from session_recall.work.documents import PROSE_SUFFIXES
from session_recall.work.edits import sides

# Text that more tool rows hold is an idiom, with no one origin.
_MOST_HOLDERS = 300
_WORDS_LOOKED_UP = 12
# These only quote code, commands and errors.
_PROSE = (*PROSE_SUFFIXES, ".txt")
# Other code may share the longest line, so an edit has to have this share of all the lines.
_SHARE_OF_LINES = 0.75
_DEFINING = r"\b(?:func(?: \(.*?\))?|function|def|fn|class|type|interface|struct|enum|const|let|var) "
_ADDING = frozenset(["add", "added", "write", "wrote", "written", "introduce", "introduced"])
_REMOVING = frozenset(["remove", "removed", "delete", "deleted", "drop", "dropped"])
_QUESTION_WORDS = ("why ", "when ", "who ", "where ", "which ")
_FILLER = frozenset(
    """why when who where which did was were is has have been we i you the this that
    session conversation code line lines function method class constant comment""".split()  # noqa: SIM905
)

_marked = regex(r"`+(?:\w*\n)?([^`].*?)`+(?=[^`]*$)", re.DOTALL)
_identifier = regex(r"\b(\w+(?:[a-z][A-Z]|_)\w+)")


class Code(Struct, frozen=True):
    text: str
    is_removed: bool = False
    """The question is why it went."""

    @property
    def line(self) -> str:
        """Its longest line, which stands for the rest."""
        return max(map(str.strip, self.text.split("\n")), key=len)

    def is_in(self, source: str) -> bool:
        """Return whether the source defines this name or has this whole line, and does not merely use or print it."""
        sign = (
            rf"{_DEFINING}{self.line}\b"
            if self.line.isidentifier()
            else rf"^[ \t]*{re.escape(self.line)}\s*$"
        )
        return re.search(sign, source, re.MULTILINE) is not None

    def is_mostly_in(self, text: str) -> bool:
        lines = [line for line in map(str.strip, self.text.split("\n")) if words(line)]
        return sum(line in text for line in lines) >= _SHARE_OF_LINES * len(lines)


def asked_about(query: str) -> Code | None:
    """Return the code of a question that only asks why, when or by whom it was added or removed."""
    query = cleaned(query)
    found = query.lower().startswith(_QUESTION_WORDS) and (_marked.search(query) or _identifier.search(query))
    if not (found and words(found[1])):
        return None
    verbs = set(words(query.replace(found[0], " "))) - _FILLER
    is_one_change = verbs and (verbs <= _ADDING or verbs <= _REMOVING)
    return Code(found[1].strip(), verbs <= _REMOVING) if is_one_change else None


def code_of(query: str) -> Code | None:
    """Return the code that a query asks about, or else the query if it has symbols, as code does."""
    query = cleaned(query)
    text = (marked[1] if (marked := _marked.match(query)) and marked[0] == query else query).strip()
    return asked_about(query) or (Code(text) if has_symbols(text) else None)


async def origin(call: Call, code: Code) -> StoredEvent | None:
    """Return the edit that first wrote the code or, if that is asked, last removed it."""
    if not (phrase := tuple(words(code.line))[:_WORDS_LOOKED_UP]):
        return None
    scope = Scope(replace(call.filters, file=None), frozenset(["tool"]))
    holders = await call.index.messages(Lookup((phrase,), is_required=True), scope)
    if not 0 < len(holders) <= _MOST_HOLDERS:
        return None
    edits = await call.archive.events(EventFilters(("edit",), call.filters, messages=holders), _MOST_HOLDERS)
    rows = await call.archive.messages(holders) if edits else {}
    changes = [
        (edit, *sides(rows[edit.message].text))
        for edit in edits
        if not (edit.key or "").lower().endswith(_PROSE) and code.is_mostly_in(rows[edit.message].text)
    ]
    if code.is_removed:
        return next(
            (edit for edit, old, new in changes[::-1] if code.is_in(old) and not code.is_in(new)), None
        )
    first = next((edit for edit, old, new in changes if code.is_in(new) and not code.is_in(old)), None)
    if first is None:
        return None
    # What a tool had shown before was only moved or copied. A plan may well name it beforehand.
    results = (row for row in rows.values() if row.kind == "result" and row.at < first.at)
    # The result of an edit or of a to-do list only repeats what the agent wrote.
    earlier = (row for row in results if tools.action_of(row.tool) not in ("edit", "plan"))
    mention = re.compile(rf"(?<!\w){re.escape(code.line)}(?!\w)")
    return (
        None if any(mention.search(row.text) and not tools.asks_user(row.tool) for row in earlier) else first
    )
