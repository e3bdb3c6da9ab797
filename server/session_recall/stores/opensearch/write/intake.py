"""Takes a batch. Each step can be repeated, and the lease names what a failure may have left half done."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import chain

from session_recall.model.pushed import Batch
from session_recall.stores.opensearch.cluster import Cluster, name_for, routing_of
from session_recall.stores.opensearch.mappings import DERIVED, Audience, Json
from session_recall.stores.opensearch.queries import all_of, among, any_of, equal, none_of, within
from session_recall.stores.opensearch.write.family import Family
from session_recall.stores.opensearch.write.lease import Lease, reserve_numbers
from session_recall.stores.opensearch.write.ledgers import Ledger, Ledgers
from session_recall.stores.opensearch.write.rendition import Manifest, Rendition, manifest_of
from session_recall.stores.sqlite.rows import Row


class Intake:
    def __init__(self, cluster: Cluster, owner: str, lease: Lease) -> None:
        self._cluster, self._owner, self._lease = cluster, owner, lease
        self._ledgers = Ledgers(cluster, owner)
        self._touched: set[str] = set()
        self._half_done = set(lease.account.unsettled)
        self._stale: dict[int, list[str]] = defaultdict(list)
        """By position, the renditions whose older documents from there on have to go."""
        self._stale_events: dict[int, list[str]] = defaultdict(list)
        self._stale_recaps: set[int] = set()

    def apply(self, batch: Batch) -> None:
        """Work the batch into the ledgers. Nothing is written before `settle`."""
        machine, account = batch.machine, self._lease.account
        ledgers = self._ledgers.of_keys([*batch.forget, *batch.withdraw, *(p.copy.key for p in batch.pieces)])
        for key in batch.forget:
            ledgers[key].is_forgotten = True
            self._ledgers.drop(ledgers[key], ledgers[key].held)
        for key in batch.withdraw:
            self._ledgers.drop(ledgers[key], [machine.id])
        for piece in batch.pieces:
            if not ledgers[piece.copy.key].is_forgotten:
                self._ledgers.add(ledgers[piece.copy.key], machine, piece)
        new = [ledger for ledger in ledgers.values() if not ledger.number]
        for ledger, number in zip(new, reserve_numbers(self._cluster, len(new)), strict=True):
            ledger.number = number
        self._touched.update(ledger.name for ledger in ledgers.values())
        account.machines = list(
            ({each.id: each for each in account.machines} | {machine.id: machine}).values()
        )

    def settle(self) -> None:
        """Write the ledgers, and bring all that is derived from them up to date."""
        cluster, ledgers, lease = self._cluster, self._ledgers, self._lease
        if self._half_done:
            cluster.refresh("ledgers")
        ledgers.load(self._half_done)
        ledgers.load_relatives()
        renditions = self._renditions()
        lease.account.unsettled = sorted(self._half_done | self._touched)
        lease.save()
        cluster.write(ledgers.new_chunks, lease.revision)
        cluster.write((ledgers.known[name].change() for name in self._touched), lease.revision)
        # Readers come by way of sessions and episodes, so what those name has to be there first.
        cluster.write(
            chain.from_iterable(each.contents(lease.revision) for each in renditions), lease.revision
        )
        cluster.refresh("messages", "passages")
        cluster.write(
            chain.from_iterable(each.headings(lease.revision) for each in renditions), lease.revision
        )
        cluster.refresh("ledgers", "events", "episodes", "sessions")
        lease.save()
        self._erase_stale()
        lease.account.unsettled = []

    def _renditions(self) -> list[Rendition]:
        """Return the renditions of each ledger whose basis has changed."""
        known = self._ledgers.known.values()
        own, public = (Family(known, self._ledgers.messages, shared_only=each) for each in (False, True))
        changed: list[tuple[Ledger, dict[Audience, Family]]] = []
        for ledger in known:
            bases = [(member := each.members.get(ledger.number)) and member.basis() for each in (own, public)]
            if (basis := name_for(bases)) != ledger.basis or ledger.name in self._half_done:
                ledger.basis = basis
                self._touched.add(ledger.name)
                apart: dict[Audience, Family] = {"owner": own, "others": public}
                changed.append((ledger, {"everyone": own} if bases[0] == bases[1] else apart))
        names = [name for ledger, _ in changed for name in _names(ledger)]
        before = self._cluster.get("sessions", names, routing_of(self._owner))
        manifests = {name: manifest_of(before.get(name)) for name in names}
        made = {ledger.name: self._made(ledger, families) for ledger, families in changed}
        self._number_messages(
            [(list(made[ledger.name].values()), manifests[_names(ledger)[0]]) for ledger, _ in changed]
        )
        for ledger, _ in changed:
            for name in _names(ledger):
                self._follow(ledger, name, made[ledger.name].get(name), manifests[name], before.get(name))
        renditions = [rendition for each in made.values() for rendition in each.values()]
        numbers = reserve_numbers(self._cluster, sum(each.most_new_numbers for each in renditions))
        for rendition in renditions:
            rendition.number_episodes(numbers)
        return renditions

    def _made(self, ledger: Ledger, families: dict[Audience, Family]) -> dict[str, Rendition]:
        return {
            name: Rendition(name, self._owner, audience, member, *family.rows(member))
            for name, (audience, family) in zip(_names(ledger), families.items(), strict=False)
            if (member := family.members.get(ledger.number))
        }

    def _number_messages(self, sessions: Sequence[tuple[list[Rendition], Manifest]]) -> None:
        """A message keeps the id that it had, and has the same one for its owner and for others."""
        for renditions, before in sessions:
            if renditions:
                _give_ids(renditions[0].rows, before.fingerprints, before.ids)
        new = [
            row for renditions, _ in sessions for each in renditions[:1] for row in each.rows if not row.id
        ]
        for row, number in zip(new, reserve_numbers(self._cluster, len(new)), strict=True):
            row.id = number
        for renditions, _ in sessions:
            for public in renditions[1:]:
                rows = renditions[0].rows
                _give_ids(public.rows, [row.fingerprint for row in rows], [row.id for row in rows])

    def _follow(
        self, ledger: Ledger, name: str, rendition: Rendition | None, manifest: Manifest, before: Json | None
    ) -> None:
        is_intact = ledger.name not in self._half_done
        if rendition:
            rendition.follow(manifest, is_intact=is_intact)
        first_changed = rendition.first_changed if rendition else 1
        if first_changed <= len(manifest.ids) or not is_intact:
            self._stale[first_changed].append(name)
            self._stale_recaps.update([ledger.number, *([before["conversation"]] if before else [])])
        events = rendition.event_count if rendition else 0
        if events < len(manifest.events) or not is_intact:
            self._stale_events[events + 1].append(name)

    def _older(self, stale: dict[int, list[str]]) -> Json:
        parts = (all_of(among("rendition", names), within("position", gte=n)) for n, names in stale.items())
        return all_of(any_of(*parts), within("revision", lt=self._lease.revision))

    def _erase_stale(self) -> None:
        cluster, known = self._cluster, self._ledgers.known
        if self._stale:
            cluster.erase(["recaps"], among("conversation", self._stale_recaps))
            cluster.erase([name for name in DERIVED if name != "events"], self._older(self._stale))
            # A recap that was being written meanwhile still found its conversation.
            cluster.erase(["recaps"], among("conversation", self._stale_recaps))
        if self._stale_events:
            cluster.erase(["events"], self._older(self._stale_events))
        if names := self._ledgers.lost_chunks | self._half_done:
            kept = [
                c for name in names & known.keys() for held in known[name].held.values() for c in held.chunks
            ]
            cluster.refresh("chunks")
            cluster.erase(
                ["chunks"],
                all_of(equal("owner", self._owner), among("ledger", names), none_of(among("_id", kept))),
            )


def _names(ledger: Ledger) -> tuple[str, str]:
    """Return the name of the rendition that the owner reads, and of the one for others where that differs."""
    return f"{ledger.number}", f"{ledger.number}-others"


def _give_ids(rows: Sequence[Row], fingerprints: Sequence[int], ids: Sequence[int]) -> None:
    unused: dict[int, deque[int]] = defaultdict(deque)
    for mark, number in zip(fingerprints, ids, strict=True):
        unused[mark].append(number)
    for row in rows:
        row.id = unused[row.fingerprint].popleft() if unused[row.fingerprint] else 0
