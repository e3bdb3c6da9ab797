"""Keeps the archive current: file events where the system gives them, and slow scans regardless."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import watchfiles

from session_recall.archive.writer import Writer
from session_recall.config import Config
from session_recall.errors import ConfigError
from session_recall.ingest.places import Place, all_places
from session_recall.ingest.sync import Files, Sync
from session_recall.sources import SOURCES

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
# A job rests this many times as long as it ran. Scans find what events miss, as on network mounts.
_IDLE_SCAN_REST = 500
_URGENT_REST = 10
_SHORTEST_RECONCILE_REST = 5.0
# Live sessions are checked every tick, so that they stay current even where no event comes.
_LIVE_FILES = 8
# The settings that decide what is stored follow config.yaml, since the leader may be any client's server.
_FOLLOWED_SETTINGS = ("exclude", "keep_deleted", "redact")


class Settings:
    """A server's settings, with the changes made to config.yaml since it started."""

    def __init__(self, config: Config) -> None:
        self._config = self._on_file = config
        self._text: bytes | None = None
        self._reload(adopt=False)

    def current(self) -> Config:
        self._reload(adopt=True)
        return self._config

    def _reload(self, *, adopt: bool) -> None:
        try:
            text = (self._config.home / "config.yaml").read_bytes()
        except OSError:
            text = b""
        # An editor may empty the file for a moment as it saves.
        if text == self._text or (adopt and not text):
            return
        self._text = text
        try:
            before, self._on_file = self._on_file, Config.load(self._config.home)
        except ConfigError as error:
            log.warning("The changed settings are ignored: %s", error)
            return
        now = {name: getattr(self._on_file, name) for name in _FOLLOWED_SETTINGS}
        changes = {name: value for name, value in now.items() if value != getattr(before, name)}
        if adopt and changes:
            self._config = self._config.model_copy(update=changes)


class Watcher:
    def __init__(self, settings: Settings, writer: Writer) -> None:
        self._config = settings.current()
        self._writer = writer
        self._settings = settings
        self._places: list[Place] = []
        self._followed: list[tuple[str, str]] = []
        self._folders: set[Path] = set()
        self._files: dict[str, str | None] = {}
        self._owners: dict[str, list[str]] = {}
        self._live: list[str] = []
        self._reported: set[tuple[str, str]] = set()
        self._scanned_at = self._scan_cost = self._reconcile_at = 0.0
        self._wants_scan = self._wants_reconcile = False

    def run(self, caught_up: Callable[[], None]) -> None:
        self._scan(quick=False)
        caught_up()
        while True:
            # Something may change before the watch is in place.
            folders, self._wants_scan = self._folders, True
            for changed in _changes(folders):
                self._tick(changed)
                if self._folders != folders:
                    break

    def _tick(self, changed: set[str]) -> None:
        if (config := self._settings.current()) is not self._config:
            self._config, self._wants_scan = config, True
        due = {path: self._files[path] for path in self._live if path in self._files}
        for path in changed:
            due.update(self._affected_by(path))
        self._read(due, quick=True)
        self._wants_scan |= self._writer.origins.places() != self._followed
        rest = self._scan_cost * (_URGENT_REST if self._wants_scan else _IDLE_SCAN_REST)
        if time.monotonic() - self._scanned_at >= max(_TICK_SECONDS, rest):
            self._scan(quick=True)
        if self._wants_reconcile and time.monotonic() >= self._reconcile_at:
            self._reconcile()

    def _affected_by(self, path: str) -> Files:
        file = Path(path)
        if path not in self._files and path not in self._owners:
            if file.is_dir():
                # It may have come with files in it, which raise no event of their own.
                self._wants_scan = True
            elif place := next((place for place in self._places if place.holds(file)), None):
                self._note({path: place.source})
        elif path in self._files and not file.exists():
            self._wants_scan = True
        return {
            name: self._files[name] for name in (path, *self._owners.get(path, ())) if name in self._files
        }

    def _note(self, files: Files) -> None:
        known = self._writer.origins.known([path for path, source in files.items() if source is None])
        for path, name in files.items():
            source = SOURCES.get(name or (path in known and known[path].source) or "")
            for companion in source.companions(Path(path)) if source else ():
                self._owners.setdefault(str(companion), []).append(path)
        self._files.update(files)

    def _scan(self, *, quick: bool) -> None:
        started = time.process_time()
        sync = Sync(self._config, self._writer, patient=True)
        files = sync.everything(quick=quick)
        self._note({path: source for path, source in files.items() if path not in self._files})
        self._files = dict(files)
        self._places = all_places(self._config, self._writer)
        self._followed = self._writer.origins.places()
        self._folders = {place.path for place in self._places if place.path.is_dir()}
        self._finish(sync)
        # Another process may have made a quick pass and left the thorough one.
        self._wants_reconcile |= bool(self._writer.origins.unreconciled())
        if not sync.outcome.files_tried:
            self._scan_cost = time.process_time() - started
        self._scanned_at, self._wants_scan = time.monotonic(), False

    def _read(self, files: Files, *, quick: bool) -> None:
        if files:
            sync = Sync(self._config, self._writer, patient=True)
            sync.only(files, quick=quick)
            self._finish(sync)

    def _reconcile(self) -> None:
        started = time.monotonic()
        self._read(
            {path: self._files[path] for path in self._writer.origins.unreconciled() if path in self._files},
            quick=False,
        )
        self._reconcile_at = time.monotonic() + max(
            _SHORTEST_RECONCILE_REST, (time.monotonic() - started) * _URGENT_REST
        )
        self._wants_reconcile = False

    def _finish(self, sync: Sync) -> None:
        added_files = [path for place in self._places if (path := str(place.path)) in self._files]
        recent = list(dict.fromkeys([*sync.outcome.read[:_LIVE_FILES], *self._live]))
        self._live = list(dict.fromkeys(recent[:_LIVE_FILES] + added_files[:100]))
        self._wants_reconcile |= sync.outcome.unreconciled
        for problem in sync.outcome.problems.items() - self._reported:
            log.warning("%s: %s", *problem)
            self._reported.add(problem)


def _changes(folders: set[Path]) -> Iterator[set[str]]:
    """The paths that changed, at least once a tick."""
    try:
        if folders:
            for events in watchfiles.watch(
                *folders,
                watch_filter=None,
                debounce=400,
                step=100,
                rust_timeout=int(_TICK_SECONDS * 1000),
                yield_on_timeout=True,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                yield {path for _, path in events}
    except (OSError, RuntimeError) as error:
        log.warning("No file events (%s); scanning instead.", error)
    while True:
        time.sleep(_TICK_SECONDS)
        yield set()
