"""Reads episodes and their outlines."""

from base64 import b64decode
from collections.abc import Iterable, Sequence

from session_recall.model.stored import SHORT_CONVERSATION_TURNS, Episode
from session_recall.model.transcript import BACKGROUND_SOURCES, is_one_shot
from session_recall.stores.arrays import Integers
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.opensearch.queries import all_of, among, none_of
from session_recall.stores.opensearch.read.view import View
from session_recall.stores.passages import keys
from session_recall.stores.passages.outlines import Outlines

_FIELDS = ("episode", "session", "position", "last_position", "started_at", "ended_at", "turns")
_SESSION_FIELDS = (
    "session",
    "conversation",
    "source",
    "parent",
    "stored.message_count",
    "stored.project",
    "stored.repository",
    "stored.branch",
)


class Episodes:
    def __init__(self, view: View) -> None:
        self._view = view

    def of_sessions(self, sessions: Iterable[int]) -> list[Episode]:
        found = list(
            self._view.scan("episodes", among("session", sessions), ["session", "position"], _FIELDS)
        )
        return [episode for episode, _ in self._described(found)]

    def outlines(self, episodes: Sequence[int], kin_passing: Sequence[Json] | None = None) -> Outlines:
        """Return these episodes' outlines and, if asked, those of the passing rest of each short conversation."""
        found = self._outlined(among("episode", episodes))
        short = {each.conversation for each, _ in found if each.is_in_short_conversation}
        if short and kin_passing is not None:
            kin = self._view.values("sessions", all_of(*kin_passing, among("conversation", short)), "session")
            found += self._outlined(all_of(among("session", kin), none_of(among("episode", episodes))))
        found.sort(key=lambda each: each[0].key)
        return Outlines([episode for episode, _ in found], [b64decode(each["outline"]) for _, each in found])

    def titles(self, episodes: Sequence[int]) -> dict[int, str | None]:
        found = self._view.scan("episodes", among("episode", episodes), ["episode"], ["episode", "title"])
        return {each["episode"]: each.get("title") for each in found}

    def _outlined(self, query: Json) -> list[tuple[Episode, Json]]:
        return self._described(list(self._view.scan("episodes", query, ["episode"], [*_FIELDS, "outline"])))

    def _described(self, found: list[Json]) -> list[tuple[Episode, Json]]:
        """An episode whose session is not written yet, or no longer, is left out."""
        if not found:
            return []
        theirs = among("session", {each["session"] for each in found})
        sessions = {
            each["session"]: each
            for each in self._view.scan("sessions", theirs, ["session"], _SESSION_FIELDS)
        }
        members = among("conversation", {each["conversation"] for each in sessions.values()})
        groups = self._view.groups("sessions", members, "conversation", turns={"sum": {"field": "turns"}})
        short = {each["value"] for each in groups if each["turns"] < SHORT_CONVERSATION_TURNS}
        works_for = self._works_for(sessions.values())
        return [
            (_episode(each, session, session["conversation"] in short, works_for.get(each["session"])), each)
            for each in found
            if (session := sessions.get(each["session"]))
        ]

    def _works_for(self, sessions: Iterable[Json]) -> dict[int, int]:
        """Return, for each subagent among the sessions, its parent's conversation or else its own."""
        subagents = [each for each in sessions if each.get("source") == "subagent"]
        if not subagents:
            return {}
        parents = among("session", {each.get("parent") for each in subagents} - {None})
        found = self._view.scan("sessions", parents, ["session"], ["session", "conversation"])
        conversations = {each["session"]: each["conversation"] for each in found}
        return {
            each["session"]: conversations.get(each.get("parent")) or each["conversation"]
            for each in subagents
        }


def outlined(found: Integers, outlines: Outlines) -> Integers:
    """Return the keys that the outlines have. A push under way shows its passages before their episode."""
    if not outlines.episodes:
        return found[:0]
    episodes = found >> keys.EPISODE_SHIFT
    places = outlines.episode_keys.searchsorted(episodes)
    is_there = outlines.episode_keys.take(places, mode="clip") == episodes
    is_there &= found >> keys.NUMBER_SHIFT & keys.NUMBER_MASK <= outlines.sizes.take(places, mode="clip")
    return found.compress(is_there)


def _episode(found: Json, session: Json, is_short: bool, works_for: int | None) -> Episode:
    stored, source = session["stored"], session.get("source")
    return Episode(
        key=found["episode"],
        session=found["session"],
        conversation=session["conversation"],
        first_position=found["position"],
        last_position=found["last_position"],
        started_at=found["started_at"],
        ended_at=found["ended_at"],
        turns=found["turns"],
        is_in_short_conversation=is_short,
        is_background=source in BACKGROUND_SOURCES or is_one_shot(source, stored["message_count"]),
        project=stored.get("project"),
        repository=stored.get("repository"),
        branch=stored.get("branch"),
        works_for=works_for,
    )
