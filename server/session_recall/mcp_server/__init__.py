"""The MCP server: a thin layer over `Recall`."""

from session_recall.mcp_server.http import serve_http
from session_recall.mcp_server.stdio import serve_stdio

__all__ = ["serve_http", "serve_stdio"]
