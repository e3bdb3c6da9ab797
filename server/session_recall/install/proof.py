"""Start an entry as a client would, shake hands with it and search."""

import asyncio
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import TextContent

from session_recall.install.entry import variables
from session_recall.install.errors import InstallError
from session_recall.services.masking import printable

_TIMEOUT_SECONDS = 60
_LOG_LINES_SHOWN = 8


@dataclass(frozen=True)
class Proof:
    sessions: int
    is_indexing: bool


def prove(entry: dict[str, Any], timeout: float = _TIMEOUT_SECONDS) -> Proof:
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            return asyncio.run(asyncio.wait_for(_search(_parameters(entry), log), timeout))
        except Exception as error:  # Another process can fail in any way, and each is reported.
            log.seek(0)
            lines = [_cause(error, timeout), *log.read().splitlines()[-_LOG_LINES_SHOWN:]]
            detail = printable("\n  ".join(lines))
            raise InstallError(f"The entry is in place, but the server does not work: {detail}") from None


def _parameters(entry: dict[str, Any]) -> StdioServerParameters:
    """The SDK adds only HOME, PATH and the like, which is as little as the strictest client passes on."""
    env = {**variables(entry), "SESSION_RECALL_KEEP_DELETED": "true"}  # A check must not erase.
    args = [str(argument) for argument in entry["args"]]
    return StdioServerParameters(command=entry["command"], args=args, env=env, cwd=Path.home())


async def _search(server: StdioServerParameters, log: TextIO) -> Proof:
    async with Client(stdio_client(server, errlog=log), mode="legacy") as client:
        await _call(client, {"mode": "browse"})
        # The mode is named, since a default of `summary` would send transcripts to an LLM.
        reply = await _call(client, {"mode": "fast", "query": "test"})
    return Proof(reply.get("sessions_searched", 0), bool(reply.get("retrieval", {}).get("indexing")))


async def _call(client: Client, arguments: dict[str, Any]) -> dict[str, Any]:
    result = await client.call_tool("session_search", arguments)
    text = "".join(block.text for block in result.content if isinstance(block, TextContent))
    if result.is_error:
        raise InstallError(text)
    reply: dict[str, Any] = json.loads(text)
    if not reply.get("success"):
        raise InstallError(reply.get("error", "the search failed"))
    return reply


def _cause(error: BaseException, timeout: float) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (
        f"no answer in {timeout:g} seconds" if isinstance(error, TimeoutError) else str(error) or repr(error)
    )
