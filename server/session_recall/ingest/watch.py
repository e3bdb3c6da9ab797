"""Keeps the archive current: file events where the system gives them, and slow scans regardless."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

import watchfiles

from session_recall.ingest import servers
from session_recall.ingest.places import Place
from session_recall.ingest.servers import Named, Server
from session_recall.ingest.settings import Settings
from session_recall.ingest.sync import Files, Sync
from session_recall.sources import SOURCES
from session_recall.stores.sqlite.write.writer import Writer

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
# A scan rests this many times as long as it ran. Scans find what events miss, as on network mounts.
_IDLE_SCAN_REST = 500
_URGENT_REST = 10
_SHORTEST_RECONCILE_REST = 5.0
# Live sessions are checked every tick, so that they stay current even where no event comes.
_LIVE_FILES = 8


class Watcher:
    """`pulse` is called at every sign of life, with the places that the last scan looked in."""

    def __init__(
        self, settings: Settings, writer: Writer, pulse: Callable[[frozenset[Named] | None], None]
    ) -> None:
        self._settings = settings
        self._config = settings.in_force()
        self._writer = writer
        self._pulse = pulse
        self._places: list[Place] = []
        self._followed: list[tuple[str, str]] = []
        self._named: frozenset[Named] | None = None
        self._absent: list[str] = []
        self._folders: set[Path] = set()
        self._files: dict[str, str | None] = {}
        self._owners: dict[str, list[str]] = {}
        self._live: list[str] = []
        self._reported: set[tuple[str, str]] = set()
        self._scanned_at = self._scan_cost = self._reconcile_at = 0.0
        self._wants_scan = self._wants_reconcile = False

    def run(self) -> None:
        self._scan(quick=False)
        while True:
            # Something may change before the watch is in place.
            folders, self._wants_scan = self._folders, True
            for changed in _changes(folders):
                self._tick(changed)
                if self._folders != folders:
                    break

    def _tick(self, changed: set[str]) -> None:
        self._pulse(self._named)
        running = servers.running(self._config.home)
        if (config := self._settings.in_force(running)) != self._config:
            self._config, self._wants_scan = config, True
        due = {path: self._files[path] for path in self._live if path in self._files}
        for path in changed:
            due.update(self._affected_by(path))
        self._read(due, quick=True)
        self._wants_scan |= self._writer.origins.places() != self._followed
        # A place that does not exist yet raises no event when it comes.
        self._wants_scan |= any(map(os.path.exists, self._absent))
        rest = self._scan_cost * (_URGENT_REST if self._wants_scan else _IDLE_SCAN_REST)
        is_due = time.monotonic() - self._scanned_at >= max(_TICK_SECONDS, rest)
        if is_due or self._named_by(running) != self._named:
            self._scan(quick=True)
        if self._wants_reconcile and time.monotonic() >= self._reconcile_at:
            self._reconcile()

    def _named_by(self, running: list[Server]) -> frozenset[Named]:
        return servers.places_named(running, discover=self._config.discover) | self._own_places

    @cached_property
    def _own_places(self) -> frozenset[Named]:
        return servers.places_of(self._config)

    def _sync(self) -> Sync:
        return Sync(self._settings, self._writer, lambda *_: self._pulse(self._named), patient=True)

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
        named = self._named_by(servers.running(self._config.home))
        paths = {path for path, _ in named}.union(str(place.path) for place in self._places)
        self._absent = list(filterfalse(os.path.exists, paths))
        sync = self._sync()
        files = sync.everything(quick=quick)
        self._note({path: source for path, source in files.items() if path not in self._files})
        self._files = dict(files)
        self._places = sync.outcome.places
        self._followed = self._writer.origins.places()
        self._folders = {place.path for place in self._places if os.path.isdir(place.path)}  # noqa: PTH112
        self._finish(sync)
        # Another process may have made a quick pass and left the thorough one.
        self._wants_reconcile |= bool(self._writer.origins.unreconciled())
        if not sync.outcome.files_tried:
            self._scan_cost = sync.outcome.scan_seconds
        self._scanned_at, self._wants_scan = time.monotonic(), False
        self._named = named
        self._pulse(named)

    def _read(self, files: Files, *, quick: bool) -> None:
        if files:
            sync = self._sync()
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
