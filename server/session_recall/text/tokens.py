"""Folding and splitting. FTS5 receives text that is already tokenised, so Python and it never disagree."""

import re
import unicodedata
from functools import lru_cache

# Han, kana, Hangul, Thai, Lao, Myanmar and Khmer. Each character is a token, and a word is a phrase of them.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
LONGEST_IDENTIFIER = 64

_unspaced_character = re.compile(f"[{UNSPACED}]")
_non_ascii_run = re.compile(r"[^\x00-\x7f]+")
_symbolic_name = re.compile(r"\+\+(?<=[cCgG]\+\+)|#(?<=\b[cCfF]#)")
_identifier_part = re.compile(rb"[A-Z]?[a-z]+[0-9]*|[A-Z]+[0-9]*(?![a-z])|[0-9]+")


def _byte_table(lower: str, upper: str, digit: str, non_ascii: str) -> bytes:
    """A `bytes.translate` table. An empty replacement keeps the byte, lower-cased; the rest become spaces."""

    def replace(code: int) -> int:
        char = chr(code)
        if code > 127:
            return ord(non_ascii) if non_ascii else code
        if not char.isalnum():
            return ord(" ")
        return ord((digit if char.isdigit() else upper if char.isupper() else lower) or char.lower())

    return bytes(map(replace, range(256)))


_LOWER_AND_SPLIT = _byte_table("", "", "", "")
_LETTER_CASE = _byte_table("a", "A", "a", " ")


@lru_cache(maxsize=20_000)
def _fold_character(char: str) -> str:
    if unicodedata.category(char)[0] not in "LMN" or "\ufe00" <= char <= "\ufe0f":
        return " "
    # Accents are optional in Latin, Greek and Cyrillic; in other scripts a mark makes another letter.
    if char < "\u0530" or "\u1e00" <= char <= "\u1fff":
        char = unicodedata.normalize("NFD", char)[0]
    return char.lower()[0].replace("ς", "σ")


def fold(text: str) -> str:
    """Lower-case and unaccent the text without moving any character, so that offsets carry over."""
    if not text.isascii():
        text = _non_ascii_run.sub(lambda run: "".join(map(_fold_character, run[0])), text)
    return text.lower()


def _spaced(run: re.Match[str]) -> str:
    folded = "".join(map(_fold_character, unicodedata.normalize("NFKC", run[0])))
    return _unspaced_character.sub(r" \g<0> ", re.sub("[\u0300-\u036f]", "", folded))


_spaced_runs: dict[str, str] = {}


def _spaced_cached(run: re.Match[str]) -> str:
    # Most runs are one curly quote, dash or accent, met again and again.
    if len(run[0]) > 1:
        return _spaced(run)
    return _spaced_runs.get(run[0]) or _spaced_runs.setdefault(run[0], _spaced(run))


def _normalised(text: str) -> bytes:
    if not text.isascii():
        text = _non_ascii_run.sub(_spaced_cached, text)
    if "++" in text or "#" in text:
        text = _symbolic_name.sub(lambda symbol: "plusplus " if symbol[0] == "++" else "sharp ", text)
    return text.encode()


def _identifier_parts(raw: bytes) -> list[bytes]:
    shape = raw.translate(_LETTER_CASE) + b" "
    starts = set()
    for hump in (b"aA", b"AAaa"):
        at = shape.find(hump)
        while at >= 0:
            starts.add(shape.rfind(b" ", 0, at) + 1)
            at = shape.find(hump, shape.find(b" ", at))
    names = (raw[start : shape.find(b" ", start)] for start in sorted(starts))
    return [
        part for name in names if len(name) <= LONGEST_IDENTIFIER for part in _identifier_part.findall(name)
    ]


def tokenise(text: str) -> bytes:
    """The words of the text between spaces, followed by the parts of its camelCase identifiers."""
    raw = _normalised(text)
    return b" ".join([b"", raw, *_identifier_parts(raw), b""]).translate(_LOWER_AND_SPLIT)


def words(text: str) -> list[str]:
    return _normalised(text).translate(_LOWER_AND_SPLIT).decode().split()


def identifier_parts(name: str) -> list[str]:
    """`scheduleReconnect` gives schedule and reconnect; a plain word gives nothing."""
    return [part.decode().lower() for part in _identifier_parts(_normalised(name))]


def is_unspaced(word: str) -> bool:
    return _unspaced_character.match(word) is not None
