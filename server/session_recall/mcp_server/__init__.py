"""The MCP server: a thin layer over `Recall`."""

from session_recall.mcp_server.lean import models_built_on_use

with models_built_on_use():
    from session_recall.mcp_server.http import serve_http
    from session_recall.mcp_server.stdio import serve_stdio

__all__ = ["serve_http", "serve_stdio"]
