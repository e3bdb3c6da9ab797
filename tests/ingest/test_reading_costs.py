"""What a sync reads and does, counted and not timed; and input past the limits."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from archive_kit import Archive, Chat, Store
from session_recall.ingest.sync import Sync
from session_recall.sources.io import jsonfiles
from session_recall.stores.sqlite.index.record import ROWS_BEFORE
from session_recall.stores.sqlite.write.writer import Writer
from source_fixtures import chatgpt_chat, claude_line, write, write_zip

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and resource limits")


def steps_to_follow(archive, path, source):
    """How many instructions SQLite runs in the archive to store what is new in the file."""
    steps = []
    with Writer.open(archive.home) as writer:
        writer.db.set_progress_handler(lambda: steps.append(1), 10)
        sync = Sync(archive.config, writer)
        sync.only({str(path): source}, quick=True)
    assert sync.outcome.messages_added == 1
    return 10 * len(steps)


def test_an_appended_line_costs_the_same_however_large_the_session_and_the_archive(
    home, tmp_path, monkeypatch
):
    class Counted(jsonfiles.io.FileIO):
        def readinto(self, buffer):
            read.append(count := super().readinto(buffer))
            return count

    costs = []
    # The smaller is just longer than the stretch whose events an append may change.
    for size in (ROWS_BEFORE + 10, 3_000):
        archive, texts = Archive(tmp_path / f"data{size}"), [f"word{n} " * 50 for n in range(size)]
        chat = Chat(home, f"big{size}", *texts).title("Long")
        chat.fork(home, f"fork{size}", 4).say("aside")
        store = Store(home / ".hermes").start("s", *texts)
        for n in range(size // 20):
            Chat(home, f"other{n}", "x")
        archive.add(write(tmp_path / "copy" / chat.path.name, chat.path.read_bytes()))
        chat.say("one more"), store.say("s", "one more")
        read = []
        with monkeypatch.context() as patch:
            patch.setattr(jsonfiles.io, "FileIO", Counted)
            costs.append(
                [
                    steps_to_follow(archive, chat.path, "claude-code"),
                    steps_to_follow(archive, store.path, "hermes"),
                ]
            )
    assert 0 < sum(read) < 4 * jsonfiles.BUFFER_BYTES < chat.path.stat().st_size / 5
    assert all(large < 1.5 * small for small, large in zip(*costs, strict=True)), costs


def test_a_half_written_line_waits_and_a_corrupt_one_is_counted_once(home):
    archive, chat = Archive(), Chat(home, "a", "one")
    line = json.dumps({**claude_line("x", "a-0", "assistant", "two \ud83d"), "sessionId": "a"})
    for piece, texts in (("oops\n" + line[:40], ["one"]), (line[40:] + "\n", ["one", "two \ufffd"])):
        with chat.path.open("a") as file:
            file.write(piece)
        archive.sync()
        assert archive.texts() == {"a": texts}
    (source,) = (each for each in archive.status().sources if each.name == "claude-code")
    assert source.skipped == {jsonfiles.NOT_JSON: 1}
    assert archive.sync().files_tried == 0


def test_a_folder_that_holds_the_archive_itself_can_be_added(tmp_path):
    Chat(tmp_path, "a", "apple")
    archive = Archive()
    archive.add(tmp_path)
    assert (archive.sync().files_tried, archive.status().unrecognised) == (0, None)


_CAPPED = """
import json, resource, sys
from session_recall import Config
from session_recall.ingest import upkeep

resource.setrlimit(resource.RLIMIT_DATA, (200_000_000, 200_000_000))
print(json.dumps(upkeep.add(Config.load(), sys.argv[1:], None).problems))
"""


@linux_only
def test_input_past_the_limits_is_refused_under_a_memory_cap_and_not_tried_again(home, tmp_path):
    chat = Chat(home, "a", "before")
    with chat.path.open("ab") as file:
        file.truncate(105_000_000)
        file.write(b"\n" + b'{"a":' * 100_000 + b"\n")
    chat.say("after")
    deep = write(tmp_path / "deep.json", "[" * 1_000_000)
    padded = f"[{json.dumps(chatgpt_chat([('x', 'y')]))},".encode().ljust(100_000_000)
    bomb = write_zip(tmp_path / "bomb.zip", {"conversations.json": padded})
    done = subprocess.run(
        [sys.executable, "-c", _CAPPED, chat.path, deep, bomb], capture_output=True, timeout=60
    )
    assert done.returncode == 0, done.stderr.decode()
    problems = {Path(path).name: why for path, why in json.loads(done.stdout).items()}
    assert "over the limit of 64 MB" in problems["a.jsonl"] and "too deeply" in problems["a.jsonl"]
    assert "too deeply" in problems["deep.json"]
    assert "expand" in problems["bomb.zip"]
    archive = Archive()
    assert archive.texts() == {"a": ["before", "after"]}
    assert str(chat.path) not in archive.sync().read
    assert "limit" in archive.search("word " * 13_000).error
