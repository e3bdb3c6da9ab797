"""Spends what is left of a reply's budget on the best passages, whichever result they belong to."""

import math
from collections.abc import Sequence
from json.encoder import encode_basestring

from msgspec.structs import replace

from session_recall.model.passage import BARE_REPLY_CHARS, Passage
from session_recall.model.replies import Quotation
from session_recall.search.rank import Hit
from session_recall.text.dates import day_around
from session_recall.text.matching.highlighter import Highlighter
from session_recall.tool import describe
from session_recall.work.documents import label_of
from session_recall.work.edits import starts_in_removed_text
from session_recall.work.tools import text_start
from session_recall.work.turns import is_request, is_typed

# A result whose best passage earns no room of its own still shows a sentence or two of it.
_GLIMPSE_CHARS, _SHORTEST_PART = 260, 40
# What `{"id":…,"role":…,"position":…,"text":…},` takes, and `"passages":[],`.
_QUOTATION_CHARS, _LIST_CHARS = 47, 14
# A shorter text may stand within another by chance.
_SHORTEST_COPY = 100
# A tool's call and result may stand between a question and its reply.
_ROWS_TO_A_REPLY = 3
_REPLACED = "replaced"


def quotations(
    hits: Sequence[Hit], highlighter: Highlighter, room: int, leading: int = 1
) -> list[list[Quotation]]:
    """Return each hit's quotations, best first but for replies, in at most `room` characters of JSON.

    The first `leading` hits each show something. The others get only what their passages earn by their scores.
    """
    hits = list(map(_with_origins_marked, hits))
    while True:
        shown = _shown(hits, highlighter, room, leading)
        runs = [_runs(list(mine.values())) for mine in shown]
        copied = _copied([run for its_own in runs for run in its_own])
        idle = {passage for mine in shown for passage, part in mine.items() if part in copied}
        idle.update(passage for mine in shown for passage in _stray_replies(list(mine), highlighter))
        for mine in shown:
            quoted = {None, *(passage.message.id for passage in mine)}
            idle.update(passage for passage in mine if passage.only_beside not in quoted)
        if not idle:
            return [list(map(_quotation, _with_replies_in_place(its_own))) for its_own in runs]
        hits = [replace(hit, passages=[each for each in hit.passages if each not in idle]) for hit in hits]


def _with_origins_marked(hit: Hit) -> Hit:
    here, (start, end) = hit.anchor.message.session_id, day_around(hit.anchor.message.at)
    passages = [
        replace(
            each,
            is_elsewhere=each.message.session_id != here,
            is_of_another_day=not start <= each.message.at < end,
        )
        for each in hit.passages
    ]
    return replace(hit, passages=passages)


def _shown(
    hits: Sequence[Hit], highlighter: Highlighter, room: int, leading: int
) -> list[dict[Passage, Passage]]:
    """Return, for each hit, the passages that get room, best first, each with the part of it that does."""
    shown: list[dict[Passage, Passage]] = [{} for _ in hits]
    texts = {""}
    for number, hit in enumerate(hits[:leading]):
        if (best := next((each for each in hit.passages if each.text.strip() not in texts), None)) is None:
            continue
        whole, free = _with_cut_phrase(best, highlighter), room - _LIST_CHARS
        glimpse = _part(whole, highlighter, min(free, _GLIMPSE_CHARS)) if number else None
        if part := glimpse or _part(whole, highlighter, free):
            shown[number][best], room = part, free - _cost(part)
            texts.add(best.text.strip())
    waiting = [
        (mine, passage)
        for number, (mine, hit) in enumerate(zip(shown, hits, strict=True))
        if mine or number >= leading
        for passage in hit.passages
    ]
    may_cut = True
    for mine, passage in sorted(waiting, key=lambda each: -_worth(each[1])):
        if _is_whole(passage, mine) or (passage not in mine and _is_repeat(passage, texts, shown)):
            continue
        free = room + (_cost(mine[passage]) if passage in mine else 0) - (0 if mine else _LIST_CHARS)
        # Beside another, it needs no labels of its own.
        joins = any(_adjoin(passage, other) and _is_whole(other, mine) for other in mine)
        if joins and (chars := len(encode_basestring(passage.text))) <= free:
            mine[passage], room = passage, free - chars
            texts.add(passage.text.strip())
            continue
        part = passage if _cost(passage) <= free else None
        if part is None and may_cut:
            # The first that does not fit gives what it can. After it, only short ones are worth trying.
            part, may_cut = _part(passage, highlighter, free), False
        if part:
            mine[passage], room = part, free - _cost(part)
            texts.add(passage.text.strip())
    return [
        {passage: mine[passage] for passage in hit.passages if passage in mine}
        for mine, hit in zip(shown, hits, strict=True)
    ]


def _is_repeat(passage: Passage, texts: set[str], shown: list[dict[Passage, Passage]]) -> bool:
    if passage.only_beside:
        # Two commands may print the same, such as `0`.
        return any(passage.overlaps(part) for mine in shown for part in mine.values())
    return passage.text.strip() in texts


def _is_whole(passage: Passage, shown: dict[Passage, Passage]) -> bool:
    return passage in shown and len(shown[passage].text) >= len(passage.text)


def _adjoin(one: Passage, other: Passage) -> bool:
    return one.message.id == other.message.id and (one.end == other.start or other.end == one.start)


def _copied(runs: list[list[Passage]]) -> set[Passage]:
    """Return the passages of each run, but the first, whose text a longer or an earlier run also has."""
    texts = list(map(_text, runs))
    return {
        passage
        for place, (run, text) in enumerate(zip(runs, texts, strict=True))
        if place and len(text) >= _SHORTEST_COPY
        if any(
            text in other and (other != text or its_place < place) for its_place, other in enumerate(texts)
        )
        for passage in run
    }


def _stray_replies(passages: list[Passage], highlighter: Highlighter) -> list[Passage]:
    """Return those such as "yes" that come without the turn which they answer, and bare commands. The best stays."""
    answered = {
        (each.message.session_id, each.message.position + step)
        for each in passages
        for step in range(1, _ROWS_TO_A_REPLY + 1)
        if each.message.role == "assistant"
    }
    return [
        each
        for each in passages[1:]
        if each.message.role == "user" and _says_nothing_alone(each)
        if (each.message.session_id, each.message.position) not in answered or not is_request(each.text)
        if not highlighter.marks(each.text)
    ]


def _says_nothing_alone(turn: Passage) -> bool:
    return len(turn.message.text) <= BARE_REPLY_CHARS or not (is_typed(turn.message.text) or _kind(turn))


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
    if _cost(passage) <= room:
        return passage
    excess = _cost(passage, is_cut=True) - room
    span = highlighter.best_sentences(passage.text, len(passage.text) - excess)
    if span is None or span[1] - span[0] < _SHORTEST_PART:
        return None
    return replace(passage, start=passage.start + span[0], end=passage.start + span[1])


def _cost(passage: Passage, *, is_cut: bool = False) -> int:
    message = passage.message
    labels = f"{message.id}{message.position}"
    # Cut or joined, an edit's passage may come to start in what was replaced.
    labels += f'"kind":"{kind}",' if (kind := _REPLACED if passage.path else _kind(passage)) else ""
    labels += f'"path":{encode_basestring(passage.path)},' if passage.path else ""
    labels += f'"session_id":{encode_basestring(message.session_id)},' if passage.is_elsewhere else ""
    labels += f'"at":"{describe.iso(message.at)}",' if passage.is_of_another_day else ""
    labels += '"failed":true,' if message.failed else ""
    labels += f'"content_chars":{len(message.text)},' if is_cut or _is_part([passage]) else ""
    return _QUOTATION_CHARS + len(labels) + len(encode_basestring(passage.text))


def _runs(passages: list[Passage]) -> list[list[Passage]]:
    """Return those that adjoin together, in the place of the better. Each run becomes one quotation."""
    runs: list[list[Passage]] = []
    for each in sorted(passages, key=lambda each: (each.message.id, each.start)):
        if not (runs and runs[-1][-1].message.id == each.message.id and runs[-1][-1].end >= each.start):
            runs.append([each])
        elif each.end > runs[-1][-1].end:
            runs[-1].append(each)
    return sorted(runs, key=lambda run: min(map(passages.index, run)))


def _with_replies_in_place(runs: list[list[Passage]]) -> list[list[Passage]]:
    """Move a user's turn or an output up to what it answers. After another, "option 2" or `0` would mislead."""
    messages = [run[0].message for run in runs]
    # Of a message that is quoted in several parts, the first counts.
    parts = list(enumerate(messages))[::-1]
    said = {(each.session_id, each.position): n for n, each in parts if each.role == "assistant"}
    by_id: dict[int | None, int] = {each.id: n for n, each in parts}

    def place(number: int) -> tuple[int, int]:
        message = messages[number]
        asked = (
            said.get((message.session_id, message.position - 1), number) if message.role == "user" else number
        )
        asked = by_id.get(runs[number][0].answers, asked)
        return (asked, number) if asked < number else (number, 0)

    return [runs[number] for number in sorted(range(len(runs)), key=place)]


def _text(run: list[Passage]) -> str:
    return run[0].message.text[run[0].start : run[-1].end].lstrip("\n").rstrip()


def _is_part(run: list[Passage]) -> bool:
    message, start = run[0].message, run[0].start
    return run[-1].end < len(message.text) or (start > 0 and start > text_start(message))


def _kind(passage: Passage) -> str | None:
    message = passage.message
    if passage.path:
        return _REPLACED if starts_in_removed_text(message.text, passage.start, passage.end) else None
    if message.failed and message.kind == "result":
        return None
    return message.kind if message.is_secondhand else label_of(message.kind, message.tool, message.text)


def _quotation(run: list[Passage]) -> Quotation:
    message = run[0].message
    return Quotation(
        id=message.id,
        session_id=message.session_id if run[0].is_elsewhere else None,
        role=message.role,
        kind=_kind(replace(run[0], end=run[-1].end)),
        position=message.position,
        at=describe.iso(message.at) if run[0].is_of_another_day else None,
        path=run[0].path if run[0].path and run[0].path not in _text(run) else None,
        failed=message.failed or None,
        content_chars=len(message.text) if _is_part(run) else None,
        text=_text(run),
    )
