"""Recognising files, searching folders, zips and limits."""

import json
import os
import subprocess
import sys
import tracemalloc

import pytest
import zstandard

from session_recall.errors import SourceError
from session_recall.sources import Reading, candidates, is_candidate, recognise
from session_recall.sources.io import limits
from source_fixtures import (
    EXCHANGES,
    WRITERS,
    append,
    chatgpt_chat,
    claude_line,
    following,
    read,
    said,
    write,
    write_database,
    write_json,
    write_zip,
)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b" \n", "empty; expected"),
        ("a.png", b"\x89PNG\0\0", "binary file; expected"),
        ("a.txt", b"dear diary", "not JSON; expected"),
        ("a.json", b'{"name": "x"}', "no conversation; expected"),
        ("a.json", b'{\n"messages": [,]\n}', "not valid JSON at line 2"),
        ("a.json", b'[{"role": "user", "content": "caf\xe9"}]', "not UTF-8"),
        ("a.json", '[{"role": "user", "content": "hi"}]'.encode("utf-16"), "UTF-16"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("manifest-1.json", b'{"files": [{"url": "https://example.com/c.zip"}]}', "manifest of a Claude.ai"),
        ("a.zip", b"PK\3\4 cut short", "not fully downloaded"),
        ("a.db", b"SQLite format 3\0" + b"x" * 200, "database cannot be read"),
        ("a.jsonl.zst", b"not compressed", "Zstandard"),
    ],
    ids=range(12),
)
def test_a_file_that_is_no_transcript_gets_its_cause_named(home, name, content, cause):
    with pytest.raises(SourceError, match=cause):
        recognise(write(home / name, content))


def test_another_programs_database_is_refused(home):
    with pytest.raises(SourceError, match="without the tables"):
        recognise(write_database(home / "a.db", {"sessions(id)": [], "messages(id)": []}))


def test_a_folder_yields_no_secrets_sidecars_or_copies(home):
    wanted = ["chat.json", "deep/er/state.db", "chats/session-1.jsonl", "fix-token-refresh.jsonl"]
    others = ["auth.json", ".credentials.json", "oauth_creds.json", "settings.local.json", "history.jsonl"]
    others += [
        ".git/x.json",
        "node_modules/a/x.json",
        "agent-1.meta.json",
        "chats/session-1.json",
        "notes.txt",
    ]
    for name in wanted + others:
        write(home / name, "{}")
    (home / "deep/loop").symlink_to(home)
    if hasattr(os, "mkfifo"):
        os.mkfifo(home / "pipe.jsonl")
    assert set(candidates(home)) == {home / name for name in wanted}
    assert [name for name in wanted + others if is_candidate(home / name)] == wanted


def test_a_zip_of_transcripts_reads_as_the_files_do(home, tmp_path):
    paths = [WRITERS[name](home, EXCHANGES) for name in ("claude-code", "hermes", "opencode-files", "gemini")]
    members = {str(file.relative_to(home)): file.read_bytes() for file in home.rglob("*") if file.is_file()}
    sessions = read(write_zip(tmp_path / "all.zip", members))
    expected = [session for path in paths for session in read(path)]
    assert {s.agent: (s.id, s.project, s.messages) for s in sessions} == {
        s.agent: (s.id, s.project, s.messages) for s in expected
    }
    assert all(session.snapshot for session in sessions)


def test_a_zip_gives_the_same_ids_each_time_and_writes_nothing_outside(home):
    path = write_zip(home / "in/a.zip", {"../../escape.json": [{"role": "user", "content": "hi"}]})
    assert read(path) == read(path) != []
    assert list(home.parent.rglob("escape.json")) == []


def test_shards_and_an_inner_zip_are_all_read_past_a_damaged_shard(home):
    inner = write_zip(home / "inner.zip", {"conversations.json": [chatgpt_chat(EXCHANGES, "c")]})
    members = {f"conversations-00{n}.json": [chatgpt_chat(EXCHANGES, key)] for n, key in enumerate("ab")}
    members["conversations-000.json"] = json.dumps(members["conversations-000.json"])[:-1] + ', {"id": '
    sessions = read(
        write_zip(home / "x.zip", {**members, "more.zip": inner.read_bytes()}), reading := Reading()
    )
    assert [session.id for session in sessions] == ["a", "b", "c"]
    assert reading.skipped.total() == 1


@pytest.mark.parametrize("members", [{"photo.png": "x"}, {"data.json": "{}"}])
def test_a_zip_without_transcripts_says_so(home, members):
    with pytest.raises(SourceError, match="holds no transcript"):
        read(write_zip(home / "a.zip", members))


def test_expansion_past_the_limit_is_refused(home, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", limits.MEGABYTE)
    bomb = WRITERS["codex"](home, EXCHANGES).read_bytes() + b" " * 8 * limits.MEGABYTE
    for path in (
        write_zip(home / "a.zip", {"a.jsonl": bomb}),
        write(home / "a.jsonl.zst", zstandard.compress(bomb)),
    ):
        with pytest.raises(SourceError, match="expands beyond the limit"):
            read(path)


def peak_memory(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_105_mb_line_is_skipped_once_without_being_held(home):
    path = WRITERS["claude-code"](home, EXCHANGES)
    with path.open("ab") as file:
        file.truncate(file.tell() + 105 * limits.MEGABYTE)
        file.write(b"\n")
    append(path, claude_line("u9", "a2", "user", "x" * limits.MEGABYTE))
    reading = Reading()
    (session,), peak = peak_memory(lambda: read(path, reading))
    assert said(session)[-1] == "x" * limits.MEGABYTE
    assert reading.skipped == {"a line over the limit of 64 MB": 1}
    assert peak < 16 * limits.MEGABYTE
    read(path, again := following(reading))
    assert not again.skipped


def test_an_export_is_streamed_from_its_zip(home):
    chats = [chatgpt_chat([(os.urandom(20_000).hex(), "Noted.")], str(n)) for n in range(600)]
    path = write_zip(home / "export.zip", {"conversations.json": chats})
    count, peak = peak_memory(lambda: sum(1 for _ in recognise(path).read(path, Reading())))
    assert count == 600
    assert peak < 10 * limits.MEGABYTE


def test_a_document_past_the_limit_is_refused(home, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", limits.MEGABYTE)
    with pytest.raises(SourceError, match="over the limit of 1 MB"):
        read(write_json(home / "a.json", [{"role": "user", "content": "x" * 2 * limits.MEGABYTE}]))


def test_importing_the_sources_loads_no_optional_parser():
    code = "import sys, session_recall.sources; print({'zstandard', 'dateutil'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
