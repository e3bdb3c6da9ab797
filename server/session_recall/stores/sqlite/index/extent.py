"""The part of the index that passes some filters, in terms of episodes and keys."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.filters import Filters
from session_recall.stores.arrays import Integers
from session_recall.stores.base import Scope
from session_recall.stores.passages import keys
from session_recall.stores.passages.postings import among
from session_recall.stores.sqlite.index.tables import FTS_TABLES
from session_recall.stores.sqlite.read.filters import episodes_overlap, sessions_where
from session_recall.stores.sqlite.read.reader import Snapshot, as_json

# Past this, asking FTS5 to skip the other projects costs more than it saves.
_MOST_FILTER_TOKENS = 12


def numbers(listing: str | None) -> Integers:
    """Parse a `group_concat`, which crosses into Python far faster than a row per number."""
    return np.fromstring(listing or "", dtype=np.int64, sep=",")


class Extent(Struct, frozen=True):
    sessions: int
    episodes: Integers | None = None
    """Their keys, in order. None means all of them."""
    filter_tokens: tuple[str, ...] = ()
    share: float = 1.0
    """Roughly how much of a term's postings FTS5 will return within `span` and `filter_tokens`."""

    @property
    def span(self) -> tuple[int, int]:
        if self.episodes is None:
            return 0, keys.LAST_KEY
        if not len(self.episodes):
            return 0, 0
        return keys.span(int(self.episodes[0]))[0], keys.span(int(self.episodes[-1]))[1]


async def extent_of(snapshot: Snapshot, scope: Scope) -> Extent:
    if scope.filters not in snapshot.memos:
        snapshot.memos[scope.filters] = await _passing(snapshot, scope.filters)
    extent: Extent = snapshot.memos[scope.filters]
    if scope.conversations is None:
        return extent
    (listing,) = await snapshot.column(
        "SELECT group_concat(e.key) FROM json_each(?) j CROSS JOIN sessions s ON s.conversation = j.value "
        "CROSS JOIN episodes e ON e.session = s.key",
        (as_json(scope.conversations),),
    )
    episodes = np.sort(numbers(listing))
    return replace(
        extent, episodes=episodes if extent.episodes is None else episodes[among(episodes, extent.episodes)]
    )


async def _passing(snapshot: Snapshot, filters: Filters) -> Extent:
    if filters == Filters():
        return Extent(*await snapshot.column("SELECT count(*) FROM sessions"))
    where = await sessions_where(snapshot, filters)
    dated = episodes_overlap(filters, where)
    join = "JOIN" if where.clauses else "LEFT JOIN"  # SQLite omits a left join that nothing uses
    ((listing, sessions, tokens, passages),) = await snapshot.rows(
        "SELECT group_concat(e.key), count(DISTINCT e.session), group_concat(DISTINCT e.filter_token), "
        f"total(e.passages) FROM episodes e {join} sessions s ON s.key = e.session WHERE {where.sql} AND {dated}",
        where.parameters,
    )
    extent = Extent(sessions, np.sort(numbers(listing)))
    names = tuple(tokens.split(",")) if tokens and where.clauses else ()
    if len(names) > _MOST_FILTER_TOKENS:
        return extent
    indexed = sum(snapshot.meta.get(f"{table}_rows", 0) for table in FTS_TABLES)
    return replace(extent, filter_tokens=names, share=passages / max(1, indexed))
