"""A version of a format that no reader knows is named in `status`."""

import json

import pytest

from session_recall import Recall
from source_fixtures import EXCHANGES, ID, WRITERS, execute, write_json

pytestmark = pytest.mark.anyio


def in_first_record(*keys, value=99):
    def change(path):
        first, newline, rest = path.read_bytes().partition(b"\n")
        holder = whole = json.loads(first)
        for key in keys[:-1]:
            holder = holder[key]
        holder[keys[-1]] = value
        path.write_bytes(json.dumps(whole).encode() + newline + rest)

    return change


def in_database(table, column, key, value, where="1"):
    return lambda path: execute(
        path, f"UPDATE {table} SET {column} = json_set({column}, '$.{key}', ?) WHERE {where}", value
    )


def in_another_layout(path):
    composer = {"_v": 99, "name": "Slow checkout", "turns": ["u0"], "fullConversationHeadersOnly": []}
    execute(
        path, "UPDATE cursorDiskKV SET value = ? WHERE key = ?", json.dumps(composer), f"composerData:{ID}"
    )


LATER = {
    "cline": in_first_record("version"),
    "copilot-cli": in_first_record("data", "version"),
    "cursor": in_another_layout,
    "grok": lambda path: write_json(path.with_name("summary.json"), {"chat_format_version": 99}),
    "kimi": in_first_record("protocol_version", value="99.0"),
    "kimi-cli": in_first_record("protocol_version", value="99.0"),
    "kiro": in_first_record("version", value="v99"),
    "openclaw": in_database("transcript_events", "event_json", "version", 99, "seq = 0"),
    "openclaw-files": in_first_record("version"),
    "pi": in_first_record("version"),
    "vscode": in_first_record("v", "version"),
    "zed": in_database("threads", "data", "version", "99.0.0"),
}


@pytest.mark.parametrize("name", LATER)
async def test_an_unknown_version_is_counted_and_named(name, home):
    LATER[name](WRITERS[name](home, EXCHANGES))
    async with Recall() as recall:
        await recall.sync()
        (source,) = (source for source in (await recall.status()).sources if source.name == name)
    ((kind, count),) = source.unknown_records.items()
    assert ("version" in kind, "99" in kind, count) == (True, True, 1)


@pytest.mark.parametrize(
    ("name", "header", "named"),
    [
        ("gemini", {"projectHash": "9f"}, {"list turns": 1}),
        ("gemini", {"projectHash": "9f", "version": 99}, {"list turns": 1, "version 99": 1}),
        ("vscode", {"version": 99}, {"version 99": 1}),
    ],
)
async def test_turns_under_another_name_do_not_pass_for_an_empty_session(name, header, named, home):
    write_json(WRITERS[name](home, EXCHANGES), {"sessionId": ID, **header, "turns": [{"text": "hello"}]})
    async with Recall() as recall:
        await recall.sync()
        (source,) = (source for source in (await recall.status()).sources if source.name == name)
    assert source.unknown_records == named
