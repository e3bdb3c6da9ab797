"""A data folder that cannot be written, such as a backup or a read-only mount."""

import json
import lzma
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from archive_kit import Archive, Chat
from cli_kit import COMMAND, Ran
from mcp_kit import ask, over_http, process, shake_hands
from session_recall.stores.sqlite import database

FIXTURES = Path(__file__).parents[1] / "fixtures"
IS_ROOT = os.name == "posix" and os.geteuid() == 0
# Root obeys permissions once it has given up this capability.
OBEYING = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override") if IS_ROOT else ()
LIBRARY = """
import asyncio, sys
from session_recall import Recall

async def main():
    async with Recall() as recall:
        for query in sys.stdin:
            found = [each.session_id for each in (await recall.search(query)).results]
            exported = "".join([piece async for piece in recall.export()])
            print(found, query.strip() in exported, flush=True)

asyncio.run(main())
"""

pytestmark = pytest.mark.skipif(
    os.name != "posix" or (IS_ROOT and not shutil.which("setpriv")),
    reason="needs POSIX permissions, and as root `setpriv`",
)


def run(*words):
    done = subprocess.run(
        [*OBEYING, *COMMAND, *words], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )
    return Ran(done.returncode, done.stdout, done.stderr)


def set_modes(folder, of_folder, of_files):
    folder.chmod(of_folder)
    for file in folder.iterdir():
        file.chmod(of_files)


def files_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    yield folder
    set_modes(folder, 0o700, 0o600)


def back_up(home, folder, *suffixes):
    """Copy an archive whose session `b` is only in the log, if the log is copied too."""
    archive = Archive(home / "original")
    Chat(home, "a", "apple")
    archive.sync()
    with closing(database.connect(archive.path)) as other:
        other.execute("SELECT count(*) FROM meta").fetchall()
        Chat(home, "b", "walrus")
        archive.sync()
        if not suffixes:
            other.close()
        for suffix in ("", *suffixes):
            shutil.copy(f"{archive.path}{suffix}", folder)
    set_modes(folder, 0o500, 0o400)


@pytest.mark.parametrize("suffixes", [(), ("-wal",), ("-wal", "-shm")], ids=str)
def test_it_is_searched_and_exported_and_says_that_it_is_not_updated(home, folder, suffixes):
    back_up(home, folder, *suffixes)
    before = files_of(folder)
    found, exported = run("search", "walrus", "--json"), run("export")
    assert [each["session_id"] for each in found.json["results"]] == ["b"]
    assert "read-only" in found.json["retrieval"]["indexing"]
    assert exported.code == 0 and "walrus" in exported.out and "apple" in exported.out
    assert "is read-only, so it cannot be updated" in exported.err
    assert files_of(folder) == before


def test_commands_that_write_say_why_they_cannot(home, folder):
    back_up(home, folder)
    for words in (["sync"], ["reindex"], ["forget", "a", "--yes", "--no-sync"]):
        ran = run(*words)
        assert ran.code == 1 and "is read-only, so it cannot be updated" in ran.err
    assert "read-only" in run("status").out


def test_a_read_only_file_in_a_writable_folder_gets_no_log_beside_it(home, folder):
    back_up(home, folder)
    folder.chmod(0o700)
    assert run("search", "walrus", "--json").json["count"] == 1
    assert list(files_of(folder)) == ["archive.db"]


async def test_a_server_answers_from_it(home, folder):
    back_up(home, folder, "-wal")
    async with process(command=[*OBEYING, *COMMAND]) as server:
        await shake_hands(server)
        call = {"name": "session_search", "arguments": {"query": "walrus"}}
        reply = json.loads((await ask(server, "tools/call", call))["result"]["content"][0]["text"])
        server.stdin.close()
        assert b"Traceback" not in await server.stderr.read()
    assert [each["session_id"] for each in reply["results"]] == ["b"]
    assert "read-only" in reply["retrieval"]["indexing"]


async def test_the_page_searches_and_exports_it(home, folder):
    back_up(home, folder)
    async with (
        over_http(command=[*OBEYING, *COMMAND]) as server,
        httpx2.AsyncClient(base_url=server.url, timeout=60) as http,
    ):
        listing = (await http.get("parts/list", params={"q": "walrus"})).text
        assert "session=b" in listing and "is read-only" in listing
        assert "walrus" in (await http.get("export", params={"session": "b"})).text


def test_the_library_sees_what_a_process_with_more_rights_forgets(home, folder):
    back_up(home, folder)
    pipe, command = subprocess.PIPE, [*OBEYING, sys.executable, "-c", LIBRARY]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as reader:
        print("walrus", file=reader.stdin, flush=True)
        assert reader.stdout.readline() == "['b'] True\n"
        set_modes(folder, 0o700, 0o600)
        Archive().forget("b")
        set_modes(folder, 0o500, 0o400)
        assert reader.communicate("walrus\napple\n", 120)[0] == "[] False\n['a'] True\n"


@pytest.mark.parametrize("release", ["c067a15", "7d6ce0e"])
def test_one_of_an_older_format_is_exported_and_a_search_says_what_to_do(folder, release):
    (folder / "archive.db").write_bytes(lzma.decompress((FIXTURES / f"archive-{release}.db.xz").read_bytes()))
    set_modes(folder, 0o500, 0o400)
    exported, found = run("export"), run("search", "sourdough")
    assert exported.code == 0 and "Feed the sourdough twice a day." in exported.out
    assert "sourdough" in run("export", "bread").out
    assert found.code == 1 and "copy its folder" in found.err
    set_modes(folder, 0o700, 0o600)
    assert run("export").out == exported.out
