"""Which sessions a request may see."""

import re
from collections.abc import Iterable

from msgspec import Struct, field

from session_recall.config import Selection
from session_recall.model.transcript import Session
from session_recall.text import paths


class Filters(Struct, frozen=True):
    only: Selection = field(default_factory=Selection)
    exclude: Selection = field(default_factory=Selection)
    project: str | None = None
    profile: str | None = None
    source: str | None = None
    file: str | None = None
    after: float | None = None
    before: float | None = None
    conversation: int | None = None
    branch: str | None = None
    checkouts: tuple[str, ...] | None = None
    """If given, `project` includes its repository's other checkouts, and these further folders or repositories."""

    def admits_time(self, at: float) -> bool:
        return (self.after is None or at >= self.after) and (self.before is None or at < self.before)

    def limits(self) -> "Filters":
        """Return the part that the settings impose, whatever the request."""
        return Filters(self.only, self.exclude)


def projects_named(filters: Filters, known: Iterable[tuple[str, str | None]]) -> list[str]:
    """Return the folders that the filter `project` means, given each folder with each repository that it held."""
    names = [filters.project or "", *(filters.checkouts or ())]
    pairs = list(known)
    named = {folder for folder, _ in pairs if any(paths.names_project(name, folder) for name in names)}
    if filters.checkouts is not None:
        parts = tuple({f"{repository}/" for folder, repository in pairs if repository and folder in named})
        named.update(
            folder
            for folder, repository in pairs
            if repository
            and (
                f"{repository}/".startswith(parts)
                or any(paths.names_project(name, repository) for name in names)
            )
        )
    return sorted(named)


def selects(selection: Selection, session: Session) -> bool:
    """Return whether any name in the selection fits the session."""
    return (
        any(paths.names_project(name, session.project) for name in selection.projects)
        or (session.profile or "default").lower() in spellings(selection.profiles)
        or not {session.agent.lower(), (session.source or "").lower()}.isdisjoint(
            spellings(selection.sources)
        )
    )


def spellings(names: tuple[str, ...]) -> list[str]:
    """Return the lower-case forms of the names. "Claude Code" and claude_code are both claude-code."""
    # The first form is for SQLite, which lowers only ASCII.
    return [
        spelling
        for name in names
        for spelling in (name.encode().lower().decode(), name.lower(), re.sub("[ _]", "-", name.lower()))
    ]
