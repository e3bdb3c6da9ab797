"""Languages other than English: which one a text is in, and its stems. The tables are Snowball's and ISO's."""

import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import Stemmer

from session_recall.text.language.english import STOP_TOKENS, STOP_WORDS
from session_recall.text.patterns import regex
from session_recall.text.tokens import fold, in_vocabulary, tokenise, words

Inflection = tuple[str, str, str]
"""A language, a stem in it, and a word with that stem. Both are folded."""

# Where the script settles the stemmer. Among the Latin ones, the function words have to tell.
_BY_SCRIPT = {
    "ARABIC": ("ar", "fa"),
    "ARMENIAN": ("hy",),
    "CYRILLIC": ("ru", "sr"),
    "DEVANAGARI": ("hi", "ne"),
    "GREEK": ("el",),
    "HEBREW": ("yi",),
    "TAMIL": ("ta",),
}
# Snowball's Serbian stemmer also serves Croatian.
_STEMMED_AS = {"hr": "sr"}
_SAMPLE_BYTES = 240
_SURELY_ENGLISH = 0.22
_MOST_LANGUAGES = 3
_QUESTION_MARKS = ("?", "؟")

_word = regex(r"(?:[^\W\d_]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0b80-\u0bff]){3,40}")
# Settles most messages without splitting them into words.
_plainly_english = regex(rb" (?:the|and|you|with) .*? (?:the|and|you|your|with|that) ")
_foreign_letter = regex(r"(?![\x00-\x7f])[^\W\d_]")
_other_alphabet = regex("[\u0370-\u0bff]{3}")


class _Stemmers(threading.local):
    """A Snowball stemmer keeps state, so each thread needs its own."""

    def __init__(self) -> None:
        self.of = cache(Stemmer.Stemmer)


_stemmers = _Stemmers()


def stem_in(language: str, word: str) -> str:
    """Return the folded stem of a word as it was written, since accents tell the stemmer its ending."""
    return _stems([language], word)[0][1]


def _stems(languages: Sequence[str], word: str) -> list[tuple[str, str]]:
    written = unicodedata.normalize("NFC", word.lower())
    return [(each, fold(_stemmers.of(each).stemWord(written))) for each in languages]


def stems_to_seek(languages: Sequence[str], word: str) -> list[tuple[str, str]]:
    """Return each language with the word's stem in it, and with the word itself.

    A stemmer may clip a bare word further than its inflected forms, whose stem is then the word.
    """
    if not languages:
        return []
    stems, folded = _stems(languages, word), fold(word)
    return stems + [(language, folded) for language, stem in stems if stem != folded]


def inflections(text: str, tokens: Sequence[bytes]) -> list[Inflection]:
    """Return the words of a message that are not English, with their stems. `tokens` are its passages'."""
    latin = _latin_languages(tokens[0][:_SAMPLE_BYTES])
    if len(tokens) > 1:
        latin += _latin_languages(tokens[-1][-_SAMPLE_BYTES:])
    if not latin and (text.isascii() or not _other_alphabet.search(text)):
        return []
    found, indexed = set(), set(b" ".join(tokens).decode().split())
    for word in set(_word.findall(text.lower())):
        folded = fold(word)
        # An inflection is erased with its word's entry in the vocabulary, which the letters of `secret99` lack.
        if not (folded in indexed and in_vocabulary(folded)):
            continue
        script = _script(word)
        for language in latin if script == "LATIN" else _BY_SCRIPT.get(script, ()):
            with suppress(KeyError):  # An older PyStemmer lacks some languages.
                # The second is for a query that is typed without accents.
                found |= {(language, stem_in(language, form), folded) for form in {word, folded}}
    return sorted(found)


def is_foreign(text: str) -> bool:
    """Return whether the text has a letter that English lacks, or the function words of another language."""
    return bool(_foreign_letter.search(text) or _latin_languages(tokenise(text)[:_SAMPLE_BYTES]))


def possible_languages(query: str, known: Sequence[str]) -> list[str]:
    """Return those of the known languages that a word of the query may be in."""
    if query.isascii() and _is_english(query.lower().encode().split()):
        return []
    scripts = {_script(word) for word in _word.findall(query)}
    others = {language for languages in _BY_SCRIPT.values() for language in languages}
    named = {language for script in scripts for language in _BY_SCRIPT.get(script, ())}
    return [
        each
        for each in known
        if each in named or ("LATIN" in scripts and (each not in others or each == "sr"))
    ]


def function_words(query: str, languages: Sequence[str]) -> set[str]:
    """Return the query's function words, if it is a sentence in one of these languages."""
    if not languages or len(typed := words(query)) < 4:
        return set()
    # The Spanish list has the digits.
    spelt = [word for word in typed if not word.isdigit()]
    found = [{word for word in spelt if f" {word} " in _function_words_of(each)} for each in languages]
    most = max(found, key=len)
    is_question = query.rstrip().endswith(_QUESTION_MARKS)
    # In plain letters, one such word may be a name: `mit`, `pod`.
    too_few = max(len(STOP_WORDS.intersection(typed)), 0 if is_question and not query.isascii() else 1)
    return most if len(most) > too_few and (is_question or 3 * len(most) >= len(typed)) else set()


def _script(word: str) -> str:
    return unicodedata.name(word[0], " ").split(" ")[0]


def _is_english(sample: Sequence[bytes]) -> bool:
    """Other languages share a few of English's function words, so it takes three different ones, and a fair share."""
    found = STOP_TOKENS.intersection(sample)
    return len(found) > 2 and len(found) >= _SURELY_ENGLISH * len(sample)


def _latin_languages(tokens: bytes) -> list[str]:
    """Return the languages that have the most function words among the tokens, if they beat English."""
    if _plainly_english.search(tokens) or _is_english(sample := tokens.split()):
        return []
    distinct, language_of = set(sample), _function_words()
    votes = Counter(language for word in distinct & language_of.keys() for language in language_of[word])
    most = max(votes.values(), default=0)
    if most <= len(distinct & STOP_TOKENS) or 8 * most < len(distinct):
        return []
    return sorted(language for language, count in votes.items() if count == most)[:_MOST_LANGUAGES]


@cache
def _function_words_of(language: str) -> str:
    """Return them between spaces: every server holds these, and one string is far smaller than a set."""
    import stopwordsiso

    codes = [language, *(code for code, stemmed_as in _STEMMED_AS.items() if stemmed_as == language)]
    folded = {fold(word) for word in stopwordsiso.stopwords(codes)}
    return f" {' '.join(word for word in folded if ' ' not in word)} "


@cache
def _function_words() -> dict[bytes, list[str]]:
    """Return the languages of each function word, among those that have a stemmer."""
    import stopwordsiso

    language_of = defaultdict(list)
    for code in sorted(stopwordsiso.langs() - {"en"}):
        with suppress(KeyError):
            _stemmers.of(language := _STEMMED_AS.get(code, code))
            for word in {fold(word) for word in stopwordsiso.stopwords(code) if len(word) > 1}:
                language_of[word.encode()].append(language)
    return dict(language_of)
