"""Finds how each term is written in the archive: its inflections, else a completion, else a correction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase

from session_recall.archive import index
from session_recall.archive.fulltext import in_vocabulary
from session_recall.archive.index import Word
from session_recall.archive.reader import Snapshot
from session_recall.search import weights
from session_recall.search.terms import Term
from session_recall.text.english import STOP_WORDS, stem, stems

_MOST_FORMS = 12
_MOST_REPAIRS = 6
_SHORTEST_COMPLETED = 4
_SHORTEST_CORRECTED = 5
_LONGEST_CORRECTED = 24


@dataclass(slots=True)
class Sought:
    """A term, ready for the index."""

    term: Term
    forms: list[tuple[str, ...]] = field(default_factory=list)
    is_prefix: bool = False
    """The last word of each form may go on."""
    in_prose: int = 0
    in_tools: int = 0
    """How many messages hold it: for a phrase, at most."""
    is_counted: bool = False
    """Those counts are the vocabulary's own, not bounds."""
    corrected: str | None = None
    trust: float = 1.0

    @property
    def expression(self) -> str:
        # Tokens hold only letters and digits, so no text can leave its quotes.
        if self.term.near is not None:
            return "NEAR({}, {})".format(" ".join(f'"{word}"' for word in self.term.words), self.term.near)
        return " OR ".join(f'"{" ".join(form)}"{"*" * self.is_prefix}' for form in self.forms)

    @property
    def spellings(self) -> list[tuple[str, ...]]:
        """The word sequences to look for in a text."""
        return self.forms if self.term.near is None else [(word,) for word in self.term.words]

    def use(self, listed: Sequence[Word]) -> None:
        commonest = sorted(listed, key=lambda word: (word.text != self.term.words[0], -word.in_prose))[
            :_MOST_FORMS
        ]
        self.forms = [(word.text,) for word in commonest]
        self.in_prose = sum(word.in_prose for word in commonest)
        self.in_tools = sum(word.in_tools for word in commonest)
        self.is_counted = True


async def seek(archive: Snapshot, terms: Sequence[Term], *, repair: bool) -> list[Sought]:
    texts = list({word for term in terms for word in (*term.words, *term.spelling)})
    stem_of = dict(zip(texts, stems(texts), strict=True))
    by_stem: dict[str, list[Word]] = defaultdict(list)
    for word in await index.words_with_stems(archive, stem_of.values()):
        by_stem[word.stem].append(word)
    listed = {word.text: word for family in by_stem.values() for word in family}

    # During a large sync the vocabulary lags, so a word that it lacks may be no typo.
    found, repairs = list[Sought](), _MOST_REPAIRS if archive.meta.get("bulk_batches") else 0
    for term in terms:
        sought = Sought(term, [term.words], term.kind == "prefix")
        first = term.words[0]
        # "doing" stems to "do", and "beings" to "be": such a form would match everything.
        family = [
            word for word in by_stem[stem_of[first]] if word.text == first or word.text not in STOP_WORDS
        ]
        if term.kind == "word" and family:
            sought.use(family)
        elif term.kind == "prefix" and len(term.words) == 1:
            sought.in_prose = sum(
                word.in_prose for word in await index.words_starting(archive, first, _MOST_FORMS)
            )
        else:
            _add_bounds(sought, term.words, listed)
        has_spelling = bool(term.spelling) and all(word in listed for word in term.spelling)
        if has_spelling:
            sought.forms.append(term.spelling)
            _add_bounds(sought, term.spelling, listed)
        if (
            repair
            and term.kind == "word"
            and term.need == "required"
            and not family
            and repairs < _MOST_REPAIRS
        ):
            repairs += 1
            if not has_spelling:
                await _repair(archive, sought)
        # "plant" after "plants" would count one word twice.
        if (
            not (term.kind == "word" and family and any({*sought.forms} == {*other.forms} for other in found))
            or not repair
        ):
            found.append(sought)
    return found


def _add_bounds(sought: Sought, phrase: Sequence[str], listed: dict[str, Word]) -> None:
    counted = [listed.get(word, Word("", "", 0, 0)) for word in phrase if in_vocabulary(word)]
    sought.in_prose += min((word.in_prose for word in counted), default=0)
    sought.in_tools += min((word.in_tools for word in counted), default=0)
    sought.is_counted = False


async def _repair(archive: Snapshot, sought: Sought) -> None:
    (typed,) = sought.term.words
    if len(typed) < _SHORTEST_COMPLETED or typed.isdigit():
        return
    if not typed.isalpha():
        # The start of a hash or an id. A near miss there is another thing, not a typo.
        sought.is_prefix = True
    elif completions := await index.words_starting(archive, typed, _MOST_FORMS):
        sought.use(completions)
        sought.corrected, sought.trust = completions[0].text, weights.COMPLETED
    elif _SHORTEST_CORRECTED <= len(typed) <= _LONGEST_CORRECTED:
        slips = list(set(_one_slip_from(typed)) - STOP_WORDS)
        near = await index.words_with_stems(archive, stems(slips))
        if meant := max(
            (w for w in near if w.text in slips and w.in_prose), key=lambda w: w.in_prose, default=None
        ):
            sought.use([word for word in near if word.stem == stem(meant.text)])
            sought.corrected, sought.trust = meant.text, weights.CORRECTED


def _one_slip_from(word: str) -> Iterator[str]:
    """One letter dropped, added, swapped or mistyped. Short words have too many honest neighbours for the last."""
    alphabet = (
        ascii_lowercase
        if word.isascii()
        else [chr(c) for c in range(ord(min(word)) - 16, ord(max(word)) + 16)][:96]
    )
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        if head:
            yield head + tail[1:]
            yield from (head + letter + tail for letter in alphabet)
        if head and len(word) > _SHORTEST_CORRECTED:
            yield from (head + letter + tail[1:] for letter in alphabet)
