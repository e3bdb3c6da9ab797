"""Finds the Claude Code session that a call comes from."""

import heapq
from contextlib import suppress
from pathlib import Path

_TAIL_BYTES = 256 * 1024
_NEWER_TRANSCRIPTS_READ = 8


def claude_code_session(started_in: str, tool_use: str) -> str | None:
    """Return the id of the session whose transcript ends with this call, or None if that is unclear.

    After /clear or /resume, it is no longer the session that the server was started in.
    With --continue, the server is started under an id that never gets a transcript.
    """
    from session_recall.sources.formats.claude_code import ClaudeCode

    with suppress(OSError):
        projects = [project for root in ClaudeCode().roots() if root.is_dir() for project in root.iterdir()]
        first = next(filter(Path.is_file, (project / f"{started_in}.jsonl" for project in projects)), None)
        if first is None:
            return _session_with_call(_newest_transcripts(projects), tool_use) or started_in
        if not _ends_with_call(first, tool_use) and (
            newer := _newest_transcripts([first.parent], written_after=first.stat().st_mtime)
        ):
            return _session_with_call(newer, tool_use)
    return started_in


def _newest_transcripts(projects: list[Path], written_after: float = 0) -> list[Path]:
    """Return the few transcripts that were written last, the newest first."""
    paths = (path for project in projects for path in project.glob("*.jsonl") if path.is_file())
    written = {path: path.stat().st_mtime for path in paths}
    newer = (path for path in written if written[path] > written_after)
    return heapq.nlargest(_NEWER_TRANSCRIPTS_READ, newer, key=written.__getitem__)


def _session_with_call(transcripts: list[Path], tool_use: str) -> str | None:
    return next((path.stem for path in transcripts if _ends_with_call(path, tool_use)), None)


def _ends_with_call(transcript: Path, tool_use: str) -> bool:
    with transcript.open("rb") as file:
        file.seek(max(0, transcript.stat().st_size - _TAIL_BYTES))
        return f'"{tool_use}"'.encode() in file.read()
