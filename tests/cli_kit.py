"""Runs the command, in this process or as a real one, and writes histories for it to read."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from session_recall.cli import main
from session_recall.model.transcript import Message, Session
from session_recall.sources.formats.own_export import lines

COMMAND = (sys.executable, "-m", "session_recall")
MAY_2025 = 1_747_310_400


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def cli(*words, typed=None):
    """`typed` is what the user answers at a terminal; without it there is none."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n", write_through=True) for _ in range(2))
    stdin = io.StringIO() if typed is None else Terminal(typed)
    with (
        patch.object(sys, "argv", ["session-recall", *map(str, words)]),
        patch.object(sys, "stdin", stdin),
        patch("logging.basicConfig"),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ending:
            code = ending.code or 0
    return Ran(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def process(*words, encoding="utf-8", **variables):
    done = subprocess.run(
        [*COMMAND, *map(str, words)],
        env={**os.environ, "PYTHONIOENCODING": encoding, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding=encoding,
        timeout=60,
    )
    return Ran(done.returncode, done.stdout, done.stderr)


def chat(session_id, *texts, at=MAY_2025, agent="codex", **fields):
    """A session in which the user and the assistant take turns."""
    messages = [Message(("user", "assistant")[n % 2], text, at + n) for n, text in enumerate(texts)]
    return Session(session_id, agent, messages, **fields)


def write_history(file, *sessions):
    file.write_bytes(b"".join(line for session in sessions for line in lines(session)))
    return file


def archived(folder, *sessions):
    file = write_history(folder / "history.jsonl", *sessions)
    assert cli("add", file).code == 0
    return file


def data_folder():
    return Path(os.environ["SESSION_RECALL_HOME"])


def session_ids():
    return {each["session_id"] for each in cli("browse", "--json", "--limit", 50).json["results"]}
