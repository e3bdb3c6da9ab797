"""A hook never gets in the way: it ends with status 0 and prints nothing, and `status` says why."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from cli_kit import COMMAND, archived, chat, cli, data_folder
from hook_kit import GATEWAY, context, failures, run_hook

QUESTION = "Why did we move the walrus gateway to port 7431?"
EVENT = {"session_id": "live", "cwd": GATEWAY, "prompt": QUESTION}


@pytest.fixture
def archive(tmp_path):
    answer = "We moved the walrus gateway to port 7431 for the exporter."
    archived(tmp_path, chat("ports", "Sort out the clash.", answer, project=GATEWAY))
    with closing(sqlite3.connect(data_folder() / "archive.db", isolation_level=None)) as db:
        yield db


@pytest.mark.parametrize(
    "sent",
    [b"", b"\xff\x00", b"[]", b"[" * 100_000, {"prompt": QUESTION}, {**EVENT, "prompt": [1]}],
    ids=range(6),
)
def test_bad_input(sent):
    assert run_hook("prompt", "--deadline", 100, sent=sent) == ""
    assert failures()[0].startswith("Its input")


@pytest.mark.parametrize(
    "words",
    ["", "promt", "prompt --client emacs", "prompt --client cursor", "prompt --deadline nan", "prompt -x"],
)
def test_a_usage_error(words):
    assert run_hook(*words.split(), sent=EVENT) == ""
    assert failures()[0].startswith("Its command is wrong")


def test_input_that_never_ends():
    command = [*COMMAND, "hook", "prompt", "--deadline", "0.1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        assert (hook.stdout.read(), hook.wait()) == (b"", 0)
    assert failures() == ["It passed its deadline of 0.1 s."]


def test_a_missing_archive_is_not_created():
    assert context("prompt", prompt=QUESTION) is None
    assert not (data_folder() / "archive.db").exists()
    assert "The archive is missing" in failures()[0]


def test_a_long_first_sync_is_not_begun(home):
    assert cli("sync").code == 0
    folder = home / ".claude" / "projects" / "gateway"
    folder.mkdir(parents=True)
    for name in "ab":
        line = {"type": "user", "uuid": name, "sessionId": name, "message": {"content": "walrus " * 400_000}}
        (folder / f"{name}.jsonl").write_text(json.dumps(line) + "\n")
    assert context("session-start") is None
    assert cli("status", "--json").json["sessions"] == 0


def test_a_locked_archive(archive):
    archive.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;")
    assert run_hook("prompt", sent=EVENT) == ""
    archive.close()
    assert len(failures()) == 1


def test_an_index_that_needs_rebuilding_is_left_to_others(archive):
    archive.execute("DELETE FROM meta WHERE name = 'index_version'")
    assert context("prompt", prompt=QUESTION) is None
    assert not archive.execute("SELECT 1 FROM meta WHERE name = 'index_version'").fetchall()


def test_an_archive_that_is_being_filled(archive):
    archive.execute(
        "INSERT OR REPLACE INTO meta VALUES ('progress', ?)", [json.dumps([1, 2, time.time() + 600])]
    )
    assert context("prompt", prompt=QUESTION) is None
    assert failures() == ["The archive was still being indexed."]


def test_status_shows_the_last_run_and_keeps_the_last_failure(archive):
    (data_folder() / "config.yaml").write_text("redact: perhaps")
    assert context("prompt", prompt=QUESTION) is None
    (data_folder() / "config.yaml").unlink()
    assert "7431" in context("prompt", prompt=QUESTION)
    shown = cli("status").out
    assert "prompt in claude-code  last ran 20" in shown and "last failed 20" in shown and "redact" in shown
    assert not any(b"walrus" in file.read_bytes() for file in (data_folder() / "hooks").iterdir())
