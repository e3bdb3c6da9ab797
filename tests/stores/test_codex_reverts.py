"""Codex reverts a thread by starting a further file, and leaves the earlier ones as they are."""

import os
from itertools import permutations

import pytest

from archive_kit import Archive
from source_fixtures import ID, START, append, codex_line, codex_message, iso, write_lines

SECOND, THIRD = (f"0000000{n}-0000-7000-8000-000000000000" for n in (2, 3))


def turn(ordinal, text, at):
    role = "user" if text.endswith("?") else "assistant"
    return {**codex_line("response_item", codex_message(role, text), at), "ordinal": ordinal}


def rollout(home, day, texts, own_id=None, base=None):
    at, first = START + day * 86_400, base[1] if base else 0
    header = {"id": ID, "timestamp": iso(at), "history_mode": "paginated"}
    if base:
        header["history_base"] = {"thread_id": base[0], "end_ordinal_exclusive": first}
    lines = [{**codex_line("session_meta", header, at), "ordinal": first}]
    lines += [turn(first + n, text, at + n) for n, text in enumerate(texts, 1)]
    name = f"rollout-2026-03-0{day}T10-00-00-{ID}{f'_{own_id}' if own_id else ''}.jsonl"
    return write_lines(home / f".codex/sessions/2026/03/0{day}" / name, lines)


def original(home):
    return rollout(home, 1, ["otter?", "ok", "heron?", "ok", "pelican?", "Pelicans dive."])


def test_a_revert_withdraws_turns_that_were_already_stored(home):
    archive, first = Archive(), original(home)
    archive.sync()
    further = rollout(home, 2, ["stork?"], SECOND, (ID, 3))
    archive.sync()
    append(further, turn(5, "Storks nest.", START + 200_000))
    os.utime(first)
    archive.sync()
    assert archive.texts() == {ID: ["otter?", "ok"], SECOND: ["stork?", "Storks nest."]}
    assert archive.found("pelican") == []
    assert archive.gone() == set()
    archive.check()


@pytest.mark.parametrize("ages", list(permutations(range(3))))
@pytest.mark.parametrize(
    ("base", "kept"),
    [
        ((SECOND, 8), {ID: ["otter?", "ok", "heron?", "ok"], SECOND: ["stork?", "Storks nest."]}),
        ((ID, 3), {ID: ["otter?", "ok"]}),
    ],
)
def test_two_reverts_give_the_same_history_in_any_order_of_reading(home, ages, base, kept):
    files = [
        original(home),
        rollout(home, 2, ["stork?", "Storks nest.", "crane?", "Cranes dance."], SECOND, (ID, 5)),
        rollout(home, 3, ["swift?"], THIRD, base),
    ]
    for file, age in zip(files, ages, strict=True):
        os.utime(file, (START + age, START + age))
    archive = Archive()
    archive.sync()
    assert archive.texts() == {**kept, THIRD: ["swift?"]}
    archive.check()


def test_a_fork_leaves_the_file_that_it_builds_on_whole(home):
    original(home)
    header = {"id": SECOND, "history_base": {"thread_id": ID, "end_ordinal_exclusive": 3}}
    lines = [codex_line("session_meta", header), turn(4, "stork?", START)]
    write_lines(home / f".codex/sessions/rollout-2026-03-02T10-00-00-{SECOND}.jsonl", lines)
    archive = Archive()
    archive.sync()
    assert archive.found("pelican") == [ID]
