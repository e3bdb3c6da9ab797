"""The words of the passages that a viewer sees. There is no list of them, which would hold private words."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from session_recall.stores.base import Counts, Word
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import (
    all_of,
    among,
    buckets,
    equal,
    none_of,
    sources,
    starting,
    tally,
)
from session_recall.stores.opensearch.read.view import View
from session_recall.text.language.english import stem
from session_recall.text.language.languages import stems_to_seek
from session_recall.text.tokens import fold, in_vocabulary

# A form that none of so many passages with its stem has is too rare to add anything.
_PASSAGES_A_STEM = 2_000
_MOST_FORMS = 32
# Each round reads so many passages that have none of the words found so far.
_SAMPLE, _ROUNDS = 30, 4
_MOST_COUNTED = 64


class Vocabulary:
    """The methods of `Index` that look up words."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._counts: dict[str, Counts] = {}
        self._forms: dict[str, set[str]] = {}

    async def inflections(self, words: Iterable[str], languages: Sequence[str] = ()) -> dict[str, list[Word]]:
        stems_of = {
            word: [
                stem(fold(word)),
                *(f"{each}:{its}" for each, its in stems_to_seek(languages, word)),
            ]
            for word in words
        }
        self._find_forms({each for stems in stems_of.values() for each in stems})
        forms = {
            word: {fold(word)}.union(*(self._forms[each] for each in stems))
            for word, stems in stems_of.items()
        }
        listed = {word.text: word for word in self._counted(set().union(*forms.values()))}
        return {
            word: [listed[form] for form in sorted(each) if form in listed] for word, each in forms.items()
        }

    async def listed(self, words: Iterable[str]) -> list[Word]:
        wanted = set(words)
        return self._counted(self._sampled(among("tokens", sorted(wanted)), wanted.__contains__))

    async def completions(self, prefix: str, count: int) -> list[Word]:
        found = self._counted(self._sampled(starting("tokens", prefix), lambda word: word.startswith(prefix)))
        return sorted(found, key=lambda word: (-word.counts.prose, -word.counts.tools))[:count]

    def _find_forms(self, stems: set[str]) -> None:
        new = sorted(stems - self._forms.keys())
        bodies = [
            {
                **tally("inflected", _MOST_FORMS, include=f"{_literal(each)} .*"),
                "query": starting("inflected", f"{each} "),
                "terminate_after": _PASSAGES_A_STEM,
            }
            for each in new
        ]
        for each, response in zip(new, self._view.search_all("passages", bodies), strict=True):
            self._forms[each] = {bucket["key"].rpartition(" ")[2] for bucket in buckets(response)}
            if ":" not in each and stem(each) == each:
                self._forms[each].add(each)

    def _counted(self, words: Iterable[str]) -> list[Word]:
        """Return those of the words that some passage holds."""
        wanted = sorted(filter(in_vocabulary, words))
        new = [word for word in wanted if word not in self._counts]
        bodies = [{**tally("table", len(Counts())), "query": equal("tokens", word)} for word in new]
        for word, response in zip(new, self._view.search_all("passages", bodies), strict=True):
            self._counts[word] = Counts(
                **{Counts._fields[int(each["key"])]: each["doc_count"] for each in buckets(response)}
            )
        return [Word(word, self._counts[word]) for word in wanted if any(self._counts[word])]

    def _sampled(self, query: Json, is_wanted: Callable[[str], bool]) -> list[str]:
        """Return the commoner words that make passages match the query."""
        seen = Counter[str]()
        for _ in range(_ROUNDS):
            body = {"query": all_of(query, none_of(among("tokens", seen))), "size": _SAMPLE, "sort": ["_doc"]}
            found = sources(self._view.search("passages", body))
            seen.update(word for each in found for word in set(each["tokens"].split()) if is_wanted(word))
            if len(found) < _SAMPLE:
                break
        return [word for word, _ in seen.most_common() if in_vocabulary(word)][:_MOST_COUNTED]


def _literal(text: str) -> str:
    """Return a Lucene regular expression for just this text."""
    return "".join(char if char.isalnum() else f"\\{char}" for char in text)
