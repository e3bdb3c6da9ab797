"""Opens a hub's store, and copies one store into another."""

import hashlib
import logging
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from session_recall.config import Config
from session_recall.errors import ConfigError, RequestError
from session_recall.model.pushed import Machine
from session_recall.services.hub import packing
from session_recall.stores.hub import HubStore
from session_recall.stores.sqlite.hub.store import SqliteHub


def opened(config: Config) -> HubStore:
    """Return the store that the settings name."""
    if not config.hub.opensearch:
        if _move_mark(config).exists():
            logging.getLogger(__name__).warning(
                "This hub was moved to OpenSearch, but hub.opensearch is not set here. So this acts on the SQLite "
                "files, which know nothing of what was pushed, forgotten or revoked on the cluster. "
                "If you mean to stay on SQLite, delete %s.",
                _move_mark(config),
            )
        return on_sqlite(config)
    if not find_spec("opensearchpy"):
        raise ConfigError("hub.opensearch needs an extra: run `pip install '.[opensearch]'` in the clone.")
    from session_recall.stores.opensearch.store import OpenSearchHub

    return OpenSearchHub(config.hub.opensearch.get_secret_value(), config.hub.opensearch_ca)


def on_sqlite(config: Config) -> HubStore:
    return SqliteHub(config.home / "hub")


def _move_mark(config: Config) -> Path:
    """Return the file that a finished move leaves, with a digest of the cluster as it was then."""
    return config.home / "hub" / "moved"


async def move(config: Config, cluster: HubStore, progress: Callable[[int, int], None]) -> int:
    """Copy the data folder's SQLite hub into the cluster, unless that would undo what was done there since."""
    source, mark = on_sqlite(config), _move_mark(config)
    try:
        if not await source.users():
            raise RequestError(f"There is no SQLite hub in {config.home} to move.")
        if mark.exists() and await cluster.users() and mark.read_bytes() != await _digest(cluster):
            raise RequestError(
                "This hub was moved already, and the cluster has changed since. Moving again would undo those "
                f"pushes and revocations, so nothing was done. To do it all the same, delete {mark}."
            )
        mark.unlink(missing_ok=True)
        copies = await copy_all(source, cluster, progress)
        mark.write_bytes(await _digest(cluster))
        return copies
    finally:
        await source.aclose()


async def _digest(store: HubStore) -> bytes:
    """Return what changes with any token, push, share or erasure."""
    digest = hashlib.sha256()
    for name, token_hash in sorted((await store.users()).items()):
        digest.update(repr((name, token_hash)).encode())
        for machine_id in sorted(machine.id for machine in await store.machines(name)):
            held = await store.holdings(name, machine_id)
            digest.update(repr(sorted([*map(repr, held.copies), *held.forgotten])).encode())
    return digest.hexdigest().encode()


async def copy_all(source: HubStore, target: HubStore, progress: Callable[[int, int], None]) -> int:
    """Make the target hold what the source holds of its users, and return the number of copies.

    The source is only read. After an interruption, what is there already is not sent again.
    """
    users, copies = await source.users(), 0
    for name, token_hash in users.items():
        await target.set_token(name, token_hash)
    machines = [(name, machine) for name in users for machine in await source.machines(name)]
    for done, (owner, machine) in enumerate(machines, 1):
        copies += await _copy_machine(source, target, owner, machine)
        progress(done, len(machines))
    return copies


async def _copy_machine(source: HubStore, target: HubStore, owner: str, machine: Machine) -> int:
    wanted, there = await source.holdings(owner, machine.id), await target.holdings(owner, machine.id)
    held, packer = (
        {copy.key: copy for copy in there.copies},
        packing.Packer(machine, partial(target.take, owner)),
    )
    for key in set(wanted.forgotten).difference(there.forgotten):
        await packer.forget(key)
    for key in held.keys() - {copy.key for copy in wanted.copies}:
        await packer.withdraw(key)
    for copy in wanted.copies:
        if copy != held.get(copy.key):
            messages = await source.messages(owner, machine.id, copy.key)
            for piece in packing.pieces(copy, messages, held.get(copy.key)):
                await packer.add(piece)
    await packer.flush()
    return len(wanted.copies)
