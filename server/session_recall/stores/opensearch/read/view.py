"""The part of the cluster that one viewer may see. Nothing else in `read/` holds the cluster itself."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from session_recall.stores.opensearch.cluster import Cluster, paged, routing_of
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import all_of, among, any_of, buckets, equal, none_of, tally

_MOST_ROUTED_OWNERS = 200
_GROUPS_A_PAGE = 10_000


class View:
    def __init__(self, cluster: Cluster, viewer: str) -> None:
        self._cluster, self.viewer = cluster, viewer
        self._visible = any_of(
            all_of(equal("owner", viewer), among("audience", ["owner", "everyone"])),
            all_of(none_of(equal("owner", viewer)), among("audience", ["others", "everyone"])),
        )
        self.missed_something = False
        """Something that was looked up by key is not there, perhaps because it has just been erased."""

    def search_all(self, index: str, bodies: Sequence[Json]) -> list[Json]:
        return self._search(index, bodies, None if index == "sessions" else self._routing)

    def search(self, index: str, body: Json) -> Json:
        return self.search_all(index, [body])[0]

    def scan(
        self, index: str, query: Json, order: Sequence[object], fields: Sequence[str], page: int = 1_000
    ) -> Iterator[Json]:
        """Yield these fields of every document that matches. No two may tie in `order`."""
        body = {"query": query, "sort": order, "_source": fields}
        return paged(lambda each: self.search(index, each), body, page)

    def count(self, index: str, query: Json) -> int:
        return int(
            self.search(index, {"query": query, "size": 0, "track_total_hits": True})["hits"]["total"][
                "value"
            ]
        )

    def groups(self, index: str, query: Json, field: str, **measures: Json) -> Iterator[Json]:
        """Yield each `value` that a field has in the documents that match, with the measures of those."""
        composite: Json = {"size": _GROUPS_A_PAGE, "sources": [{"value": {"terms": {"field": field}}}]}
        while True:
            body = {"query": query, "size": 0, "aggs": {"tally": {"composite": composite, "aggs": measures}}}
            found = buckets(self.search(index, body))
            yield from ({**each["key"], **{name: each[name]["value"] for name in measures}} for each in found)
            if len(found) < _GROUPS_A_PAGE:
                return
            composite["after"] = found[-1]["key"]

    def values(self, index: str, query: Json, field: str) -> list[int]:
        """Return the values that a numeric field has in the documents that match."""
        return [each["value"] for each in self.groups(index, query, field)]

    @cached_property
    def _routing(self) -> str | None:
        owners = buckets(self.search("sessions", tally("owner", _MOST_ROUTED_OWNERS)))
        if len(owners) == _MOST_ROUTED_OWNERS:
            return None
        return ",".join(map(routing_of, {self.viewer, *(each["key"] for each in owners)}))

    def _search(self, index: str, bodies: Sequence[Json], routing: str | None) -> list[Json]:
        """Every query that a viewer causes passes here, and gets the access filter."""
        limited = [{**body, "query": all_of(self._visible, body.get("query", all_of()))} for body in bodies]
        return self._cluster.search(index, limited, routing)
