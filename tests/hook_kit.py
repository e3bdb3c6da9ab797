"""Runs a hook as a client does: a process of its own, with the event on its standard input."""

import json
import subprocess
from pathlib import Path

from cli_kit import COMMAND, cli

# On Windows a client names its folder with a drive.
GATEWAY = str(Path("/code/gateway").absolute())


def run_hook(*words, sent):
    """Return what it printed. A hook always ends with status 0, and keeps stderr empty."""
    data = sent if isinstance(sent, bytes) else json.dumps(sent).encode()
    done = subprocess.run([*COMMAND, "hook", *map(str, words)], input=data, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def context(hook, *flags, session_id="live", cwd=GATEWAY, **fields):
    """Return the text that Claude Code would be given, with time enough for a busy machine."""
    printed = run_hook(
        hook, "--deadline", 100, *flags, sent={"session_id": session_id, "cwd": str(cwd), **fields}
    )
    return json.loads(printed)["hookSpecificOutput"]["additionalContext"] if printed else None


def failures():
    return [each["last_failure"] for each in cli("status", "--json").json["hooks"] if "last_failure" in each]
