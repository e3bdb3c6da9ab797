"""Who is calling, and from inside which conversation."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mcp.server.context import ServerRequestContext

if TYPE_CHECKING:
    from session_recall.modes.call import Caller

_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "HERMES_SESSION_ID")
# Codex's sub-threads share the root's `session_id`, so the thread comes first.
_SESSION_KEYS = (
    ("threadId",),
    ("x-codex-turn-metadata", "thread_id"),
    ("x-codex-turn-metadata", "session_id"),
    ("vscode.conversationId",),
)


def caller_of(context: ServerRequestContext[Any, Any]) -> "Caller":
    from session_recall.modes.call import Caller

    named = _session_in(context.meta or {})
    if context.request is None:
        # Only over stdio is our environment the client's doing.
        inherited = next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), None)
        return Caller("stdio", named or inherited)
    return Caller(_http_client(context, named), named)


def _session_in(meta: Mapping[str, Any]) -> str | None:
    for path in _SESSION_KEYS:
        value: Any = meta
        for key in path:
            value = value.get(key) if isinstance(value, Mapping) else None
        if value and isinstance(value, str):
            return value
    return None


def _http_client(context: ServerRequestContext[Any, Any], conversation: str | None) -> str:
    """The stateless protocol has no session id: there a client is its address, name and conversation."""
    request = context.request
    assert request
    if session := request.headers.get("mcp-session-id"):
        return str(session)
    params = context.session.client_params
    name = params.client_info.name if params and params.client_info else None
    return repr((request.client and request.client.host, name, conversation))
