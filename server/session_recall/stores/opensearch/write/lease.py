"""Lets one process at a time change an owner's sessions, and tells the next what it left unfinished."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from opensearchpy import exceptions

from session_recall.errors import ArchiveError
from session_recall.model.pushed import Machine
from session_recall.stores.opensearch.cluster import Cluster, name_for
from session_recall.stores.opensearch.mappings import Json

_RENEW_SECONDS = 2
# A lease that a waiter sees unrenewed for this long is a dead process's. No two clocks are compared.
_ABANDONED_SECONDS = 10
_PATIENCE_SECONDS = 40
_POLL_SECONDS = 0.1


class Account(msgspec.Struct):
    """What is kept of an owner besides their sessions."""

    is_leased: bool = False
    unsettled: list[str] = []
    """The ledgers whose derived documents may be half written."""
    machines: list[Machine] = []


def account_of(cluster: Cluster, owner: str) -> Account:
    return msgspec.convert(cluster.get("leases", [name_for(owner)]).get(name_for(owner), {}), Account)


class Lease:
    def __init__(self, cluster: Cluster, owner: str) -> None:
        """Wait until no living process has the owner's lease, and take it."""
        self._cluster, self._id = cluster, name_for(owner)
        self._saving = threading.Lock()
        self._seen: Json = {}
        self.account = Account()
        self._acquire()
        self.revision: int = self._seen["_seq_no"] + 1
        """Greater than that of any earlier holder, whose late writes therefore lose."""

    def save(self) -> None:
        """Store the account. Raises ConflictError if another process has taken the lease over."""
        with self._saving:
            unchanged: Json = {"op_type": "create"}
            if "_seq_no" in self._seen:
                unchanged = {name: self._seen[name[2:]] for name in ("if_seq_no", "if_primary_term")}
            self._seen = self._cluster.client.index(
                index=self._cluster.index("leases"), id=self._id, body=self.account, params=unchanged
            )

    def _acquire(self) -> None:
        started = unchanged_since = time.monotonic()
        while (now := time.monotonic()) - started < _PATIENCE_SECONDS:
            found = self._cluster.client.get(index=self._cluster.index("leases"), id=self._id, ignore=404)
            if found.get("_version") != self._seen.get("_version"):
                unchanged_since = now
            self._seen, self.account = found, msgspec.convert(found.get("_source", {}), Account)
            if not self.account.is_leased or now - unchanged_since > _ABANDONED_SECONDS:
                self.account.is_leased = True
                with suppress(exceptions.ConflictError):
                    self.save()
                    return
            time.sleep(_POLL_SECONDS)
        raise ArchiveError("The hub is busy with another push of this user's; try again.")


@contextmanager
def leased(cluster: Cluster, owner: str) -> Iterator[Lease]:
    """Hold the owner's lease. Leaving without an error proves that nobody else had it meanwhile."""
    lease, is_done = Lease(cluster, owner), threading.Event()

    def keep_alive() -> None:
        while not is_done.wait(_RENEW_SECONDS):
            # If the lease is lost, the holder's own next save fails too.
            with suppress(exceptions.OpenSearchException):
                lease.save()

    renewer = threading.Thread(target=keep_alive, daemon=True)
    renewer.start()

    def release() -> None:
        is_done.set()
        renewer.join()
        lease.account.is_leased = False
        lease.save()

    try:
        yield lease
    except BaseException:
        with suppress(exceptions.OpenSearchException):
            release()
        raise
    release()


def reserve_numbers(cluster: Cluster, count: int) -> Iterator[int]:
    """Return so many numbers that no other call gets: the ids of sessions, messages and episodes."""
    if not count:
        return iter(())
    reply = cluster.client.update(
        index=cluster.index("leases"),
        id="numbers",
        body={
            "script": {
                "source": "ctx._source.last = (long) ctx._source.last + params.n",
                "params": {"n": count},
            },
            "upsert": {"last": count},
            "_source": True,
        },
        retry_on_conflict=50,
    )
    last = reply["get"]["_source"]["last"]
    return iter(range(last - count + 1, last + 1))
