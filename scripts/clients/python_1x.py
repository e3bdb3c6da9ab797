"""Fast, then guided, with mcp 1.x. Arguments: a client's entry as JSON, and a query."""

import asyncio
import json
import sys
from typing import Any

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main(entry: dict[str, Any], query: str) -> None:
    transport = (
        streamable_http_client(entry["url"])
        if "url" in entry
        else stdio_client(StdioServerParameters(**entry))
    )
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()

        async def search(**arguments: Any) -> Any:
            result: Any = await session.call_tool("session_search", arguments)
            return json.loads(result.content[0].text)

        hit = (await search(query=query))["results"][0]
        read = await search(session_id=hit["session_id"], around_message_id=hit["match_message_id"])
        print(json.dumps([hit, read]))


asyncio.run(main(json.loads(sys.argv[1]), sys.argv[2]))
