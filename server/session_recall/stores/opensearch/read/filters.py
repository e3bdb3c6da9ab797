"""Which sessions a request asks for, as clauses."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

import msgspec

from session_recall.model.filters import Filters, projects_named
from session_recall.stores.opensearch.labels import Labels
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import all_of, among, any_of, equal, within, without_wildcards
from session_recall.stores.opensearch.read.view import View
from session_recall.text import paths


class Narrowing:
    def __init__(self, view: View) -> None:
        self._view = view

    @cached_property
    def labels(self) -> dict[str, Labels]:
        """The labels that sessions have, by their indexed form, most recently used first."""
        found = self._view.groups("sessions", all_of(), "labels", last={"max": {"field": "last_active"}})
        return {
            each["value"]: Labels.decoded(each["value"]) for each in sorted(found, key=lambda g: -g["last"])
        }

    def clauses(self, filters: Filters, *, delegated_too: bool = False) -> list[Json]:
        """Return everything but the dates, for sessions and passages alike.

        With `delegated_too`, a conversation has touched the files that its subagents have.
        """
        clauses = []
        if filters.project or filters.profile or filters.source or filters.limits() != Filters():
            projects = self._projects(filters) if filters.project else None
            passing = (
                text
                for text, each in self.labels.items()
                if each.passes(filters) and (projects is None or each.project in projects)
            )
            clauses.append(among("labels", passing))
        if filters.branch:
            on_branch = self._view.values("sessions", equal("branches", filters.branch), "session")
            clauses.append(among("session", on_branch))
        if filters.file:
            clauses.append(self.in_conversations(self._touching(filters.file, delegated_too)))
        if filters.conversation:
            clauses.append(self.in_conversations([filters.conversation]))
        return clauses

    def in_conversations(self, conversations: Iterable[int]) -> Json:
        return among(
            "session", self._view.values("sessions", among("conversation", conversations), "session")
        )

    def conversations_of(self, sessions: Iterable[int]) -> list[int]:
        return self._view.values("sessions", among("session", sessions), "conversation")

    def _projects(self, filters: Filters) -> set[str]:
        known = [(each.project, None) for each in self.labels.values() if each.project]
        if filters.checkouts is not None:
            checkouts = self._view.groups("sessions", all_of(), "checkouts")
            known += [tuple(msgspec.json.decode(each["value"])) for each in checkouts]
        return set(projects_named(filters, known))

    def _touching(self, file: str, delegated_too: bool) -> list[int]:
        query = touching(file)
        found = self._view.values("sessions", query, "conversation")
        if delegated_too:
            found += self.conversations_of(
                self._view.values("sessions", all_of(query, equal("relation", "subagent")), "parent")
            )
        return found


def dated(field: str, filters: Filters) -> list[Json]:
    """Return the clause, if any, that a time or a span of time meets the filters' dates."""
    if filters.after is None and filters.before is None:
        return []
    return [within(field, gte=filters.after, lt=filters.before)]


def touching(file: str) -> Json:
    """Each indexed path has a slash put before it, so that a relative one starts at a whole name."""
    wanted = paths.comparable(file).removeprefix("~/")
    ending = wanted if paths.is_absolute(wanted) else f"/{wanted}"
    literal = without_wildcards(ending)
    if file.endswith(("/", "\\")):
        return {"wildcard": {"paths": f"*{literal}/*"}}
    # Either side may be relative: the request, or a call in a session whose folder is unknown.
    endings = [ending[slash.start() :] for slash in re.finditer("/", ending)]
    if paths.is_absolute(wanted):
        return among("paths", [f"/{wanted}", *endings])
    return all_of(
        equal("file_names", posixpath.basename(wanted)),
        any_of(among("paths", endings), {"wildcard": {"paths": f"*{literal}"}}),
    )
