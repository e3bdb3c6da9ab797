"""Several servers on one data folder, and what befalls them."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest
from filelock import FileLock

from archive_kit import Archive, Chat, descendants, eventually, is_running
from platforms import counts_processes, windows_lacks
from server_kit import serve as serve
from session_recall.ingest import servers
from session_recall.stores.sqlite.write.writer import Writer

pytestmark = counts_processes


def workers(*running):
    return [pid for server in running for pid in descendants(server.pid)]


def is_watched(archive):
    async def ask(recall):
        return recall.services.is_watched()

    return archive.use(ask)


def test_servers_that_start_together_run_one_worker_whatever_their_paths(home, tmp_path, serve):
    Chat(home, "a", "apple"), Chat(tmp_path, "b", "pear", root="own")
    running = [serve(), serve(), serve(SESSION_RECALL_PATHS=str(tmp_path / "own"))]
    assert [server.caught_up().ask("apple")["count"] for server in running] == [1, 1, 1]
    assert running[-1].ask("pear")["count"] == 1
    eventually(lambda: len(workers(*running)) == 1)


def test_a_server_of_an_older_format_does_not_keep_a_new_one_from_watching(home, serve):
    Chat(home, "a", "apple")
    duty = servers.watching(discover=True)
    older = servers.Server(
        offers=(duty,), leads=(duty,), hindrance="It was written by a newer session-recall."
    )
    seat = servers.Seat(Archive().home, "0-older")
    server = serve()

    def finds_it():
        seat.beat(older)
        return server.ask("apple")["count"]

    eventually(finds_it)
    assert "newer" not in server.indexing()
    seat.leave()


def test_a_suspended_leader_is_named_and_another_server_takes_over(home, serve):
    archive, chat = Archive(), Chat(home, "a", "apple")
    leader = serve().caught_up()
    assert is_watched(archive)
    leader.suspend()
    chat.say("pear")
    cause = eventually(lambda: archive.status().indexing)
    assert f"(process {leader.pid}) is suspended" in cause
    retrieval = archive.search("pear").retrieval
    assert retrieval.indexing == cause and "not complete" in retrieval.hint
    assert not is_watched(archive), "so a command syncs by itself"

    second = serve()
    second.finds("pear")
    assert not second.caught_up().ask("status")["indexing"]
    leader.resume()
    eventually(lambda: len(workers(leader, second)) == 1)
    chat.say("plum")
    second.finds("plum"), leader.caught_up()


def test_a_stopped_worker_is_named_by_every_server(home, serve):
    Chat(home, "a", "apple")
    leader = serve().caught_up()
    second = serve().caught_up()
    leader.worker().suspend()
    eventually(lambda: f"{leader.worker().pid}, is busy or stopped" in second.indexing())
    assert Archive().status().indexing == leader.indexing() == second.indexing()
    leader.worker().resume()
    second.caught_up()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
def test_a_write_that_finds_no_room_is_told_everywhere_and_made_up_for(home, serve):
    chat = Chat(home, "a", "apple")
    leader = serve().caught_up()
    second = serve().caught_up()
    # A limit on the size of files stands in for a full disk, which only root can mount.
    leader.worker().rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    chat.say("pear")
    for cause in (leader.indexing, second.indexing, lambda: Archive().status().indexing or ""):
        eventually(lambda cause=cause: "Free some space" in cause())
    assert second.ask("apple")["count"] == 1
    leader.worker().rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    second.finds("pear"), second.caught_up()


def test_a_second_clients_folder_is_followed_once_it_exists(home, tmp_path, serve):
    Chat(home, "a", "apple")
    leader = serve().caught_up()
    second = serve(CLAUDE_CONFIG_DIR=str(tmp_path / "work")).caught_up()
    chat = Chat(tmp_path, "b", "pear", root="work/projects")
    second.finds("pear")
    second.kill()
    chat.say("plum")
    leader.finds("plum")


def test_a_command_with_other_folders_does_not_rely_on_the_server(home, tmp_path, serve, monkeypatch):
    Chat(home, "a", "apple")
    serve().caught_up()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work"))
    assert not is_watched(Archive())


@windows_lacks("named pipes among files")
def test_a_named_pipe_holds_nothing_up(home, serve):
    chat = Chat(home, "a", "apple")
    server = serve().caught_up()
    os.mkfifo(pipe := chat.path.with_name("x.jsonl"))
    Chat(home, "b", "pear")
    server.finds("pear")
    (source,) = (each for each in server.ask("status")["sources"] if each["name"] == "claude-code")
    assert "named pipe" in source["problems"][str(pipe)]


@windows_lacks("a way to delete an open file")
def test_servers_move_to_a_data_folder_that_is_made_again(home, serve):
    archive, chat = Archive(), Chat(home, "a", "apple")
    Chat(home, "b", "pear")
    running = [serve().caught_up(), serve().caught_up()]
    (former,) = workers(*running)
    shutil.rmtree(archive.home)
    eventually(lambda: not is_running(former))
    assert not archive.home.exists(), "a server that is not asked anything leaves it deleted"
    archive.sync()
    archive.forget("b")
    chat.say("plum")
    for server in running:
        server.finds("plum")
        assert server.caught_up().ask("pear")["count"] == 0
    assert [server.pid for server in servers.running(archive.home)] == [server.pid for server in running]
    eventually(lambda: len(workers(*running)) == 1)


def test_the_locks_of_a_format_1_server_keep_nobody_from_indexing(home, serve):
    archive, chat = Archive(), Chat(home, "a", "apple")
    with Writer.open(archive.home), FileLock(archive.home / "watch.lock"):
        assert not is_watched(archive)
        server = serve().caught_up()
        chat.say("pear")
        server.finds("pear")


def test_the_roll_is_no_transcript_when_a_followed_folder_holds_it(home, tmp_path, serve):
    Chat(home, "a", "apple")
    server = serve(SESSION_RECALL_PATHS=str(tmp_path)).caught_up()
    assert server.ask("status")["unrecognised"] is None


_SUSPENDED_WRITER = """
import os, signal, sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=60)
db.execute("BEGIN IMMEDIATE")
os.kill(os.getpid(), signal.SIGSTOP)
"""


@windows_lacks("a way to ask who holds a lock")
def test_replies_name_a_process_that_was_suspended_in_the_middle_of_a_write(home, serve):
    archive, chat = Archive(), Chat(home, "a", "apple")
    server = serve().caught_up()
    with subprocess.Popen([sys.executable, "-c", _SUSPENDED_WRITER, archive.path]) as writer:
        try:
            os.waitpid(writer.pid, os.WUNTRACED)
            chat.say("pear")
            cause = eventually(lambda: str(writer.pid) in (said := server.indexing()) and said)
            assert "suspended" in cause
        finally:
            writer.kill()
    server.finds("pear"), server.caught_up()
