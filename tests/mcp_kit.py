"""A small history, and the real server as a process: over stdio, over HTTP, or spoken to line by line."""

import asyncio
import json
import os
import re
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from session_recall import Config
from session_recall.ingest import upkeep
from source_fixtures import claude_line, iso, text, write_lines

COMMAND = [sys.executable, "-c", "from session_recall.cli import main; main()"]
ERAS = ("legacy", "auto")
QUEUE, PLAN, CUTOVER, GARDEN = (f"{digit * 8}-0000-4000-8000-00000000cafe" for digit in "1234")
HISTORY = {
    QUEUE: (
        *("shop", 30, "Job queue backend"),
        "Redis lost the job queue on restart, despite retry_with_backoff.",
        "Drop Redis: keep the job queue in Postgres, which commits with the order.",
    ),
    PLAN: (
        *("shop", 20, "Plan the billing migration"),
        "Let us start the billing migration. Where do we begin?",
        "The billing migration begins with a copy of the invoices.",
    ),
    CUTOVER: (
        *("shop", 2, "Billing migration cutover"),
        "The billing migration rehearsal passed. When do we switch?",
        "The billing migration switches on Friday.",
    ),
    GARDEN: (
        "garden",
        10,
        "Tomato blight",
        "Half an emoji \ud83d and my tomatoes wilt",
        "Water at the root.",
    ),
}
TOOL_OUTPUT = "read ECONNRESET"


def transcript(session, project="shop"):
    return Path.home() / f".claude/projects/-w-{project}/{session}.jsonl"


def write_session(session, project, days_ago, title, prompt, answer, tool_use="toolu_0"):
    at, fields = time.time() - days_ago * 86_400, {"sessionId": session, "cwd": f"/w/{project}"}
    call = {"type": "tool_use", "id": tool_use, "name": "Bash", "input": {"command": "make check"}}
    output = TOOL_OUTPUT if session == QUEUE else "ok"
    result = {"type": "tool_result", "tool_use_id": tool_use, "content": output}
    turns = [("user", prompt), ("assistant", [call]), ("user", [result]), ("assistant", [text(answer)])]
    lines = [
        claude_line(f"{session}{n}", f"{session}{n - 1}" if n else None, *turn, at + n, **fields)
        for n, turn in enumerate(turns)
    ]
    named = {"type": "custom-title", "customTitle": title, "sessionId": session, "timestamp": iso(at)}
    path = write_lines(transcript(session, project), [*lines, named])
    os.utime(path, (at, at))


def write_history(*, indexed=True):
    for session, parts in HISTORY.items():
        write_session(session, *parts)
    if indexed:
        upkeep.sync(Config.load(), None)


def environment(**settings):
    # Otherwise a first start prints a notice.
    settings["keep_deleted"] = False
    return {**os.environ, **{f"SESSION_RECALL_{name.upper()}": str(v) for name, v in settings.items()}}


def over_stdio(era="auto", *flags, **settings):
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "serve", *flags], env=environment(**settings)
    )
    return Client(stdio_client(server, errlog=sys.__stderr__), mode=era)


async def search(client, meta=None, **arguments):
    result = await client.call_tool("session_search", arguments, meta=meta)
    (block,) = result.content
    assert not result.is_error, block.text
    assert result.structured_content is None
    return json.loads(block.text)


def ids(reply):
    return [result["session_id"] for result in reply["results"]]


@asynccontextmanager
async def process(*flags, command=COMMAND, **settings):
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        *command, "serve", *flags, stdin=pipe, stdout=pipe, stderr=pipe, env=environment(**settings)
    )
    try:
        async with asyncio.timeout(120):
            yield child
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        child.stdin.close()
        await child.communicate()


@asynccontextmanager
async def over_http(*flags, **settings):
    async with process("--http", "--port", "0", *flags, **settings) as child:
        while not (line := (await child.stderr.readline()).decode()).startswith("Listening"):
            assert line, "the server did not start"
        child.url = re.search(r"http://\S+/", line)[0]
        yield child


def send(child, method, params, number=1):
    request = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": number} if number else {})
    child.stdin.write(json.dumps(request).encode() + b"\n")


async def ask(child, method, params):
    send(child, method, params)
    return json.loads(await child.stdout.readline())


async def shake_hands(child, era="legacy"):
    """What each request must then carry."""
    client = {"name": "test", "version": "1"}
    if era == "legacy":
        await ask(
            child, "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        )
        send(child, "notifications/initialized", {}, None)
        return {}
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}, "clientInfo": client}
    return {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}}
