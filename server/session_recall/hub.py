"""The facade of a hub: its users, what they push, and a `Recall` for each. It is not a public name."""

import re
from typing import Self

import msgspec

from session_recall.config import Config, Selection
from session_recall.errors import ConfigError, RequestError
from session_recall.model.pushed import Batch
from session_recall.model.reports import Progress, Status
from session_recall.recall import Recall
from session_recall.services.hub import stores, tokens
from session_recall.services.hub.viewer import ViewerRuntime, ViewerServices
from session_recall.stores.hub import HubStore

_is_name = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}").fullmatch


class _ViewerRecall(Recall):
    """The tool and the page, over what one user may read."""

    def __init__(self, config: Config, store: HubStore, viewer: str) -> None:
        self.config = config
        self._runtime = ViewerRuntime(config, store, viewer)
        self.services = ViewerServices(self._runtime)

    async def status(self) -> Status:
        return (await self.services.page.overview()).status


class Hub:
    """Opened with `async with`."""

    def __init__(self, config: Config) -> None:
        # Those two are about the history of whoever runs the hub, not about its users'.
        self.config = config.model_copy(update={"only": Selection(), "exclude": Selection()})
        self._store = stores.opened(config)
        self._recalls: dict[str, Recall] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for recall in self._recalls.values():
            await recall.__aexit__(None, None, None)
        await self._store.aclose()

    async def has_users(self) -> bool:
        return any((await self._store.users()).values())

    async def add_user(self, name: str) -> str:
        """Return the user's token. One whose token was revoked gets a new one, and their sessions back."""
        if not _is_name(name):
            raise RequestError(
                "A user's name is up to 64 ASCII letters, digits, dots, hyphens and underscores."
            )
        if (await self._store.users()).get(name):
            raise RequestError(
                f"{name} has a token already. To replace it, run `hub remove-user {name}` first."
            )
        token = tokens.new_token()
        await self._store.set_token(name, tokens.stored_hash(tokens.page_key(token)))
        return token

    async def remove_user(self, name: str, *, erase: bool) -> None:
        if name not in (users := await self._store.users()):
            raise RequestError(f"No user is called {name[:64]!r}. The users: {', '.join(users) or 'none'}.")
        await self._store.set_token(name, None)
        if erase:
            await self._store.erase_user(name)

    async def user_with(self, page_key: str) -> str | None:
        return await self._store.user_with(tokens.stored_hash(page_key))

    def recall(self, user: str) -> Recall:
        if user not in self._recalls:
            self._recalls[user] = _ViewerRecall(self.config, self._store, user)
        return self._recalls[user]

    async def holdings(self, user: str, machine_id: str) -> bytes:
        """Return, as JSON, what is held of one of the user's machines."""
        return msgspec.json.encode(await self._store.holdings(user, machine_id))

    async def take(self, user: str, batch: Batch) -> None:
        await self._store.take(user, batch)

    async def move_from_sqlite(self, progress: Progress) -> int:
        """Copy the SQLite hub in the data folder into the cluster, and return the number of copies."""
        if not self.config.hub.opensearch:
            raise ConfigError("Name the cluster to move to in hub.opensearch or SESSION_RECALL_OPENSEARCH.")
        return await stores.move(self.config, self._store, progress)
