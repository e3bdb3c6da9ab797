"""The main job, through real processes and with nothing peculiar to POSIX. `.ci/windows` runs it under Wine."""

import asyncio
import json
import subprocess
import sys

from cli_kit import archived, chat, data_folder, process, session_ids
from mcp_kit import GARDEN, QUEUE, ids, over_stdio, search, write_history, write_session

DEADLINE_SECONDS = 90
LATER = "55555555-0000-4000-8000-00000000cafe"
WAITING_CHILD = """
import time
from session_recall.ingest.pipeline import exit_with_parent

exit_with_parent()
time.sleep(0.5)  # Lets its thread begin to read.
import ahocorasick_rs, numpy, psutil, Stemmer, watchfiles, yaml, zstandard
print("loaded", flush=True)
time.sleep(600)
"""


def succeeding(*words):
    ran = process(*words)
    assert ran.code == 0, ran.err
    return ran


def test_a_conversation_is_synced_found_and_forgotten():
    write_history(indexed=False)
    succeeding("sync")
    assert ids(succeeding("search", "tomatoes", "--json").json) == [GARDEN]
    succeeding("forget", GARDEN, "--yes")
    assert ids(succeeding("search", "tomatoes", "--json").json) == []
    assert not any(b"tomatoes" in file.read_bytes() for file in data_folder().glob("archive.db*"))


def test_a_single_file_can_be_added(tmp_path):
    archived(tmp_path, chat("kiln", "How hot is the kiln?"))
    assert session_ids() == {"kiln"}


async def test_a_stdio_server_indexes_searches_and_follows():
    async def found(client, query):
        while not (sessions := ids(await search(client, query=query))):
            await asyncio.sleep(0.2)
        return sessions

    write_history(indexed=False)
    async with asyncio.timeout(DEADLINE_SECONDS), over_stdio() as client:
        assert await found(client, "Redis") == [QUEUE]
        write_session(LATER, "shop", 1, "Kiln", "How hot is the kiln?", "Hot enough for stoneware.")
        assert await found(client, "stoneware") == [LATER]
        await asyncio.to_thread(succeeding, "forget", QUEUE, "--yes")
        assert ids(await search(client, query="Redis")) == []


async def test_a_child_loads_native_modules_while_it_waits_for_its_parent_to_go():
    pipe = subprocess.PIPE
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", WAITING_CHILD, stdin=pipe, stdout=pipe)
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            assert (await child.stdout.readline()).strip() == b"loaded"
            child.stdin.close()
            assert await child.wait() == 0
    finally:
        if child.returncode is None:
            child.kill()
        await child.communicate()


def test_install_writes_an_entry_that_answers(home):
    write_history()
    succeeding("install", "cursor", "--yes")
    servers = json.loads((home / ".cursor/mcp.json").read_bytes())["mcpServers"]
    assert servers["session-recall"]["args"] == ["serve"]
