"""Finds the terms of a query that name a conversation's project or branch. There, they go without saying."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache

import numpy as np

from session_recall.model.stored import Episode
from session_recall.search.planning.plan import Plan
from session_recall.stores.arrays import Flags
from session_recall.stores.base import Phrase
from session_recall.text import paths
from session_recall.text.language.english import PROJECT_WORDS
from session_recall.text.tokens import words


def given_by_project(plan: Plan, episodes: Sequence[Episode], says: Callable[[], Flags]) -> Flags:
    """Return, for each term and episode, whether the term names the episode's project.

    `says` tells, in the same shape, whether the episode's turns have the term.
    """
    return _given(plan, len(episodes), _projects(plan, episodes, says))


def given_by_branch(plan: Plan, episodes: Sequence[Episode]) -> Flags:
    """Return, for each term and episode, whether the term names the episode's branch."""
    return _given(plan, len(episodes), _branches(plan, episodes))


def _given(plan: Plan, episodes: int, names: Iterator[tuple[Flags, Flags]]) -> Flags:
    found = np.zeros((len(plan.terms), episodes), dtype=bool)
    for is_naming, is_there in names:
        # With nothing else to look for, the name is the topic.
        if (plan.is_required & ~is_naming).any():
            found |= np.outer(is_naming, is_there)
    return found


def _projects(
    plan: Plan, episodes: Sequence[Episode], says: Callable[[], Flags]
) -> Iterator[tuple[Flags, Flags]]:
    """Yield the terms that name a project, with the episodes that the filter `project` would take for that name."""
    typed = [each.term.words for each in plan.terms]
    places = {place for each in episodes for place in (each.project, each.repository) if place}
    for name, its_words in set(map(_project_name, places)):
        if its_words not in typed:
            continue
        is_there = np.array(
            [
                any(paths.names_project(name, place) for place in (each.project, each.repository))
                for each in episodes
            ]
        )
        elsewhere = says()[typed.index(its_words), ~is_there]
        # A folder may be called "test", but then most other conversations say that word too.
        if len(its_words) > 1 or 2 * elsewhere.sum() <= len(elsewhere):
            yield _naming(plan, its_words, PROJECT_WORDS), is_there


def _branches(plan: Plan, episodes: Sequence[Episode]) -> Iterator[tuple[Flags, Flags]]:
    """Yield the terms that name a branch or its ticket, with the episodes on such a branch."""
    for name in {each.term.words for each in plan.terms if len(each.term.words) > 1}:
        is_there = np.array([_spaced(" ".join(name)) in _spaced(each.branch or "") for each in episodes])
        if is_there.any():
            yield _naming(plan, name, {"branch", "ticket"}), is_there


def _naming(plan: Plan, name: Phrase, labels: Container[str]) -> Flags:
    """Return, for each term, whether it is the name, a piece of it, or one of the words that label such a name."""
    terms = [each.term for each in plan.terms]
    return np.array([name in (term.words, term.part_of) or term.label.lower() in labels for term in terms])


@lru_cache(maxsize=1024)
def _project_name(place: str) -> tuple[str, Phrase]:
    name = "" if paths.is_home(place) else paths.project_name(place)
    return name, tuple(words(name))


@lru_cache(maxsize=1024)
def _spaced(name: str) -> str:
    return f" {' '.join(words(name))} "
