"""Brings the archive up to date with the files that changed, newest first."""

import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from session_recall.archive import bulk, erasure
from session_recall.archive.filters import selects
from session_recall.archive.origins import Known, SessionStamps
from session_recall.archive.report import describe_skipped
from session_recall.archive.rows import Origin
from session_recall.archive.salvage import Salvage
from session_recall.archive.writer import Batch, Writer
from session_recall.config import Config
from session_recall.ingest.pipeline import prepared_elsewhere
from session_recall.ingest.places import Place, all_places, is_archive, project_files
from session_recall.ingest.prepare import Delivery, Job, batches, stamp_of
from session_recall.model import Session
from session_recall.sources import SOURCES

Progress = Callable[[int, int], None]
Files = Mapping[str, str | None]
"""Paths, each with its source, or None where the content has to tell."""

# Large enough to spare FTS5 many small segments, small enough to hold the write lock for under a second.
BATCH_CHARS = 8_000_000
# Bounds the memory that the jobs of a huge backlog take, in both processes.
_FILES_PER_ROUND = 20_000
_RETRY_SECONDS = 600
_SESSIONS_PER_RECOVERY_BATCH = 50


class _Change(NamedTuple):
    age: float
    """Less for a newer file, so that changes sort newest first."""
    path: str
    source: str | None
    size: int
    has_cursor: bool


@dataclass(slots=True)
class Outcome:
    read: list[str] = field(default_factory=list)
    files_tried: int = 0
    is_first: bool = False
    unreconciled: bool = False
    messages_added: int = 0
    sessions_removed: int = 0
    problems: dict[str, str] = field(default_factory=dict)
    unrecognised: dict[str, str] = field(default_factory=dict)


class Sync:
    """One run. `patient` runs leave a file that failed alone for a while, unless it changes."""

    def __init__(
        self, config: Config, writer: Writer, progress: Progress | None = None, *, patient: bool = False
    ):
        self._config = config
        self._writer = writer
        self._progress = progress
        self._retry_before = time.time() - _RETRY_SECONDS * patient
        self.outcome = Outcome()

    def everything(self, *, quick: bool = False) -> Files:
        self._writer.check_index()
        self._readmit()
        listings = {place: self._list(place) for place in all_places(self._config, self._writer)}
        files: dict[str, str | None] = {}
        for place, paths in reversed(listings.items()):
            files.update(dict.fromkeys(paths, place.source))
        known = self._writer.origins.known()
        self._read(files, known, quick)
        in_projects = {p: s for p, s in project_files(self._config, self._writer).items() if p not in files}
        self._read(in_projects, known, quick)
        files.update(in_projects)
        self._note_deletions([p for p in known.keys() - files.keys() if not known[p].missing], listings)
        bulk.finish(self._writer)
        if self._writer.get("progress"):
            self._writer.set("progress", None)  # Whoever left it, everything is now read.
        erasure.scrub_if_needed(self._writer)
        return files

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
            if not old.is_whole:
                self.outcome.problems[name] = "parts of it are damaged; the rest was recovered"

    def _list(self, place: Place) -> list[str]:
        try:
            place.check_readable()
            paths = list(map(str, place.files()))
        except OSError as error:
            self.outcome.problems[str(place.path)] = error.strerror or str(error)
            return []
        if odd := {
            path for path in paths if not path.isascii() and path != path.encode(errors="replace").decode()
        }:
            self.outcome.problems.update(
                dict.fromkeys(map(ascii, odd), "its name is not valid Unicode; rename it")
            )
        return [path for path in paths if path not in odd]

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
        return sorted(changed)

    def _job(self, change: _Change, quick: bool) -> Job:
        before = self._writer.origins.load(change.path)
        stamps = SessionStamps(self._writer.path, change.path) if any(before.version) else {}
        resumes = quick and bool(before.cursor)
        return Job(
            before, change.source or (before.source if resumes else None), stamps, change.size, resumes
        )

    def _prepared(
        self, changes: list[_Change], quick: bool, is_large: bool
    ) -> Generator[list[Delivery], None, None]:
        prepare = prepared_elsewhere if is_large else batches
        for first in range(0, len(changes), _FILES_PER_ROUND):
            jobs = [self._job(change, quick) for change in changes[first : first + _FILES_PER_ROUND]]
            yield from prepare(jobs, self._config.redact, BATCH_CHARS)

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
                with self._writer.batch(bulk=is_bulk) as batch:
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
        if origin.error is None:
            self.outcome.read.append(origin.path)
        if origin.error:
            self.outcome.problems[origin.path] = origin.error
        elif origin.skipped:
            self.outcome.problems[origin.path] = describe_skipped(origin.skipped)

    def _note_deletions(self, absent: Iterable[str], listings: Mapping[Place, list[str]]) -> None:
        def was_deleted(file: Path) -> bool:
            homes = {place: found for place, found in listings.items() if file.is_relative_to(place.path)}
            return any(
                p.lost(file, has_others=bool(found))
                for p, found in (homes or {Place(file, None): []}).items()
            )

        if deleted := [path for path in absent if was_deleted(Path(path))]:
            with self._writer.batch() as batch:
                for path in deleted:
                    batch.origins.lose(path)
        if not self._config.keep_deleted and self._writer.origins.gone_sessions():
            with self._writer.batch() as batch:
                gone = batch.origins.gone_sessions()
                batch.sessions.delete(gone)
                self._writer.note_erasure()
            self.outcome.sessions_removed += len(gone)
