"""Cuts a message into passages: the unit that is indexed, embedded, ranked and shown."""

# About a paragraph. A reply holds eight of these; longer ones spend it on text that does not answer.
PASSAGE_CHARS = 500
# A message of megabytes gets longer passages instead of more.
MOST_PASSAGES = 4_000
# How much shorter and longer than its share a passage may be, in order to end in a good place.
_SHORTEST, _LONGEST = 0.55, 1.3
_BREAKS = ("\n\n", "\n", ". ", "。", "? ", "! ", "; ", ", ", "，", " ")


def passage_ends(text: str) -> list[int]:
    """Return where each passage ends. They are of about equal length, and together they are the whole text."""
    length = len(text)
    size = max(PASSAGE_CHARS, int(length / MOST_PASSAGES / _SHORTEST))
    ends, start = [], 0
    while (rest := length - start) > size * _LONGEST:
        start = _best_break(text, start, rest // max(2, round(rest / size)))
        ends.append(start)
    return [*ends, length]


def _best_break(text: str, start: int, share: int) -> int:
    aim, earliest, latest = start + share, start + int(share * _SHORTEST), start + int(share * _LONGEST)
    for separator in _BREAKS:
        before, after = text.rfind(separator, earliest, aim), text.find(separator, aim, latest)
        if after >= 0 and (before < 0 or after - aim < aim - before):
            return after + len(separator)
        if before >= 0:
            return before + len(separator)
    # Minified code and long paths have no spaces, but a word must not be cut in two.
    return next((at for at in range(aim, latest) if not text[at - 1].isalnum()), aim)
