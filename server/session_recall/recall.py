"""The one async facade. The MCP server, the command line and the web page are thin layers over it."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, TypeVar, Unpack

from session_recall.archive import catalog, database, report
from session_recall.archive.filters import Filters
from session_recall.archive.reader import Reader
from session_recall.archive.recaps import RecapCache
from session_recall.config import Config
from session_recall.errors import IndexDamagedError, RequestError
from session_recall.ingest.background import Background
from session_recall.modes import describe, markdown, selection, summary
from session_recall.modes.browse import browse
from session_recall.modes.call import Call, Caller
from session_recall.modes.fast import fast
from session_recall.modes.guided import guided
from session_recall.modes.request import Mode, Request, parse_request
from session_recall.modes.status import status
from session_recall.replies import ErrorReply, Forgotten, Reply, Status, SyncReport
from session_recall.search.meaning import Meaning
from session_recall.summary import Summariser
from session_recall.text.embedding import ModelError, why_unavailable

if TYPE_CHECKING:
    from session_recall.ingest.sync import Outcome

T = TypeVar("T")
Progress = Callable[[int, int], None]

# A small history is indexed within this, so a first call need not come back empty.
_FIRST_CALL_PATIENCE_SECONDS = 2.5


class Arguments(TypedDict, total=False):
    """The arguments of `session_search` besides `query`."""

    mode: Mode | None
    limit: int | None
    sort: Literal["relevance", "newest", "oldest"] | None
    role_filter: str | Sequence[str] | None
    anchors: Sequence[Mapping[str, Any]] | None
    session_id: str | None
    around_message_id: int | None
    window: int | None
    after: str | None
    before: str | None
    project: str | None
    profile: str | None
    source: str | None
    file: str | None
    offset: int | None
    max_chars: int | None


class Recall:
    """The archive, opened with `async with`. With `watch=True` it keeps itself current meanwhile."""

    def __init__(self, config: Config | None = None, *, watch: bool = False) -> None:
        self.config = config or Config.load()
        self._watches = watch
        self._reader = Reader(database.archive_path(self.config.home))
        self._is_prepared = False
        self._workers: list[Background] = []
        self._patient_until = 0.0
        self._meaning = None if why_unavailable(self.config.semantic) else Meaning(self.config.semantic.model)
        self._summariser = Summariser(
            self.config.auxiliary.session_search, RecapCache(self.config.home, self._reader)
        )

    async def __aenter__(self) -> Self:
        if not self._watches:
            await self._prepare()
            return self
        # A server must answer its handshake at once, even over a bad archive: calls then say what is wrong.
        self._workers.append(Background(self.config, "watch"))
        if self._meaning:
            self._workers.append(Background(self.config, "embed"))
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for worker in self._workers:
            await worker.aclose()
        await self._summariser.aclose()
        await self._reader.aclose()

    async def search(self, query: str = "", **arguments: Unpack[Arguments]) -> Reply:
        """`session_search`, in any mode. A mistake in the arguments gives an `ErrorReply`."""
        return await self.call({"query": query, **arguments})

    async def call(
        self,
        arguments: Mapping[str, Any],
        *,
        caller: Caller | None = None,
        progress: summary.Progress | None = None,
    ) -> Reply:
        """`session_search` with its arguments as a client sent them."""
        try:
            request = parse_request(arguments)
            await self._let_first_sync_finish()
            mode = request.resolved_mode(self.config.auxiliary.session_search.default_mode)
            if mode == "summary":
                return await self._summarise(request, caller, progress)
            modes: dict[str, Callable[[Call], Awaitable[Reply]]] = {
                "fast": fast,
                "guided": guided,
                "browse": browse,
            }
            return await self._read(modes[mode], request, caller)
        except RequestError as error:
            return ErrorReply(error=str(error))

    async def status(self) -> Status:
        return await self._read(status)

    async def sync(self, progress: Progress | None = None) -> SyncReport:
        """Read whatever changed. `progress` is called, from another thread, with bytes done and in all."""
        from session_recall.ingest import upkeep

        return await self._ingest(lambda check: upkeep.sync(self.config, check), progress)

    async def add(self, *paths: str | os.PathLike[str], progress: Progress | None = None) -> SyncReport:
        """Follow these files, folders or zips from now on, and sync."""
        from session_recall.ingest import upkeep

        return await self._ingest(
            lambda check: upkeep.add(self.config, list(map(Path, paths)), check), progress
        )

    async def embed(self, progress: Progress | None = None) -> bool:
        """Fill in the vectors for search by meaning. False if it is unavailable; `status` says why."""
        from session_recall.ingest import upkeep

        if self._meaning is None:
            return False
        try:
            await _in_thread(lambda check: upkeep.embed(self.config, check), progress)
        except ModelError:
            return False
        return True

    async def reindex(self, progress: Progress | None = None) -> None:
        """Rebuild the index from the archive's own messages."""
        from session_recall.ingest import upkeep

        await _in_thread(lambda check: upkeep.reindex(self.config, check), progress)

    async def forget(
        self,
        session_id: str | None = None,
        *,
        project: str | None = None,
        profile: str | None = None,
        source: str | None = None,
        before: str | None = None,
        dry_run: bool = False,
    ) -> Forgotten:
        """Erase a conversation, or the sessions that pass every filter given, for good."""
        from session_recall.ingest import upkeep

        named = {"project": project, "profile": profile, "source": source, "before": before}
        request = parse_request({"session_id": session_id, **named})
        # What the settings exclude is out of sight, but can still be forgotten.
        filters = Filters(
            project=request.project, profile=request.profile, source=request.source, before=request.before
        )
        if bool(request.session_id) == (filters != Filters()):
            raise RequestError(
                "name either a session, or a project, profile, source or date to forget before"
            )

        async def choose(call: Call) -> tuple[list[catalog.StoredSession], list[catalog.StoredSession]]:
            sessions = await selection.chosen(call.archive, request.session_id, filters)
            return sessions, await catalog.children(call.archive, sessions, Filters())

        sessions, children = await self._read(choose)
        if sessions and not dry_run:
            keys = [session.key for session in sessions]
            await asyncio.to_thread(upkeep.forget, self.config, keys)
        return Forgotten(
            sessions=[describe.recent(session, session.message_count) for session in sessions],
            messages=sum(session.message_count for session in sessions),
            branches_kept=[child.id for child in children if child.relation != "subagent"] or None,
        )

    async def export(
        self,
        session_id: str | None = None,
        *,
        format: Literal["jsonl", "markdown"] = "jsonl",
        project: str | None = None,
        profile: str | None = None,
        source: str | None = None,
        after: str | None = None,
        before: str | None = None,
    ) -> AsyncIterator[str]:
        """Pieces of text to write one after another. `add` reads the JSONL back without loss."""
        from session_recall.sources.own_export import lines

        filters = {"project": project, "profile": profile, "source": source, "after": after, "before": before}
        request = parse_request({"session_id": session_id, **filters})
        chosen = await self._read(
            lambda call: selection.chosen(call.archive, request.session_id, call.filters), request
        )
        for stored in chosen:
            async with self._reader.snapshot() as archive:
                session = await selection.whole(archive, stored)
            if format == "markdown":
                yield markdown.render(session, stored.label)
            else:
                for line in lines(session):
                    yield line.decode()

    async def _prepare(self) -> None:
        if not self._is_prepared:
            await asyncio.to_thread(database.prepare, self.config.home)
            self._is_prepared = True

    async def _let_first_sync_finish(self) -> None:
        if self._workers and not self._workers[0].caught_up.is_set():
            self._patient_until = (
                self._patient_until or asyncio.get_running_loop().time() + _FIRST_CALL_PATIENCE_SECONDS
            )
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._patient_until):
                    await self._workers[0].caught_up.wait()

    async def _read(
        self,
        mode: Callable[[Call], Awaitable[T]],
        request: Request | None = None,
        caller: Caller | None = None,
    ) -> T:
        """Run `mode` on one snapshot. A damaged index is rebuilt, and the mode run again."""

        async def attempt() -> T:
            is_starting = bool(self._workers) and not self._workers[0].caught_up.is_set()
            async with self._reader.snapshot() as archive:
                return await mode(
                    Call(archive, request or Request(), self.config, caller, self._meaning, is_starting)
                )

        await self._prepare()
        try:
            return await attempt()
        except IndexDamagedError as damage:
            from session_recall.ingest import upkeep

            await self._reader.aclose()
            await asyncio.to_thread(upkeep.repair, self.config, damage)
            with upkeep.beyond_repair(self.config):
                return await attempt()

    async def _summarise(
        self, request: Request, caller: Caller | None, progress: summary.Progress | None
    ) -> Reply:
        plan = await self._read(summary.plan, request, caller)
        return await summary.write(plan, self._summariser, (caller or Caller()).client, progress)

    async def _ingest(self, work: Callable[[Progress], "Outcome"], progress: Progress | None) -> SyncReport:
        outcome = await _in_thread(work, progress)
        sessions, messages, _ = await self._read(lambda call: report.totals(call.archive, call.limits))
        return SyncReport(
            files_read=len(outcome.read),
            messages_added=outcome.messages_added,
            sessions_removed=outcome.sessions_removed,
            sessions=sessions,
            messages=messages,
            first_sync=outcome.is_first,
            problems=outcome.problems,
            unrecognised=len(outcome.unrecognised),
        )


async def _in_thread(work: Callable[[Progress], T], progress: Progress | None) -> T:
    """Run blocking work, which stops at its next report of progress once the caller is cancelled."""
    is_wanted = True

    def report_or_stop(done: int, total: int) -> None:
        if not is_wanted:
            raise asyncio.CancelledError
        if progress:
            progress(done, total)

    try:
        return await asyncio.to_thread(work, report_or_stop)
    finally:
        is_wanted = False
