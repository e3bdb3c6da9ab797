"""Folding and splitting. FTS5 receives text that is already tokenised, so Python and it never disagree."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from session_recall.text.patterns import regex

# Han, kana, Hangul, Thai, Lao, Myanmar and Khmer. Each character is a token, and a word is a phrase of them.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
LONGEST_IDENTIFIER = 64
LONGEST_PHRASE = 4
_LONGEST_WORD, _LONGEST_CODE = 40, 6

_SCRIPTS_WITH_OPTIONAL_MARKS = ("COMBINING", "LATIN", "GREEK", "CYRILLIC", "ARABIC", "HEBREW")
# Letters that Arabic and Persian keyboards type for one another.
_ARABIC_VARIANTS = {
    unicodedata.lookup(f"ARABIC LETTER {variant}"): unicodedata.lookup(f"ARABIC LETTER {usual}")
    for variant, usual in (
        ("ALEF MAKSURA", "YEH"),
        ("FARSI YEH", "YEH"),
        ("KEHEH", "KAF"),
        ("TEH MARBUTA", "HEH"),
    )
}

# Unicode does not decompose ø, ł, ı or æ, but their names say which plain letters they are.
_latin_base = regex(r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]|AE|OE)(?: WITH |$)")
_unspaced_character = regex(f"[{UNSPACED}]")
_non_ascii_run = regex(r"[^\x00-\x7f]+")
_symbolic_name = regex(r"\+\+(?<=[cCgG]\+\+)|#(?<=\b[cCfF]#)")
# In text reduced to its letters' case: a capital inside a word, and the rest of that word.
_hump_to_end = regex(rb"A(?:(?<=aA)|(?<=AA)(?=aa))[aA]*")
_identifier_part = regex(rb"[A-Z]?[a-z]+[0-9]*|[A-Z]+[0-9]*(?![a-z])|[0-9]+")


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
    """Return the character as it is indexed: a space for a sign, and nothing for an optional mark."""
    name = unicodedata.name(char, "")
    if unicodedata.category(char)[0] not in "LMN" or name.startswith("VARIATION SELECTOR"):
        return " "
    if len(small := char.casefold()) > 1 or small != char:
        return "".join(map(_fold_character, small))
    # In other scripts a mark makes another letter.
    if not name.startswith(_SCRIPTS_WITH_OPTIONAL_MARKS):
        return char
    if unicodedata.category(char) in ("Mn", "Lm"):
        return ""
    char = unicodedata.normalize("NFD", char)[0]
    if plain := _latin_base.match(unicodedata.name(char, "")):
        return plain[1].lower()
    return _ARABIC_VARIANTS.get(char, char)


def fold(text: str) -> str:
    """Return the text in lower case and without optional marks. Signs beyond ASCII become spaces."""
    if not text.isascii():
        text = _non_ascii_run.sub(lambda run: "".join(map(_fold_alone, run[0])), text)
    return text.lower()


def fold_with_offsets(text: str) -> tuple[str, Sequence[int]]:
    """Return the folded text, and for each of its offsets the offset in the original."""
    if text.isascii() or all(len(_fold_alone(char)) == 1 for char in set(text)):
        return fold(text), range(len(text) + 1)
    return fold(text), [*(at for at, char in enumerate(text) for _ in _fold_alone(char)), len(text)]


@lru_cache(maxsize=20_000)
def _fold_alone(char: str) -> str:
    return char if char.isascii() else "".join(map(_fold_character, unicodedata.normalize("NFKC", char)))


def _spaced(run: re.Match[str]) -> str:
    folded = "".join(map(_fold_character, unicodedata.normalize("NFKC", run[0])))
    return folded if folded.isascii() else _unspaced_character.sub(r" \g<0> ", folded)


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
    shape = raw.translate(_LETTER_CASE)
    parts = []
    for hump in _hump_to_end.finditer(shape):
        name = raw[shape.rfind(b" ", 0, hump.start()) + 1 : hump.end()]
        if len(name) <= LONGEST_IDENTIFIER:
            parts += _identifier_part.findall(name)
    return parts


def tokenise(text: str) -> bytes:
    """Return the words of the text between spaces, followed by the parts of its camelCase identifiers."""
    raw = _normalised(text)
    return b" ".join([b"", raw, *_identifier_parts(raw), b""]).translate(_LOWER_AND_SPLIT)


def tokenise_passages(text: str, ends: Sequence[int]) -> list[bytes]:
    """Return the tokens of each passage, after the last words of the one before.

    That overlap keeps every phrase of up to LONGEST_PHRASE words within one passage.
    """
    if len(ends) == 1:
        return [tokenise(text)]
    tokens, overlap, start = [], list[bytes](), 0
    for end in ends:
        raw = _normalised(text[start:end])
        spoken = b" ".join([*overlap, raw.translate(_LOWER_AND_SPLIT)])
        tokens.append(b" ".join([b"", spoken, *_identifier_parts(raw), b""]).lower())
        overlap, start = spoken.rsplit(None, LONGEST_PHRASE - 1)[1 - LONGEST_PHRASE :], end
    return tokens


def words(text: str) -> list[str]:
    return _normalised(text).translate(_LOWER_AND_SPLIT).decode().split()


def identifier_parts(name: str) -> list[str]:
    """`scheduleReconnect` gives schedule and reconnect; a plain word gives nothing."""
    return [part.decode().lower() for part in _identifier_parts(_normalised(name))]


def in_vocabulary(word: str) -> bool:
    """Hashes and long numbers are searchable but unlisted: they have no other forms, and are legion."""
    if len(word) > _LONGEST_CODE and (len(word) > _LONGEST_WORD or any(map(str.isdigit, word))):
        return False
    return not word.startswith("§")


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _unspaced_character.match(word) is not None
