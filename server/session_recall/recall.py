"""The one async facade. The MCP server, the command line and the web page are thin layers over it."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, TypeVar, Unpack

from msgspec.structs import replace

from session_recall.blocking import aside
from session_recall.config import Config
from session_recall.embeddings.files import ModelError
from session_recall.errors import RequestError
from session_recall.model.caller import Caller
from session_recall.model.filters import Filters
from session_recall.model.replies import ErrorReply, Reply
from session_recall.model.reports import AsyncProgress, Forgotten, Progress, Status, SyncReport
from session_recall.services import forgetting, selection
from session_recall.services.adapters import Services
from session_recall.services.runtime import Runtime
from session_recall.stores.sqlite.read import report
from session_recall.tool.call import Call
from session_recall.tool.fast import fast
from session_recall.tool.request import Mode, Request, View, parse_request

if TYPE_CHECKING:
    from session_recall.ingest.sync import Outcome

T = TypeVar("T")


class Arguments(TypedDict, total=False):
    """The arguments of `session_search` besides `query`."""

    also: str | Sequence[str] | None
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
    branch: str | None
    view: View | None
    offset: int | None
    max_chars: int | None


class Recall:
    """The archive, opened with `async with`. With `watch=True` it keeps itself current meanwhile."""

    def __init__(self, config: Config | None = None, *, watch: bool = False) -> None:
        self.config = config or Config.load()
        self._watches = watch
        self._runtime = Runtime(self.config)
        self.services = Services(self._runtime)
        """For this package's own adapters. It is not part of the public interface."""

    async def __aenter__(self) -> Self:
        if self._watches:
            # A server must answer its handshake at once, even over a bad archive: calls then say what is wrong.
            self._runtime.start_workers()
        else:
            await self._runtime.prepare()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self._runtime.aclose()

    async def search(self, query: str = "", **arguments: Unpack[Arguments]) -> Reply:
        """`session_search`, in any mode. A mistake in the arguments gives an `ErrorReply`."""
        return await self.call({"query": query, **arguments})

    async def call(
        self,
        arguments: Mapping[str, Any],
        *,
        caller: Caller | None = None,
        progress: AsyncProgress | None = None,
    ) -> Reply:
        """`session_search` with its arguments as a client sent them."""
        try:
            request = parse_request(arguments)
            await self._runtime.let_first_sync_finish()
            mode = request.resolved_mode(self.config.auxiliary.session_search.default_mode)
            if mode == "summary":
                return await self._summarise(request, caller, progress)
            return await self._runtime.read(_reading(mode), request, caller)
        except RequestError as error:
            return ErrorReply(error=str(error))

    async def status(self) -> Status:
        from session_recall.services.status import status

        return await self._runtime.read_locally(status)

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

        if self._runtime.embedder is None:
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

        # What the settings exclude is out of sight, but can still be forgotten.
        named, filters = selection.asked_for(
            session_id, project=project, profile=profile, source=source, before=before
        )
        if not named and filters == Filters():
            raise RequestError(
                "name either a session, or a project, profile, source or date to forget before"
            )

        keys, forgotten = await self._runtime.read_locally(partial(forgetting.plan, named, filters))
        if keys and not dry_run:
            await aside(upkeep.forget, self.config, keys)
        return forgotten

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
        from session_recall.services import markdown
        from session_recall.sources.formats.own_export import lines

        given = {"project": project, "profile": profile, "source": source, "after": after, "before": before}
        filled = {name: value for name, value in given.items() if value and not session_id}
        named, asked = selection.asked_for(session_id, **filled)
        if format not in ("jsonl", "markdown"):
            raise RequestError(f"`format` is jsonl or markdown, not {format!r}.")
        filters = replace(asked, only=self.config.only, exclude=self._runtime.settings.own().exclude)
        for stored in await self._runtime.read_archive(
            lambda archive: selection.chosen(archive, named, filters)
        ):
            session = await self._runtime.read_archive(partial(selection.whole, stored))
            if session is None:
                continue
            if format == "markdown":
                yield markdown.render(session, stored.label)
            else:
                for line in lines(session):
                    yield line.decode()

    async def _summarise(
        self, request: Request, caller: Caller | None, progress: AsyncProgress | None
    ) -> Reply:
        from session_recall.tool import summary

        draft = await self._runtime.read(summary.drafted, request, caller)
        return await summary.write(draft, self._runtime.summariser, (caller or Caller()).client, progress)

    async def _ingest(self, work: Callable[[Progress], "Outcome"], progress: Progress | None) -> SyncReport:
        outcome = await _in_thread(work, progress)
        self._runtime.note_sync()
        sessions, messages, _ = await self._runtime.read_locally(
            lambda call, snapshot: report.totals(snapshot, call.limits)
        )
        return SyncReport(
            files_read=len(outcome.read),
            messages_added=outcome.messages_added,
            sessions_removed=outcome.sessions_removed,
            sessions=sessions,
            messages=messages,
            first_sync=outcome.is_first,
            problems=outcome.problems,
            unrecognised=len(outcome.unrecognised),
            unknown_records=dict(outcome.unknown_records.most_common(20)),
        )


def _reading(mode: Mode) -> Callable[[Call], Awaitable[Reply]]:
    """Return the function of a mode that only reads the archive. A fast search does not load the others."""
    if mode == "fast":
        return fast
    from session_recall.tool.browse import browse
    from session_recall.tool.guided import guided
    from session_recall.tool.record.timeline import timeline

    return guided if mode == "guided" else browse if mode == "browse" else timeline


async def _in_thread(work: Callable[[Progress], T], progress: Progress | None) -> T:
    """Run blocking work, which stops at its next report of progress once the caller is cancelled."""
    is_wanted = True

    def report_or_stop(done: int, total: int) -> None:
        if not is_wanted:
            from asyncio import CancelledError

            raise CancelledError
        if progress:
            progress(done, total)

    try:
        return await aside(work, report_or_stop)
    finally:
        is_wanted = False
