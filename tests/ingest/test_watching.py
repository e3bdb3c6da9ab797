"""Servers as real processes, with their background workers."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from archive_kit import Archive, Chat, Store, descendants, eventually, is_running, session, write_export
from platforms import counts_processes, windows_lacks
from server_kit import serve as serve
from session_recall.stores.sqlite.write.writer import Writer
from source_fixtures import EXCHANGES, WRITERS, write

pytestmark = counts_processes


def cpu_seconds(process):
    times = process.cpu_times()
    return times.user + times.system


def test_a_server_follows_every_kind_of_change_and_then_rests(home, tmp_path, serve):
    chat, archive = Chat(home, "a", "apple"), Archive()
    for n in range(300):
        Chat(home, f"many{n}", "filler", project=f"/w/p{n}")
    write(home / ".hermes/profiles/broken/state.db", "never a database")
    server = serve().caught_up()
    assert server.ask("apple")["count"] == 1
    chat.say("appended")
    Chat(home, "b", "sibling"), Chat(home, "c", "newcomer", project="/w/new")
    store = Store(home / ".hermes").start("s", "stored", "pelican")
    WRITERS["codex"](home, EXCHANGES)
    archive.add(write_export(tmp_path / "added/one.jsonl", session("one", "first")).parent)
    write_export(tmp_path / "added/two.jsonl", session("two", "followed"))
    for word in ("appended", "sibling", "newcomer", "pelican", "checkout", "followed"):
        server.finds(word)

    store.activate(0, "pelican")
    chat.path.unlink()
    eventually(lambda: "pelican" not in archive.ids() and archive.gone() == {"a"})
    archive.forget("c")
    assert (server.ask("newcomer")["count"], archive.traces("newcomer")) == (0, [])

    generation = "SELECT value FROM meta WHERE name = 'generation'"
    worker = server.worker()
    writes, used = archive.rows(generation), cpu_seconds(worker)
    time.sleep(2.5)
    assert archive.rows(generation) == writes
    assert cpu_seconds(worker) - used < 0.5, "a busy loop"
    assert (tmp_path / "log").read_text().count(str(Path("broken/state.db"))) == 1


def test_servers_share_the_work_take_over_and_leave_no_orphans(home, tmp_path, serve):
    chat = Chat(home, "a", "apple")
    elsewhere = Chat(tmp_path, "b", "pear")
    own = Chat(tmp_path, "c", "plum", root="own")
    leader = serve().caught_up()
    second = serve(CLAUDE_CONFIG_DIR=str(tmp_path / ".claude"))
    third = serve(SESSION_RECALL_PATHS=str(tmp_path / "own"))
    assert [second.caught_up().ask("pear")["count"], third.caught_up().ask("plum")["count"]] == [1, 1]
    own.say("damson"), elsewhere.say("quince")
    leader.finds("damson"), leader.finds("quince")

    workers = descendants(leader.pid) + descendants(third.pid)
    leader.kill(), third.kill()
    eventually(lambda: not any(map(is_running, workers)))
    chat.say("takeover")
    second.finds("takeover")

    worker = second.worker()
    worker.kill()
    chat.say("restarted")
    second.finds("restarted")
    worker = second.worker()
    second.stdin.close()
    assert second.wait(30) == 0 and not is_running(worker.pid)
    assert Archive().texts()["a"] == ["apple", "takeover", "restarted"]


def test_replies_say_indexing_until_caught_up_and_not_for_long_after_a_kill(home, serve):
    Chat(home, "a", "apple")
    leader = serve().caught_up()
    worker = leader.worker()
    # Hold the leader still, as if in the middle of a long sync.
    with Writer.open(Archive().home) as writer, writer.batch():
        worker.suspend()
        writer.report_progress(1, 4)
    try:
        second = serve()
        assert second.ask("apple")["retrieval"]["indexing"].startswith("25%")
        assert Archive().status().indexing.startswith("25%")
    finally:
        leader.kill()
        worker.kill()
    second.caught_up()
    assert Archive().rows("SELECT value FROM meta WHERE name = 'progress'") == [(None,)]


_UNPRIVILEGED = """
import os, sys
from session_recall import Config
from session_recall.ingest import upkeep

live, copies, data = sys.argv[1:]
upkeep.add(Config.load(), [live], None)
if os.getuid() == 0:
    os.setuid(65534)  # Root may write anywhere.
print(upkeep.add(Config.load(data, discover=False), [copies], None).messages_added)
"""


@windows_lacks("permission bits")
@pytest.mark.parametrize(
    "files", [[""], ["", "-wal"], ["", "-wal", "-shm"]], ids=["idle", "log", "log and index"]
)
def test_a_database_in_a_read_only_folder_is_read(home, files):
    store = Store(home).start("s", "apple")
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(store.path)) as agent:
        agent.execute("SELECT * FROM messages").fetchall()
        store.say("s", "only in the log")
        (copies := Path(folder, "copies")).mkdir()
        for suffix in files:
            Path(shutil.copy(f"{store.path}{suffix}", copies)).chmod(0o444)
        copies.chmod(0o555), copies.parent.chmod(0o777)
        command = [sys.executable, "-c", _UNPRIVILEGED, store.path, copies, Path(folder, "data")]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"HERMES_HOME": folder}
        )
        assert done.stdout.strip() == str(min(2, len(files))), done.stderr
