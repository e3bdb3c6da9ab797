"""No record is dropped uncounted: however a message is malformed, it is read or something is counted."""

import copy
import json
import os
import random
import sqlite3
import zipfile
from contextlib import closing

import pytest

from session_recall.errors import SourceError
from session_recall.sources import SOURCES, Reading
from source_fixtures import START, WRITERS, following, write_database, write_zip

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
EXCHANGES = [("aardvark", "bison"), ("caribou", "dingo")]
WORDS = [word for exchange in EXCHANGES for word in exchange]
KINDS = ("type", "role", "kind", "sender", "author", "content_type", "parent")
# Aider's history is prose, in which every line is somebody's.
STRUCTURED = sorted(WRITERS.keys() - {"aider"})
IN_MANY_FILES = ("opencode-files", "openhands")


def decoded(cell):
    return json.loads(cell) if isinstance(cell, str) and cell.startswith("{") else cell


def load(path):
    """Return a file's records, and the function that saves them again."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            name = archive.namelist()[0]
            return [json.loads(archive.read(name))], lambda values: write_zip(
                path, {name: json.dumps(values[0])}
            )
    if not path.read_bytes().startswith(b"SQLite"):
        values = [json.loads(line) for line in path.read_bytes().splitlines()]
        return values, lambda values: path.write_text("".join(json.dumps(value) + "\n" for value in values))
    tables, columns = {}, {}
    with closing(sqlite3.connect(path)) as database:
        for (name,) in database.execute("SELECT tbl_name FROM sqlite_master WHERE sql NOTNULL").fetchall():
            rows = database.execute(f"SELECT * FROM {name}")
            columns[name] = [column[0] for column in rows.description]
            tables[name] = [dict(zip(columns[name], map(decoded, row), strict=True)) for row in rows]
    tables.pop("sqlite_sequence", None)

    def save(values):
        rows = {
            f"{name}(unused)": [[row.get(column) for column in columns[name]] for row in values[0][name]]
            for name in tables
        }
        write_database(path, rows)

    return [tables], save


def trails(value, word, trail=()):
    """Yield the keys that lead to each string with the word in it."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from trails(child, word, (*trail, key))
    elif isinstance(value, str) and word in value:
        yield trail


def malform(values, trail, depth, chance):
    """Change a field's name, a value's shape or a record's kind, but keep the words."""
    holder = values
    for key in trail[:depth]:
        holder = holder[key]
    key = trail[depth]
    kinds = [name for name in KINDS if isinstance(holder, dict) and name in holder]
    change = chance.choice(["rename", "in a list", "in an object", "as text", *kinds, *kinds])
    if change in kinds:
        old = holder.pop(change)
        holder.update(chance.choice([{}, *({change: new} for new in (str(old).title(), "novel", 7, [old]))]))
    elif change == "rename" and isinstance(holder, dict):
        holder[f"{key}_2"] = holder.pop(key)
    elif change == "in a list":
        holder[key] = [holder[key]]
    elif change == "as text":
        holder[key] = json.dumps(holder[key])
    else:
        holder[key] = {"inner": holder[key]}
    return f"{change} at {trail[: depth + 1]}"


def outcome(source, path, reading):
    """Return the sessions, and how many records were counted. A file that is refused counts as one."""
    try:
        sessions = list(source.read(path, reading))
    except SourceError:
        return [], 1
    return sessions, reading.skipped.total() + reading.unknown.total()


@pytest.mark.parametrize("name", STRUCTURED)
def test_a_malformed_message_is_read_or_counted_on_every_pass(name, home):
    path, source, silent = WRITERS[name](home, EXCHANGES), SOURCES[name], set()
    files = [load(file) for file in sorted(home.rglob("*.json") if name in IN_MANY_FILES else [path])]
    for seed in range(ROUNDS):
        chance = random.Random(f"{name}{seed}")
        word = chance.choice(WORDS)
        original, save, trail = chance.choice(
            [(values, save, trail) for values, save in files for trail in trails(values, word)]
        )
        values = copy.deepcopy(original)
        is_database = path.read_bytes().startswith(b"SQLite")
        # A table's rows cannot change shape, nor its columns their name.
        depth = chance.randrange(3 if is_database else 0, len(trail))
        change = malform(values, trail, depth, chance)
        if is_database and depth == 3 and change.startswith("rename"):
            continue
        save(values)
        sessions, counted = outcome(source, path, reading := Reading())
        if not (
            counted or word in repr([m for session in sessions for m in session.messages if not m.undone])
        ):
            silent.add(change)
        if is_database:
            assert outcome(source, path, following(reading, sessions))[1] == counted, change
        save(original)
    assert not silent, sorted(silent)


@pytest.mark.parametrize("name", ["claude-code", "codex", "generic", "vscode", "cursor-transcripts"])
def test_a_last_line_that_was_never_finished_is_counted(name, home):
    path, reading = WRITERS[name](home, EXCHANGES), Reading()
    path.write_bytes(path.read_bytes()[:-5])
    os.utime(path, (START, START))
    assert outcome(SOURCES[name], path, reading)[0]
    assert reading.skipped == {"a last line that is cut short": 1}
