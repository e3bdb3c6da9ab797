"""What a hub needs of a store. Who may read what is decided here, below search."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from session_recall.errors import OutOfStepError
from session_recall.model.pushed import Batch, Copy, Holdings, Machine, Piece
from session_recall.model.transcript import Message
from session_recall.stores.base import Archive, Index

T = TypeVar("T")


class Recaps(Protocol):
    """One viewer's cached recaps. A recap is erased with its conversation."""

    async def get(self, key: str) -> str | None: ...

    async def put(self, key: str, conversation: int, value: str, /) -> None: ...


class HubStore(Protocol):
    """Users, and the copies of sessions that their machines have pushed. Failures are `ArchiveError`s."""

    async def users(self) -> dict[str, str | None]:
        """Return the hash of each user's token, by name. None stands for one that was revoked."""

    async def user_with(self, token_hash: str) -> str | None:
        """Return the name of the user who has this token now."""

    async def set_token(self, name: str, token_hash: str | None) -> None:
        """Add a user, or replace or revoke their token. Their sessions stay."""

    async def erase_user(self, name: str) -> None:
        """Erase a user with all that they pushed."""

    async def machines(self, owner: str) -> list[Machine]:
        """Return the machines that the owner has pushed from."""

    async def holdings(self, owner: str, machine_id: str) -> Holdings:
        """Return what is held of a machine. It lists a copy only as far as all its messages are stored."""

    async def messages(self, owner: str, machine_id: str, key: str) -> list[Message]:
        """Return a copy's messages as they were pushed."""

    async def take(self, owner: str, batch: Batch) -> None:
        """Store a batch, and return once it is durable and every later `read` shows it.

        A piece with a forgotten key is passed over, and `adds_messages` decides on the others.
        After a failure, some of the batch may be stored; sending it again stores the rest.
        """

    async def read(self, viewer: str, work: Callable[[Archive, Index], Awaitable[T]]) -> T:
        """Run `work` on the viewer's own sessions and the copies that others share, as if there were no more.

        One owner's copies with one key are one session, which has each message of any of them once, and names
        the machine of the longest. Sessions of two owners are never joined. Where their ids clash, the viewer's
        own keeps its id, and another's is `ID@OWNER`. `work` awaits nothing but its two arguments.
        """

    def recaps(self, viewer: str) -> Recaps:
        """Return the viewer's cache."""

    async def aclose(self) -> None: ...


def adds_messages(piece: Piece, held: Copy | None) -> bool:
    """Return whether a piece's messages are to be stored. If not, only the rest of its `Copy` is.

    Raise OutOfStepError if it neither repeats, replaces nor continues the copy that is held.
    """
    if held and held.digest == piece.copy.digest:
        return False
    if piece.start == 0 or (held and (held.count, held.digest) == (piece.start, piece.follows)):
        return True
    raise OutOfStepError(f"The hub does not hold the start of session {piece.copy.header.id}; push again.")
