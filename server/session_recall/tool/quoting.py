"""Spends what is left of a reply's budget on the best passages, whichever result they belong to."""

import math
from collections.abc import Sequence
from json.encoder import encode_basestring

from msgspec.structs import replace

from session_recall.model.passage import Passage
from session_recall.model.replies import Quotation
from session_recall.search.rank import Hit
from session_recall.text.highlighter import Highlighter

# A result whose best passage earns no room of its own still shows a sentence or two of it.
_GLIMPSE_CHARS, _SHORTEST_PART = 260, 40
# What `{"id":…,"role":…,"text":…},` takes, and `"passages":[],`.
_QUOTATION_CHARS, _LIST_CHARS = 35, 14


def quotations(hits: Sequence[Hit], highlighter: Highlighter, room: int) -> list[list[Quotation]]:
    """Return each hit's quotations, best first, in at most `room` characters of JSON."""
    # For each hit, the part that is shown of each passage that is.
    shown: list[dict[Passage, Passage]] = [{} for _ in hits]
    texts = {""}
    for number, hit in enumerate(hits):
        if (best := next((each for each in hit.passages if each.text.strip() not in texts), None)) is None:
            continue
        whole, free = _with_cut_phrase(best, highlighter), room - _LIST_CHARS
        glimpse = _part(whole, highlighter, min(free, _GLIMPSE_CHARS)) if number else None
        if part := glimpse or _part(whole, highlighter, free):
            shown[number][best], room = part, free - _cost(part)
            texts.add(best.text.strip())
    waiting = [
        (mine, passage) for mine, hit in zip(shown, hits, strict=True) if mine for passage in hit.passages
    ]
    may_cut = True
    for mine, passage in sorted(waiting, key=lambda each: -_worth(each[1])):
        is_whole = passage in mine and len(mine[passage].text) >= len(passage.text)
        if is_whole or (passage not in mine and passage.text.strip() in texts):
            continue
        free = room + (_cost(mine[passage]) if passage in mine else 0)
        part = passage if _cost(passage) <= free else None
        if part is None and may_cut:
            # The first that does not fit gives what it can. After it, only short ones are worth trying.
            part, may_cut = _part(passage, highlighter, free), False
        if part:
            mine[passage], room = part, free - _cost(part)
            texts.add(passage.text.strip())
    return [
        _joined([mine[passage] for passage in hit.passages if passage in mine])
        for mine, hit in zip(shown, hits, strict=True)
    ]


def room_needed(hits: Sequence[Hit]) -> int:
    """Return how many characters of JSON all of the hits' passages would take."""
    return sum(_LIST_CHARS + sum(map(_cost, hit.passages)) for hit in hits)


def _worth(passage: Passage) -> float:
    """Return the logarithm of its odds of answering, for each character that it takes."""
    return passage.score - math.log(_QUOTATION_CHARS + passage.end - passage.start)


def _with_cut_phrase(passage: Passage, highlighter: Highlighter) -> Passage:
    """Return the passage from the start of any phrase of the query that runs into it."""
    return replace(passage, start=highlighter.phrase_start(passage.message.text, passage.start))


def _part(passage: Passage, highlighter: Highlighter, room: int) -> Passage | None:
    """Return the passage, or as many of its best sentences as fit, unless that is too little to say anything."""
    if (excess := _cost(passage) - room) <= 0:
        return passage
    span = highlighter.best_sentences(passage.text, len(passage.text) - excess)
    if span is None or span[1] - span[0] < _SHORTEST_PART:
        return None
    return replace(passage, start=passage.start + span[0], end=passage.start + span[1])


def _cost(passage: Passage) -> int:
    return _QUOTATION_CHARS + len(str(passage.message.id)) + len(encode_basestring(passage.text))


def _joined(passages: list[Passage]) -> list[Quotation]:
    """Passages that adjoin become one quotation, in the place of the better."""
    runs: list[list[Passage]] = []
    for each in sorted(passages, key=lambda each: (each.message.id, each.start)):
        if runs and runs[-1][-1].message.id == each.message.id and runs[-1][-1].end >= each.start:
            runs[-1].append(each)
        else:
            runs.append([each])
    runs.sort(key=lambda run: min(map(passages.index, run)))
    return [
        Quotation(
            id=run[0].message.id,
            role=run[0].message.role,
            text=run[0].message.text[run[0].start : run[-1].end].lstrip("\n").rstrip(),
        )
        for run in runs
    ]
