"""Reading sessions: by id, by conversation, and by recency."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec
from msgspec.structs import replace

from session_recall.model.filters import Filters
from session_recall.model.stored import StoredSession
from session_recall.model.transcript import BACKGROUND_SOURCES
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import all_of, among, any_of, equal, none_of, starting
from session_recall.stores.opensearch.read.filters import Narrowing, dated
from session_recall.stores.opensearch.read.view import View

_IN_ORDER = ("depth", "started_at", "session")
_PAGE = 200


class Catalog:
    """The methods of `Archive` that read sessions."""

    def __init__(self, view: View, narrowing: Narrowing) -> None:
        self._view, self._narrowing = view, narrowing
        self._known: dict[int, StoredSession] = {}

    async def sessions(self, keys: Iterable[int]) -> dict[int, StoredSession]:
        wanted = set(keys)
        if unknown := wanted - self._known.keys():
            self._select([among("session", unknown)], ["session"])
        if wanted - self._known.keys():
            self._view.missed_something = True
        return {key: self._known[key] for key in wanted & self._known.keys()}

    async def passing(self, filters: Filters) -> list[StoredSession]:
        clauses = [*self._narrowing.clauses(filters), *dated("last_active", filters)]
        return self._select(clauses, ["started_at", "session"])

    async def with_prefix(
        self, prefix: str, filters: Filters, count: int, *, besides: str | None = None
    ) -> list[StoredSession]:
        def is_wanted(session: StoredSession) -> bool:
            is_left_out = besides and (
                session.id == besides or (session.relation == "subagent" and session.id.startswith(besides))
            )
            return session.id.startswith(prefix) and not is_left_out

        clauses, own = self._narrowing.clauses(filters), equal("owner", self._view.viewer)
        found: list[StoredSession] = []
        for whose in (
            all_of(own, starting("id", prefix)),
            all_of(none_of(own), starting("qualified_id", prefix)),
        ):
            pages = self._pages([*clauses, whose], ["id", "session"], min(_PAGE, count + 1))
            found += islice(filter(is_wanted, (each for page in pages for each in page)), count)
        return sorted(found, key=lambda session: session.id)[:count]

    async def conversation(self, key: int, limits: Filters) -> list[StoredSession]:
        return self._select([*self._narrowing.clauses(limits), equal("conversation", key)], _IN_ORDER)

    async def children(self, parents: Sequence[StoredSession], limits: Filters) -> list[StoredSession]:
        keys = [parent.key for parent in parents]
        clauses = [*self._narrowing.clauses(limits), among("parent", keys), none_of(among("session", keys))]
        return self._select(clauses, _IN_ORDER)

    async def recent(
        self,
        filters: Filters,
        count: int,
        offset: int,
        *,
        oldest: bool = False,
        hide: str | None = None,
        with_background: bool = False,
    ) -> list[tuple[StoredSession, int]]:
        clauses = self._narrowing.clauses(filters, delegated_too=True)
        if not (with_background or (filters.source or "").lower() in BACKGROUND_SOURCES):
            clauses.append(none_of(among("source", BACKGROUND_SOURCES)))
        if dates := dated("spans", filters):
            clauses.append(
                among("conversation", self._view.values("sessions", all_of(*dates), "conversation"))
            )
        order = [{field: "asc" if oldest else "desc"} for field in ("last_active", "session")]
        pages = self._pages(clauses, order, min(_PAGE, 2 * (offset + count)))
        latest = (each for page in pages for each in self._latest(page, clauses) if each.native_id != hide)
        chosen, totals = list(islice(latest, offset, offset + count)), Counter[int]()
        members = among("conversation", [each.conversation for each in chosen])
        for member in self._view.scan("sessions", members, ["session"], ["conversation", "own_messages"]):
            totals[member["conversation"]] += member["own_messages"]
        return [(each, totals[each.conversation]) for each in chosen]

    async def facets(self, limits: Filters) -> dict[str, list[str]]:
        passing = [each for each in self._narrowing.labels.values() if each.passes(limits)]
        fields = {"profile": ("profile",), "source": ("agent", "source"), "project": ("project",)}
        return {
            facet: list(
                dict.fromkeys(filter(None, (getattr(each, name) for name in names for each in passing)))
            )
            for facet, names in fields.items()
        }

    async def branches(self, filters: Filters, count: int) -> list[str]:
        passing = all_of(*self._narrowing.clauses(filters))
        found = self._view.groups("sessions", passing, "branches", last={"max": {"field": "last_active"}})
        return [each["value"] for each in sorted(found, key=lambda each: -each["last"])[:count]]

    def _latest(self, page: list[StoredSession], clauses: list[Json]) -> list[StoredSession]:
        """Return those of the sessions that are the latest of their conversation to pass."""
        query = all_of(*clauses, among("conversation", [each.conversation for each in page]))
        members = self._view.scan(
            "sessions", query, ["last_active", "depth", "session"], ["conversation", "session"]
        )
        latest = {each["conversation"]: each["session"] for each in members}
        return [each for each in page if latest.get(each.conversation) == each.key]

    def _select(self, clauses: list[Json], order: Sequence[object]) -> list[StoredSession]:
        return [each for page in self._pages(clauses, order, 1_000) for each in page]

    def _pages(
        self, clauses: list[Json], order: Sequence[object], size: int
    ) -> Iterator[list[StoredSession]]:
        found = self._view.scan("sessions", all_of(*clauses), order, ["stored"], size)
        while page := [msgspec.convert(each["stored"], StoredSession) for each in islice(found, size)]:
            named = self._named(page)
            self._known.update((each.key, each) for each in named)
            yield named

    def _named(self, sessions: list[StoredSession]) -> list[StoredSession]:
        """Return them with the ids that this viewer knows them by: ID@OWNER where another's id would clash."""
        foreign = [each for each in sessions if each.owner != self._view.viewer]
        ids = {name for each in foreign for name in (each.id, each.parent_session_id) if name}
        owners: dict[str, set[str]] = defaultdict(set)
        if ids:
            clashing = any_of(among("id", ids), among("qualified_id", ids))
            for each in self._view.scan("sessions", clashing, ["session"], ["id", "qualified_id", "owner"]):
                owners[each["id"]].add(each["owner"])
                owners[each["qualified_id"]].add(each["owner"])

        def known_as(name: str, owner: str | None) -> str:
            return f"{name}@{owner}" if owner != self._view.viewer and owners[name] - {owner} else name

        return [
            replace(
                each,
                id=known_as(each.id, each.owner),
                # A command that another user wrote is not to be offered for running.
                resume=each.resume if each.owner == self._view.viewer else None,
                parent_session_id=each.parent_session_id and known_as(each.parent_session_id, each.owner),
            )
            for each in sessions
        ]
