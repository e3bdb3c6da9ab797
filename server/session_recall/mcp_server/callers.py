"""Who is calling, and from inside which conversation."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp.server.context import ServerRequestContext

if TYPE_CHECKING:
    from session_recall.modes.call import Caller

# Codex's sub-threads share the root's `session_id`, so the thread comes first.
_SESSION_KEYS = (
    ("threadId",),
    ("x-codex-turn-metadata", "thread_id"),
    ("x-codex-turn-metadata", "session_id"),
    ("vscode.conversationId",),
)
_TAIL_BYTES = 256 * 1024
_NEWER_TRANSCRIPTS_READ = 8


async def caller_of(context: ServerRequestContext[Any, Any]) -> "Caller":
    from session_recall.modes.call import Caller

    meta = context.meta or {}
    named = next(filter(None, (_text_at(meta, path) for path in _SESSION_KEYS)), None)
    if request := context.request:
        # The stateless protocol has no sessions; a conversation, or else a connection, is the nearest thing.
        return Caller(request.headers.get("mcp-session-id") or named or str(request.client), named)
    # Only over stdio is our environment the client's doing.
    inherited = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    if inherited and not named and (tool_use := _text_at(meta, ("claudecode/toolUseId",))):
        inherited = await asyncio.to_thread(_claude_code_session, inherited, tool_use)
    return Caller("stdio", named or inherited)


def _text_at(value: Any, path: tuple[str, ...]) -> str | None:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, str) else None


def _claude_code_session(started_in: str, tool_use: str) -> str | None:
    """After /clear or /resume the variable names a session that has left the context and must be found.

    The live one is the transcript, beside that one, which holds this call. In doubt, none is hidden.
    """
    from session_recall.sources.claude_code import ClaudeCode

    with suppress(OSError):
        projects = (project for root in ClaudeCode().roots() if root.is_dir() for project in root.iterdir())
        first = next(filter(Path.is_file, (project / f"{started_in}.jsonl" for project in projects)), None)
        if first and not _ends_with_call(first, tool_use):
            written = {path: path.stat().st_mtime for path in first.parent.glob("*.jsonl")}
            if newer := [path for path in written if written[path] > written[first]]:
                newest = sorted(newer, key=written.__getitem__)[-_NEWER_TRANSCRIPTS_READ:]
                return next((path.stem for path in newest if _ends_with_call(path, tool_use)), None)
    return started_in


def _ends_with_call(transcript: Path, tool_use: str) -> bool:
    with transcript.open("rb") as file:
        file.seek(max(0, transcript.stat().st_size - _TAIL_BYTES))
        return f'"{tool_use}"'.encode() in file.read()
