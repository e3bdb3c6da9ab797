import asyncio
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from mcp_kit import COMMAND, ask, environment, process, send, shake_hands, write_history
from platforms import IS_WINDOWS
from scripted_llm import scripted_llm
from session_recall.ingest import servers

SECRET = "wombat"


def test_the_handshake_needs_neither_numpy_nor_the_archive():
    code = (
        "import sys; from session_recall import Config;"
        "from session_recall.mcp_server.server import RecallServer;"
        "RecallServer(Config(), None); print({'numpy', 'session_recall.stores', 'httpx', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def indexed_sessions(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{folder.as_uri()}/archive.db?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM sessions").fetchone()[0]


@pytest.mark.parametrize("ending", ["hang up", "SIGTERM", "SIGINT", "SIGKILL"])
async def test_it_indexes_unasked_and_leaves_nothing_running(tmp_path, ending):
    if ending in ("SIGTERM", "SIGINT") and IS_WINDOWS:
        pytest.skip("Windows has no such signals")
    write_history(indexed=False)
    async with scripted_llm() as llm, process(base_url=llm.base_url, model="m") as server:
        while indexed_sessions(tmp_path / "data") != 4:
            await asyncio.sleep(0.05)
        await shake_hands(server)
        llm.hold()
        send(
            server,
            "tools/call",
            {"name": "session_search", "arguments": {"query": "redis", "mode": "summary"}},
        )
        await llm.received(1)
        if ending == "hang up":
            server.stdin.close()
        elif ending == "SIGKILL":
            server.kill()
        else:
            server.send_signal(getattr(signal, ending))
        # The worker shares this pipe, which therefore ends only when both have gone.
        assert await server.stderr.read() == b""
        killed = 1 if IS_WINDOWS else -signal.SIGKILL
        assert await server.wait() == (killed if ending == "SIGKILL" else 0)
    assert servers.running(tmp_path / "data", exactly=True) == []


def test_it_leaves_quietly_when_no_one_reads_its_reply():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "serve"], env=environment(), **pipes) as server:
        server.stdout.close()
        send(server, "ping", {})
        server.stdin.flush()
        assert server.wait(60) == 0
        assert server.stderr.read() == b""


async def test_logs_hold_nothing_that_was_asked():
    faulty = (
        "import session_recall.recall as r; from session_recall.cli import main\n"
        "async def fast(call): raise KeyError(call.request.query)\n"
        "r.fast = fast; main()"
    )
    async with process(command=[sys.executable, "-c", faulty]) as server:
        await shake_hands(server)
        failure = await ask(server, "tools/call", {"name": "session_search", "arguments": {"query": SECRET}})
        assert failure["result"]["isError"]
        server.stdin.write(f'{SECRET}\n{{"{SECRET}": 1}}\n'.encode())
        send(server, "notifications/cancelled", {"requestId": [SECRET]}, None)
        for method, params in [
            ("tools/call", {"name": "session_search", "arguments": SECRET}),
            ("tools/call", SECRET),
            ("prompts/get", {"name": SECRET, "arguments": {"topic": SECRET}}),
            ("resources/read", {"uri": f"session://{SECRET}"}),
        ]:
            assert "error" in await ask(server, method, params)
        server.stdin.close()
        log = (await server.stderr.read()).decode()
    assert "Unexpected KeyError" in log
    assert SECRET not in log
