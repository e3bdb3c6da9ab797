"""Turns what was typed into terms."""

from collections.abc import Container, Iterable
from typing import Literal

from msgspec import Struct

from session_recall.text import addresses
from session_recall.text.language.english import (
    EVERYDAY_STEMS,
    RECALL_WORDS,
    STOP_WORDS,
    lacks_apostrophe,
    stem,
)
from session_recall.text.language.quantities import Quantity, quantity
from session_recall.text.patterns import regex
from session_recall.text.tokens import UNSPACED, identifier_parts, is_unspaced, words

# Longer runs of an unspaced script are taken for several words, and searched by pairs of characters.
_LONGEST_UNSPACED_WORD = 4
_LABEL_CHARS = 60
_SHOUTED_ANYWAY = ("AND", "OR", "NOT", "I", "A")

_script_run = regex(f"[{UNSPACED}]+|[^{UNSPACED}]+")
_code_joint = regex(r"\w[./\\@:=]+\w|[^\W_]_+[^\W_]|\+\+\w")
_sentence_punctuation = regex(
    r"^[\"'`“‘«(\[{<*，。¿¡]+|(?:['’]s|\(\))?[\"'`”’»)\]}>*?!.,;:…，。？！、؟،؛।]*$"
)
# Chinese question words and particles, which separate the words of a sentence as stop words do.
_particles = regex("为什么|怎么样?|什么|如何|哪[个里些]?|我们?|你们?|[的了是吗呢吧啊]")
# A Korean noun takes its particle without a space.
_korean_noun = regex("([\uac00-\ud7af]{2,}?)(?:에서|으로|에게|까지|부터|[은는이가을를의에도와과로만])")
_initials = regex(r"[^\W\d_]+|[A-Z](?:[/.][A-Z])+")
_parted_figures = regex(r"\d[.:]\d")
_either_or = regex(r"[^\W_]+/[^\W_]+")
# Or an error's code: ENT-42, TS2339, ENOENT.
_ticket = regex(r"[A-Z]+-\d{2,}|[A-Z]+\d{3,}|E[A-Z]{4,}")
_slug = regex(r"[a-z]+(?:-[a-z0-9]+){2,}")
_hash = regex(r"[0-9a-f]{7,64}")
_version = regex(r"[vV]?\d+(?:\.\d+)+")
_hiragana = regex("[\u3040-\u309f]+")
_lone_kanji = regex("(?<![^\u3040-\u309f])[\u3400-\u9fff](?![^\u3040-\u309f])")


class Term(Struct, frozen=True):
    label: str
    words: tuple[str, ...]
    """One word, or a phrase."""
    kind: Literal["word", "exact", "prefix"] = "word"
    """A `word` matches its inflections, and may be corrected."""
    need: Literal["required", "part", "framing"] = "required"
    """A `part` is a piece of a required term; `framing` says how the user asks, not what about."""
    spelling: tuple[str, ...] = ()
    """The same name written another way: `retry_delay` for `retryDelay`, `v1.2` for `1.2`."""
    part_of: tuple[str, ...] = ()
    """The words of the compound that it is a piece of."""
    typed: str | None = None
    """What stood between the quotes."""
    near: int | None = None
    """The words come in any order, with at most this many others between them."""

    @property
    def is_pair(self) -> bool:
        """Whether it is two characters of an unspaced script."""
        return len(self.words) == 2 and is_unspaced(self.words[0])

    @property
    def is_everyday(self) -> bool:
        return len(self.words) == 1 and stem(self.words[0]) in EVERYDAY_STEMS

    @property
    def quantity(self) -> Quantity | None:
        """What it measures or counts, unless it was quoted, is in `NEAR` or is only a piece."""
        return None if self.typed or self.part_of or self.near is not None else quantity(self.label)

    @property
    def is_name(self) -> bool:
        """Whether it is written as code names things, with no number that may differ from run to run."""
        return self._is_code and "".join(self.words).isalpha()

    @property
    def is_identifier(self) -> bool:
        """Whether it stands for one thing, and has no synonym: a name from code, a ticket, a slug or a version."""
        is_slug = _slug.fullmatch(self.label) and STOP_WORDS.isdisjoint(self.words)
        is_key = self._is_code or is_slug or _ticket.fullmatch(self.label)
        return bool(self.version or (is_key and not self.label[0].isdigit()))

    @property
    def _is_code(self) -> bool:
        is_joined = _code_joint.search(self.label) if len(self.words) > 1 else self.spelling
        return self.label.startswith("--") or bool(is_joined and not _either_or.fullmatch(self.label))

    @property
    def version(self) -> tuple[str, ...]:
        """Its numbers, if it is a version of three or more. Two could be a decimal."""
        numbers = self.label.lstrip("vV").split(".") if _version.fullmatch(self.label) else []
        return tuple(numbers) if len(numbers) > 2 else ()


def bare(chunk: str) -> str:
    return _sentence_punctuation.sub("", chunk)


def is_hash(word: str) -> bool:
    return _hash.fullmatch(word) is not None


def whole(chunk: str, kind: Literal["word", "exact", "prefix"]) -> Term | None:
    """Return the chunk as a single term, as strict syntax takes it."""
    tokens = tuple(words(chunk))
    if not tokens:
        return None
    label = (bare(chunk) or chunk)[:_LABEL_CHARS] + ("*" if kind == "prefix" else "")
    if kind != "word":
        return Term(label, tokens, kind, typed=chunk.strip('"'))
    if _version.fullmatch(label):
        major = tokens[0].removeprefix("v") if tokens[0].startswith("v") else f"v{tokens[0]}"
        return Term(label, tokens, "exact", spelling=(major, *tokens[1:]))
    if len(tokens) > 1:
        # 3.0s is not 30s.
        may_close = not is_unspaced(tokens[0]) and not _parted_figures.search(chunk)
        return Term(label, tokens, "exact", spelling=("".join(tokens),) if may_close else ())
    if is_hash(tokens[0]):
        return Term(label, tokens)  # In capitals it would pass for camelCase.
    return Term(label, tokens, spelling=tuple(identifier_parts(chunk)))


def with_units_joined(chunks: Iterable[str]) -> list[str]:
    """Return the chunks, with each number and the unit after it as one."""
    joined: list[str] = []
    for chunk in chunks:
        if joined and joined[-1][-1].isalnum() and quantity(bare(f"{joined[-1]} {chunk}")):
            joined[-1] += f" {chunk}"
        else:
            joined.append(chunk)
    return joined


def loose(chunk: str, *, in_sentence: bool = False, stop_words: Container[str] = STOP_WORDS) -> list[Term]:
    """Return the terms of one white-space-delimited piece of a plain query."""
    terms: list[Term] = []
    for run in [chunk] if chunk.isascii() else _script_run.findall(chunk):
        if is_unspaced(run):
            pieces = _particles.split(run) if len(run) > _LONGEST_UNSPACED_WORD else []
            terms += [term for piece in list(filter(None, pieces)) or [run] for term in _unspaced(piece)]
        elif run := bare(run):
            terms += _spaced(run, in_sentence, stop_words)
    return terms


def _unspaced(run: str) -> list[Term]:
    letters = tuple(words(run))
    if noun := _korean_noun.fullmatch("".join(letters)):
        return [*_by_pairs(noun[1], tuple(noun[1])), Term(run[:_LABEL_CHARS], letters, "exact", "part")]
    return _by_pairs(run, letters)


def _by_pairs(run: str, letters: tuple[str, ...]) -> list[Term]:
    pairs = [letters[n : n + 2] for n in range(len(letters) - 1)] if len(letters) > 2 else []
    # In Japanese, hiragana mostly spell particles and endings.
    telling = [pair for pair in pairs if not _hiragana.search("".join(pair))]
    is_word = len(letters) <= _LONGEST_UNSPACED_WORD
    # Between two such, a single kanji is a word of its own.
    telling += [(kanji,) for kanji in ([] if is_word else _lone_kanji.findall("".join(letters)))]
    pairs = telling or pairs
    return [
        *([Term(run[:_LABEL_CHARS], letters, "exact", "required" if is_word else "part")] if letters else []),
        *(Term("".join(pair), pair, "exact", "part" if is_word else "required") for pair in pairs),
    ]


def _is_filler(word: str, stop_words: Container[str]) -> bool:
    return (word[:-1] if lacks_apostrophe(word) else word) in stop_words


def _spaced(chunk: str, in_sentence: bool, stop_words: Container[str]) -> list[Term]:
    compound = whole(chunk, "word")
    if compound is None:
        return []
    if compound.quantity and (" " in chunk or "," in chunk):
        pieces = (word for word in compound.words if " " in chunk and word not in stop_words)
        return [compound, *(Term(word, (word,), need="part", part_of=compound.words) for word in pieces)]
    # IT, US, I/O and the D of "vitamin D" are names when shouted.
    is_acronym = chunk.isupper() and _initials.fullmatch(chunk) and chunk not in _SHOUTED_ANYWAY
    telling = [word for word in compound.words if is_acronym or not _is_filler(word, stop_words)]
    if len(compound.words) == 1:
        if telling and telling[0] in RECALL_WORDS:
            return [Term(compound.label, compound.words, need="framing")]
        humps = [part for part in compound.spelling if part not in stop_words]
        return (
            [compound, *(Term(part, (part,), need="part", part_of=compound.words) for part in humps)]
            if telling
            else []
        )
    # In a sentence, "week-long" is two words; alone, or with more parts, a hyphenated chunk is a name.
    if _code_joint.search(chunk) or chunk.count("-") > in_sentence:
        if all(len(word) == 1 and word.isalpha() for word in telling):
            return [compound] if is_acronym else []  # "e.g.", "and/or"
        if len(core := tuple(words(addresses.core(chunk)))) > 1 and core != compound.words:
            compound = Term(compound.label, core, "exact")
        return [compound, *(Term(word, (word,), need="part", part_of=compound.words) for word in telling)]
    parts = [Term(word[:_LABEL_CHARS], (word,), part_of=compound.words) for word in telling]
    if parts and "-" in chunk:
        parts.append(Term(compound.label, compound.words, "exact", "part", compound.spelling))
    return parts
