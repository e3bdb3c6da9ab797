"""Applies AND, OR and NOT to whole conversations, or to single messages."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from session_recall.model.transcript import PROSE
from session_recall.search.planning.forms import as_indexed
from session_recall.search.planning.logs import gist, is_incidental_number
from session_recall.search.planning.query import MOST_STRICT_TERMS, Clause, cleaned, leaves, parse
from session_recall.search.planning.terms import Term
from session_recall.stores.base import Index, Lookup, Scope


async def satisfying(index: Index, condition: Clause | Term, scope: Scope) -> tuple[set[int], list[Term]]:
    """Return the conversations that satisfy the condition, and the wanted terms that none holds."""
    return await _satisfying(index, index.conversations, condition, scope)


async def messages_matching(index: Index, text: str, scope: Scope) -> set[int]:
    """Return every message that satisfies a strict query, or that holds all the words of a plain one."""
    query = gist(cleaned(text)) or parse(text)
    condition = query.condition
    if condition is None or not query.is_strict:
        required = [term for term in query.terms if term.need == "required"]
        wordy = [term for term in required if not is_incidental_number(term, text)]
        condition = Clause(
            "AND", tuple((wordy if len(wordy) > 1 else required or query.terms)[:MOST_STRICT_TERMS])
        )
    return (await _satisfying(index, index.messages, condition, scope))[0]


async def _satisfying(
    index: Index,
    holders: Callable[[Lookup, Scope], Awaitable[set[int]]],
    condition: Clause | Term,
    scope: Scope,
) -> tuple[set[int], list[Term]]:
    typed = list(dict.fromkeys(leaves(condition)))
    terms = await as_indexed(index, typed, " ".join(term.label for term in typed), repair=False)
    lookups = {each.term: replace(each.lookup, is_required=True) for each in terms}
    # A word in some listing does not make a conversation about it, so by default NOT looks at turns alone.
    said = replace(scope, roles=scope.roles or frozenset(PROSE))
    absent = []

    async def holding(node: Clause | Term, within: Scope) -> set[int]:
        if isinstance(node, Term):
            if not (found := await holders(lookups[node], within)):
                absent.append(node)
            return found
        first = await holding(node.operands[0], within)
        others = [
            await holding(each, said if node.operator == "NOT" else within) for each in node.operands[1:]
        ]
        if node.operator == "AND":
            return first.intersection(*others)
        return first.union(*others) if node.operator == "OR" else first.difference(*others)

    found = await holding(condition, scope)
    return found, [term for term in leaves(condition, negated_too=False) if term in absent]
