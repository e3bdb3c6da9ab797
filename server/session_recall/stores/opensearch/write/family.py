"""Joins an owner's copies into sessions, and sessions to their parents."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from session_recall.model.transcript import Message, Session
from session_recall.stores.opensearch.write.ledgers import Held, Ledger
from session_recall.stores.sqlite.rows import Row, fingerprint
from session_recall.stores.sqlite.write import standing
from session_recall.stores.sqlite.write.lineage import fork_parent


class Member(Struct, eq=False):
    """A session, as some of its copies have it."""

    number: int
    copies: list[Held]
    """The longest first."""
    id: str = ""
    parent: "Member | None" = None

    @property
    def header(self) -> Session:
        return self.copies[0].copy.header

    @property
    def source_of_copies(self) -> "Member | None":
        return None if self.header.relation == "subagent" else self.parent

    @property
    def earlier(self) -> list["Member"]:
        """Return the session, then each one that it continues."""
        chain = [self]
        while (parent := chain[-1].parent) and chain[-1].header.relation == "continuation":
            chain.append(parent)
        return chain

    def basis(self) -> object:
        """Return all that the session's documents are made from."""
        copied = self.source_of_copies
        return (
            (self.id, self.header, self.copies[0].machine.name, [each.copy.digest for each in self.copies]),
            self.parent and (self.parent.number, self.parent.id),
            [each.number for each in self.earlier],
            copied and [each.copy.digest for each in copied.copies],
        )


class Family:
    """Related sessions, as their owner sees them or, with `shared_only`, as everyone else does."""

    def __init__(
        self, ledgers: Iterable[Ledger], messages: Callable[[Held], list[Message]], *, shared_only: bool
    ) -> None:
        self._messages = messages
        self._merged: dict[int, list[Row]] = {}
        self.members: dict[int, Member] = {}
        self._by_id: dict[str, list[Member]] = defaultdict(list)
        self._by_family: dict[str | None, list[Member]] = defaultdict(list)
        for ledger in sorted(ledgers, key=lambda each: each.number):
            if copies := [each for each in ledger.held.values() if each.copy.shared or not shared_only]:
                copies.sort(key=lambda each: (-each.copy.count, each.machine.id))
                member = self.members[ledger.number] = Member(ledger.number, copies)
                header = member.header
                member.id = f"{header.id}~{ledger.key[:8]}" if self._by_id[header.id] else header.id
                self._by_id[header.id].append(member)
                self._by_family[header.family].append(member)
        for member in self.members.values():
            parent = self._named_parent(member) if member.header.parent_id else self._fork_parent(member)
            if not _descends_from(parent, member):  # Files can name each other as parents.
                member.parent = parent

    def rows(self, member: Member) -> tuple[list[Row], int]:
        """Return the session's messages with their standings, and how many of them it inherited."""
        rows, copied = self._rows(member), member.source_of_copies
        ancestral = {row.fingerprint for row in self._rows(copied)} if copied else set()
        for row, its_standing in zip(rows, standing.standings(rows, ancestral), strict=True):
            row.standing = int(its_standing)
        return rows, standing.inherited_count(rows, ancestral)

    def _rows(self, member: Member) -> list[Row]:
        """Return the longest copy's messages, and among them by time those that only another has."""
        if member.number not in self._merged:
            rows: list[Row] = []
            for held in member.copies:
                unmatched, further = Counter(row.fingerprint for row in rows), []
                for row in map(_row, self._messages(held)):
                    unmatched[row.fingerprint] -= 1
                    if unmatched[row.fingerprint] < 0:
                        further.append(row)
                rows = list(heapq.merge(rows, further, key=lambda row: row.at))
            self._merged[member.number] = rows
        return self._merged[member.number]

    def _named_parent(self, member: Member) -> Member | None:
        """Where two sessions have the parent's id, the one from the same project and time is meant."""
        return min(
            _kin(member, self._by_id[member.header.parent_id or ""]),
            key=lambda each: (
                each.header.project != member.header.project,
                abs(each.copies[0].started_at - member.copies[0].started_at),
            ),
            default=None,
        )

    def _fork_parent(self, member: Member) -> Member | None:
        forks = [
            each
            for each in _kin(member, self._by_family[member.header.family] if member.header.family else [])
            if not each.header.parent_id
            and self._rows(each)[0].fingerprint == self._rows(member)[0].fingerprint
        ]
        if not forks:
            return None
        histories = {
            each.number: ([(row.at, row.fingerprint) for row in self._rows(each)], each.id)
            for each in (member, *forks)
        }
        return self.members.get(fork_parent(member.number, histories) or 0)


def _kin(member: Member, others: Iterable[Member]) -> list[Member]:
    program = member.header.agent, member.header.profile
    return [
        each for each in others if each is not member and (each.header.agent, each.header.profile) == program
    ]


def _descends_from(member: Member | None, ancestor: Member) -> bool:
    while member and member is not ancestor:
        member = member.parent
    return member is not None


def _row(message: Message) -> Row:
    return Row(
        *(message.role, message.kind, message.tool, message.at or 0.0, "\n".join(message.files) or None),
        *(message.text, fingerprint(message.role, message.text)),
        call_id=message.call_id,
        failed=message.failed,
        branch=message.branch,
    )
