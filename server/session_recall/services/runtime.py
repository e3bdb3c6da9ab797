"""The opened store, its background processes and the summariser: what every request runs on."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from session_recall.blocking import aside
from session_recall.config import Config
from session_recall.embeddings.model import why_unavailable
from session_recall.embeddings.queries import QueryEmbedder
from session_recall.errors import IndexDamagedError, IndexOutdatedError, UnwritableError
from session_recall.ingest.settings import Settings
from session_recall.model.caller import Caller
from session_recall.services.freshness import Freshness
from session_recall.stores.base import Archive
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.index.index import SqliteIndex
from session_recall.stores.sqlite.index.nearest import Signs
from session_recall.stores.sqlite.read import report
from session_recall.stores.sqlite.read.archive import SqliteArchive
from session_recall.stores.sqlite.read.reader import Reader, Snapshot
from session_recall.tool.call import Call
from session_recall.tool.record.here import placed
from session_recall.tool.request import Request

if TYPE_CHECKING:
    from session_recall.services.hub.push import Pusher
    from session_recall.services.workers import Workers
    from session_recall.summary import Summariser

T = TypeVar("T")


class Runtime:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._reader = Reader(database.archive_path(config.home))
        self._is_prepared = False
        self.settings = Settings(config)
        self._freshness = Freshness(config)
        self._workers: Workers | None = None
        has_meaning = not why_unavailable(config.semantic)
        self.embedder = QueryEmbedder(config.semantic.model) if has_meaning else None
        embedder = self.embedder
        self._signs = Signs(config.semantic.model, lambda: embedder.digest) if embedder else None
        self._summariser: Summariser | None = None

    @property
    def summariser(self) -> "Summariser":
        """Made at the first summary, so that a search does not wait for its imports."""
        if self._summariser is None:
            from session_recall.stores.sqlite.recaps import RecapCache
            from session_recall.summary import Summariser

            cache = RecapCache(self.config.home, self._reader)
            self._summariser = Summariser(self.config.auxiliary.session_search, cache)
        return self._summariser

    async def prepare(self) -> None:
        """Create or migrate the archive, once."""
        if not self._is_prepared:
            await aside(database.prepare, self.config.home)
            self._is_prepared = True

    def start_workers(self) -> None:
        from session_recall.services.workers import Workers

        if not database.is_read_only(self.config.home):
            model = self.config.semantic.model if self.embedder else None
            pushing = self.pusher().keep_pushing() if self.config.hub.url else None
            self._workers = Workers(self.settings, model, pushing)
            self._freshness.member = self._workers.member

    def pusher(self) -> "Pusher":
        from session_recall.services.hub.push import Pusher

        return Pusher(self.settings, self._reader)

    async def aclose(self) -> None:
        if self._workers:
            await self._workers.aclose()
        if self._summariser:
            await self._summariser.aclose()
        await self._reader.aclose()

    async def let_first_sync_finish(self) -> None:
        if self._workers:
            await self._workers.let_first_sync_finish()

    async def read(
        self,
        work: Callable[[Call], Awaitable[T]],
        request: Request | None = None,
        caller: Caller | None = None,
    ) -> T:
        """Run `work` on one state of the store."""
        return await self.read_locally(lambda call, _: work(call), request, caller)

    async def read_archive(self, work: Callable[[Archive], Coroutine[Any, Any, T]]) -> T:
        """Run `work` on the sessions and messages alone, whatever the state of the index."""
        return await self._reader.read(lambda snapshot: work(SqliteArchive(snapshot)), needs_index=False)

    async def read_locally(
        self,
        work: Callable[[Call, Snapshot], Awaitable[T]],
        request: Request | None = None,
        caller: Caller | None = None,
    ) -> T:
        """Like `read`, for work that also asks what only the SQLite file knows, such as its source files."""

        async def on_snapshot(snapshot: Snapshot) -> T:
            if snapshot.meta["is_upgrading"] and self._must_upgrade() and not is_stuck:
                raise IndexOutdatedError("No other process is upgrading the search index.")
            indexed = await report.indexed_share(snapshot)
            call = Call(
                SqliteArchive(snapshot),
                await SqliteIndex.of(snapshot, self._signs),
                request or Request(),
                config,
                caller,
                self.embedder,
                0.0 if indexed is None and is_behind else indexed,
                "; ".join(filter(None, (hindrance, self._freshness.closed_folders(snapshot)))) or None,
            )
            return await work(await placed(call), snapshot)

        config = self.settings.own()
        is_behind, hindrance = self._freshness.state()
        is_stuck = False
        await self.prepare()
        try:
            return await self._reader.read(on_snapshot)
        except IndexDamagedError as damage:
            from session_recall.ingest import upkeep

            await self._reader.aclose()
            await aside(upkeep.repair, self.config, damage)
            if self._must_upgrade():
                try:
                    await aside(upkeep.upgrade, self.config)
                except UnwritableError as error:
                    hindrance, is_stuck = str(error), True
            with upkeep.beyond_repair(self.config):
                return await self._reader.read(on_snapshot)

    def is_watched(self) -> bool:
        """Return whether a running server keeps the archive current."""
        return self._freshness.is_watched()

    def note_sync(self) -> None:
        self._freshness.note_sync()

    def _must_upgrade(self) -> bool:
        """A watcher upgrades an older index while replies say how far it is. Without one, the caller waits for it."""
        return not (self._workers or self.is_watched())
