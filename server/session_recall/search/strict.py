"""Applies AND, OR and NOT to whole conversations."""

from collections.abc import Mapping

import numpy as np

from session_recall.archive import index, slots
from session_recall.archive.index import Slots
from session_recall.archive.reader import Snapshot
from session_recall.search.gather import union
from session_recall.search.query import Clause
from session_recall.search.terms import Term


async def satisfying(archive: Snapshot, condition: Clause | Term, found: Mapping[Term, Slots]) -> Slots:
    """Of the episodes that hold any of the condition's terms, those whose conversation satisfies it."""
    keys = {term: union(postings >> slots.EPISODE_SHIFT) for term, postings in found.items()}
    every = union(*keys.values())
    if isinstance(condition, Term):
        return every
    conversations = await index.conversations_of(archive, every)

    def holding(node: Clause | Term) -> set[int]:
        if isinstance(node, Term):
            return set(conversations[every.searchsorted(keys[node])].tolist())
        first, *others = map(holding, node.operands)
        if node.operator == "AND":
            return first.intersection(*others)
        return first.union(*others) if node.operator == "OR" else first.difference(*others)

    return every[np.isin(conversations, list(holding(condition)))]
