"""Transcripts to fill an archive with, and ways to look inside it."""

import asyncio
import json
import re
import sqlite3
import struct
import time
from contextlib import closing
from itertools import starmap
from pathlib import Path

import psutil

from session_recall import Config, Recall
from session_recall.ingest import upkeep
from session_recall.model.transcript import Message, Session
from session_recall.sources.formats import own_export
from session_recall.stores.passages import keys
from session_recall.stores.passages.records import OUTLINE_FIELDS
from session_recall.stores.sqlite.database import archive_path
from session_recall.stores.sqlite.index.tables import FTS_TABLES
from session_recall.stores.sqlite.repair.rebuild import rebuild
from session_recall.stores.sqlite.write.writer import Writer
from source_fixtures import (
    HERMES_MESSAGES,
    HERMES_SESSIONS,
    PROJECT,
    START,
    append,
    claude_line,
    execute,
    write,
    write_database,
    write_lines,
)


class Chat:
    """A Claude Code transcript that grows a line at a time. The user and the assistant take turns."""

    def __init__(self, home, name, *texts, project=PROJECT, at=START, root=".claude/projects"):
        self.path = write(home / root / re.sub(r"[/\\:]", "-", project) / f"{name}.jsonl", "")
        self.name, self.project, self.at, self.lines = name, project, at, []
        self.say(*texts)

    def say(self, *texts, role=None, after=None, gap=60):
        written = len(self.lines)
        for text in texts:
            self.at += gap
            parent = after or (self.lines[-1]["uuid"] if self.lines else None)
            speaker = role or ("user", "assistant")[len(self.lines) % 2]
            line = claude_line(f"{self.name}-{len(self.lines)}", parent, speaker, text, self.at)
            self.lines.append({**line, "sessionId": self.name, "cwd": self.project})
            after = None
        append(self.path, *self.lines[written:])
        return self

    def title(self, title):
        append(self.path, {"type": "custom-title", "customTitle": title})
        return self

    def fork(self, home, name, count, *, resumed=False):
        """A new file that starts with this one's first lines. Resumed, they still name this session."""
        fork = Chat(home, name, project=self.project, at=self.at + 600)
        fork.lines = [line if resumed else {**line, "sessionId": name} for line in self.lines[:count]]
        append(fork.path, *fork.lines)
        return fork


class Store:
    """A Hermes database."""

    def __init__(self, folder):
        self.path = write_database(folder / "state.db", {HERMES_SESSIONS: [], HERMES_MESSAGES: []})
        self.at = START

    def run(self, sql, *values):
        execute(self.path, sql, *values)

    def start(self, name, *texts, title=None):
        self.run(
            "INSERT INTO sessions (id, source, started_at, title) VALUES (?, 'cli', ?, ?)",
            name,
            self.at,
            title,
        )
        return self.say(name, *texts)

    def say(self, name, *texts):
        with closing(sqlite3.connect(self.path)) as db, db:
            for text in texts:
                self.at += 60
                db.execute(
                    "INSERT INTO messages (session_id, role, content, timestamp) SELECT ?, "
                    "iif(count(*) % 2, 'assistant', 'user'), ?, ? FROM messages WHERE session_id = ?",
                    (name, text, self.at, name),
                )
        return self

    def reinsert(self, name, *, without=(), later=0):
        with closing(sqlite3.connect(self.path)) as db, db:
            columns = "session_id, role, content, active, timestamp"
            rows = db.execute(
                f"SELECT {columns} + ? FROM messages WHERE session_id = ?", (later, name)
            ).fetchall()
            db.execute("DELETE FROM messages WHERE session_id = ?", (name,))
            kept = [row for row in rows if row[2] not in without]
            db.executemany(f"INSERT INTO messages ({columns}) VALUES (?, ?, ?, ?, ?)", kept)

    def activate(self, active, *texts):
        for text in texts:
            self.run("UPDATE messages SET active = ? WHERE content = ?", active, text)

    def delete(self, name):
        self.run("DELETE FROM messages WHERE session_id = ?", name)
        self.run("DELETE FROM sessions WHERE id = ?", name)


def write_unnamed(path, *conversations):
    """Write conversations without ids, one a line. A message is its text, or its text and its time."""

    def message(number, each):
        text, at = (each, None) if isinstance(each, str) else each
        return {"role": ("user", "assistant")[number % 2], "content": text, "timestamp": at}

    return write_lines(
        path, [{"messages": list(starmap(message, enumerate(each)))} for each in conversations]
    )


def write_aider(folder, chats):
    """Write a project's history, from the texts of each chat by the time that it began."""
    lines = []
    for at, texts in chats.items():
        lines.append(time.strftime("# aider chat started at %Y-%m-%d %H:%M:%S", time.gmtime(at)))
        lines += [text if number % 2 else f"#### {text}  " for number, text in enumerate(texts)]
    return write(folder / ".aider.chat.history.md", "\n\n".join(lines) + "\n")


def session(name, *texts, at=START, **details):
    messages = [Message(("user", "assistant")[n % 2], text, at + 60 * n) for n, text in enumerate(texts)]
    return Session(name, "codex", messages, **details)


def write_export(path, *sessions):
    return write(path, b"".join(line for each in sessions for line in own_export.lines(each)))


class Archive:
    """A data folder, used without an event loop."""

    def __init__(self, folder=None, **settings):
        self.config = Config.load(folder, **{"semantic": {"enabled": False}, **settings})
        self.home, self.path = self.config.home, archive_path(self.config.home)

    def configure(self, **settings):
        """Replace config.yaml, and return the archive as a process that starts now has it."""
        write(self.home / "config.yaml", json.dumps(settings))
        return Archive(self.home)

    def sync(self):
        return upkeep.sync(self.config, None)

    def add(self, *paths):
        return upkeep.add(self.config, paths, None)

    def reindex(self):
        upkeep.reindex(self.config, None)

    def use(self, work):
        async def opened():
            async with Recall(self.config) as recall:
                return await work(recall)

        return asyncio.run(opened())

    def forget(self, name=None, **choice):
        return self.use(lambda recall: recall.forget(name, **choice))

    def search(self, query="", **arguments):
        return self.use(lambda recall: recall.search(query, **arguments))

    def status(self):
        return self.use(lambda recall: recall.status())

    def found(self, query, **arguments):
        return sorted(result.session_id for result in self.search(query, limit=10, **arguments).results)

    def export(self, **choice):
        async def joined(recall):
            return "".join([piece async for piece in recall.export(**choice)])

        return self.use(joined)

    def rows(self, sql, *values):
        with closing(sqlite3.connect(self.path, timeout=60)) as db, db:
            return db.execute(sql, values).fetchall()

    def texts(self):
        texts = {}
        for name, text in self.rows(
            "SELECT s.id, text FROM messages JOIN sessions s ON key = session ORDER BY position"
        ):
            texts.setdefault(name, []).append(text)
        return texts

    def ids(self):
        return dict(self.rows("SELECT text, id FROM messages"))

    def identities(self):
        """Each message's id, with the id of its session."""
        return set(self.rows("SELECT m.id, s.id FROM messages m JOIN sessions s ON key = session"))

    def holder(self, text):
        """The id of the one session with a message that begins so."""
        query = "SELECT DISTINCT s.id FROM sessions s JOIN messages ON session = key WHERE instr(text, ?) = 1"
        ((name,),) = self.rows(query, text)
        return name

    def gone(self):
        return {name for (name,) in self.rows("SELECT id FROM sessions WHERE gone")}

    def traces(self, *words):
        """The words that some file of the data folder has. FTS5 shortens a term by what it shares with the
        one before, so only their ends are looked for."""
        data = b"".join(file.read_bytes() for file in self.home.iterdir() if file.is_file()).lower()
        return [word for word in words if word[-10:].lower().encode() in data]

    def contents(self):
        with closing(sqlite3.connect(self.path, timeout=60)) as db:
            return _contents(db)

    def check(self, rebuilds=0):
        """The file is sound, and its index is the one that a rebuild would give."""
        assert self.rows("SELECT total(value) FROM meta WHERE name = 'rebuilds'") == [(rebuilds,)]
        with (
            closing(sqlite3.connect(self.path)) as db,
            closing(sqlite3.connect("", isolation_level=None, check_same_thread=False)) as copy,
        ):
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            db.backup(copy)
            rebuild(Writer(Path("copy"), copy))
            contents = _contents(db)
            assert contents == _contents(copy)
        return contents


def _contents(db):
    """All that the archive holds, less the numbers that depend on the order of arrival."""
    name = "(SELECT id FROM sessions WHERE key = {})".format
    key = f"{name('e.session')}, e.first_position, doc & {(1 << keys.EPISODE_SHIFT) - 1}"
    queries = {
        "sessions": f"SELECT id, agent, profile, title, source, project, model, resume, relation, gone, "
        f"{name('s.parent')}, {name('s.conversation')}, depth, inherited, preview, started_at, last_active, "
        "message_count, branch, repository, subject FROM sessions s",
        "messages": f"SELECT {name('session')}, position, standing, role, kind, tool, at, files, text "
        "FROM messages",
        "episodes": f"SELECT {name('session')}, first_position, last_position, started_at, ended_at, turns, "
        "passages, background, filter_token, title FROM episodes",
        "touched": f"SELECT {name('session')}, path, position FROM touched",
        "events": f"SELECT {name('session')}, kind, position, at, text, events.key, branch, path, "
        "(SELECT position FROM messages WHERE id = message) FROM events",
        "branches": f"SELECT {name('session')}, name, position FROM branches",
        "vocabulary": "SELECT * FROM vocabulary",
        "unindexed": "SELECT * FROM unindexed",
        "totals": "SELECT * FROM meta WHERE name GLOB '*_rows' AND value",
    }
    for table in FTS_TABLES:
        db.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms USING fts5vocab(main, {table}, instance)"
        )
        episode = f"LEFT JOIN episodes e ON e.key = doc >> {keys.EPISODE_SHIFT}"
        queries[table] = f"SELECT {key}, offset, term FROM {table}_terms {episode}"
    contents = {part: sorted(db.execute(query), key=repr) for part, query in queries.items()}
    positions = dict(db.execute("SELECT id, position FROM messages"))
    outlines = db.execute(
        f"SELECT {name('session')}, o.passages FROM outlines o LEFT JOIN episodes ON key = episode"
    )
    contents["outlines"] = sorted(
        (session, positions[message], *rest)
        for session, outline in outlines
        for message, *rest in struct.iter_unpack("<" + "".join(OUTLINE_FIELDS.values()), outline)
    )
    return contents


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def descendants(pid):
    # Under Wine, `Process.children` fails.
    children = [each.pid for each in psutil.process_iter(["ppid"]) if each.info["ppid"] == pid]
    return children + [further for child in children for further in descendants(child)]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
