"""Conversations that are trees, because a prompt was edited or a reply was made again."""

from collections import defaultdict
from collections.abc import Mapping


def path_to(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """The nodes from the root to this leaf."""
    path: dict[str, None] = {}
    while leaf is not None and leaf not in path:
        path[leaf] = None
        leaf = parents.get(leaf)
    return list(reversed(path))


def abandoned(leaf: str | None, parents: Mapping[str, str | None]) -> set[str]:
    """The nodes on branches that leave the way to this leaf.

    A node whose links are broken is not among them: nothing shows that it was taken back.
    """
    live = set(path_to(leaf, parents))
    children = defaultdict(list)
    for node, parent in parents.items():
        if node not in live:
            children[parent].append(node)
    left = [child for node in live for child in children.pop(node, ())]
    for node in left:
        left += children.pop(node, ())
    return set(left)
