"""Reads a query that was copied from a terminal, a log or an editor."""

import re

from msgspec.structs import replace

from session_recall.search.planning.paste import is_distinctive
from session_recall.search.planning.query import Query, parse
from session_recall.search.planning.terms import Term, is_hash
from session_recall.text import paths
from session_recall.text.complaints import complaints
from session_recall.text.patterns import regex

# A log's time, with a CI job and step before it; an editor's line number; the mark of a diff or a quotation.
_margin = regex(
    r"^(?:(?:[^\t\n]+\t){0,2}\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,]*Z?\]?(?: |$)| *\d+(?: ?[|│→]|\t)|[+>])",
    re.MULTILINE,
)
_tag_or_folder = regex(r"(?:\[\S+\] )?(?:\S*[/\\])?")
_code = regex(r"(?i)(?:(?:code|status|errno|signal|port|http)\W{1,3}|error )(\d+)\b")


def gist(text: str) -> Query | None:
    """Return the part of pasted text that would be the same another time, if that is less than all of it.

    Of a log, that is a complaint. Other text loses a margin that its lines have.
    """
    if text.lstrip("(").startswith('"'):
        return None  # The asker's own syntax.
    lines = sum(bool(line.strip()) for line in text.split("\n"))
    bare, margins = _margin.subn("", text)
    found = _first_complaint(bare)
    # Within one line, words before a complaint are the asker's own.
    if found and found[0] != text and (lines > 1 or _tag_or_folder.fullmatch(bare, 0, found.start())):
        query = parse(found[0], is_pasted=True)
        terms = [_as_of_one_run(term, query.text) for term in query.terms]
        return replace(query, terms=tuple(terms)) if any(term.need == "required" for term in terms) else None
    # One line may be a question about the others.
    return parse(bare, is_pasted=True) if margins >= max(2, lines - 1) and is_distinctive(bare) else None


def has_complaint(text: str) -> bool:
    return _first_complaint(text) is not None


def _first_complaint(log: str) -> re.Match[str] | None:
    return next((each for each in complaints(log) if is_distinctive(each[0])), None)


def is_incidental_number(term: Term, text: str) -> bool:
    """Counts, durations and line numbers differ from one run to the next. A version or a status code does not."""
    is_meant = term.typed or term.version or term.near is not None or term.label in _code.findall(text)
    return not is_meant and "".join(term.words).rstrip("ms").isdigit()


def _as_of_one_run(term: Term, text: str) -> Term:
    """Return the term, as a minor one if another run would print another number, hash or folder."""
    varies = (
        is_incidental_number(term, text) or any(map(is_hash, term.words)) or paths.is_absolute(term.label)
    )
    return replace(term, need="part") if varies and term.need == "required" else term
