"""Opens a hub's store, and copies one store into another."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from session_recall.config import Config
from session_recall.errors import ConfigError
from session_recall.model.pushed import Machine
from session_recall.services.hub import packing
from session_recall.stores.hub import HubStore
from session_recall.stores.sqlite.hub.store import SqliteHub


def opened(config: Config) -> HubStore:
    """Return the store that the settings name."""
    if not config.hub.opensearch:
        return on_sqlite(config)
    if not find_spec("opensearchpy"):
        raise ConfigError("hub.opensearch needs an extra: pip install 'session-recall-mcp[opensearch]'")
    from session_recall.stores.opensearch.store import OpenSearchHub

    return OpenSearchHub(config.hub.opensearch.get_secret_value(), config.hub.opensearch_ca)


def on_sqlite(config: Config) -> HubStore:
    return SqliteHub(config.home / "hub")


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
