"""Masking what is already stored, and what a zip leaves in the temporary folder."""

import lzma
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from archive_kit import Archive, Chat, Store
from platforms import IS_WINDOWS
from session_recall.ingest import remask, upkeep
from session_recall.sources.io.scratch import scratch_folder
from session_recall.stores.sqlite.index.fulltext import FullText
from session_recall.stores.sqlite.repair import sweep

SECRET = "Invented4walrusteapot"


def leak(home, name="a"):
    call = {"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": f"/w/password={SECRET}"}}
    chat = Chat(home, name, f"log in with password {SECRET}", [call], "apple", project=f"/w/pwd={SECRET}")
    return chat.title(f"пароль: {SECRET}")


def names(archive):
    return archive.rows("SELECT s.id, m.id FROM sessions s JOIN messages m ON session = key ORDER BY m.id")


def test_a_secret_in_a_project_label_or_a_file_name_is_not_stored(home):
    chat = leak(home)
    chat.path.parent.rename(chat.path.parent.with_name("project"))
    (archive := Archive()).sync()
    assert archive.traces(SECRET, "REDACTED") == ["REDACTED"]


@pytest.mark.parametrize("why", ["masking was off", "the rules were older"])
def test_a_sync_masks_what_is_stored_with_no_source_file(home, why):
    chat, archive = leak(home), Archive()
    folder = chat.path.parent.rename(chat.path.parent.with_name("project"))
    Store(home / ".hermes").start("empty", title=f"password: {SECRET}")
    archive.reindex()
    Archive(redact=False).sync()
    if why == "the rules were older":
        archive.rows("INSERT OR REPLACE INTO meta VALUES ('masked', '[1, null]')")
    archive.rows("INSERT INTO recaps SELECT id, conversation, ? FROM sessions", f"It was {SECRET}")
    archive.rows("INSERT INTO vectors (message, signs, numbers) SELECT id, '', '' FROM messages")
    before = names(archive)
    (folder / chat.path.name).unlink()
    assert archive.traces(SECRET) == [SECRET]
    archive.sync()
    assert (archive.traces(SECRET), names(archive), archive.found("apple")) == ([], before, ["a"])
    assert archive.rows("SELECT text FROM vectors v JOIN messages m ON m.id = v.message") == [("apple",)]
    archive.check()


def test_masking_carries_on_where_it_stopped_and_is_done_once(home, monkeypatch):
    for name in "abc":
        Chat(home, name, f"{name}: log in with password {SECRET}")
    Archive(redact=False).sync()
    archive, seen, redact = Archive(), [], remask.redact
    monkeypatch.setattr(sweep, "_BATCH_CHARS", 1)
    monkeypatch.setattr(remask, "redact", lambda text: seen.append(text) or redact(text))

    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        upkeep.sync(archive.config, stop)
    assert sum(SECRET in text for text in archive.ids()) == 2
    archive.sync(), archive.sync()
    assert archive.traces(SECRET) == []
    assert sum(SECRET in text for text in seen) == 3
    archive.check()


@pytest.mark.parametrize("first_use", [Archive.sync, Archive.status, lambda archive: archive.search("apple")])
def test_a_released_archive_is_masked_before_it_is_indexed_again(first_use, monkeypatch):
    (archive := Archive()).home.mkdir()
    released = Path(__file__).parents[1] / "fixtures/archive-c067a15.db.xz"
    archive.path.write_bytes(lzma.decompress(released.read_bytes()))
    archive.rows("UPDATE messages SET text = text || ?", f" Log in with password {SECRET}")
    before, removed = names(archive), []
    monkeypatch.setattr(FullText, "remove", lambda *documents: removed.append(documents))
    first_use(archive)
    assert (archive.traces(SECRET), names(archive), removed) == ([], before, [])
    assert archive.found("sourdough") == ["bread"]


def test_a_masked_session_is_not_doubled_when_its_file_is_read_again(home):
    chat = Chat(home, "a", f"log in with password {SECRET}", "done")
    Archive(redact=False).sync()
    (archive := Archive()).sync()
    before = names(archive)
    chat.path.rename(chat.path.parent.parent / "moved.jsonl")
    archive.add(chat.path.parent.parent / "moved.jsonl")
    assert (names(archive), archive.traces(SECRET)) == (before, [])


def test_a_search_does_not_load_the_rules(home):
    Chat(home, "a", "apple")
    Archive().sync()
    command = [sys.executable, "-X", "importtime", "-m", "session_recall", "search", "apple"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "apple" in ran.stdout
    assert "session_recall.search" in ran.stderr
    assert "ingest.secrets" not in ran.stderr


READS_HALF_A_ZIP = """
import pathlib, sys
from session_recall.sources import SOURCES
from session_recall.sources.base import Reading
sessions = SOURCES["zip"].read(pathlib.Path(sys.argv[1]), Reading())
print(next(sessions).id, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_zip_leaves_nothing_when_its_reader_is_killed(home, tmp_path, stop):
    (temporary := tmp_path / "temporary").mkdir()
    with zipfile.ZipFile(tmp_path / "chats.zip", "w") as packed:
        for name in "ab":
            packed.write(leak(home, name).path, f"{name}.jsonl")
    with subprocess.Popen(
        [sys.executable, "-c", READS_HALF_A_ZIP, packed.filename],
        env={**os.environ, "TMPDIR": str(temporary)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as reader:
        assert reader.stdout.readline().strip() == b"a"
        assert len(list(temporary.rglob("*.jsonl"))) == 2
        if IS_WINDOWS:
            reader.kill()
        else:
            os.killpg(reader.pid, getattr(signal, stop))
    deadline = time.monotonic() + 30
    while any(temporary.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert list(temporary.iterdir()) == []


def test_what_a_power_cut_left_is_removed_and_what_is_in_use_stays(tmp_path, monkeypatch):
    (left := tmp_path / "temporary/session-recall-unpacked-old/files").mkdir(parents=True)
    (left / "a.jsonl").write_text(SECRET)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    with scratch_folder() as first, scratch_folder() as second:
        assert [folder.exists() for folder in (left.parent, first, second)] == [False, True, True]
    assert list((tmp_path / "temporary").iterdir()) == []
