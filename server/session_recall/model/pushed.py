"""What a machine sends to a hub, and what the hub says that it holds."""

import hashlib
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from session_recall.model.transcript import Message, Session


class Machine(Struct, frozen=True):
    id: str
    """Made at random for one data folder."""
    name: str
    """What results call it."""


class Copy(Struct, frozen=True):
    """One machine's copy of a session."""

    key: str
    """From `key_of`. One owner's copies with the same key are one session."""
    header: Session
    """Whole, but without messages."""
    count: int
    digest: str
    """From `digest_of`, for its `count` messages."""
    shared: bool = False
    """Other users may read it."""
    stamp: str = ""
    """Lets the machine tell, without reading the session, that it has not changed."""


class Piece(Struct, frozen=True):
    """The last messages of a copy. If they are all of them, they replace what the hub holds."""

    copy: Copy
    """As it is once the piece is taken."""
    messages: list[Message] = []
    follows: str = ""
    """The digest of the messages before these."""

    @property
    def start(self) -> int:
        """How many messages come before these."""
        return self.copy.count - len(self.messages)


class Batch(Struct, frozen=True):
    """Changes from one machine, to be taken in the order of the fields. It has at most one piece for a key."""

    machine: Machine
    forget: list[str] = []
    """Keys of sessions to erase, whichever of the owner's machines sent them, and never to take again."""
    withdraw: list[str] = []
    """Keys of this machine's copies to erase. They may be sent again."""
    pieces: list[Piece] = []


class Holdings(Struct, frozen=True):
    """What a hub holds of one machine."""

    copies: list[Copy]
    forgotten: list[str]
    """The keys that any of the owner's machines has had forgotten."""


def key_of(header: Session, opening: Message) -> str:
    """Return the name that a session has on every machine. Namesakes differ by their first message."""
    return _hashed((header.agent, header.profile, header.id, opening.role, opening.text))


def digest_of(messages: Iterable[Message], follows: str = "") -> str:
    """Return a digest of these messages and of those before them, whose digest is `follows`."""
    for message in messages:
        follows = _hashed((follows, message))
    return follows


def _hashed(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
