"""Brings the archive up to date with the files that changed, newest first."""

import os
import time
from collections import Counter
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from session_recall.config import Config
from session_recall.ingest import servers
from session_recall.ingest.pipeline import prepared_elsewhere
from session_recall.ingest.places import Listing, Place, all_places, is_archive, project_files
from session_recall.ingest.prepare import Delivery, PendingFile, batches, stamp_of
from session_recall.ingest.remask import mask_stored
from session_recall.ingest.settings import Settings
from session_recall.model.filters import selects
from session_recall.model.reports import Progress
from session_recall.model.transcript import Session
from session_recall.sources import SOURCES
from session_recall.stores.sqlite.read.report import closed_folders_key, describe_skipped
from session_recall.stores.sqlite.repair import erasure
from session_recall.stores.sqlite.repair.masking import note_unmasked
from session_recall.stores.sqlite.repair.rebuild import finish_upgrade
from session_recall.stores.sqlite.repair.recording import record_all
from session_recall.stores.sqlite.repair.salvage import Salvage
from session_recall.stores.sqlite.rows import Origin
from session_recall.stores.sqlite.write import bulk
from session_recall.stores.sqlite.write.origins import Known, SessionStamps
from session_recall.stores.sqlite.write.writer import Batch, Writer

Files = Mapping[str, str | None]
"""Paths, each with its source, or None where the content has to tell."""

# Large enough to spare FTS5 many small segments, small enough to hold the write lock for under a second.
BATCH_CHARS = 8_000_000
# Bounds the memory that the pending files of a huge backlog take, in both processes.
_FILES_PER_ROUND = 20_000
_LIGHT_BYTES = 4_000_000
_RETRY_SECONDS = 600
_SESSIONS_PER_RECOVERY_BATCH = 50


class _Change(NamedTuple):
    age: float
    """Less for a newer file, so that changes sort newest first."""
    path: str
    source: str | None
    size: int
    has_cursor: bool


class Outcome(Struct):
    read: list[str] = []
    places: list[Place] = []
    files_tried: int = 0
    scan_seconds: float = 0.0
    """The CPU time of looking for changes and reading them, without any upgrade or erasure."""
    is_first: bool = False
    unreconciled: bool = False
    messages_added: int = 0
    sessions_removed: int = 0
    problems: dict[str, str] = {}
    unrecognised: dict[str, str] = {}
    unknown_records: Counter[str] = field(default_factory=Counter)


def _newest_few(changes: list[_Change], *, is_first: bool) -> list[_Change]:
    taken, room = [], _LIGHT_BYTES
    for change in changes:
        if (cost := 0 if change.has_cursor else change.size) <= room:
            taken.append(change)
            room -= cost
    return [] if is_first and len(taken) < len(changes) else taken


class Sync:
    """One run. `patient` runs leave a file that failed alone for a while, unless it changes.

    A `light` run reads only the newest files, as many as take a moment, and never begins a longer first sync.
    """

    def __init__(
        self,
        config: Config | Settings,
        writer: Writer,
        progress: Progress | None = None,
        *,
        patient: bool = False,
        light: bool = False,
    ):
        self._settings = config if isinstance(config, Settings) else Settings(config)
        self._config = self._settings.in_force()
        self._writer = writer
        self._progress = progress
        self._retry_before = time.time() - (_RETRY_SECONDS if patient else 0)
        self._is_light = light
        self.outcome = Outcome()

    def everything(self, *, quick: bool = False) -> Files:
        self._writer.check_index()
        self.upgrade()
        started = time.process_time()
        self._readmit()
        listings = [place.listing() for place in self._places()]
        self._note_closed(listings)
        files: dict[str, str | None] = {}
        for listing in reversed(listings):
            files.update(dict.fromkeys(listing.files, listing.place.source))
            self.outcome.problems.update(listing.problems)
        known = self._writer.origins.known()
        self._read(files, known, quick)
        in_projects = {p: s for p, s in project_files(self._config, self._writer).items() if p not in files}
        self._read(in_projects, known, quick)
        files.update(in_projects)
        self._note_deletions([p for p in known.keys() - files.keys() if not known[p].missing], listings)
        self.outcome.scan_seconds = time.process_time() - started
        bulk.finish(self._writer)
        if self._writer.get("progress"):
            self._writer.set("progress", None)  # Whoever left it, everything is now read.
        if self._config.redact:
            mask_stored(self._writer, self._progress)  # It may have been turned on meanwhile.
        erasure.scrub_if_needed(self._writer)
        return files

    def upgrade(self) -> None:
        """Mask, record and index what is stored, where an older release or another setting left that undone."""
        if self._config.redact:
            mask_stored(self._writer, self._progress)
        record_all(self._writer, self._progress)
        finish_upgrade(self._writer, self._progress)

    def only(self, files: Files, *, quick: bool = False) -> None:
        self._read(files, self._writer.origins.known(files), quick)

    def recover(self, path: Path) -> None:
        """Take in, once, the sessions of another archive, and what it followed and forgot."""
        name = str(path)
        with closing(Salvage(path)) as old:
            with self._writer.batch() as batch:
                batch.sessions.forgotten.adopt(old.forgotten())
                batch.origins.follow(old.places())
            arrivals = old.arrivals()
            while some := list(islice(arrivals, _SESSIONS_PER_RECOVERY_BATCH)):
                with self._writer.batch() as batch:
                    version = batch.origins.load(name).version
                    self._store(batch, Delivery(name, version, arrivals=some))
                    batch.origins.lose(name)
                    note_unmasked(self._writer)
            if not old.is_whole:
                self.outcome.problems[name] = "parts of it are damaged; the rest was recovered"

    def _places(self) -> list[Place]:
        """Return this process's places, and those that the running servers name."""
        named = servers.places_named(servers.running(self._config.home), discover=self._config.discover)
        theirs = {Place(Path(path), source or None) for path, source in named}
        # Remembered, as this process's own are, so that they are followed after that server has gone.
        roots = {
            (str(each.path), each.source) for each in theirs if each.source and os.access(each.path, os.R_OK)
        }
        if new := roots.difference(self._writer.origins.places()):
            with self._writer.batch() as batch:
                batch.origins.follow(new)
        places = all_places(self._config, self._writer)
        added = [place for place in theirs.difference(places) if place.source is None]
        self.outcome.places = places + sorted(added, key=lambda place: place.path)
        return self.outcome.places

    def _note_closed(self, listings: list[Listing]) -> None:
        """Tell every process's readers why folders cannot be listed."""
        closed = {path: cause for listing in listings for path, cause in listing.closed.items()}
        key, causes = closed_folders_key(self._config), "\n".join(sorted(closed.values())) or None
        if self._writer.get(key) != causes:
            self._writer.set(key, causes)

    def _readmit(self) -> None:
        """Have sessions read again that were excluded then and are not now."""
        excluded = self._writer.origins.exclusions()
        if admitted := [each for each in excluded if self._admits(msgspec.json.decode(each, type=Session))]:
            with self._writer.batch() as batch:
                for labels in admitted:
                    batch.origins.readmit(labels)

    def _changed(self, files: Files, known: Mapping[str, Known], quick: bool) -> list[_Change]:
        changed = []
        for path, source in files.items():
            if is_archive(path, self._config):
                continue
            last = known.get(path)
            try:
                stamp, status, _ = stamp_of(path, SOURCES.get(source or (last and last.source) or ""))
            except FileNotFoundError:
                continue
            except OSError as error:
                self.outcome.problems[path] = error.strerror or str(error)
                continue
            if last and last.stamp == stamp:
                failed = last.failed_at and last.source and last.failed_at < self._retry_before
                if not (failed or (last.unreconciled and not quick)):
                    continue
            has_cursor = bool(last and self._writer.origins.load(path).cursor)
            changed.append(_Change(-status.st_mtime, path, source, status.st_size, has_cursor))
        return _newest_few(sorted(changed), is_first=not known) if self._is_light else sorted(changed)

    def _pending(self, change: _Change, quick: bool) -> PendingFile:
        before = self._writer.origins.load(change.path)
        stamps = SessionStamps(self._writer.path, change.path) if any(before.version) else {}
        resumes = quick and bool(before.cursor)
        return PendingFile(
            before, change.source or (before.source if resumes else None), stamps, change.size, resumes
        )

    def _prepared(
        self, changes: list[_Change], quick: bool, is_large: bool
    ) -> Generator[list[Delivery], None, None]:
        prepare = prepared_elsewhere if is_large else batches
        for first in range(0, len(changes), _FILES_PER_ROUND):
            pending = [self._pending(change, quick) for change in changes[first : first + _FILES_PER_ROUND]]
            yield from prepare(pending, self._config.redact, BATCH_CHARS)

    def _read(self, files: Files, known: Mapping[str, Known], quick: bool) -> None:
        while changes := self._changed(files, known, quick):
            # Where another process got in first, check that it saw the file as it is now.
            files = {path: files[path] for path in self._run(changes, quick)}
            known = self._writer.origins.known(files)

    def _run(self, changes: list[_Change], quick: bool) -> set[str]:
        sizes = {change.path: change.size for change in changes}
        is_large = sum(change.size for change in changes if not change.has_cursor) > BATCH_CHARS
        total, done = sum(sizes.values()) + 1, 0
        contested: set[str] = set()
        self.outcome.files_tried += len(changes)
        if is_large:
            self._writer.report_progress(0, total)
        is_bulk, counted = is_large and bulk.is_worthwhile(self._writer, total), 0
        with closing(self._prepared(changes, quick, is_large)) as prepared:
            for deliveries in prepared:
                was_masking, self._config = self._config.redact, self._settings.in_force()
                if self._config.redact != was_masking:
                    contested = set(sizes)  # What is prepared is prepared the other way: start again.
                    break
                with self._writer.batch(bulk=is_bulk) as batch:
                    if not self._config.redact:
                        note_unmasked(self._writer)
                    for delivery in deliveries:
                        if delivery.path in contested or not self._store(batch, delivery):
                            contested.add(delivery.path)
                        # Until a file ends, its text stands in for the bytes read.
                        step = (
                            sizes[delivery.path]
                            if delivery.origin
                            else min(delivery.chars, sizes[delivery.path])
                        )
                        sizes[delivery.path] -= step
                        done += step
                    if is_large:
                        self._writer.report_progress(done, total)
                # Searches meanwhile need most words listed. Late in the run, the final count is near enough.
                if is_bulk and (not counted or 4 * counted <= done <= total / 4):
                    bulk.count_words(self._writer)
                    counted = done
                if self._progress:
                    self._progress(done, total - 1)
        bulk.finish(self._writer)
        if is_large:
            self._writer.report_progress(total, total)
        return contested

    def _store(self, batch: Batch, delivery: Delivery) -> bool:
        origins, path = batch.origins, delivery.path
        origin_id = origins.claim(path, delivery.version, delivery.underway)
        if origin_id is None:
            return False
        for arrival in delivery.arrivals:
            self.outcome.messages_added += batch.sessions.store(origin_id, arrival, self._admits)
        # Should we die before the file's last batch, the next sync finds no cursor and starts it again.
        origins.save(origin_id, delivery.origin or Origin(path, None, delivery.underway))
        was_read_before = any(delivery.version)
        if delivery.present is not None and was_read_before:
            origins.keep_only(origin_id, delivery.present)
        if delivery.origin:
            self._record(delivery.origin)
        return True

    def _admits(self, session: Session) -> bool:
        return not selects(self._config.exclude, session)

    def _record(self, origin: Origin) -> None:
        if origin.source is None:
            self.outcome.unrecognised[origin.path] = origin.error or ""
            return
        self.outcome.unreconciled |= origin.unreconciled
        self.outcome.unknown_records.update(origin.unknown)
        if origin.error is None:
            self.outcome.read.append(origin.path)
        if origin.error:
            self.outcome.problems[origin.path] = origin.error
        elif origin.skipped:
            self.outcome.problems[origin.path] = describe_skipped(origin.skipped)

    def _note_deletions(self, absent: Iterable[str], listings: list[Listing]) -> None:
        def was_deleted(file: Path) -> bool:
            if homes := [listing for listing in listings if file.is_relative_to(listing.place.path)]:
                return any(listing.lost(file) for listing in homes)
            return Place(file, None).lost(file, has_others=False)

        if deleted := [path for path in absent if was_deleted(Path(path))]:
            with self._writer.batch() as batch:
                for path in deleted:
                    batch.origins.lose(path)
        if self._writer.origins.gone_sessions() and not self._settings.in_force().keep_deleted:
            with self._writer.batch() as batch:
                gone = batch.origins.gone_sessions()
                batch.sessions.delete(gone)
                self._writer.note_erasure()
            self.outcome.sessions_removed += len(gone)
