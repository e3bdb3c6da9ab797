"""What was pushed. A ledger lists each machine's copy of one session, whose messages lie in chunks."""

from collections.abc import Iterable, Sequence

import msgspec

from session_recall.errors import ArchiveError
from session_recall.model.pushed import Copy, Machine, Piece
from session_recall.model.transcript import Message
from session_recall.stores.hub import adds_messages
from session_recall.stores.opensearch.cluster import Change, Cluster, name_for
from session_recall.stores.opensearch.queries import all_of, among, equal

# A chunk with less text is written again with what follows it, so a live session does not become thousands.
_SMALL_CHUNK_CHARS = 50_000


class Held(msgspec.Struct):
    copy: Copy
    machine: Machine
    chunks: list[str]
    started_at: float
    last_chunk_chars: int


class Ledger(msgspec.Struct):
    owner: str
    name: str
    key: str
    number: int = 0
    """The session's key in `Archive`."""
    held: dict[str, Held] = {}
    """By machine."""
    is_forgotten: bool = False
    links: list[str] = []
    """Shared with the ledgers of possible relatives and namesakes. They outlast the copies."""
    basis: str = ""
    """A digest of all that the derived documents were made from."""

    def change(self) -> Change:
        return Change("ledgers", self.name, {**msgspec.structs.asdict(self), "machines": list(self.held)})


class Ledgers:
    """One owner's ledgers as far as they have been read, with the changes that are yet to be written."""

    def __init__(self, cluster: Cluster, owner: str) -> None:
        self._cluster, self._owner = cluster, owner
        self.known: dict[str, Ledger] = {}
        self._chunks: dict[str, list[Message]] = {}
        self.new_chunks: list[Change] = []
        self.lost_chunks: set[str] = set()
        """The ledgers that no longer list a chunk that they had."""

    def of_keys(self, keys: Sequence[str]) -> dict[str, Ledger]:
        """Return the ledgers by key, with an empty one for a key that is new."""
        names = {key: name_for(self._owner, key) for key in keys}
        self.load(names.values())
        return {
            key: self.known.setdefault(name, Ledger(self._owner, name, key)) for key, name in names.items()
        }

    def load(self, names: Iterable[str]) -> None:
        for name, source in self._cluster.get("ledgers", set(names) - self.known.keys()).items():
            self.known[name] = msgspec.convert(source, Ledger)

    def load_relatives(self) -> None:
        """Load every ledger that a chain of links joins to one that is known."""
        followed: set[str] = set()
        while links := {link for ledger in self.known.values() for link in ledger.links} - followed:
            followed |= links
            query = all_of(equal("owner", self._owner), among("links", links))
            for source in self._cluster.scan("ledgers", query, "number"):
                self.known.setdefault(source["name"], msgspec.convert(source, Ledger))

    def messages(self, held: Held) -> list[Message]:
        return self._read(held.chunks)

    def drop(self, ledger: Ledger, machine_ids: Iterable[str]) -> None:
        for machine_id in list(machine_ids):
            if ledger.held.pop(machine_id, None):
                self.lost_chunks.add(ledger.name)

    def add(self, ledger: Ledger, machine: Machine, piece: Piece) -> None:
        held, header = ledger.held.get(machine.id), piece.copy.header
        if adds_messages(piece, held.copy if held else None):
            held = self._extended(ledger, machine, piece, held)
        assert held
        held.copy, held.machine = piece.copy, machine
        ledger.held[machine.id] = held
        links = (name_for(name) for name in (header.id, header.parent_id, header.family) if name)
        ledger.links = sorted({*ledger.links, *links})

    def _extended(self, ledger: Ledger, machine: Machine, piece: Piece, held: Held | None) -> Held:
        messages, kept = piece.messages, list[str]()
        started_at = min(message.at or 0 for message in messages)
        if held and piece.start:
            kept, started_at = held.chunks, min(started_at, held.started_at)
            if held.last_chunk_chars < _SMALL_CHUNK_CHARS:
                kept, messages = kept[:-1], [*self._read(kept[-1:]), *messages]
        if held and kept != held.chunks:
            self.lost_chunks.add(ledger.name)
        name = name_for(ledger.name, piece.copy.digest, len(messages))
        self._chunks[name] = messages
        document = {
            "owner": self._owner,
            "ledger": ledger.name,
            "json": msgspec.json.encode(messages).decode(),
        }
        self.new_chunks.append(Change("chunks", name, document))
        return Held(piece.copy, machine, [*kept, name], started_at, sum(len(each.text) for each in messages))

    def _read(self, chunks: Sequence[str]) -> list[Message]:
        for name, source in self._cluster.get("chunks", set(chunks) - self._chunks.keys()).items():
            self._chunks[name] = msgspec.json.decode(source["json"], type=list[Message])
        if not all(name in self._chunks for name in chunks):
            raise ArchiveError("Some of a session's messages are not in the cluster; try again.")
        return [message for name in chunks for message in self._chunks[name]]
