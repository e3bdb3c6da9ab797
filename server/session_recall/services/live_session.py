"""Finds the Claude Code session that a call comes from."""

from contextlib import suppress
from pathlib import Path

_TAIL_BYTES = 256 * 1024
_NEWER_TRANSCRIPTS_READ = 8


def claude_code_session(started_in: str, tool_use: str) -> str | None:
    """Return the id of the session whose transcript ends with this call, or None if that is unclear.

    After /clear or /resume, it is no longer the session that the server was started in.
    """
    from session_recall.sources.formats.claude_code import ClaudeCode

    with suppress(OSError):
        projects = (project for root in ClaudeCode().roots() if root.is_dir() for project in root.iterdir())
        first = next(filter(Path.is_file, (project / f"{started_in}.jsonl" for project in projects)), None)
        if first and not _ends_with_call(first, tool_use):
            written = {
                path: path.stat().st_mtime for path in filter(Path.is_file, first.parent.glob("*.jsonl"))
            }
            if newer := [path for path in written if written[path] > written[first]]:
                newest = sorted(newer, key=written.__getitem__)[-_NEWER_TRANSCRIPTS_READ:]
                return next((path.stem for path in newest if _ends_with_call(path, tool_use)), None)
    return started_in


def _ends_with_call(transcript: Path, tool_use: str) -> bool:
    with transcript.open("rb") as file:
        file.seek(max(0, transcript.stat().st_size - _TAIL_BYTES))
        return f'"{tool_use}"'.encode() in file.read()
