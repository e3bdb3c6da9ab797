"""`Archive` on OpenSearch."""

from collections.abc import Iterable, Sequence
from itertools import islice

from session_recall.model.stored import Episode, OpenPrompt, StoredMessage
from session_recall.model.transcript import PROSE, Message
from session_recall.stores.base import Stretch
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import all_of, among, buckets, equal, sources, tally, within
from session_recall.stores.opensearch.read.catalog import Catalog
from session_recall.stores.opensearch.read.episodes import Episodes
from session_recall.stores.opensearch.read.events import EventReader
from session_recall.stores.sqlite.rows import Standing

_FIELDS = ("id", "session", "position", "role", "kind", "tool", "at", "text", "call_id", "failed")
_IS_PROSE = among("role", PROSE)
_MOST_TOOLS_NAMED = 8
_MOST_OPEN_PROMPTS = 10


class OpenSearchArchive(Catalog, EventReader):
    async def episodes(self, sessions: Iterable[int]) -> list[Episode]:
        return Episodes(self._view).of_sessions(sessions)

    async def messages(self, ids: Iterable[int]) -> dict[int, StoredMessage]:
        wanted = set(ids)
        found = {each.id: each for each in await self._stored(self._with_ids(wanted, _FIELDS))}
        if len(found) < len(wanted):
            self._view.missed_something = True
        return found

    async def read(
        self, stretch: Stretch, count: int, *, skip: int = 0, backwards: bool = False
    ) -> list[StoredMessage]:
        order = [{"position": "desc" if backwards else "asc"}]
        found = self._view.scan("messages", _within(stretch), order, _FIELDS, skip + count)
        return await self._stored(list(islice(found, skip, skip + count)))

    async def count(self, stretch: Stretch) -> int:
        return self._view.count("messages", _within(stretch))

    async def first_position(self, session: int, since: float) -> int | None:
        (found,) = self._ends(
            [_end(session, "asc", within("at", gte=since), within("standing", lt=Standing.COPY))]
        )
        return found["position"] if found else None

    async def neighbours(self, message_ids: Sequence[int]) -> list[tuple[int, StoredMessage]]:
        asked = [
            (each["id"], _end(each["session"], order, side, _IS_PROSE, equal("kind", "turn")))
            for each in self._with_ids(message_ids, ["id", "session", "position"])
            for order, side in (
                ("desc", within("position", lt=each["position"])),
                ("asc", within("position", gt=each["position"])),
            )
        ]
        found = self._ends([body for _, body in asked])
        stored = {each.id: each for each in await self._stored(list(filter(None, found)))}
        return [(anchor, stored[each["id"]]) for (anchor, _), each in zip(asked, found, strict=True) if each]

    async def tools_called(self, message_ids: Sequence[int]) -> dict[int, list[str]]:
        turns = [
            m
            for m in self._with_ids(message_ids, ["id", "session", "position", "role"])
            if m["role"] in PROSE
        ]
        following = self._ends(
            [
                _end(each["session"], "asc", within("position", gt=each["position"]), _IS_PROSE)
                for each in turns
            ]
        )
        in_order = tally("tool", _MOST_TOOLS_NAMED, order={"first": "asc"})
        in_order["aggs"]["tally"]["aggs"] = {"first": {"min": {"field": "position"}}}
        between = [
            all_of(
                equal("session", each["session"]),
                within("position", gt=each["position"], lt=after["position"] if after else None),
            )
            for each, after in zip(turns, following, strict=True)
        ]
        found = self._view.search_all("messages", [{**in_order, "query": query} for query in between])
        return {
            each["id"]: [tool["key"] for tool in tools]
            for each, tools in zip(turns, map(buckets, found), strict=True)
            if tools
        }

    async def in_context(self, native_id: str) -> dict[int, int]:
        # Only the viewer's own session can be the one that is calling.
        live = all_of(equal("native_id", native_id), equal("owner", self._view.viewer))
        keys = self._view.values("sessions", live, "session")
        found = self._ends([_end(key, "desc", _IS_PROSE, equal("kind", "summary")) for key in keys])
        return {key: each["position"] if each else 1 for key, each in zip(keys, found, strict=True)}

    async def open_prompts(self, after: float, before: float) -> list[OpenPrompt]:
        active = all_of(within("last_active", gte=after, lte=before), equal("owner", self._view.viewer))
        found = self._view.scan("sessions", active, [{"last_active": "desc"}, "session"], ["session"])
        keys = [each["session"] for each in found]
        last = self._ends([_end(key, "desc") for key in keys])
        prompts = self._ends([_end(key, "desc", equal("role", "user")) for key in keys])
        return [
            OpenPrompt(
                key, prompt["position"], prompt["at"], prompt["text"], "session_search" in (end["tool"] or "")
            )
            for key, end, prompt in zip(keys, last, prompts, strict=True)
            if end and prompt and end["role"] != "assistant"
        ][:_MOST_OPEN_PROMPTS]

    async def transcript(self, session: int) -> list[Message]:
        fields = ("role", "text", "at", "kind", "tool", "files", "call_id", "failed", "branch")
        return [
            Message(**{**each, "files": tuple(each["files"].split("\n")) if each["files"] else ()})
            for each in self._view.scan("messages", equal("session", session), ["position"], fields)
        ]

    def _with_ids(self, ids: Iterable[int], fields: Sequence[str]) -> list[Json]:
        # A caller may name any number, and OpenSearch refuses one that its field cannot hold.
        possible = [each for each in ids if 0 < each < 1 << 63]
        return list(self._view.scan("messages", among("id", possible), ["id"], fields)) if possible else []

    def _ends(self, bodies: Sequence[Json]) -> list[Json | None]:
        return [next(iter(sources(each)), None) for each in self._view.search_all("messages", bodies)]

    async def _stored(self, found: Sequence[Json]) -> list[StoredMessage]:
        sessions = await self.sessions(each["session"] for each in found)
        return [
            StoredMessage(
                session_id=sessions[each["session"]].id,
                **{name: each[name] for name in _FIELDS if name != "session"},
            )
            for each in found
            if each["session"] in sessions
        ]


def _end(session: int, order: str, *clauses: Json) -> Json:
    """Return a search for the session's first message, in this order, that meets the clauses."""
    query = all_of(equal("session", session), *clauses)
    return {"query": query, "sort": [{"position": order}], "size": 1, "_source": _FIELDS}


def _within(stretch: Stretch) -> Json:
    worst = Standing.COPY if stretch.with_copies else Standing.ECHO
    return all_of(
        equal("session", stretch.session),
        within("position", gt=stretch.after, lt=stretch.before),
        within("standing", lte=Standing.ASKS_RECALL if stretch.own_words else worst),
        among("role", stretch.roles),
        *([equal("kind", "turn")] if stretch.own_words else []),
    )
