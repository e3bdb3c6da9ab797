"""What a release offered and stored goes on working."""

import json
import lzma
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

import surface
from archive_kit import Archive, Chat
from mcp_kit import environment, ids, search, write_history

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = [file.stem.removeprefix("surface-") for file in FIXTURES.glob("surface-*.txt")]


def restored(release):
    archive = Archive()
    archive.home.mkdir()
    archive.path.write_bytes(lzma.decompress((FIXTURES / f"archive-{release}.db.xz").read_bytes()))
    return archive


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_name_flag_route_argument_and_field_is_still_there(release):
    released = (FIXTURES / f"surface-{release}.txt").read_text().splitlines()
    assert sorted(set(released) - set(surface.promises())) == []


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_archive_opens_whole_without_its_sources(release, tmp_path):
    archive = restored(release)
    read = json.loads((FIXTURES / f"archive-{release}.json").read_text("utf-8"))
    for name, messages in read["messages"].items():
        (window,) = archive.search(session_id=name, role_filter="user,assistant,tool").windows
        assert [[turn.id, turn.role, turn.content] for turn in window.messages] == messages
        assert window.session_meta.source_deleted
    assert archive.export() == read["export"]
    assert [archive.found(query) for query in ("sourdough", "泄漏", "cafe idle")] == [
        ["bread"],
        ["pool"],
        ["pool"],
    ]
    assert archive.found("ECONNRESET", role_filter="tool") == ["bread", "key", "pool"]

    again = {"id": "forgotten", "messages": [{"role": "user", "content": "never again"}]}
    (file := tmp_path / "again.json").write_text(json.dumps(again))
    archive.add(file)
    assert sorted(archive.texts()) == ["bread", "key", "pool"]


async def test_the_entry_that_install_wrote_still_starts():
    write_history()
    script = Path(sysconfig.get_path("scripts"), "session-recall")
    entry = StdioServerParameters(command=str(script), args=["serve"], env=environment())
    async with Client(stdio_client(entry, errlog=sys.__stderr__)) as client:
        assert ids(await search(client, mode="browse"))


def test_a_released_server_can_still_restart_its_worker(home):
    Chat(home, "bread", "How do I keep a starter?")
    archive = Archive()
    nothing = {"projects": [], "profiles": [], "sources": []}
    settings = {
        **{"home": str(archive.home), "discover": True, "paths": [], "keep_deleted": True, "redact": True},
        **{"exclude": nothing, "only": nothing, "max_chars": None, "allowed_hosts": []},
        "semantic": {"enabled": False, "model": "Xenova/all-MiniLM-L6-v2"},
    }
    command = [sys.executable, "-P", "-m", "session_recall.ingest.worker", "watch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
        print(json.dumps(settings), file=worker.stdin, flush=True)
        assert worker.stdout.readline() == "\n"
    assert archive.found("starter") == ["bread"]
