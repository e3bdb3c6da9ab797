"""Claude Desktop's local agent sessions: Claude Code transcripts, with details in a file above them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from session_recall.model.transcript import Session
from session_recall.sources.formats.claude_code import ClaudeCode
from session_recall.sources.io.fields import items, label
from session_recall.sources.io.jsonfiles import sidecar
from session_recall.sources.io.log import Log
from session_recall.sources.io.places import app_data, local_app_data
from session_recall.sources.io.probe import Probe

_SESSIONS = "Claude/local-agent-mode-sessions"


class ClaudeDesktop(ClaudeCode):
    name = "claude-desktop"
    patterns = tuple(
        f"*/*/{folder}/.claude/projects/{pattern}"
        for folder in ("local_*", "agent/local_*")
        for pattern in ClaudeCode.patterns
    )
    accompanied = ""

    def roots(self) -> Sequence[Path]:
        packages = (package for folder in local_app_data() for package in folder.glob("Packages/Claude_*"))
        return [app_data() / _SESSIONS, *(package / "LocalCache/Roaming" / _SESSIONS for package in packages)]

    def companions(self, path: Path) -> Sequence[Path]:
        return [*super().companions(path), *_details_file(path)]

    def recognises(self, probe: Probe) -> bool:
        return bool(_details_file(probe.path)) and super().recognises(probe)

    def sessions(self, log: Log) -> Iterator[Session]:
        details = next(map(sidecar, _details_file(log.path)), {})
        for session in super().sessions(log):
            # The transcript's own folder is a path inside a virtual machine.
            session.project = label(*items(details.get("userSelectedFolders"))) or session.project
            session.resume = None
            if session.relation != "subagent":
                session.title = label(details.get("title")) or session.title
                session.source = "desktop"
            yield session


def _details_file(path: Path) -> list[Path]:
    return [
        folder.parent.with_name(f"{folder.parent.name}.json")
        for folder in path.parents
        if folder.name == ".claude" and folder.parent.name.startswith("local_")
    ]
