"""The writes that a user asks for. Each opens the archive, and blocks until it is done."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from session_recall.config import Config
from session_recall.errors import (
    IndexDamagedError,
    IndexOutdatedError,
    RequestError,
    SourceError,
    UnwritableError,
)
from session_recall.ingest.backfill import Backfill
from session_recall.ingest.places import Place, is_archive
from session_recall.ingest.remask import mask_stored
from session_recall.ingest.settings import Settings
from session_recall.ingest.sync import Outcome, Sync
from session_recall.model.reports import Progress
from session_recall.sources import recognise
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.repair import erasure
from session_recall.stores.sqlite.repair.masking import note_unmasked
from session_recall.stores.sqlite.repair.rebuild import rebuild, start_upgrade
from session_recall.stores.sqlite.repair.salvage import is_an_archive
from session_recall.stores.sqlite.write import bulk
from session_recall.stores.sqlite.write.origins import ADDED, EXCLUDED, FORGOTTEN
from session_recall.stores.sqlite.write.writer import Writer

T = TypeVar("T")


def repair(config: Config, cause: IndexDamagedError) -> None:
    """Rebuild the index, unless another process does so while we wait our turn."""
    with beyond_repair(config), Writer.open(config.home) as writer:
        if isinstance(cause, IndexOutdatedError):
            start_upgrade(writer)
            return
        rebuilds = writer.get("rebuilds") or 0
        with database.turn_at(config.home / "rebuild.lock"):
            if (writer.get("rebuilds") or 0) == rebuilds:
                rebuild(writer)
                writer.set("rebuilds", rebuilds + 1)
                logging.getLogger(__name__).warning("%s The index was rebuilt from the messages.", cause)


@contextmanager
def beyond_repair(config: Config) -> Iterator[None]:
    """Damage that is met while rebuilding, or just after, is not the index's."""
    try:
        yield
    except IndexDamagedError as damage:
        raise database.damaged(database.archive_path(config.home), damage.__cause__ or damage) from damage


def writing(config: Config, work: Callable[[Writer], T]) -> T:
    try:
        with Writer.open(config.home) as writer:
            return work(writer)
    except IndexDamagedError as damage:
        repair(config, damage)
    with beyond_repair(config), Writer.open(config.home) as writer:
        return work(writer)


def sync(config: Config, progress: Progress | None) -> Outcome:
    return writing(config, lambda writer: _completed(Sync(config, writer, progress), writer))


def top_up(config: Config) -> None:
    """Read the little that is new since a server last ran. Unlike `sync`, it repairs nothing."""
    with Writer.open(config.home) as writer:
        Sync(config, writer, patient=True, light=True).everything(quick=True)


def _completed(run: Sync, writer: Writer) -> Outcome:
    run.everything()
    # Noted only now, so that a first sync that was interrupted is still the first when it ends.
    if writer.get("prose_index_rows") and not writer.get("has_synced"):
        writer.set("has_synced", True)
        run.outcome.is_first = True
    return run.outcome


def add(config: Config, paths: Sequence[Path | str], progress: Progress | None) -> Outcome:
    """Follow the paths from now on. One that holds no transcript is refused, and the others still count."""
    places, archives, refusals = [], [], {}
    for path in paths:
        place = Place(Path(path).expanduser().resolve(), None)
        if not is_archive(str(place.path), config) and is_an_archive(place.path):
            archives.append(place.path)
        elif refusal := _refusal(place, config):
            refusals[str(place.path)] = refusal
        else:
            places.append((str(place.path), ADDED))
    if not (places or archives):
        raise RequestError(
            "\n".join(f"{path}: {why}" for path, why in refusals.items()) or "name a file or folder"
        )

    def work(writer: Writer) -> Outcome:
        with writer.batch() as batch:
            batch.origins.follow(places)
        run = Sync(config, writer, progress)
        for archive in archives:
            run.recover(archive)
        outcome = _completed(run, writer)
        for place, _ in places:
            if why := _kept_out(writer, place):
                outcome.problems.setdefault(place, why)
        return outcome

    outcome = writing(config, work)
    outcome.problems.update(refusals)
    return outcome


def _kept_out(writer: Writer, place: str) -> str:
    """Someone who adds a file expects all of it, so they are told what they once chose to leave out."""
    counts = Counter(why for path, why in writer.origins.kept_out() if Path(path).is_relative_to(place))
    reasons = {FORGOTTEN: "erased with `forget`", EXCLUDED: "named by the setting `exclude`"}
    return "; ".join(
        f"{count:,} session{'s' if count > 1 else ''} {reasons[why]}" for why, count in sorted(counts.items())
    )


def _refusal(place: Place, config: Config) -> str | None:
    if not place.path.exists():
        return "no such file or folder"
    reason = "it holds no file that looks like a transcript"
    for file in place.files():
        if is_archive(str(file), config):
            continue
        try:
            recognise(file)
        except (SourceError, OSError) as error:
            cause = (error.strerror if isinstance(error, OSError) else None) or str(error).removeprefix(
                f"{file}: "
            )
            reason = cause if file == place.path else f"no file in it is a transcript; {file.name}: {cause}"
        else:
            return None
    return reason


def forget(config: Config, sessions: Sequence[int]) -> None:
    """Delete the sessions, keep them from coming back, and leave no trace of their text on disk."""

    def erase(writer: Writer) -> None:
        with writer.batch() as batch:
            batch.sessions.forget(sessions)
            writer.note_erasure()
        try:
            with database.explained(writer.path):
                erasure.scrub_if_needed(writer)
        except UnwritableError as error:
            raise UnwritableError(
                f"The text is deleted, but traces are still in the files. {error}"
            ) from error

    writing(config, erase)


def reindex(config: Config, progress: Progress | None) -> None:
    with beyond_repair(config), Writer.open(config.home) as writer:
        rebuild(writer, progress=progress)
        if Settings(config).in_force().redact:
            note_unmasked(writer)
            mask_stored(writer)
        bulk.merge_segments(writer)


def upgrade(config: Config) -> None:
    """Finish indexing an archive that an older release wrote."""
    writing(config, lambda writer: Sync(config, writer).upgrade())


def embed(config: Config, progress: Progress | None) -> None:
    writing(
        config, lambda writer: Backfill(config, writer, threads=min(4, os.cpu_count() or 1)).run(progress)
    )
