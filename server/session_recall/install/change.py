"""A change to one of the user's files: shown first, then made whole or not at all."""

import contextlib
import difflib
import os
import stat
import sys
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from session_recall.drafts import put_in_place
from session_recall.home import default_home
from session_recall.services.masking import printable

_LONGEST_LINE_SHOWN = 300


@dataclass(frozen=True)
class Change:
    """`None` stands for a file that does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None
    needs_backup: bool = True

    def diff(self) -> list[str]:
        """The lines that differ. Other servers' keys sit next to our entry, so secrets are masked."""
        before, after = ((data or b"").decode("utf-8-sig", "replace") for data in (self.before, self.after))
        lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm=""))[2:]
        # The dot keeps a line's indentation from being stripped.
        return [printable(f".{line}")[1:_LONGEST_LINE_SHOWN] for line in lines]

    def apply(self) -> Path | None:
        """Make the change and return where the old content was saved."""
        backup = self._back_up(self.before) if self.before is not None and self.needs_backup else None
        if self.after is None:
            self.path.unlink()
        else:
            # Write through a link, so that a dotfiles repository stays in charge of the file.
            _replace(self.path.resolve(), self.after)
        return backup

    def _back_up(self, content: bytes) -> Path:
        prefix = f"{self.path.name}.{datetime.now():%Y%m%d-%H%M%S}-"
        folder = self.path.parent
        if any((above / ".git").exists() for above in (folder.resolve(), *folder.resolve().parents)):
            # The file may hold keys, and the rule that has git ignore it would not cover a copy.
            default_home().mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder := default_home() / "backups").mkdir(mode=0o700, exist_ok=True)
        descriptor, name = tempfile.mkstemp(".bak", prefix, folder)
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        return Path(name)


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(".tmp", f".{path.name}.", path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            _copy_access(path.stat(), draft)
        put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(original: os.stat_result, draft: Path) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(PermissionError):
            os.chown(draft, original.st_uid, original.st_gid)
    draft.chmod(stat.S_IMODE(original.st_mode))
