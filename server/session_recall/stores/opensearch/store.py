"""`HubStore` on OpenSearch. The client blocks, so each call runs in a thread."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec

from session_recall.errors import ArchiveError
from session_recall.model.filters import Filters
from session_recall.model.pushed import Batch, Holdings, Machine
from session_recall.model.transcript import Message
from session_recall.stores.base import Archive, Index
from session_recall.stores.opensearch.cluster import CONNECTIONS, Change, Cluster, name_for
from session_recall.stores.opensearch.mappings import DERIVED
from session_recall.stores.opensearch.queries import all_of, among, any_of, equal, sources
from session_recall.stores.opensearch.read.archive import OpenSearchArchive
from session_recall.stores.opensearch.read.filters import Narrowing
from session_recall.stores.opensearch.read.index import OpenSearchIndex
from session_recall.stores.opensearch.read.view import View
from session_recall.stores.opensearch.write.intake import Intake
from session_recall.stores.opensearch.write.lease import account_of, leased
from session_recall.stores.opensearch.write.ledgers import Ledger, Ledgers

T = TypeVar("T")


class OpenSearchHub:
    def __init__(self, url: str, ca_file: str | None = None) -> None:
        """`url` may hold a user and password, and name several nodes."""
        self._cluster = Cluster(url, ca_file)
        # A push may wait for a lease, and must not keep a search waiting meanwhile.
        self._readers, self._writers = (ThreadPoolExecutor(CONNECTIONS // 2) for _ in range(2))

    async def users(self) -> dict[str, str | None]:
        found = await self._reading(lambda: list(self._cluster.scan("users", all_of(), "name")))
        return {each["name"]: each["token"] for each in found}

    async def user_with(self, token_hash: str) -> str | None:
        (found,) = await self._reading(
            lambda: self._cluster.search("users", [{"query": equal("token", token_hash)}])
        )
        return next((each["name"] for each in sources(found)), None)

    async def set_token(self, name: str, token_hash: str | None) -> None:
        await self._put(Change("users", name_for(name), {"name": name, "token": token_hash}))

    async def erase_user(self, name: str) -> None:
        def erase() -> None:
            cluster, owned = self._cluster, (*DERIVED, "ledgers", "chunks")
            with leased(cluster, name) as lease:
                cluster.refresh(*owned)
                numbers = [each["number"] for each in cluster.scan("ledgers", equal("owner", name), "number")]
                recaps = any_of(equal("viewer", name), among("conversation", numbers))
                cluster.erase(["recaps"], recaps)
                cluster.erase(owned, equal("owner", name))
                cluster.erase(["recaps"], recaps)  # One may have been written meanwhile.
                lease.account.machines, lease.account.unsettled = [], []
            cluster.erase(["users"], equal("name", name))

        await self._writing(erase)

    async def machines(self, owner: str) -> list[Machine]:
        return await self._reading(lambda: account_of(self._cluster, owner).machines)

    async def holdings(self, owner: str, machine_id: str) -> Holdings:
        def listed() -> Holdings:
            if account_of(self._cluster, owner).unsettled:
                with leased(self._cluster, owner) as lease:
                    Intake(self._cluster, owner, lease).settle()
            query = all_of(
                equal("owner", owner), any_of(equal("machines", machine_id), equal("is_forgotten", True))
            )
            ledgers = [
                msgspec.convert(each, Ledger) for each in self._cluster.scan("ledgers", query, "number")
            ]
            return Holdings(
                [each.held[machine_id].copy for each in ledgers if machine_id in each.held],
                [each.key for each in ledgers if each.is_forgotten],
            )

        return await self._writing(listed)

    async def messages(self, owner: str, machine_id: str, key: str) -> list[Message]:
        def pushed() -> list[Message]:
            ledgers = Ledgers(self._cluster, owner)
            held = ledgers.of_keys([key])[key].held.get(machine_id)
            return ledgers.messages(held) if held else []

        return await self._reading(pushed)

    async def take(self, owner: str, batch: Batch) -> None:
        def store() -> None:
            with leased(self._cluster, owner) as lease:
                intake = Intake(self._cluster, owner, lease)
                intake.apply(batch)
                intake.settle()

        await self._writing(store)

    async def read(self, viewer: str, work: Callable[[Archive, Index], Awaitable[T]]) -> T:
        async def attempts() -> T:
            for _ in range(2):
                narrowing = Narrowing(view := View(self._cluster, viewer))
                try:
                    return await work(OpenSearchArchive(view, narrowing), OpenSearchIndex(view, narrowing))
                except LookupError:
                    # A read has no snapshot here, so what one query named may be erased before the next.
                    if not view.missed_something:
                        raise
            raise ArchiveError("The sessions kept changing while they were read; try again.")

        return await self._reading(lambda: asyncio.run(attempts()))

    def recaps(self, viewer: str) -> "_Recaps":
        return _Recaps(self, viewer)

    async def aclose(self) -> None:
        for threads in (self._readers, self._writers):
            await asyncio.to_thread(threads.shutdown)
        self._cluster.client.close()

    async def _put(self, change: Change) -> None:
        def put() -> None:
            self._cluster.write([change])
            self._cluster.refresh(change.into)

        await self._writing(put)

    async def _reading(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self._cluster.opened()(work)))

    async def _writing(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._writers.submit(self._cluster.opened()(work)))


class _Recaps:
    """A recap that cannot be cached is still a recap, so failures here are only logged."""

    def __init__(self, hub: OpenSearchHub, viewer: str) -> None:
        self._hub, self._viewer = hub, viewer

    async def get(self, key: str) -> str | None:
        name = name_for(self._viewer, key)
        try:
            found = await self._hub._reading(lambda: self._hub._cluster.get("recaps", [name]))
        except ArchiveError as error:
            _log(error)
            return None
        return str(found[name]["value"]) if found else None

    async def put(self, key: str, conversation: int, value: str, /) -> None:
        recap = {"viewer": self._viewer, "conversation": conversation, "value": value}
        hub, its_own = self._hub, all_of(equal("viewer", self._viewer), equal("conversation", conversation))
        try:
            await hub._put(Change("recaps", name_for(self._viewer, key), recap))
            # The conversation may have been forgotten while the model was writing.
            if not await hub.read(
                self._viewer, lambda archive, _: archive.conversation(conversation, Filters())
            ):
                await hub._writing(lambda: hub._cluster.erase(["recaps"], its_own))
        except ArchiveError as error:
            _log(error)


def _log(error: ArchiveError) -> None:
    logging.getLogger(__name__).warning("The summary cache is unavailable: %s", error)
