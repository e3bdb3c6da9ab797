"""Finds the terms of a query that name a project. They go without saying in that project's conversations."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from session_recall.model.stored import Episode
from session_recall.search.plan import Plan
from session_recall.stores.arrays import Flags
from session_recall.text import paths
from session_recall.text.english import PROJECT_WORDS
from session_recall.text.patterns import regex
from session_recall.text.tokens import words

_home = regex(r"(?i)[/\\](?:home|users)[/\\][^/\\]+$")


def named_by(plan: Plan, episodes: Sequence[Episode], says: Callable[[], Flags]) -> Flags:
    """Return, for each term and episode, whether the term names the episode's project, as `project` would.

    `says` tells, in the same shape, whether the episode's turns have the term.
    """
    named = np.zeros((len(plan.terms), len(episodes)), dtype=bool)
    places = {place for each in episodes for place in (each.project, each.repository) if place}
    for name, its_words in set(map(_name, places)):
        if not (is_naming := _naming(plan, its_words)):
            continue
        is_there = np.array(
            [
                paths.names_project(name, each.project) or paths.names_project(name, each.repository)
                for each in episodes
            ]
        )
        term = [each.term.words for each in plan.terms].index(its_words)
        elsewhere = says()[term, ~is_there]
        # A folder may be called "test", but then most other conversations say that word too.
        if len(its_words) > 1 or 2 * elsewhere.sum() <= len(elsewhere):
            named |= np.outer(is_naming, is_there)
    return named


@lru_cache(maxsize=1024)
def _name(place: str) -> tuple[str, tuple[str, ...]]:
    name = "" if _home.search(place) else paths.project_name(place)
    return name, tuple(words(name))


def _naming(plan: Plan, name: tuple[str, ...]) -> list[bool]:
    """Return, for each term, whether it is the name, a piece of it or a word like "repo". Empty if it is not asked."""
    terms = [each.term for each in plan.terms]
    if not name or all(term.words != name for term in terms):
        return []
    is_naming = [name in (term.words, term.part_of) or term.label.lower() in PROJECT_WORDS for term in terms]
    # With nothing else to look for, the name is the topic.
    return is_naming if (plan.is_required & ~np.array(is_naming)).any() else []
