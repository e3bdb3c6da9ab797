"""Folders that cannot be listed, and things with a transcript's name that are no files."""

import json
import os
import shutil
import socket
import subprocess

import pytest

from archive_kit import Archive, Chat, Store, eventually
from cli_kit import COMMAND
from mcp_kit import ids, over_stdio, search
from platforms import IS_WINDOWS, windows_lacks, wine_lacks
from session_recall.errors import SourceError
from session_recall.sources import SOURCES, Reading
from source_fixtures import EXCHANGES, WRITERS, append, claude_line

needs_pipes = windows_lacks("named pipes among files")


def run(*words, **settings):
    """Run a command that permissions bind. Root first gives up its leave to pass them."""
    is_root = not IS_WINDOWS and os.geteuid() == 0
    prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if is_root else []
    if prefix and (not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("permissions do not bind root here")
    variables = {f"SESSION_RECALL_{name.upper()}": str(value) for name, value in settings.items()}
    done = subprocess.run(
        [*prefix, *COMMAND, *words], env=os.environ | variables, capture_output=True, text=True, timeout=60
    )
    assert "Traceback" not in done.stderr
    return done.stdout


def problems(status):
    return next(source for source in status.sources if source.name == "claude-code").problems


@windows_lacks("permission bits")
@pytest.mark.parametrize(
    ("which", "mode"), [("projects", 0o000), ("projects/-a", 0o000), ("projects/-a", 0o400)]
)
def test_a_closed_folder_is_reported_everywhere_and_loses_nothing(home, which, mode):
    archive, folder = Archive(keep_deleted=False), home / ".claude" / which
    Chat(home, "a", "apple", project="/a")
    Chat(home, "b", "banana", project="/b")
    archive.sync()
    folder.chmod(mode)
    try:
        assert f"{folder}: Permission denied" in run("sync", "--no-vectors", keep_deleted=False)
        assert f"{folder}: Permission denied" in run("status")
        reply = json.loads(run("search", "cherry", "--json"))
    finally:
        folder.chmod(0o700)
    assert "cannot be listed" in reply["retrieval"]["indexing"]
    assert (archive.texts(), archive.gone()) == ({"a": ["apple"], "b": ["banana"]}, set())
    assert archive.sync().problems == {}
    assert archive.search("cherry").retrieval.indexing is None


@wine_lacks("symbolic links")
def test_a_project_folder_on_a_disk_that_is_gone_loses_nothing(home):
    archive, link = Archive(keep_deleted=False), home / ".claude/projects/-a"
    Chat(home, "b", "banana", project="/b")
    link.symlink_to(Chat(home, "a", "apple", project="/a", root="disk").path.parent)
    archive.sync()
    (home / "disk").rename(home / "unmounted")
    assert archive.sync().problems == {str(link): "it is a link to a folder that is not there"}
    assert archive.texts() == {"a": ["apple"], "b": ["banana"]}


def make_oddities(folder, monkeypatch):
    """Return their paths, each with a word of the cause."""
    os.mkfifo(folder / "x.jsonl")
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    (folder / "device.jsonl").symlink_to(os.devnull)
    (folder / "broken.jsonl").symlink_to("nowhere")
    monkeypatch.chdir(folder)  # A socket's path has to be short.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket.jsonl")
    causes = {"x": "named pipe", "loop": "link", "device": "device", "broken": "link", "socket": "socket"}
    return {str(folder / f"{name}.jsonl"): cause for name, cause in causes.items()}


@needs_pipes
@pytest.mark.parametrize("is_added", [False, True])
def test_what_is_no_file_is_named_and_the_rest_is_read(home, monkeypatch, is_added):
    archive, chat = Archive(), Chat(home, "a", "apple", root="copies" if is_added else ".claude/projects")
    causes = make_oddities(chat.path.parent, monkeypatch)
    outcome = archive.add(home / "copies") if is_added else archive.sync()
    status = archive.status()
    for reported in (outcome.problems, status.unrecognised if is_added else problems(status)):
        assert reported.keys() == causes.keys()
        assert all(cause in reported[path] for path, cause in causes.items())
    assert archive.texts() == {"a": ["apple"]}
    assert archive.search("cherry").retrieval.indexing is None


@needs_pipes
async def test_a_pipe_that_appears_does_not_stop_a_server(home, monkeypatch):
    archive, chat = Archive(), Chat(home, "a", "apple")
    archive.sync()
    async with over_stdio() as client:
        for word in ("banana", "cherry", "damson"):
            chat.say(word)
            eventually(lambda word=word: word in archive.texts()["a"])
            if word == "banana":
                make_oddities(chat.path.parent, monkeypatch)
        assert ids(await search(client, query="damson")) == ["a"]


# A zip is read only once it has been recognised, which refuses a pipe.
@needs_pipes
@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"zip"}))
def test_no_reader_opens_a_pipe_in_the_place_of_a_transcript_or_beside_one(name, home):
    path, source = WRITERS[name](home, EXCHANGES), SOURCES[name]
    beside = {file for file in home.rglob("*") if file.is_file()} | set(source.companions(path))
    for file in beside - {path}:
        if not file.is_dir():
            file.unlink(missing_ok=True)
            os.mkfifo(file)
    if path.read_bytes().startswith(b"SQLite"):
        with pytest.raises(SourceError, match="named pipe"):
            list(source.read(path, Reading()))
    elif name == "vibe":  # Its id is in the file beside it, so it is counted until that can be read.
        reading = Reading()
        assert (list(source.read(path, reading)), reading.skipped.total()) == ([], 1)
    else:
        assert list(source.read(path, Reading()))
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(SourceError, match="named pipe"):
        list(source.read(path, Reading()))


def test_sync_and_status_count_what_was_left_out(home):
    chat = Chat(home, "a", "apple")
    append(chat.path, claude_line("x", None, "narrator", "lost"), claude_line("y", None, "user", None))
    for output in (run("sync", "--no-vectors"), run("status")):
        assert "narrator (1)" in " ".join(output.split())
        assert "a message without content (1)" in " ".join(output.split())


def test_a_stores_count_outlasts_a_change_in_another_session(home):
    archive, store = Archive(), Store(home / ".hermes").start("a", "apple", "lost")
    store.run("UPDATE messages SET role = 'narrator' WHERE content = 'lost'")
    archive.sync()
    store.start("b", "banana")
    archive.sync()
    hermes = next(source for source in archive.status().sources if source.name == "hermes")
    assert hermes.unknown_records == {"role narrator": 1}
