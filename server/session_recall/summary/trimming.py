"""Shortening a long message to the parts that are worth showing."""

from collections.abc import Sequence

from session_recall.model.passage import Passage

CUT = "…"
_SHORTEST_PART = 60


def trimmed(text: str, room: int, passages: Sequence[Passage] = ()) -> str:
    """Return at most `room` characters, verbatim: the best of its passages, or else the start and the end."""
    if len(text) <= room:
        return text.strip()
    if room < 8:
        return CUT[: max(room, 0)]
    spans: list[tuple[int, int]] = []
    # Each part may need a mark at both ends, and a space after it.
    free = room - 2 * len(CUT)
    for passage in passages:
        if spans and free < _SHORTEST_PART:
            break
        spans.append((passage.start, min(passage.end, passage.start + free)))
        free -= spans[-1][1] - passage.start + 2 * len(CUT) + 1
    if not spans:
        spans = [(0, free - free // 3 - 1), (len(text) - free // 3, len(text))]
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        joined.append((joined.pop()[0] if joined and joined[-1][1] == start else start, end))
    return " ".join(_stretch(text, start, end) for start, end in joined)


def _stretch(text: str, start: int, end: int) -> str:
    """Return `text[start:end]` with its cuts marked, and moved inwards where they would split a word."""
    slack = min(20, (end - start) // 4)
    if start > 0 and not text[start - 1].isspace() and (space := text.find(" ", start, start + slack)) >= 0:
        start = space + 1
    if (
        end < len(text)
        and not text[end - 1].isspace()
        and (space := text.rfind(" ", end - slack, end + 1)) >= 0
    ):
        end = space
    return (CUT if start else "") + text[start:end].strip() + (CUT if end < len(text) else "")
