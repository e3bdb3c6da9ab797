"""Names the process that holds the archive's write lock, for those that have to wait for it."""

import logging
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from msgspec import Struct

from session_recall.errors import UnwritableError

PATIENCE_SECONDS = 60
_RETRY_SECONDS = 0.02

# Asks the system who has a write lock on one byte of a file. It runs as another process, because closing
# the file here would release every lock that this process has on it.
_ASK_FOR_PID = """
import fcntl, struct, sys
byte = int(sys.argv[2])
layout, wanted, place = (
    ("hhqqi", (fcntl.F_RDLCK, 0, byte, 1, 0), 4) if sys.platform == "linux"
    else ("qqihh", (byte, 1, 0, fcntl.F_RDLCK, 0), 2)
)
with open(sys.argv[1], "rb") as file:
    answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(layout, *wanted) + bytes(8))
print(struct.unpack_from(layout, answer)[place])
"""
# The bytes that SQLite locks: to write to the log, and to have the file to itself, as when it closes.
# Newer versions hold only the "shared range" for that, and not the two bytes before it.
_LOG_LOCK, _FILE_LOCK = 120, 0x40000002
_WRITING_COMMANDS = (
    *("serve", "web", "sync", "add", "forget", "reindex", "export", "push", "hook"),
    *("search", "show", "browse", "timeline", "brief"),
)


class Holder(Struct, frozen=True):
    pid: int
    program: str
    is_suspended: bool


def holder_of(path: Path) -> Holder | None:
    """Return who is writing. None if nobody is, or it cannot be told, as on Windows or across containers."""
    if sys.platform == "win32":
        return None
    import psutil

    if not (pid := _locker(f"{path}-shm", _LOG_LOCK) or _locker(str(path), _FILE_LOCK)):
        return None
    try:
        process = psutil.Process(pid)
        program = _our_program(process.cmdline()) or process.name()
        return Holder(pid, program, process.status() == psutil.STATUS_STOPPED)
    except psutil.Error:
        return None


def _locker(file: str, byte: int) -> int:
    """Return the pid of the process that has locked the byte, or 0."""
    asking = [sys.executable, "-I", "-S", "-c", _ASK_FOR_PID, file, str(byte)]
    answer = subprocess.run(asking, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    return max(0, int(answer or 0))


def _our_program(words: list[str]) -> str | None:
    """Name our command without its arguments, which may hold what someone searched for."""
    if "session_recall.ingest.worker" in words:
        return "a session-recall server's background process"
    if not any("session-recall" in word.replace("_", "-") for word in words[:3]):
        return None
    return " ".join(["session-recall", *[word for word in words if word in _WRITING_COMMANDS][:1]])


class Wait:
    """One wait for the archive."""

    def __init__(self, path: Path, patience: float = PATIENCE_SECONDS) -> None:
        self._path = path
        self._deadline = time.monotonic() + patience
        self._announced: str | None = None

    def go_on(self) -> None:
        """Say who is waited for. Raise UnwritableError if it is suspended, or has taken too long."""
        holder = holder_of(self._path)
        name = f"process {holder.pid} ({holder.program})" if holder else "another process"
        if holder and holder.is_suspended:
            raise UnwritableError(
                f"The archive {self._path} is held by {name}, which is suspended. "
                f"Resume it, with `fg` in its terminal or `kill -CONT {holder.pid}`, or end it."
            )
        if time.monotonic() > self._deadline:
            raise UnwritableError(
                f"The archive {self._path} has been kept locked by {name}; try again when it ends."
            )
        if name != self._announced:
            logging.getLogger(__name__).info("Waiting for %s, which is writing to the archive.", name)
            self._announced = name


class PatientConnection(sqlite3.Connection):
    """A statement that meets a lock waits its turn, and says for whom."""

    path: Path

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        wait = None
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                is_busy = getattr(error, "sqlite_errorname", "") in ("SQLITE_BUSY", "SQLITE_BUSY_RECOVERY")
                if self.in_transaction or not is_busy:
                    raise
            wait = wait or Wait(self.path)
            wait.go_on()
            time.sleep(_RETRY_SECONDS)
