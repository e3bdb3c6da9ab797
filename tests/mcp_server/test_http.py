import asyncio
import socket
import sys

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from mcp_kit import CUTOVER, ERAS, PLAN, QUEUE, ids, over_http, process, search, write_history
from scripted_llm import scripted_llm

TOKEN = "open " * 4 + "sesame"


async def test_fifty_clients_of_both_eras_search_at_once(monkeypatch):
    write_history()
    # The server's environment says nothing about who calls it over HTTP.
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", PLAN)

    async def fast_then_guided(number):
        url = server.url + ("mcp/" if number < 2 else "mcp")
        async with Client(streamable_http_client(url, http_client=http), mode=ERAS[number % 2]) as client:
            found = await search(client, {"threadId": CUTOVER}, query="billing")
            read = await search(client, around_message_id=found["results"][0]["match_message_id"])
            return ids(found), read["windows"][0]["session_id"]

    limits = httpx2.Limits(max_connections=None)
    async with over_http() as server, httpx2.AsyncClient(timeout=60, limits=limits) as http:
        assert await asyncio.gather(*map(fast_then_guided, range(50))) == [([PLAN], PLAN)] * 50
        if sys.platform != "win32":
            server.terminate()
            assert await server.stderr.read() == b""
            assert await server.wait() == 0


async def test_the_guard_covers_the_tool_and_the_page():
    write_history()
    async with over_http(token=TOKEN) as server, httpx2.AsyncClient(base_url=server.url, timeout=60) as http:
        assert (await http.get("healthz")).json() == {"status": "ok"}
        for path in ("mcp", "mcp/"):
            assert (await http.post(path, json={})).status_code == 401
        assert (await http.get("")).status_code == 401

        http.headers["authorization"] = f"Bearer {TOKEN}"
        assert (await http.get("")).status_code == 200
        assert (await http.post("mcp", json={}, headers={"host": "other.example"})).status_code == 421
        assert (
            await http.post("mcp", json={}, headers={"origin": "http://other.example"})
        ).status_code == 403
        async with Client(streamable_http_client(server.url + "mcp", http_client=http)) as client:
            assert ids(await search(client, query="redis")) == [QUEUE]


@pytest.mark.parametrize("era", ERAS)
async def test_each_client_has_its_own_share_of_the_llm_and_can_cancel(era):
    write_history()
    async with (
        scripted_llm() as llm,
        over_http(base_url=llm.base_url, model="m", max_concurrency_per_session=1) as server,
        Client(server.url + "mcp", mode=era) as first,
        Client(server.url + "mcp", mode=era) as second,
    ):
        llm.hold()
        two_recaps = asyncio.create_task(search(first, query="billing", mode="summary"))
        await llm.received(1)
        one_recap = asyncio.create_task(search(second, query="redis", mode="summary"))
        await llm.received(2)
        assert "Redis" in llm.requests[1].prompt
        one_recap.cancel()
        await llm.until(lambda: llm.requests[1].abandoned)
        await llm.release()
        assert [each["summary_kind"] for each in (await two_recaps)["results"]] == ["llm", "llm"]


async def test_a_bad_start_says_why():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for flags, cause in [((), "in use"), (("--host", "0.0.0.0"), "SESSION_RECALL_TOKEN")]:
            async with process("--http", "--port", port, *flags) as server:
                message = (await server.stderr.read()).decode()
                assert await server.wait() != 0
            assert cause in message
            assert "Traceback" not in message


@pytest.mark.parametrize("era", ERAS)
async def test_a_client_with_the_wrong_token_is_told_so(era):
    headers = {"authorization": "Bearer wrong"}
    async with over_http(token=TOKEN) as server, httpx2.AsyncClient(headers=headers, timeout=60) as http:
        with pytest.raises(ExceptionGroup) as raised:
            async with Client(
                streamable_http_client(server.url + "mcp", http_client=http), mode=era
            ) as client:
                await client.list_tools()
    assert raised.group_contains(Exception, match="token is missing or wrong")
