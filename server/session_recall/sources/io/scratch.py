"""A private temporary folder for unmasked text, which is removed however this process ends."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "session-recall-unpacked-"
# We keep its stdin open, and the system closes that however we die.
_REMOVER = """
import shutil, signal, sys
for stop in (signal.SIGINT, signal.SIGTERM):
    signal.signal(stop, signal.SIG_IGN)
print(flush=True)
sys.stdin.read()
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    from filelock import FileLock  # Slow to import, and needed only for a zip.

    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        folder = Path(name)
        _remove_abandoned(beside=folder)
        command, pipe = [sys.executable, "-I", "-S", "-c", _REMOVER, name], subprocess.PIPE
        # In a session of its own, it outlives a signal to our whole process group.
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as remover:
            assert remover.stdout
            try:
                remover.stdout.readline()
                with FileLock(folder / "lock"):
                    (folder / "files").mkdir()
                    yield folder / "files"
                    shutil.rmtree(folder / "files")
            finally:
                remover.kill()


def _remove_abandoned(beside: Path) -> None:
    """After a power cut no remover has run. A folder that is in use has its lock held."""
    from filelock import FileLock

    for files in beside.parent.glob(f"{_PREFIX}*/files"):
        folder = files.parent
        with suppress(OSError):  # as when the lock is held
            if folder.lstat().st_uid == beside.stat().st_uid:
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(files)
                shutil.rmtree(folder)
