"""Which sessions a request may see, as a condition on `sessions s`."""

import posixpath
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from session_recall.config import Selection
from session_recall.model.filters import Filters, projects_named, spellings
from session_recall.stores.sqlite.read.reader import Snapshot, as_json
from session_recall.text import paths


class Condition(Struct):
    clauses: list[str] = []
    parameters: dict[str, Any] = {}

    @property
    def sql(self) -> str:
        return " AND ".join(self.clauses) or "1"

    def bind(self, value: object) -> str:
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"

    def among(self, column: str, values: Iterable[object]) -> str:
        return f"{column} IN (SELECT value FROM json_each({self.bind(as_json(values))}))"


async def projects(snapshot: Snapshot) -> list[str]:
    if "projects" not in snapshot.memos:
        # Hops along the index from one project to the next, instead of visiting every session.
        snapshot.memos["projects"] = await snapshot.column(
            "WITH RECURSIVE p(name) AS (SELECT min(project) FROM sessions UNION ALL "
            "SELECT (SELECT min(project) FROM sessions WHERE project > name) FROM p WHERE name NOTNULL) "
            "SELECT name FROM p WHERE name NOTNULL"
        )
    return list(snapshot.memos["projects"])


async def _checkouts(snapshot: Snapshot) -> list[tuple[str, str | None]]:
    """Return each folder with each repository that it is known to hold. A push tells where nothing else does."""
    if "checkouts" not in snapshot.memos:
        # Each plus keeps SQLite from walking all the sessions by their project.
        snapshot.memos["checkouts"] = await snapshot.rows(
            "SELECT +project, repository FROM sessions WHERE +project NOTNULL AND repository NOTNULL UNION "
            "SELECT project, v.key FROM events v INDEXED BY events_of_git CROSS JOIN sessions s ON s.key = v.session "
            "WHERE v.kind IN ('commit', 'pull_request', 'push') AND v.kind = 'push' AND project NOTNULL "
            "AND repository ISNULL"
        )
    return list(snapshot.memos["checkouts"])


async def _projects_asked_for(snapshot: Snapshot, filters: Filters) -> list[str]:
    if (key := (filters.project, filters.checkouts)) not in snapshot.memos:
        known: list[tuple[str, str | None]] = [(folder, None) for folder in await projects(snapshot)]
        if filters.checkouts is not None:
            known += await _checkouts(snapshot)
        snapshot.memos[key] = projects_named(filters, known)
    return list(snapshot.memos[key])


async def _selected(snapshot: Snapshot, selection: Selection, where: Condition) -> list[str]:
    clauses = []
    if selection.projects:
        named = [
            p for p in await projects(snapshot) if any(paths.names_project(n, p) for n in selection.projects)
        ]
        clauses.append(where.among("s.project", named))
    if names := spellings(selection.profiles):
        clauses.append(where.among("lower(coalesce(s.profile, 'default'))", names))
    if names := spellings(selection.sources):
        clauses.append(f"({where.among('lower(s.agent)', names)} OR {where.among('lower(s.source)', names)})")
    return clauses


def names_file(file: str, where: Condition, name: str = "t.name", path: str = "t.path") -> str:
    """Return a condition on a file's name and path, both in lower case."""
    wanted = paths.comparable(file).removeprefix("~/")
    ending = where.bind(wanted if paths.is_absolute(wanted) else f"/{wanted}")
    if file.endswith(("/", "\\")):
        return f"instr('/' || {path}, {ending} || '/')"
    # Either side may be relative: the request, or a call in a session whose folder is unknown.
    end = path if paths.is_absolute(wanted) else f"substr('/' || {path}, -length({ending}))"
    return (
        f"{name} = {where.bind(posixpath.basename(wanted))} "
        f"AND ({end} = {ending} OR substr({ending}, -length({path}) - 1) = '/' || {path})"
    )


def _conversations_touching(file: str, where: Condition, delegated_too: bool) -> str:
    touching = "FROM touched t CROSS JOIN sessions k ON k.key = t.session"
    query = f"SELECT k.conversation {touching} WHERE {(condition := names_file(file, where))}"
    if delegated_too:
        query += (
            f" UNION SELECT p.conversation {touching} CROSS JOIN sessions p ON p.key = k.parent "
            f"WHERE k.relation = 'subagent' AND {condition}"
        )
    return f"s.conversation IN ({query})"


async def sessions_where(snapshot: Snapshot, filters: Filters, *, delegated_too: bool = False) -> Condition:
    """Everything but the dates, which follow messages rather than sessions.

    With `delegated_too`, a conversation has touched the files that its subagents have.
    """
    where = Condition()
    asked = Selection(
        profiles=(filters.profile,) if filters.profile else (),
        sources=(filters.source,) if filters.source else (),
    )
    for selection in (filters.only, asked):
        where.clauses += await _selected(snapshot, selection, where)
    where.clauses += [
        f"({clause}) IS NOT TRUE" for clause in await _selected(snapshot, filters.exclude, where)
    ]
    if filters.project:
        where.clauses.append(where.among("s.project", await _projects_asked_for(snapshot, filters)))
    if filters.branch:
        branch = where.bind(filters.branch)
        where.clauses.append(
            f"(s.branch = {branch} OR s.key IN (SELECT session FROM branches WHERE name = {branch}))"
        )
    if filters.file:
        where.clauses.append(_conversations_touching(filters.file, where, delegated_too))
    if filters.conversation:
        where.clauses.append(f"s.conversation = {where.bind(filters.conversation)}")
    return where


def episodes_overlap(filters: Filters, where: Condition) -> str:
    """The dates, as a condition on `episodes e`."""
    clauses = []
    if filters.after is not None:
        clauses.append(f"e.ended_at >= {where.bind(filters.after)}")
    if filters.before is not None:
        clauses.append(f"e.started_at < {where.bind(filters.before)}")
    return " AND ".join(clauses) or "1"
