"""Fast, then guided, through Hermes's tool registry. Arguments: a client's entry as JSON, and a query."""

import json
import sys
from typing import Any

from tools import mcp_tool
from tools.registry import registry


def search(**arguments: Any) -> Any:
    return json.loads(json.loads(registry.dispatch("mcp__recall__session_search", arguments))["result"])


try:
    mcp_tool.register_mcp_servers({"recall": json.loads(sys.argv[1])})
    hit = search(query=sys.argv[2])["results"][0]
    print(json.dumps([hit, search(session_id=hit["session_id"], around_message_id=hit["match_message_id"])]))
finally:
    mcp_tool.shutdown_mcp_servers()
