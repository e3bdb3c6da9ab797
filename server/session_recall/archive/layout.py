"""Lays a session's messages out in episodes and slots, and takes them out again."""

import posixpath
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from session_recall.archive import slots
from session_recall.archive.fulltext import FullText
from session_recall.archive.rows import Row, Standing
from session_recall.errors import IndexDamagedError
from session_recall.model import BACKGROUND_SOURCES
from session_recall.text import paths
from session_recall.text.dates import DAY
from session_recall.text.tokens import tokenise

# Longer than a lunch break or a build, shorter than a night.
EPISODE_GAP = 4 * 3_600
# How far into a session its first prompt is looked for.
_TITLE_REACH = 20


class _Episode(msgspec.Struct):
    key: int
    session: int
    first_position: int
    last_position: int
    started_at: float
    ended_at: float
    turns: int = 0
    tool_rows: int = 0
    size: int = 0
    shelf: str = ""
    title: str | None = None

    def admits(self, at: float) -> bool:
        return at - self.ended_at < EPISODE_GAP and max(self.turns, self.tool_rows) < slots.MOST_PER_EPISODE


@dataclass(slots=True, frozen=True)
class _Labels:
    title: str | None
    project: str | None
    shelf: str
    flags: int


def read_rows(db: sqlite3.Connection, session: int, first_position: int = 1) -> list[Row]:
    found = db.execute(
        "SELECT role, kind, tool, at, files, text, fingerprint, x'', id, standing FROM messages "
        "WHERE session = ? AND position >= ? ORDER BY position",
        (session, first_position),
    )
    return [Row(*columns) for columns in found]


class Layout:
    def __init__(self, db: sqlite3.Connection, fulltext: FullText) -> None:
        self._db = db
        self._fulltext = fulltext

    def extend(self, session: int, rows: Sequence[Row], first_position: int) -> None:
        """Index rows that follow all those already indexed."""
        labels = self._labels(session)
        episode = self._last_episode(session) if first_position > 1 else None
        entries = []
        for position, row in enumerate(rows, first_position):
            if row.standing == Standing.COPY:
                continue
            if episode is None or not episode.admits(row.at):
                self._save(episode)
                episode = _Episode(self._new_key(row.at), session, position, position, row.at, row.at)
                episode.shelf = labels.shelf
            episode.last_position = position
            episode.started_at, episode.ended_at = (
                min(episode.started_at, row.at),
                max(episode.ended_at, row.at),
            )
            if row.files:
                self._note_files(session, position, row.files, labels.project)
            if not (row.role == "tool" and row.standing == Standing.ECHO):
                entries.append((self._place(episode, row, labels.flags), row.id, row.at))
        self._save(episode)
        self._db.executemany("INSERT INTO entries VALUES (?, ?, ?)", entries)
        if labels.title:
            self.retitle(session)

    def retract(self, session: int, position: int = 1) -> int:
        """Drop the episodes from the one that holds `position` on; return the first position dropped."""
        (first,) = self._db.execute(
            "SELECT coalesce(max(first_position), 1) FROM episodes WHERE session = ? AND first_position < ?",
            (session, position),
        ).fetchone()
        for key, shelf, title, count in self._db.execute(
            "DELETE FROM episodes WHERE session = ? AND first_position >= ? "
            "RETURNING key, shelf, title, turns + tool_rows",
            (session, first),
        ).fetchall():
            query = "SELECT slot, text FROM entries JOIN messages ON id = message WHERE slot BETWEEN ? AND ?"
            found = self._db.execute(query, slots.span(key)).fetchall()
            if len(found) != count + bool(title):
                raise IndexDamagedError("The search index has lost some of its entries.")
            for slot, text in found:
                is_title = slot & slots.VOICE_MASK == slots.VOICES["title"]
                self._fulltext.remove(slot, tokenise(title if is_title else text), shelf)
            self._db.execute("DELETE FROM entries WHERE slot BETWEEN ? AND ?", slots.span(key))
        self._db.execute("DELETE FROM touched WHERE session = ? AND position >= ?", (session, first))
        return int(first)

    def redo(self, session: int, position: int = 1) -> None:
        first = self.retract(session, position)
        self.extend(session, read_rows(self._db, session, first), first)

    def retitle(self, session: int) -> None:
        """Index the title as a row of the first episode, anchored on its first prompt."""
        labels = self._labels(session)
        found = self._db.execute(
            "SELECT key, shelf, title, first_position, last_position FROM episodes WHERE session = ? "
            "ORDER BY first_position LIMIT 1",
            (session,),
        ).fetchone()
        if found is None:
            return
        key, shelf, indexed_title, first_position, last_position = found
        flags = labels.flags | slots.VOICES["title"]
        if indexed_title and indexed_title != labels.title:
            tokens = tokenise(indexed_title)
            self._fulltext.remove(slot := slots.pack(key, 0, len(tokens), flags), tokens, shelf)
            self._db.execute("DELETE FROM entries WHERE slot = ?", (slot,))
        if labels.title:
            tokens = tokenise(labels.title)
            slot = slots.pack(key, 0, len(tokens), flags)
            if indexed_title != labels.title:
                self._fulltext.add(slot, tokens, shelf)
            # Even under the same title, the first prompt may only just have come.
            self._db.execute(
                "INSERT OR REPLACE INTO entries SELECT ?, id, at FROM messages WHERE session = ? "
                "AND position BETWEEN ? AND ? ORDER BY role != 'user' OR kind != 'turn', position LIMIT 1",
                (slot, session, first_position, min(last_position, first_position + _TITLE_REACH)),
            )
        self._db.execute("UPDATE episodes SET title = ? WHERE key = ?", (labels.title, key))

    def _place(self, episode: _Episode, row: Row, flags: int) -> int:
        tokens = row.tokens or tokenise(row.text)
        if row.role == "tool":
            ordinal = slots.FIRST_TOOL_ORDINAL + episode.tool_rows
            episode.tool_rows += 1
        else:
            episode.turns += 1
            episode.size += len(tokens)
            ordinal = episode.turns
        if row.kind in ("summary", "attachment") or row.standing != Standing.OWN:
            flags |= slots.SECONDHAND
        slot = slots.pack(episode.key, ordinal, len(tokens), flags | slots.VOICES[row.role])
        self._fulltext.add(slot, tokens, episode.shelf)
        return slot

    def _labels(self, session: int) -> _Labels:
        title, agent, profile, project, source = self._db.execute(
            "SELECT title, agent, profile, project, source FROM sessions WHERE key = ?", (session,)
        ).fetchone()
        flags = slots.BACKGROUND if source in BACKGROUND_SOURCES else 0
        return _Labels(title, project, slots.shelf(agent, profile, project), flags)

    def _last_episode(self, session: int) -> _Episode | None:
        found = self._db.execute(
            "SELECT * FROM episodes WHERE session = ? ORDER BY first_position DESC LIMIT 1", (session,)
        ).fetchone()
        return _Episode(*found) if found else None

    def _new_key(self, at: float) -> int:
        day = int(at // DAY)
        while True:
            first, end = day << slots.DAY_SHIFT, (day + 1) << slots.DAY_SHIFT
            (key,) = self._db.execute(
                "SELECT coalesce((SELECT max(key) FROM episodes WHERE key >= ?1 AND key < ?2) + 1, ?1)",
                (first, end),
            ).fetchone()
            if key < end:
                return int(key)
            day += 1

    def _save(self, episode: _Episode | None) -> None:
        if episode:
            self._db.execute(
                "INSERT OR REPLACE INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                msgspec.structs.astuple(episode),
            )

    def _note_files(self, session: int, position: int, files: str, project: str | None) -> None:
        for path in map(paths.comparable, files.split("\n")):
            if project and not paths.is_absolute(path) and not path.startswith("~"):
                path = paths.comparable(f"{project}/{path}")
            self._db.execute(
                "INSERT OR IGNORE INTO touched VALUES (?, ?, ?, ?)",
                (session, path, position, posixpath.basename(path)),
            )
