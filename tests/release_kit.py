"""The release that wrote format 1, run from the repository's history."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

COMMIT = "c067a15"
_PROGRAM = """
import sqlite3, sys, unittest.mock
sys.modules["aiosqlite"] = unittest.mock.Mock()  # Only its searches use this, which we no longer install.
from session_recall.config import Config
from session_recall.ingest import upkeep

home, *openings = sys.argv[1:]
upkeep.sync(config := Config.load(home, semantic={"enabled": False}), None)
for text in openings:
    query = "SELECT session FROM messages WHERE instr(text, ?) = 1"
    upkeep.forget(config, sqlite3.connect(home + "/archive.db").execute(query, (text,)).fetchall()[0])
"""


class Release:
    def __init__(self, folder):
        """Skips the test where the history is missing, as in a shallow clone."""
        if not shutil.which("git"):
            pytest.skip("git is not on PATH")
        command = ["git", "-C", Path(__file__).parents[1], "archive", COMMIT, "server", "prompts", "skills"]
        if (found := subprocess.run(command, capture_output=True, check=False)).returncode:
            pytest.skip(f"the history of this checkout lacks {COMMIT}")
        with tarfile.open(fileobj=io.BytesIO(found.stdout)) as files:
            for member in filter(tarfile.TarInfo.isfile, files):
                name = member.name.removeprefix("server/").removeprefix("session_recall/")
                (path := folder / "session_recall" / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files.extractfile(member).read())
        self.folder = folder

    def sync(self, archive, *, forget=()):
        """Sync as the archive's config.yaml says, then forget the sessions with messages that begin so."""
        command = [sys.executable, "-c", _PROGRAM, archive.home, *forget]
        subprocess.run(command, env={**os.environ, "PYTHONPATH": str(self.folder)}, check=True)
        assert archive.rows("PRAGMA user_version") == [(1,)]
