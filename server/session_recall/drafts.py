"""A file is written as a draft beside its place, so that no reader sees half of it."""

import sys
import time
from pathlib import Path

_WAITS_SECONDS = (0.01, 0.05, 0.2, 0.5)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename the draft over the file. Windows refuses while anyone reads either, so wait for them there."""
    for seconds in _WAITS_SECONDS if sys.platform == "win32" else ():
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(seconds)
    draft.replace(path)
