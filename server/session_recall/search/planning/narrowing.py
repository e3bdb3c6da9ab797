"""Narrows a path, a link or a piece of code that the history lacks to the part of it that the history has."""

from collections.abc import Iterator
from itertools import islice

from session_recall.search.planning.paste import only_asks
from session_recall.search.planning.query import Query
from session_recall.search.planning.terms import bare
from session_recall.stores.base import Index, Lookup, Scope
from session_recall.text import addresses
from session_recall.text.matching.phrases import without_locations
from session_recall.text.patterns import regex
from session_recall.text.tokens import UNSPACED, words

# Among more chunks, the others find the conversation.
_MOST_CHUNKS = 2
_LONGEST_QUERY = 500
_MOST_FOLDERS = 7

# A call's arguments are no part of its name, nor is a script without spaces that runs on from it.
# A folder's name may have either, as in `app/(auth)/page.tsx`.
_CODE = rf"[^\s({UNSPACED}]"
_chunk = regex(rf"{_CODE}*[/\\]\S*[/\\]{_CODE}+|{_CODE}+|[{UNSPACED}]+")
# The query of `host/watch?v=…` is all that tells its pages apart.
_page = regex(r"[^/?#]+(?:/[^/?#]+){2,}|[^?#]+(?=#)")
_numbered_item = regex(r".+?/\d+(?=/)")
_file = regex(r".*[/\\].*\.\w+")
_slash = regex(r"[/\\]+")
# A value, or one case of a test. Another slash may mean "or".
_particulars = regex(r"(?<=\w)=.*|^(Test\w+)/.*")
_name = regex(r"--\w[\w-]*|\w*(?:[a-z][A-Z]|[^\W_]_[^\W_])\w*")


async def narrowings(index: Index, query: Query, scope: Scope) -> dict[str, str]:
    """Return each chunk of a short query that nothing in scope has, with the most of it that something has."""
    if query.condition or "\n" in query.text or len(query.text) > _LONGEST_QUERY:
        return {}
    telling = (chunk for chunk in _chunk.findall(query.text) if not all(map(only_asks, words(chunk))))
    if len(chunks := list(islice(telling, _MOST_CHUNKS + 1))) > _MOST_CHUNKS:
        return {}
    return {
        chunk.rstrip("?!.,;:").strip("`"): part
        for chunk in chunks
        if (part := await _known_part(index, chunk, scope))
    }


async def _known_part(index: Index, chunk: str, scope: Scope) -> str | None:
    """Return the longest part that something has, unless something has the whole."""
    whole = addresses.core(bare(without_locations(chunk).partition(" ")[0]))
    parts = [part for part in _ever_less(whole, is_link="://" in chunk) if words(part) != words(whole)]
    if not parts or await _is_known(index, whole, scope):
        return None
    for part in parts:
        if await _is_known(index, part, scope):
            return part
    return None


async def _is_known(index: Index, text: str, scope: Scope) -> bool:
    return bool(await index.conversations(Lookup((tuple(words(text)),)), scope))


def _ever_less(whole: str, *, is_link: bool) -> Iterator[str]:
    """Yield the parts that still name the same thing, the longest first."""
    if is_link:
        yield from (found[0] for part in (_page, _numbered_item) if (found := part.match(whole)))
    if _file.fullmatch(whole):
        # Another checkout has other folders above it. The file's name alone would fit its namesakes too.
        *folders, name = _slash.split(whole)
        for count in range(min(len(folders), _MOST_FOLDERS), 0, -1):
            yield "/".join([*folders[-count:], name])
    elif "/" not in (code := _particulars.sub(r"\1", whole)) and _name.fullmatch(
        name := code.rpartition(".")[2]
    ):
        yield name
