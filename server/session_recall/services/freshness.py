"""Whether the archive may lack something that is on disk, and why."""

import shutil
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from session_recall.config import Config
from session_recall.ingest import servers
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.read.reader import Snapshot
from session_recall.stores.sqlite.read.report import closed_folders_key
from session_recall.text.wording import hint

if TYPE_CHECKING:
    from session_recall.ingest.leading import Member

# What a command says just after its own sync does not depend on any server.
_FRESH_SECONDS = 5
_LEAST_FREE_BYTES = 200_000


class State(NamedTuple):
    is_behind: bool = False
    """The watcher has yet to catch up."""
    hindrance: str | None = None
    """Why new messages do not reach the archive."""


class Freshness:
    """A server knows the answer from its heartbeat. Any other process looks at the roll, at most once a beat."""

    def __init__(self, config: Config) -> None:
        self.member: Member | None = None
        self._config = config
        self._duty = servers.watching(discover=config.discover)
        self._state = State()
        self._valid_until = 0.0

    def is_watched(self) -> bool:
        """Return whether a running server keeps the archive current, for all of this process's places."""
        running = servers.running(self._config.home, exactly=True)
        watcher = servers.leader(running, self._duty)
        named = servers.places_named(running, discover=self._config.discover)
        return bool(watcher and not watcher.hindrance and servers.places_of(self._config) <= named)

    def note_sync(self) -> None:
        self._state, self._valid_until = State(), time.monotonic() + _FRESH_SECONDS

    def state(self) -> State:
        if self.member:
            is_behind = self.member.is_behind
            return State(is_behind, self.member.hindrance or (self._full_disk() if is_behind else None))
        if time.monotonic() > self._valid_until:
            self._state, self._valid_until = self._look(), time.monotonic() + servers.BEAT_SECONDS
        return self._state

    def closed_folders(self, snapshot: Snapshot) -> str | None:
        """Say what the last sync could not list. A path can name a project, so none is given."""
        if not (causes := (snapshot.meta.get(closed_folders_key(self._config)) or "").splitlines()):
            return None
        folders = "1 folder" if len(causes) == 1 else f"{len(causes)} folders"
        return hint("closed_folders", folders=folders, causes=", ".join(dict.fromkeys(causes)))

    def _look(self) -> State:
        home = self._config.home
        if database.is_read_only(home):
            return State(hindrance=str(database.read_only(database.archive_path(home))))
        running = servers.running(home)
        if watcher := servers.leader(running, self._duty):
            return State(watcher.scanned is None and not watcher.hindrance, watcher.hindrance)
        if suspended := next((server for server in running if self._duty in server.leads), None):
            return State(hindrance=hint("leader_suspended", pid=suspended.pid))
        return State(hindrance=self._full_disk())

    def _full_disk(self) -> str | None:
        with suppress(OSError):
            if shutil.disk_usage(self._config.home).free < _LEAST_FREE_BYTES:
                return hint("disk_full")
        return None
