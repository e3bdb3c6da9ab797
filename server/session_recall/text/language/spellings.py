"""The other usual ways to write a word within its script, beyond the case and marks that folding removes."""

import unicodedata
from collections.abc import Callable
from functools import cache

from session_recall.text.patterns import regex

_BRITISH_AND_AMERICAN = [
    (regex(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\w{3})our(?=s?$|ed$|ing$|al$|ite|abl|ful|hood|less)", "or"),
        (r"(?<=\w{3})or(?=s?$|ed$|ing$|al$|ite|abl|ful|hood|less)", "our"),
        (r"(?<=\w{3}[iy])s(?=e[dsr]?$|ers$|ing$|ation)", "z"),
        (r"(?<=\w{3}[iy])z(?=e[dsr]?$|ers$|ing$|ation)", "s"),
        (r"(?<=\w{3}t)re(?=s?$)", "er"),
        (r"(?<=\w{3}t)er(?=s?$)", "re"),
        (r"(?<=\w{3}en)c(?=es?$)", "s"),
        (r"(?<=\w{3}en)s(?=es?$)", "c"),
        (r"(?<=\w{2}log)ue(?=s?$)", ""),
        (r"(?<=\w{2}log)(?=s?$)", "ue"),
    )
]
_HIRAGANA = "".join(map(chr, range(0x3041, 0x3097)))
_KATAKANA = "".join(
    unicodedata.lookup(unicodedata.name(c).replace("HIRAGANA", "KATAKANA")) for c in _HIRAGANA
)
_OTHER_KANA = str.maketrans(_HIRAGANA + _KATAKANA, _KATAKANA + _HIRAGANA)
# サーバー is also written サーバ, but キー and コピー keep their mark.
_SHORTEST_WITHOUT_LONG_VOWEL = 3
_ARABIC_ARTICLE = "ال"
_acronyms = regex("[A-Z]{2,5}s")
_arabic = regex("[\u0621-\u064a]{3}")
_han = regex("[\u3400-\u9fff]")


def english_variants(word: str) -> list[str]:
    """Return what the word would be on the other side of the Atlantic: color for colour."""
    return [other for pattern, new in _BRITISH_AND_AMERICAN if (other := pattern.sub(new, word)) != word]


def acronym_variants(typed: str) -> list[str]:
    """Return the singular of `PRs`, which Snowball leaves as it is. The other way, HTTP would find HTTPS."""
    return [typed[:-1].lower()] if _acronyms.fullmatch(typed) else []


def arabic_variants(word: str) -> list[str]:
    """Return the word with its article or without, which the stemmer does not always give the same stem."""
    if not _arabic.match(word):
        return []
    return [
        word.removeprefix(_ARABIC_ARTICLE) if word.startswith(_ARABIC_ARTICLE) else _ARABIC_ARTICLE + word
    ]


def unspaced_variants(word: str) -> list[str]:
    """Return the word in the other kana, without a last long vowel, and in both kinds of Chinese characters."""
    variants = [word.translate(_OTHER_KANA)]
    if len(word) > _SHORTEST_WITHOUT_LONG_VOWEL:
        variants.append(word.removesuffix("ー"))
    if _han.search(word):
        variants += [convert(word) for convert in _chinese_converters()]
    return [other for other in dict.fromkeys(variants) if other != word]


@cache
def _chinese_converters() -> list[Callable[[str], str]]:
    from opencc import OpenCC

    return [OpenCC(conversion).convert for conversion in ("t2s", "s2t", "s2tw")]
