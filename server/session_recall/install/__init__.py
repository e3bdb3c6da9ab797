"""Register the server with an MCP client by editing that client's own settings."""
