"""Where the data folder is. A hook with nothing to say needs it, but none of the settings."""

import os
from pathlib import Path

import platformdirs


def default_home() -> Path:
    named = os.environ.get("SESSION_RECALL_HOME")
    return Path(named).expanduser() if named else platformdirs.user_data_path("session-recall", False)
