"""Quotes the few lines of written code that have most of the query: a value, a message or a comment.

The ranking cannot, as it does not look common words up in files.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from session_recall.model.events import END, EventFilters, StoredEvent
from session_recall.model.passage import Passage
from session_recall.model.stored import StoredMessage
from session_recall.search.rank import Hit
from session_recall.text import paths
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.patterns import regex
from session_recall.tool.call import Call
from session_recall.tool.retrieve import Found
from session_recall.work.documents import PROSE_SUFFIXES
from session_recall.work.edits import discards, new_spans, takes_out

_LATEST_EDITS, _EDITS_READ, _MOST_QUOTED = 40, 3, 2
_QUOTED_CHARS = 300
_LATER_EVENTS = 1_000
# A longer one is generated, and slow to read.
_LONGEST_EDIT = 50_000
# The share of the query that the lines must have, with their file's name, and what the rest of the edit counts for.
_LEAST_SHARE, _REST_OF_EDIT = 0.7, 0.25
_of_tests = regex(r"(?:^|[/_.])(?:tests?|specs?)[/_.]")


class _Edit(NamedTuple):
    event: StoredEvent
    call: StoredMessage
    share: float
    """At most so much of the query is in it."""


async def add_lines(call: Call, found: Found) -> None:
    """Give the first hit the best lines that its session wrote, unless its conversation took them out again."""
    reads_tools = "tool" in (call.request.role_filter or ["tool"])
    if not (reads_tools and found.hits and (hit := found.hits[0]).passages):
        return
    edits = await _edits_of_code(call, found, hit)
    leading = {each.message.id for each in hit.passages[:2]}
    best: dict[str, tuple[float, Passage]] = {}
    for edit in sorted(edits, key=lambda each: -each.share)[:_EDITS_READ]:
        if edit.share < _LEAST_SHARE or edit.call.id in leading or len(edit.call.text) > _LONGEST_EDIT:
            continue
        own, start, end = max(
            _stretches(edit, found.highlighter), key=lambda each: each[0], default=(0, 0, 0)
        )
        share = own + _REST_OF_EDIT * (edit.share - own)
        lines = Passage(edit.call, start, end, hit.passages[0].score)
        if share >= _LEAST_SHARE and not await _is_undone(call, hit, edit.event, lines.text):
            best.setdefault(lines.text, (share, lines))
    added = [lines for _, lines in sorted(best.values(), key=lambda each: -each[0])[:_MOST_QUOTED]]
    hit.passages[1:] = added + [each for each in hit.passages[1:] if not any(map(each.overlaps, added))]


async def _edits_of_code(call: Call, found: Found, hit: Hit) -> list[_Edit]:
    """Return the latest first."""
    session, words = hit.episode.session, found.highlighter
    asked = call.filters
    within = replace(call.limits, after=asked.after, before=asked.before, branch=asked.branch)
    events = await call.archive.events(EventFilters(("edit",), within, [session]), _LATEST_EDITS, newest=True)
    end = found.search.hidden.get(session, END)
    events = [
        each
        for each in events
        if each.position < end and _is_product_code(paths.from_folder(hit.episode.project, each.key or ""))
    ]
    calls = await call.archive.messages(each.message for each in events) if events else {}
    return [
        _Edit(each, calls[each.message], words.share(words.may_be_in(calls[each.message].text)))
        for each in events
    ]


async def _is_undone(call: Call, hit: Hit, edit: StoredEvent, lines: str) -> bool:
    """Return whether the conversation later changed the lines, or discarded their file."""
    since = replace(
        call.limits, conversation=hit.episode.conversation, after=edit.at, before=call.filters.before
    )
    events = await call.archive.events(EventFilters(("edit", "command"), since), _LATER_EVENTS)
    later = [each for each in events if each.session != edit.session or each.position > edit.position]
    if any(each.kind == "command" and discards(each.text, edit.key or "") for each in later):
        return True
    calls = await call.archive.messages(
        each.message for each in later if each.kind == "edit" and each.key == edit.key
    )
    return any(takes_out(each.text, lines) for each in calls.values())


def _is_product_code(path: str) -> bool:
    """Tests repeat the words of what they test, and the ranking has seen the documents."""
    return not (_of_tests.search(path.lower()) or path.lower().endswith(PROSE_SUFFIXES))


def _stretches(edit: _Edit, words: Highlighter) -> Iterator[tuple[float, int, int]]:
    """Yield the share of the query, the start and the end of each few new lines whose first has a term."""
    named = words.may_be_in("/".join((edit.event.key or "").split("/")[-2:]))
    for low, high in new_spans(edit.call.text):
        text = edit.call.text[low:high]
        marks = words.marks(text)
        for start in dict.fromkeys(text.rfind("\n", 0, at) + 1 for at, _, _ in marks):
            limit = start + _QUOTED_CHARS
            if (end := len(text) if len(text) <= limit else text.rfind("\n", start, limit)) > start:
                within = marks[bisect_left(marks, (start,)) : bisect_left(marks, (end,))]
                yield words.share(named | {term for _, _, term in within}), low + start, low + end
