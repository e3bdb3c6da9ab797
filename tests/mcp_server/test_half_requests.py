"""A client that never finishes its request is dropped, and one that waits for a reply is not."""

import asyncio
import re
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client

from mcp_kit import ERAS, environment, search, write_history
from scripted_llm import scripted_llm
from session_recall.web.deadline import REQUEST_SECONDS

IMPATIENT = (
    "from session_recall.web import deadline; deadline.REQUEST_SECONDS = 2; "
    "from session_recall.cli import main; main()"
)
HOST = b"Host: 127.0.0.1\r\n"
JSON = b"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
HALVES = [
    b"",
    b"GET / HT",
    b"GET / HTTP/1.1\r\n" + HOST,
    b"POST /mcp HTTP/1.1\r\n" + HOST + JSON + b"Content-Length: 5000\r\n\r\n{",
    b"POST /mcp HTTP/1.1\r\n" + HOST + JSON + b"Transfer-Encoding: chunked\r\n\r\nffff\r\n{",
    b"GET /healthz HTTP/1.1\r\n" + HOST + b"\r\nGET / HTTP/1.1\r\nX-Long: ",
]


@asynccontextmanager
async def serving(*words, **settings):
    command = [sys.executable, "-c", IMPATIENT, *words, "--port", "0"]
    child = await asyncio.create_subprocess_exec(
        *command, stderr=asyncio.subprocess.PIPE, env=environment(**settings)
    )
    try:
        async with asyncio.timeout(120):
            while not (line := (await child.stderr.readline()).decode()).startswith("Listening"):
                assert line, "the server did not start"
            yield int(re.search(r":(\d+)/", line)[1])
    finally:
        child.kill()
        _, logged = await child.communicate()
    assert b"Traceback" not in logged


async def until_dropped(port, start, *, trickle=b""):
    """Send the start of a request, and then a little more now and again."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(start)
    ended = asyncio.gather(reader.read(), return_exceptions=True)
    while not ended.done():
        writer.write(trickle)
        await asyncio.wait([ended], timeout=0.2)
    writer.close()
    return reader.at_eof() or isinstance(reader.exception(), ConnectionError)


@pytest.mark.parametrize("words", [("serve", "--http"), ("web", "--no-open")], ids=" ".join)
async def test_half_a_request_is_dropped_even_if_it_trickles(words):
    assert REQUEST_SECONDS <= 60
    async with serving(*words) as port:
        silent = [until_dropped(port, half) for half in HALVES]
        trickling = [until_dropped(port, half, trickle=b"x") for half in HALVES[3:]]
        assert all(await asyncio.gather(*silent, *trickling))


@pytest.mark.parametrize("era", ERAS)
async def test_a_call_may_outlast_the_deadline(era):
    write_history()
    async with (
        scripted_llm() as llm,
        serving("serve", "--http", base_url=llm.base_url, model="m") as port,
        Client(f"http://127.0.0.1:{port}/mcp", mode=era) as client,
    ):
        llm.hold()
        call = asyncio.create_task(search(client, query="redis", mode="summary"))
        await llm.received(1)
        assert await until_dropped(port, b"")
        await llm.release()
        assert [each["summary_kind"] for each in (await call)["results"]] == ["llm"]
