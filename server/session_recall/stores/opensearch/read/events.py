"""Reading the work record."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from session_recall.model.events import EventFilters, EventKind, Participant, Place, StoredEvent, Tally
from session_recall.model.filters import Filters
from session_recall.stores.opensearch.cluster import name_for
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import (
    all_of,
    among,
    any_of,
    buckets,
    equal,
    sources,
    starting,
    tally,
    within,
    without_wildcards,
)
from session_recall.stores.opensearch.read.filters import Narrowing, dated, touching
from session_recall.stores.opensearch.read.view import View
from session_recall.text.dates import by_local_day

_MOST_IN_ONE_SEARCH = 1_000


class EventReader:
    """The methods of `Archive` that read events."""

    _view: View
    _narrowing: Narrowing

    async def events(
        self, wanted: EventFilters, count: int, offset: int = 0, *, newest: bool = False
    ) -> list[StoredEvent]:
        order = [{name: "desc" if newest else "asc"} for name in ("at", "session", "place", "position")]
        return list(
            islice(self._events(self._passing(wanted), order, offset + count), offset, offset + count)
        )

    async def tally(self, wanted: EventFilters) -> Tally:
        query = self._passing(wanted)
        kinds = buckets(
            self._view.search("events", {**tally("kind", max(1, len(wanted.kinds))), "query": query})
        )
        sessions = self._view.values("events", query, "session")
        return Tally({each["key"]: each["doc_count"] for each in kinds}, len(sessions))

    async def days(self, wanted: EventFilters) -> dict[str, int]:
        count = {"value_count": {"field": "at"}}
        quarters = self._view.groups("events", self._passing(wanted), "quarter_hour", count=count)
        return by_local_day((each["value"], each["count"]) for each in quarters)

    async def latest_events(self, sessions: Collection[int], kinds: Sequence[EventKind]) -> list[StoredEvent]:
        query = all_of(among("session", sessions), among("kind", kinds))
        latest = {
            (each.session, each.kind, each.position if each.key is None else each.key): each
            for each in self._events(query, ["session", "place", "position"])
        }
        return sorted(latest.values(), key=lambda each: (each.at, each.position))

    async def nearest_events(
        self, places: Sequence[Place], count: int = 1, *, backwards: bool = False
    ) -> list[list[StoredEvent]]:
        side, order = ("lt", "desc") if backwards else ("gt", "asc")
        by_place = [{"place": order}, "position"]
        queries = [
            all_of(equal("session", session), equal("kind", kind), within("place", **{side: position}))
            for session, kind, position in places
        ]
        if count > _MOST_IN_ONE_SEARCH:
            return [list(islice(self._events(query, by_place), count)) for query in queries]
        bodies = [
            {"query": query, "sort": by_place, "size": count, "_source": ["event"]} for query in queries
        ]
        responses = self._view.search_all("events", bodies)
        return [[StoredEvent(**each["event"]) for each in sources(response)] for response in responses]

    async def participants(self, conversations: Collection[int], limits: Filters) -> list[Participant]:
        def found(*clauses: Json) -> dict[int, Json]:
            fields = ["session", "conversation", "parent", "depth", "started_at"]
            return {
                each["session"]: each
                for each in self._view.scan("sessions", all_of(*clauses), ["session"], fields)
            }

        passing, theirs = self._narrowing.clauses(limits), among("conversation", conversations)
        members = found(theirs)
        subagents = found(*passing, among("parent", members), equal("relation", "subagent"))
        hosted = [
            *((each, each) for each in (found(theirs, *passing) if passing else members).values()),
            *((members[each["parent"]], each) for each in subagents.values()),
        ]
        hosted.sort(key=lambda pair: (pair[0]["depth"], pair[1]["started_at"], pair[1]["session"]))
        return [Participant(host["conversation"], each["session"], host is not each) for host, each in hosted]

    def _events(self, query: Json, order: Sequence[object], page: int = 1_000) -> Iterator[StoredEvent]:
        return (
            StoredEvent(**each["event"]) for each in self._view.scan("events", query, order, ["event"], page)
        )

    def _passing(self, wanted: EventFilters) -> Json:
        filters = wanted.filters
        clauses = self._narrowing.clauses(replace(filters, file=None, branch=None))
        clauses += [among("kind", wanted.kinds), *dated("at", filters)]
        if wanted.sessions is not None:
            clauses.append(among("session", wanted.sessions))
        if filters.branch:
            clauses.append(equal("branch", filters.branch))
        if filters.file:
            clauses.append(touching(filters.file))
        if wanted.messages is not None:
            clauses.append(among("messages", wanted.messages))
        if name := wanted.commit:
            clauses.append(
                any_of(starting("key", name), among("key", (name[:n] for n in range(1, len(name)))))
            )
        if wanted.key_ending:
            ending = {"value": f"*{without_wildcards(wanted.key_ending)}", "case_insensitive": True}
            clauses.append({"wildcard": {"key": ending}})
        if wanted.text:
            clauses.append(equal("text_digest", name_for(wanted.text)))
        return all_of(*clauses)
