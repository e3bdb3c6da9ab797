"""Who is calling, and from inside which conversation."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

from mcp.server.context import ServerRequestContext

from session_recall.model.caller import Caller
from session_recall.services.live_session import claude_code_session

# Codex's sub-threads share the root's `session_id`, so the thread comes first.
_SESSION_KEYS = (
    ("threadId",),
    ("x-codex-turn-metadata", "thread_id"),
    ("x-codex-turn-metadata", "session_id"),
    ("vscode.conversationId",),
)


async def caller_of(context: ServerRequestContext[Any, Any]) -> Caller:
    meta = context.meta or {}
    named = next(filter(None, (_text_at(meta, path) for path in _SESSION_KEYS)), None)
    if request := context.request:
        # The stateless protocol has no sessions; a conversation, or else a connection, is the nearest thing.
        return Caller(request.headers.get("mcp-session-id") or named or str(request.client), named, None)
    # Only over stdio is our environment the client's doing.
    inherited = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    if inherited and not named and (tool_use := _text_at(meta, ("claudecode/toolUseId",))):
        inherited = await asyncio.to_thread(claude_code_session, inherited, tool_use)
    return Caller("stdio", named or inherited)


def _text_at(value: Any, path: tuple[str, ...]) -> str | None:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, str) else None
