"""The roll of running servers, in the folder `servers` beside the archive.

Each holds a lock for as long as it lives, and keeps a note of its settings and its work. The note's time
is its heartbeat: a suspended server keeps its lock, but not its beat.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from session_recall.config import Config
from session_recall.stores.sqlite import access
from session_recall.stores.sqlite.schema import MIGRATIONS

BEAT_SECONDS = 0.5
SUSPENDED_AFTER_SECONDS = 2.5
# A note is written over in place, and has room to grow, so that it can still be changed on a full disk.
_SPARE_BYTES = 2048
_READ_ATTEMPTS = 3

Named = tuple[str, str]
"""A place's path, and its source or "" for one of `paths`."""


class Server(msgspec.Struct, kw_only=True):
    """What a server tells the others. The defaults are the cautious ones, for a note that cannot be read."""

    name: str = ""
    """Sorts by the time of starting."""
    pid: int = 0
    archive_format: int = 0
    """The latest that its release can write. Releases up to format 3 do not say."""
    keep_deleted: bool | None = True
    """None, here and in `redact`, leaves it to config.yaml."""
    redact: bool | None = True
    exclude: dict[str, tuple[str, ...]] = {}
    discover: bool = True
    places: frozenset[Named] = frozenset()
    offers: tuple[str, ...] = ()
    """The duties that it could lead."""
    leads: tuple[str, ...] = ()
    scanned: frozenset[Named] | None = None
    """If it leads the watching, the places that it has caught up with."""
    hindrance: str | None = None
    """If it leads the watching, what holds that up."""
    is_awake: bool = True


def watching(*, discover: bool) -> str:
    """Return the name of the duty. A server without `discover` must not have its own default folders read."""
    return "watch" if discover else "watch added places"


def leader(running: list[Server], duty: str) -> Server | None:
    """Return the oldest server that is awake and leads the duty, or failing that the oldest that could."""
    able = [
        server
        for server in running
        if server.is_awake and duty in server.offers and server.archive_format >= len(MIGRATIONS)
    ]
    return min(able, key=lambda server: (duty not in server.leads, server.name), default=None)


def places_of(config: Config) -> frozenset[Named]:
    """Return the places that this process's settings and variables name, existing or not."""
    from session_recall.sources import SOURCES

    sources = SOURCES.values() if config.discover else ()
    roots = [(str(root.absolute()), source.name) for source in sources for root in source.roots()]
    added = [(os.path.realpath(os.path.expanduser(path)), "") for path in config.paths]  # noqa: PTH111
    return frozenset(
        place for place in roots + added if place[0] == place[0].encode(errors="replace").decode()
    )


def places_named(servers: Iterable[Server], *, discover: bool) -> frozenset[Named]:
    return frozenset(place for server in servers if server.discover == discover for place in server.places)


def running(home: Path, *, exactly: bool = False) -> list[Server]:
    """Return the servers that live, oldest first, and clear away what the dead ones left.

    Trying a lock is slow, so unless asked `exactly`, a server counts as alive until it misses a beat.
    """
    servers = []
    with suppress(OSError):
        for name in sorted(os.listdir(home / "servers")):  # noqa: PTH208
            if name.endswith(".note") and (server := _read(home / "servers" / name, exactly)):
                servers.append(server)
    return servers


def _read(note: Path, exactly: bool) -> Server | None:
    try:
        silence = abs(time.time() - note.stat().st_mtime)
        if (exactly or silence > 1.5 * BEAT_SECONDS) and not _is_held(note):
            return None
        server = Server()
        for _ in range(_READ_ATTEMPTS):
            with suppress(msgspec.DecodeError):  # It is being written.
                server = msgspec.json.decode(note.read_bytes(), type=Server)
                break
    except OSError:
        return None
    server.name, server.is_awake = note.stem, silence < SUSPENDED_AFTER_SECONDS
    return server


def _is_held(note: Path) -> bool:
    from filelock import FileLock, Timeout  # Slow to import, and needed only once a server runs.

    lock = note.with_suffix(".lock")
    try:
        with FileLock(lock, mode=0o600, blocking=False):
            note.unlink(missing_ok=True)
    except Timeout:
        return True
    lock.unlink(missing_ok=True)
    return False


class Seat:
    """One server's place on the roll."""

    def __init__(self, home: Path, name: str) -> None:
        from filelock import FileLock

        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "servers").mkdir(mode=0o700, exist_ok=True)
        # Not named .json, since an added folder may hold the data folder.
        self._note = home / "servers" / f"{name}.note"
        self._lock_path = self._note.with_suffix(".lock")
        self._lock = FileLock(self._lock_path, mode=0o600, thread_local=False)
        self._lock.acquire(timeout=SUSPENDED_AFTER_SECONDS)
        self._identity = access.identity(self._lock_path)
        self._written = b""

    def is_lost(self) -> bool:
        """Return whether the folder was deleted or replaced."""
        return access.identity(self._lock_path) != self._identity

    def beat(self, server: Server) -> None:
        text = msgspec.json.encode(server)
        if text == self._written:
            os.utime(self._note)
            return
        with os.fdopen(os.open(self._note, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0) as note:
            size = os.fstat(note.fileno()).st_size
            note.write(text.ljust(size if len(text) <= size else 2 * len(text) + _SPARE_BYTES))
        self._written = text

    def leave(self) -> None:
        with suppress(OSError):
            self._note.unlink(missing_ok=True)
        self._lock.release()
        with suppress(OSError):
            self._lock_path.unlink(missing_ok=True)
