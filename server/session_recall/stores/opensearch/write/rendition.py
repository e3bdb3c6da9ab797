"""A rendition is a session as one audience reads it: its documents in the derived indexes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.events import StoredEvent
from session_recall.model.passage import VOICES
from session_recall.model.stored import EPISODE_GAP, StoredSession
from session_recall.model.transcript import BACKGROUND_SOURCES
from session_recall.stores.opensearch.cluster import Change, name_for, routing_of
from session_recall.stores.opensearch.labels import Labels
from session_recall.stores.opensearch.mappings import DAY_SHIFT, TABLE_OF, Audience, Json
from session_recall.stores.opensearch.write.events import event_fields, events_of, path_fields
from session_recall.stores.opensearch.write.family import Member
from session_recall.stores.passages import keys
from session_recall.stores.passages.records import FULL_EPISODE, RECORD
from session_recall.stores.sqlite.index.layout import files_touched, genres_of
from session_recall.stores.sqlite.rows import Row, Standing, fingerprint
from session_recall.stores.sqlite.schema import INDEX_VERSION
from session_recall.stores.sqlite.write.messages import last_active, preview
from session_recall.text.analysis import analyse
from session_recall.text.boilerplate import without_boilerplate
from session_recall.text.dates import DAY
from session_recall.text.language.english import stem
from session_recall.text.passages import passage_ends
from session_recall.text.tokens import in_vocabulary, tokenise
from session_recall.work.events import subject_of

_LAST_DAY = (1 << 17) - 1


class Manifest(Struct, array_like=True):
    """What a rendition's documents were when they were last written whole."""

    common: str = ""
    """A digest of what they all repeat."""
    fingerprints: list[int] = []
    ids: list[int] = []
    states: list[int] = []
    """For each message, a digest of all but its text."""
    episodes: list[tuple[int, int]] = []
    """The first position and key of each."""
    languages: dict[str, int] = {}
    """The position at which each is first used."""
    events: list[int] = []
    """A digest of each."""


def manifest_of(session_document: Json | None) -> Manifest:
    return (
        msgspec.json.decode(session_document["manifest"], type=Manifest) if session_document else Manifest()
    )


class _Episode(Struct):
    first_position: int
    day: int
    started_at: float
    ended_at: float
    key: int = 0
    last_position: int = 0
    turns: int = 0
    passages: int = 0
    messages: list[tuple[int, Row, list[int]]] = []
    """The position, row and passage ends of each that is indexed."""


class Rendition:
    def __init__(
        self, name: str, owner: str, audience: Audience, member: Member, rows: list[Row], inherited: int
    ) -> None:
        self.name, self._owner, self._audience = name, owner, audience
        rows = [replace(row, text=without_boilerplate(row.text)) for row in rows]
        self._member, self.rows, self._inherited = member, rows, inherited
        self._labels = Labels.of(member.header).encoded()
        self._episodes, self._genres = _episodes(rows), genres_of(rows)
        self._manifest = Manifest(name_for(audience, self._labels, member.header.title, INDEX_VERSION))
        self.first_changed = 1
        """Documents from this position on are written anew."""
        self._events: list[StoredEvent] = []
        self._changed_events: list[tuple[int, Json]] = []

    @property
    def most_new_numbers(self) -> int:
        """How many numbers `number_episodes` takes."""
        return sum(not episode.key for episode in self._episodes)

    def follow(self, before: Manifest, *, is_intact: bool) -> None:
        """Keep what is unchanged since `before`. Unless that `is_intact`, only its keys are trusted."""
        manifest = self._manifest
        manifest.fingerprints, manifest.ids = [r.fingerprint for r in self.rows], [r.id for r in self.rows]
        manifest.states = [
            fingerprint(r.id, r.kind, r.tool, r.at, r.files, r.standing, r.call_id, r.failed, r.branch)
            for r in self.rows
        ]
        if is_intact and before.common == manifest.common:
            pairs = enumerate(zip(before.states, manifest.states, strict=False), 1)
            shorter = min(len(before.states), len(manifest.states))
            self.first_changed = next((n for n, (old, new) in pairs if old != new), shorter + 1)
        manifest.languages = {code: at for code, at in before.languages.items() if at < self.first_changed}
        kept = {(position, key >> DAY_SHIFT): key for position, key in before.episodes}
        for episode in self._episodes:
            episode.key = kept.get((episode.first_position, episode.day), 0)
        self._follow_events(before.events if is_intact and before.common == manifest.common else [])

    @property
    def event_count(self) -> int:
        return len(self._events)

    def _follow_events(self, before: list[int]) -> None:
        self._events = events_of(self._member.number, self._member.header, self.rows)
        for number, event in enumerate(self._events):
            fields = event_fields(event, self._member.header.branch)
            self._manifest.events.append(digest := fingerprint(fields))
            if before[number : number + 1] != [digest]:
                self._changed_events.append((number + 1, {**fields, "labels": self._labels}))

    def number_episodes(self, numbers: Iterator[int]) -> None:
        for episode in self._episodes:
            episode.key = episode.key or episode.day << DAY_SHIFT | next(numbers) % (1 << DAY_SHIFT)
        self._manifest.episodes = [(episode.first_position, episode.key) for episode in self._episodes]

    def contents(self, revision: int) -> Iterator[Change]:
        """Yield the messages and passages that have changed."""
        for position, row in enumerate(self.rows[self.first_changed - 1 :], self.first_changed):
            fields = {name: getattr(row, name) for name in _MESSAGE_FIELDS}
            yield self._change("messages", revision, position, fields)
        for episode in self._episodes:
            if episode.last_position >= self.first_changed:
                yield from self._passages(episode, revision)

    def headings(self, revision: int) -> Iterator[Change]:
        """Yield the events and episodes that have changed, and the session. They follow `contents`."""
        for number, fields in self._changed_events:
            yield self._change("events", revision, number, fields)
        unchanged = sum(episode.first_position < self.first_changed for episode in self._episodes)
        for episode in self._episodes[max(0, unchanged - 1) :]:
            yield self._change("episodes", revision, episode.first_position, self._episode_fields(episode))
        yield self._change("sessions", revision, 1, self._session_fields())

    def _change(self, index: str, revision: int, position: int, fields: Json, piece: int = 0) -> Change:
        fields.update(
            owner=self._owner,
            audience=self._audience,
            rendition=self.name,
            revision=revision,
            session=self._member.number,
            position=position,
        )
        name = self.name if index == "sessions" else f"{self.name}:{position}:{piece}"
        return Change(index, name, fields, routing_of(self._owner))

    def _title(self, episode: _Episode) -> str | None:
        return self._member.header.title if episode is self._episodes[0] else None

    def _passages(self, episode: _Episode, revision: int) -> Iterator[Change]:
        flags = keys.BACKGROUND if self._member.header.source in BACKGROUND_SOURCES else 0

        def fields(key: int, table: int, at: float, tokens: bytes, foreign: dict[str, list[str]]) -> Json:
            words = set((text := tokens.decode()).split())
            return {
                # The last bit tells files from other tool text, which the key does not.
                "posting": key << 1 | (table == 2),
                "episode": episode.key,
                "labels": self._labels,
                "table": table,
                "voice": key & keys.VOICE_MASK,
                "at": at,
                "tokens": text,
                "inflected": [
                    *filter(None, map(_inflected, words)),
                    *(each for word in words & foreign.keys() for each in foreign[word]),
                ],
            }

        if (title := self._title(episode)) and episode.first_position >= self.first_changed:
            key = keys.pack(episode.key, 0, flags | keys.TITLE_VOICE)
            passage = fields(key, 0, episode.started_at, tokenise(title), {})
            yield self._change("passages", revision, episode.first_position, passage, -1)
        number = 1
        for position, row, ends in episode.messages:
            if position >= self.first_changed:
                analysis, foreign = analyse(row.role, row.text), dict[str, list[str]]()
                for language, its_stem, word in analysis.inflections:
                    foreign.setdefault(word, []).append(f"{language}:{its_stem} {word}")
                    self._manifest.languages.setdefault(language, position)
                first, table = (
                    keys.pack(episode.key, number, flags | VOICES[row.role]),
                    TABLE_OF[self._genres[position - 1]],
                )
                for piece, (step, tokens) in enumerate(
                    zip(keys.steps(len(ends)), analysis.tokens, strict=True)
                ):
                    passage = fields(first + step, table, row.at, tokens, foreign)
                    yield self._change("passages", revision, position, passage, piece)
            number += len(ends)

    def _episode_fields(self, episode: _Episode) -> Json:
        outline = bytearray()
        for position, row, ends in episode.messages:
            voice, genre = VOICES[row.role], self._genres[position - 1]
            for start, end in zip([0, *ends], ends, strict=False):
                outline += RECORD.pack(row.id, position, row.at, start, end, voice, genre)
        return {
            **{name: getattr(episode, name) for name in ("last_position", "started_at", "ended_at", "turns")},
            "episode": episode.key,
            "title": self._title(episode),
            "outline": bytes(outline),
        }

    def _session_fields(self) -> Json:
        member, header, rows, stored = self._member, self._member.header, self.rows, self._stored()
        sizes = Counter({0: int(bool(header.title and self._episodes))})
        for episode in self._episodes:
            for position, _, ends in episode.messages:
                sizes[TABLE_OF[self._genres[position - 1]]] += len(ends)
        own = [row for row in rows if row.standing != Standing.COPY]
        files = {path for row in own for path in files_touched(row, header.project)}
        # A push tells which repository it is, where nothing else does.
        pushed = {each.key for each in self._events if each.kind == "push"}
        repositories = ({header.repository} if header.repository else pushed) if header.project else set()
        depth = len(member.earlier) - 1
        return {
            **{name: getattr(stored, name) for name in _SEARCHED_FIELDS},
            **dict(zip(("prose", "tools", "files"), (sizes[0], sizes[1], sizes[2]), strict=True)),
            "stored": stored,
            "qualified_id": f"{member.id}@{self._owner}",
            "labels": self._labels,
            "depth": depth,
            "own_messages": len(rows) - (self._inherited if depth else 0),
            "turns": sum(episode.turns for episode in self._episodes),
            "spans": [{"gte": episode.started_at, "lte": episode.ended_at} for episode in self._episodes],
            "languages": list(self._manifest.languages),
            **path_fields(sorted(files)),
            "branches": sorted(filter(None, {header.branch, *(each.branch for each in self._events)})),
            "checkouts": [msgspec.json.encode((header.project, each)).decode() for each in repositories],
            "manifest": msgspec.json.encode(self._manifest).decode(),
        }

    def _stored(self) -> StoredSession:
        member, header, times = self._member, self._member.header, [row.at for row in self.rows]
        return StoredSession(
            **{name: getattr(header, name) for name in _HEADER_FIELDS},
            key=member.number,
            id=member.id,
            native_id=header.id,
            gone=False,
            parent=member.parent.number if member.parent else None,
            parent_session_id=member.parent.id if member.parent else None,
            conversation=member.earlier[-1].number,
            preview=preview(self.rows),
            subject=subject_of(self.rows),
            started_at=min(times),
            last_active=last_active(times),
            message_count=len(times),
            owner=self._owner,
            machine=member.copies[0].machine.name,
        )


_MESSAGE_FIELDS = (
    "id",
    "role",
    "kind",
    "tool",
    "at",
    "files",
    "text",
    "standing",
    "call_id",
    "failed",
    "branch",
)
_HEADER_FIELDS = (
    *("agent", "profile", "title", "source", "project", "model", "resume"),
    *("parent_id", "relation", "family", "branch", "repository"),
)
_SEARCHED_FIELDS = (
    "id",
    "native_id",
    "relation",
    "source",
    "conversation",
    "parent",
    "started_at",
    "last_active",
)


def _episodes(rows: Sequence[Row]) -> list[_Episode]:
    episodes: list[_Episode] = []
    for position, row in enumerate(rows, 1):
        if row.standing == Standing.COPY:
            continue
        if (
            not episodes
            or row.at - episodes[-1].ended_at >= EPISODE_GAP
            or episodes[-1].passages >= FULL_EPISODE
        ):
            episodes.append(_Episode(position, min(max(0, int(row.at // DAY)), _LAST_DAY), row.at, row.at))
        episode = episodes[-1]
        episode.last_position = position
        episode.started_at, episode.ended_at = min(episode.started_at, row.at), max(episode.ended_at, row.at)
        if not (row.role == "tool" and row.standing == Standing.ECHO):
            episode.messages.append((position, row, ends := passage_ends(row.text)))
            episode.passages += len(ends)
            if row.role != "tool":
                episode.turns += 1
    return episodes


@lru_cache(maxsize=100_000)
def _inflected(word: str) -> str | None:
    """Return what leads from a stem to this word, unless the word is its own stem."""
    return f"{its_stem} {word}" if in_vocabulary(word) and (its_stem := stem(word)) != word else None
