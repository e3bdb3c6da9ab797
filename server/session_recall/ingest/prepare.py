"""Reads files and readies their sessions for the writer. Touches no table, so any process can do it."""

import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from session_recall.errors import SourceError
from session_recall.ingest.clean import clean
from session_recall.ingest.redact import redact
from session_recall.model.transcript import Message, Session, Slot, is_plausible_time
from session_recall.sources import SOURCES, recognise
from session_recall.sources.base import Reading, Source
from session_recall.sources.registry import edition, version_of
from session_recall.stores.sqlite.rows import Arrival, Origin, Row, fingerprint
from session_recall.stores.sqlite.write.likeness import aliases
from session_recall.text import repositories
from session_recall.text.analysis import analyse
from session_recall.text.frame import without_recalled

_ROW_OVERHEAD = 200
_LABEL_CHARS = 2_000
_NAME_CHARS = 100
# A conversation without an id may turn out to be another than it seemed, so a short file is read whole.
_AMBIGUOUS_BYTES = 32_000
# File times advance in steps of up to this long.
_CLOCK_TICK_SECONDS = 0.02


class PendingFile(Struct):
    before: Origin
    source: str | None
    """None: recognise the file by its content."""
    stamps: Mapping[str, str | None]
    size: int
    quick: bool


class Delivery(Struct):
    """Sessions from one file. A large file makes several deliveries, and only its last has `origin`."""

    path: str
    version: tuple[str | None, float | None]
    """What the archive knew of the file when reading began."""
    underway: str | None = None
    """The file's stamp in the archive until its last delivery."""
    arrivals: list[Arrival] = []
    chars: int = 0
    origin: Origin | None = None
    present: set[str] | None = None
    """Every session that the file holds, when all of it was seen."""


def stamp_of(path: str, source: Source | None) -> tuple[str, os.stat_result, float]:
    """What changes when the file, a companion or its reader does, the file's status, and its last change."""
    status = os.stat(path)  # noqa: PTH116
    changed_at = status.st_mtime
    # The change time catches changed permissions.
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    for companion in source.companions(Path(path)) if source and source.accompanied in path else ():
        try:
            other = companion.stat()
        except OSError:
            continue
        # Merely reading a database can leave an empty log beside it.
        if other.st_size:
            stamp += f"+{other.st_size}:{other.st_mtime_ns}"
            changed_at = max(changed_at, other.st_mtime)
    return stamp + edition(source), status, changed_at


def batches(
    pending: Iterable[PendingFile], redacting: bool, most_chars: int
) -> Generator[list[Delivery], None, None]:
    batch: list[Delivery] = []
    chars = 0
    for file in pending:
        for delivery in _deliveries(file, redacting, most_chars):
            batch.append(delivery)
            chars += delivery.chars + _ROW_OVERHEAD
            if chars >= most_chars:
                yield batch
                batch, chars = [], 0
    if batch:
        yield batch


def _deliveries(file: PendingFile, redacting: bool, most_chars: int) -> Iterator[Delivery]:
    path = file.before.path
    origin = Origin(path, file.source)
    delivery = Delivery(path, file.before.version)
    reading = Reading(file.before.cursor, file.stamps, file.quick)
    try:
        origin.stamp, status, _ = stamp_of(path, None)
        source = SOURCES[file.source] if file.source else recognise(Path(path))
        origin.source, (origin.stamp, _, changed_at) = source.name, stamp_of(path, source)
        delivery.underway = f"underway:{origin.stamp}"
        # A write within the same tick would leave the stamp as it is, so let that tick pass before reading.
        if 0 <= (age := time.time() - changed_at) < _CLOCK_TICK_SECONDS:
            time.sleep(_CLOCK_TICK_SECONDS - age)
        reading.edition = edition(source)
        if file.before.source != source.name or _edition_in(file.before.stamp) != reading.edition:
            reading.cursor = {}
        yielded: set[str] = set()
        is_ambiguous = False
        for session in source.read(Path(path), reading):
            arrival = _arrival(session, status.st_mtime, redacting)
            # A slot's stamp tells the conversations that this pass has placed from those that it may move.
            stamp = session.stamp and session.stamp + reading.edition
            arrival.header.stamp = origin.stamp if arrival.unnamed else stamp
            arrival.reader, arrival.version, arrival.resumed = (
                source.name,
                version_of(source),
                reading.resumed,
            )
            is_ambiguous |= arrival.unnamed and status.st_size < _AMBIGUOUS_BYTES
            arrival.namesake = arrival.header.id in yielded
            arrival.only_grows = source.only_grows
            arrival.partial = bool(reading.skipped) or arrival.namesake
            yielded.add(arrival.header.id)
            delivery.arrivals.append(arrival)
            delivery.chars += sum(len(row.text) + _ROW_OVERHEAD for row in arrival.rows)
            # What was appended has to commit together with the cursor that follows it.
            if delivery.chars >= most_chars and not reading.resumed:
                yield delivery
                delivery = Delivery(path, delivery.version, delivery.underway)
        origin.cursor = {} if is_ambiguous else reading.cursor
        origin.unreconciled = file.quick and source.rewrites_in_place
        if not reading.resumed and not reading.skipped and status.st_size:
            delivery.present = yielded | reading.present
    except Exception as error:  # one file, however strange, must not stop the rest
        origin.error = _describe(error, path)
        if reading.resumed:
            delivery.arrivals.clear()
    origin.skipped = dict(reading.skipped + Counter(file.before.skipped if reading.resumed else None))
    unknown = Counter({_masked(name): count for name, count in reading.unknown.items()})
    origin.unknown = dict(unknown + Counter(file.before.unknown if reading.resumed else None))
    delivery.origin = origin
    yield delivery


def _edition_in(stamp: str | None) -> str:
    return "".join((stamp or "").partition("@")[1:])


def _masked(text: str) -> str:
    return redact(clean(text))


def _describe(error: Exception, path: str) -> str:
    if isinstance(error, SourceError):
        return _masked(str(error)).removeprefix(f"{path}: ")
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"could not be read ({type(error).__name__}); please report this"


def _arrival(session: Session, file_time: float, redacting: bool) -> Arrival:
    scrub = _masked if redacting else clean
    start = next(
        filter(is_plausible_time, (*(each.at for each in session.messages), session.started_at)), None
    )
    at = start or (file_time if is_plausible_time(file_time) else 1.0)
    arrival = Arrival(_header(session, scrub), [], dated=bool(start), unnamed=isinstance(session.id, Slot))
    arrival.timed = bool(start) and all(message.at for message in session.messages)
    if session.project and arrival.header.project != (project := _label(session.project)):
        arrival.unmasked_project = project
    for message in session.messages:
        at = message.at if message.at and is_plausible_time(message.at) else at
        if text := clean(without_recalled(message.text)):
            (arrival.undone if message.undone else arrival.rows).append(_row(message, text, at, redacting))
    return arrival


def _row(message: Message, unmasked: str, at: float, redacting: bool) -> Row:
    scrub, masked = _masked if redacting else clean, redact(unmasked)
    tool = scrub(message.tool)[:_NAME_CHARS] if message.tool else None
    files = (
        scrub("\n".join(path for path in message.files if len(path) < _LABEL_CHARS))
        if message.files
        else None
    )
    text = masked if redacting else unmasked
    # A hash of the secret itself would let it be guessed, so the fingerprint is always of the masked text.
    row = Row(message.role, message.kind, tool, at, files, text, fingerprint(message.role, masked))
    row.analysis = analyse(message.role, text)
    row.failed = message.failed
    if message.call_id:
        row.call_id = clean(message.call_id[:_NAME_CHARS])
    if message.branch:
        row.branch = _branch(message.branch, scrub)
    if masked != unmasked:
        row.aliases, row.unmasked = aliases(message.role, unmasked, masked), unmasked
    return row


def _label(text: str | None, scrub: Callable[[str], str] = clean) -> str | None:
    return (text and scrub(text).replace("\n", " ")[:_LABEL_CHARS]) or None


@lru_cache(maxsize=64)
def _branch(name: str | None, scrub: Callable[[str], str]) -> str | None:
    """Git's word for being on no branch is HEAD."""
    return None if name == "HEAD" else _label(name, scrub)


def _repository(session: Session) -> str | None:
    """The folder, if it is still on this machine, also tells which part of the repository it is."""
    remote = session.repository and repositories.named(session.repository)
    checkout = None if session.snapshot else repositories.remembered_checkout(session.project)
    if checkout and (not remote or remote == checkout.repository):
        return checkout.part
    return remote


def _header(session: Session, scrub: Callable[[str], str]) -> Session:
    """Return the session's labels. Those that identify it, or that its program chose, are not masked."""
    plain = {
        name: _label(getattr(session, name)) for name in ("source", "profile", "model", "parent_id", "family")
    }
    masked = {name: _label(getattr(session, name), scrub) for name in ("title", "project", "resume")}
    return replace(
        session,
        messages=[],
        branch=_branch(session.branch, scrub),
        repository=_label(_repository(session), scrub),
        id=_label(str(session.id)) or "unnamed",
        agent=_label(session.agent) or "generic",
        **(plain | masked),
    )
