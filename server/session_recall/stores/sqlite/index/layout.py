"""Lays a session's messages out in episodes and passages, and takes them out again."""

import posixpath
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from session_recall.errors import IndexDamagedError
from session_recall.model.passage import VOICES, Genre
from session_recall.model.stored import EPISODE_GAP
from session_recall.model.transcript import BACKGROUND_SOURCES
from session_recall.stores.passages import keys
from session_recall.stores.passages.records import FULL_EPISODE, RECORD
from session_recall.stores.sqlite.index import record
from session_recall.stores.sqlite.index.fulltext import Documents, FullText
from session_recall.stores.sqlite.index.tables import PROSE_TABLE, TABLE_OF, filter_token
from session_recall.stores.sqlite.rows import Row, Standing
from session_recall.text import paths
from session_recall.text.analysis import analyse, indexed_tokens
from session_recall.text.boilerplate import HANDED_PLAN, without_boilerplate
from session_recall.text.dates import DAY
from session_recall.text.tokens import tokenise
from session_recall.work.genres import tool_genres
from session_recall.work.reading import files_printed
from session_recall.work.turns import is_from_teammate, is_typed


class _Episode(msgspec.Struct):
    key: int
    session: int
    first_position: int
    last_position: int
    started_at: float
    ended_at: float
    turns: int = 0
    passages: int = 0
    background: bool = False
    filter_token: str = ""
    title: str | None = None

    def admits(self, at: float) -> bool:
        return at - self.ended_at < EPISODE_GAP and self.passages < FULL_EPISODE

    def documents(self, first_number: int, voice: int, tokens: Sequence[bytes]) -> Documents:
        """Return the passages of one message as FTS5 gets them."""
        first = keys.pack(self.key, first_number, (keys.BACKGROUND if self.background else 0) | voice)
        suffix = self.filter_token.encode()
        steps = keys.steps(len(tokens))
        return {first + step: each + suffix for step, each in zip(steps, tokens, strict=True)}

    def title_documents(self, title: str) -> Documents:
        return self.documents(0, keys.TITLE_VOICE, [tokenise(title)])


class _Labels(NamedTuple):
    title: str | None
    agent: str
    profile: str | None
    project: str | None
    source: str | None

    @property
    def is_background(self) -> bool:
        return self.source in BACKGROUND_SOURCES


def read_rows(db: sqlite3.Connection, session: int, first_position: int = 1) -> list[Row]:
    return rows_where(db, "session = ? AND position >= ?", session, first_position)


def rows_where(db: sqlite3.Connection, condition: str, *values: int) -> list[Row]:
    found = db.execute(
        "SELECT role, kind, tool, at, files, text, fingerprint, id, standing, call_id, failed, branch "
        f"FROM messages WHERE {condition} ORDER BY position",
        values,
    )
    return [Row(*columns) for columns in found]


def genres_of(rows: Sequence[Row], first: int = 0) -> list[Genre]:
    """Return the genre of each row from the index `first` on. Those before it may be the calls of its results."""
    of_tools = tool_genres(rows, first)
    return [
        of_tools[index] if row.role == "tool" else _prose_genre(row)
        for index, row in enumerate(rows[first:], first)
    ]


def _prose_genre(row: Row) -> Genre:
    if row.kind != "turn":
        return Genre.SECONDHAND
    if row.role == "user" and not is_typed(row.text):
        return Genre.DOCUMENT if is_from_teammate(row.text) else Genre.SECONDHAND
    if row.role == "user" and row.text.startswith(HANDED_PLAN):
        return Genre.HANDED_PLAN
    return Genre.TURN if row.standing == Standing.OWN else Genre.ECHO


def files_touched(row: Row, project: str | None) -> list[str]:
    """Return the paths, in lower case, of the files that a call names or prints."""
    if row.kind != "call" and not row.files:
        return []
    files = row.files.split("\n") if row.files else files_printed(row.tool, row.text)
    return [paths.within(project, each).lower() for each in files]


def indexed_documents(db: sqlite3.Connection, episode_key: int) -> Iterator[tuple[str, int, bytes]]:
    """Yield the table, key and tokens of everything that is indexed for the episode."""
    for table, documents in _by_message(db, episode_key):
        yield from ((table, key, tokens) for key, tokens in documents.items())


def _by_message(db: sqlite3.Connection, episode_key: int) -> Iterator[tuple[str, Documents]]:
    episode = _Episode(*db.execute("SELECT * FROM episodes WHERE key = ?", (episode_key,)).fetchone())
    if episode.title:
        yield PROSE_TABLE, episode.title_documents(episode.title)
    records = enumerate(RECORD.iter_unpack(_outline(db, episode)), 1)
    for message, group in groupby(records, lambda numbered: numbered[1][0]):
        found = db.execute("SELECT role, text FROM messages WHERE id = ?", (message,)).fetchone()
        if found is None:
            raise IndexDamagedError("The search index names a message that does not exist.")
        passages = [(number, *record[-3:]) for number, record in group]
        role, text = found
        tokenised = indexed_tokens(role, without_boilerplate(text), [end for _, end, _, _ in passages])
        number, _, voice, genre = passages[0]
        yield TABLE_OF[Genre(genre)], episode.documents(number, voice, tokenised)


def _outline(db: sqlite3.Connection, episode: _Episode) -> bytes:
    found = db.execute("SELECT passages FROM outlines WHERE episode = ?", (episode.key,)).fetchone()
    if found is None or len(found[0]) != episode.passages * RECORD.size:
        raise IndexDamagedError("The search index has lost some of its passages.")
    return bytes(found[0])


class Layout:
    def __init__(self, db: sqlite3.Connection, fulltext: FullText) -> None:
        self._db = db
        self._fulltext = fulltext

    def extend(self, session: int, rows: Sequence[Row], first_position: int) -> None:
        """Index rows that follow all those already indexed."""
        if (labels := self._labels(session)) is None:
            return
        start = max(1, first_position - record.ROWS_BEFORE)
        last_rows = rows if first_position == 1 else read_rows(self._db, session, start)
        record.extend(self._db, session, last_rows, start, labels.project, is_background=labels.is_background)
        episode = self._last_episode(session) if first_position > 1 else None
        outline = [_outline(self._db, episode)] if episode else []
        genres = genres_of(last_rows, first_position - start)
        for position, (row, genre) in enumerate(zip(rows, genres, strict=True), first_position):
            if row.standing == Standing.COPY:
                continue
            if episode is None or not episode.admits(row.at):
                self._save(episode, outline)
                episode, outline = self._new_episode(session, position, row.at, labels), []
            episode.last_position = position
            episode.started_at = min(episode.started_at, row.at)
            episode.ended_at = max(episode.ended_at, row.at)
            self._note_files(session, position, files_touched(row, labels.project))
            if not (row.role == "tool" and row.standing == Standing.ECHO):
                self._add(episode, outline, position, row, genre)
        self._save(episode, outline)
        if labels.title:
            self.retitle(session)

    def retract(self, session: int, position: int = 1) -> int:
        """Drop the episodes from the one that holds `position` on; return the first position dropped."""
        (first,) = self._db.execute(
            "SELECT coalesce(max(first_position), 1) FROM episodes WHERE session = ? AND first_position < ?",
            (session, position),
        ).fetchone()
        query = "SELECT key FROM episodes WHERE session = ? AND first_position >= ?"
        for (key,) in self._db.execute(query, (session, first)).fetchall():
            for table, documents in _by_message(self._db, key):
                self._fulltext.remove(table, documents)
            self._db.execute("DELETE FROM episodes WHERE key = ?", (key,))
            self._db.execute("DELETE FROM outlines WHERE episode = ?", (key,))
        self._db.execute("DELETE FROM touched WHERE session = ? AND position >= ?", (session, first))
        record.retract(self._db, session, first)
        return int(first)

    def redo(self, session: int, position: int = 1) -> None:
        first = self.retract(session, position)
        self.extend(session, read_rows(self._db, session, first), first)

    def record_again(self, session: int) -> int:
        """Replace the session's events, and leave its passages. Return how many characters were read."""
        if (labels := self._labels(session)) is None:
            return 0
        rows = read_rows(self._db, session)
        record.extend(self._db, session, rows, 1, labels.project, is_background=labels.is_background)
        return sum(len(row.text) for row in rows)

    def retitle(self, session: int) -> None:
        """Index the session's title with its first episode."""
        query = "SELECT * FROM episodes WHERE session = ? ORDER BY first_position LIMIT 1"
        found, labels = self._db.execute(query, (session,)).fetchone(), self._labels(session)
        if found is None or labels is None or (episode := _Episode(*found)).title == labels.title:
            return
        if episode.title:
            self._fulltext.remove(PROSE_TABLE, episode.title_documents(episode.title))
        if labels.title:
            self._fulltext.add(PROSE_TABLE, episode.title_documents(labels.title))
        self._db.execute("UPDATE episodes SET title = ? WHERE key = ?", (labels.title, episode.key))

    def _add(self, episode: _Episode, outline: list[bytes], position: int, row: Row, genre: Genre) -> None:
        analysis, voice = row.analysis or analyse(row.role, row.text), VOICES[row.role]
        if row.role != "tool":
            episode.turns += 1
        self._fulltext.add(TABLE_OF[genre], episode.documents(episode.passages + 1, voice, analysis.tokens))
        episode.passages += len(analysis.ends)
        start = 0
        for end in analysis.ends:
            outline.append(RECORD.pack(row.id, position, row.at, start, end, voice, genre))
            start = end
        if analysis.inflections:
            self._fulltext.add_inflections(analysis.inflections)

    def _labels(self, session: int) -> _Labels | None:
        """Return None for a session that a rebuild has yet to reach, and will then index whole."""
        found = self._db.execute(
            "SELECT title, agent, profile, project, source FROM sessions WHERE key = ? "
            "AND NOT EXISTS (SELECT 1 FROM unindexed WHERE session = key)",
            (session,),
        ).fetchone()
        return _Labels(*found) if found else None

    def _last_episode(self, session: int) -> _Episode | None:
        found = self._db.execute(
            "SELECT * FROM episodes WHERE session = ? ORDER BY first_position DESC LIMIT 1", (session,)
        ).fetchone()
        return _Episode(*found) if found else None

    def _new_episode(self, session: int, position: int, at: float, labels: _Labels) -> _Episode:
        episode = _Episode(self._new_key(at), session, position, position, at, at)
        episode.background = labels.is_background
        episode.filter_token = filter_token(labels.agent, labels.profile, labels.project)
        return episode

    def _new_key(self, at: float) -> int:
        day = int(at // DAY)
        while True:
            first, end = day << keys.DAY_SHIFT, (day + 1) << keys.DAY_SHIFT
            query = "SELECT max(key) FROM episodes WHERE key >= ? AND key < ?"
            (last,) = self._db.execute(query, (first, end)).fetchone()
            if (key := first if last is None else int(last) + 1) < end:
                return key
            day += 1

    def _save(self, episode: _Episode | None, outline: list[bytes]) -> None:
        if episode:
            self._db.execute(
                "INSERT OR REPLACE INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                msgspec.structs.astuple(episode),
            )
            self._db.execute(
                "INSERT OR REPLACE INTO outlines VALUES (?, ?)", (episode.key, b"".join(outline))
            )

    def _note_files(self, session: int, position: int, files: list[str]) -> None:
        for path in files:
            self._db.execute(
                "INSERT OR IGNORE INTO touched VALUES (?, ?, ?, ?)",
                (session, path, position, posixpath.basename(path)),
            )
