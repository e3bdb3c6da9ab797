"""Small files beside the archive: how each hook last ran, and what each conversation has been told.

They hold times, causes and ids, and no text of any conversation.
"""

import json
import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from session_recall.drafts import put_in_place

_TOLD_KEPT_SECONDS = 90 * 86_400


class Span(NamedTuple):
    """A stretch of a message."""

    message: int
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.message == other.message and self.start < other.end and other.start < self.end


class Run(NamedTuple):
    """The last run of a hook under one client, with its last failure if it has had one."""

    hook: str
    client: str | None
    ran_at: float
    failure: str | None = None
    failed_at: float | None = None


def note_run(home: Path, hook: str, client: str | None, failure: str | None) -> None:
    file, now = home / "hooks" / f"{hook}.{client or 'unknown'}.json", time.time()
    run = (_run(file) or Run(hook, client, now))._replace(ran_at=now)
    _write(file, (run._replace(failure=failure, failed_at=now) if failure else run)._asdict())


def runs(home: Path) -> list[Run]:
    return list(filter(None, map(_run, sorted((home / "hooks").glob("*.json")))))


def _run(file: Path) -> Run | None:
    content = _read(file) or {}
    return Run(*map(content.__getitem__, Run._fields)) if content.keys() >= set(Run._fields) else None


def told(home: Path, session_id: str) -> list[Span]:
    return [Span(*span) for span in (_read(_told_file(home, session_id)) or {}).get("spans", ())]


def note_told(home: Path, session_id: str, spans: list[Span]) -> None:
    file = _told_file(home, session_id)
    _write(file, {"spans": [*told(home, session_id), *spans]})
    for other in file.parent.glob("*.told"):
        with suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - _TOLD_KEPT_SECONDS:
                other.unlink()


def _told_file(home: Path, session_id: str) -> Path:
    return home / "hooks" / f"{zlib.crc32(session_id.encode(errors='replace')):08x}.told"


def _read(file: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None


def _write(file: Path, content: dict[str, Any]) -> None:
    for folder in (file.parent.parent, file.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(json.dumps(content), "utf-8")
    put_in_place(draft, file)
