"""Applies AND, OR and NOT to whole conversations."""

from dataclasses import replace

from session_recall.model.transcript import PROSE
from session_recall.search.forms import as_indexed
from session_recall.search.query import Clause, leaves
from session_recall.search.terms import Term
from session_recall.stores.base import Index, Scope


async def satisfying(index: Index, condition: Clause | Term, scope: Scope) -> tuple[set[int], list[Term]]:
    """Return the conversations that satisfy the condition, and the wanted terms that none holds."""
    typed = list(dict.fromkeys(leaves(condition)))
    terms = await as_indexed(index, typed, " ".join(term.label for term in typed), repair=False)
    lookups = {each.term: replace(each.lookup, is_required=True) for each in terms}
    # A word in some listing does not make a conversation about it, so by default NOT looks at turns alone.
    said = replace(scope, roles=scope.roles or frozenset(PROSE))
    absent = []

    async def holding(node: Clause | Term, within: Scope) -> set[int]:
        if isinstance(node, Term):
            if not (found := await index.conversations(lookups[node], within)):
                absent.append(node)
            return found
        first = await holding(node.operands[0], within)
        others = [
            await holding(each, said if node.operator == "NOT" else within) for each in node.operands[1:]
        ]
        if node.operator == "AND":
            return first.intersection(*others)
        return first.union(*others) if node.operator == "OR" else first.difference(*others)

    conversations = await holding(condition, scope)
    return conversations, [term for term in leaves(condition, negated_too=False) if term in absent]
