"""Whatever a file holds, a source yields well-typed sessions or raises SourceError."""

import json
import os
import random
import sqlite3
from contextlib import closing, suppress

import msgspec
import pytest
from msgspec.structs import replace

from session_recall.errors import SourceError
from session_recall.model.transcript import Session, Slot
from session_recall.sources import SOURCES, Reading, recognise
from source_fixtures import EXCHANGES, WRITERS, following, write_zip
from work_fixtures import WORK

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))
ODD = [None, True, 0, -1, 2, 10**30, 1e308, float("nan"), "", " ", "\0", "\ud800", "../..", "x" * 5000]
ODD += [[], {}, [None], [[]], [{}], {"type": []}, {"text": {}}, "{", "9999-99-99", "0001-01-01T00:00:00"]


def nodes(value):
    for key in (
        value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from nodes(value[key])


def mutate_json(text, chance):
    values = [json.loads(line) for line in text.split("\n") if line]
    places = list(nodes(values))
    seen = [holder[key] for holder, key in places if isinstance(holder[key], str)] or ODD
    for holder, key in chance.choices(places, k=chance.choice([1, 3, 12])):
        holder[key] = chance.choice(chance.choice([ODD, ODD, seen]))
    return "".join(json.dumps(value) + "\n" for value in values)


def mutate_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 4, 20])):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.choice([0, 1, 1, 1, 30])] = chance.randbytes(1)
    return data[: chance.randrange(len(data) + 1)] if chance.random() < 0.2 else data


def mutate_database(path, chance):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            found = database.execute(f"SELECT rowid, * FROM {table}")
            columns, rows = [column[0] for column in found.description], found.fetchall()
            for row in chance.choices(rows, k=3):
                index = chance.randrange(1, len(row))
                value = chance.choice([None, 7, -1.5, "", "{", "\0json:[", b"\xff", "null", "[[]]"])
                if str(row[index]).startswith(("{", "[")) and chance.random() < 0.8:
                    value = mutate_json(row[index], chance)
                with suppress(sqlite3.IntegrityError):
                    database.execute(
                        f"UPDATE {table} SET {columns[index]} = ? WHERE rowid = ?", (value, row[0])
                    )


def mutate(path, chance):
    data = path.read_bytes()
    if chance.random() < 0.25 or path.suffix == ".md" or path.name == ".project_root":
        path.write_bytes(mutate_bytes(data, chance))
    elif data.startswith(b"SQLite"):
        mutate_database(path, chance)
    elif path.suffix == ".zip":
        inner = WRITERS["chatgpt"](path.parent, EXCHANGES).read_text()
        write_zip(path, {chance.choice(["conversations.json", "../x.json"]): mutate_json(inner, chance)})
    else:
        path.write_text(mutate_json(data.decode(), chance))


def check(source, path, reading):
    with suppress(SourceError):
        for session in source.read(path, reading):
            assert session.id
            plain = replace(session, id=str(session.id)) if isinstance(session.id, Slot) else session
            assert msgspec.convert(msgspec.to_builtins(plain), Session) == session
            assert all(m.at is None or 0 <= m.at < 1e11 for m in session.messages)
    return following(reading, quick=True)


@pytest.mark.parametrize(
    ("name", "content"), [*((name, "talk") for name in WRITERS), *((name, "work") for name in WORK)]
)
def test_a_damaged_file_never_crashes_its_source(name, content, home):
    path = WORK[name](home, name) if content == "work" else WRITERS[name](home, EXCHANGES)
    source = SOURCES[name]
    originals = {file: file.read_bytes() for file in sorted(home.rglob("*")) if file.is_file()}
    for seed in range(ROUNDS):
        chance = random.Random(f"{name}{seed}")
        for file, data in originals.items():
            file.write_bytes(data)
        resumed = check(source, path, Reading())
        for file in {path, chance.choice(list(originals))} - {path}:
            mutate(file, random.Random(seed))
        mutate(path, chance)
        with suppress(SourceError):
            recognise(path)
        check(source, path, Reading())
        if path.suffix == ".jsonl":
            path.write_bytes(originals[path] + b"".join(path.read_bytes().splitlines(True)[seed % 12 :]))
        check(source, path, resumed)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_of_another_format_never_crashes_a_source(name, home):
    path = WRITERS[name](home, EXCHANGES)
    for source in SOURCES.values():
        check(source, path, Reading())
