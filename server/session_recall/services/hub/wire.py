"""What a machine and a hub agree on, and the checks that a hub makes of a batch."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from session_recall.errors import RequestError
from session_recall.ingest.clean import clean
from session_recall.model.pushed import Batch, Piece
from session_recall.model.transcript import Message, Session, is_plausible_time

T = TypeVar("T", Message, Session)

PATH = "/push"
VERSION_HEADER = "Session-Recall-Push"
# Raise this when a pushed class gains a field: an older hub would drop it without a word.
VERSION = 1
MOST_BODY_BYTES = 32_000_000
MOST_CHANGES = 2_000
"""In one batch: of messages, of pieces, and of keys."""

_MOST_LABEL_CHARS = 4_000
_is_hash = re.compile("[0-9a-f]{32}").fullmatch


def mismatch(*, machine: str | None, hub: str | None) -> str:
    return (
        f"This machine pushes in format {machine or 'none'}, and the hub takes format {hub or 'none'}. "
        "Nothing was stored: upgrade session-recall on the one with the lower number."
    )


def scrubbed(value: T, scrub: Callable[[str], str], *, but: Collection[str] = ()) -> T:
    """Return a message or header with `scrub` applied to each of its texts, whichever fields it has."""
    changes: dict[str, Any] = {}
    for name in value.__struct_fields__:
        if name in but or not (part := getattr(value, name)):
            continue
        if isinstance(part, str):
            changes[name] = scrub(part)
        elif isinstance(part, tuple):
            changes[name] = tuple(map(scrub, part))
    return replace(value, **changes)


def read_batch(body: bytes) -> Batch:
    """Return the batch in a request, safe to store and to print. Raise RequestError if it is malformed."""
    try:
        batch = msgspec.json.decode(body, type=Batch)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RequestError(f"The batch is malformed: {error}.") from None
    keys, erased = [piece.copy.key for piece in batch.pieces], [*batch.forget, *batch.withdraw]
    messages = sum(len(piece.messages) for piece in batch.pieces)
    _require(max(messages, len(keys), len(erased)) <= MOST_CHANGES, f"it has over {MOST_CHANGES:,} changes")
    _require(all(map(_is_hash, (batch.machine.id, *keys, *erased))), "a key is not 32 hexadecimal digits")
    _require(len(set(keys)) == len(keys), "it has two pieces of one session")
    machine = replace(batch.machine, name=" ".join(clean(batch.machine.name[:100]).split()))
    _require(bool(machine.name), "its machine has no name")
    return replace(batch, machine=machine, pieces=list(map(_checked, batch.pieces)))


def _checked(piece: Piece) -> Piece:
    copy, header = piece.copy, scrubbed(piece.copy.header, clean)
    messages = [scrubbed(message, _cleaned, but=("role", "kind")) for message in piece.messages]
    labels = (copy.stamp, *(getattr(header, name) for name in Session.__struct_fields__))
    _require(piece.start >= 0 and 0 < copy.count < 2**31, "a count does not fit its messages")
    _require(bool(_is_hash(copy.digest)), "a digest is not 32 hexadecimal digits")
    _require(bool(header.id and header.agent), "a session has no id or no agent")
    _require(not (header.messages or header.appended or header.snapshot), "a header is not whole and bare")
    _require(
        all(len(label) <= _MOST_LABEL_CHARS for label in labels if isinstance(label, str)),
        f"a label is over {_MOST_LABEL_CHARS:,} characters",
    )
    _require(
        all(each.text and is_plausible_time(each.at) and not each.undone for each in messages),
        "a message is empty, undone or without a plausible time",
    )
    return Piece(replace(copy, header=header), messages, piece.follows)


def _cleaned(text: str) -> str:
    """Today's rules may leave nothing of what an older release stored, which must not hold up every push."""
    return clean(text) or "…"


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise RequestError(f"The batch is refused: {otherwise}.")
