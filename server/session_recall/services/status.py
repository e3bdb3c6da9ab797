"""What is in the archive, where it came from, and what was left out."""

import os
from pathlib import Path

from session_recall.config import Selection
from session_recall.embeddings.model import why_unavailable
from session_recall.ingest.settings import Settings
from session_recall.model.reports import HookStatus, HubStatus, Location, LongSession, SourceStatus, Status
from session_recall.services.hooks import journal
from session_recall.stores.sqlite.database import archive_path
from session_recall.stores.sqlite.index import vectors
from session_recall.stores.sqlite.read import report
from session_recall.stores.sqlite.read.reader import Snapshot
from session_recall.stores.sqlite.write.origins import ADDED
from session_recall.text.dates import DAY
from session_recall.text.wording import hint
from session_recall.tool import describe
from session_recall.tool.call import Call


async def status(call: Call, snapshot: Snapshot) -> Status:
    limits, path = call.limits, archive_path(call.config.home)
    sessions, messages, gone = await report.totals(snapshot, limits)
    tallies, places = await report.by_source(snapshot, limits), await report.places(snapshot)
    added, idle_exclusions = list[str](), list[str]()
    # Either can name a project that a limited server must not reveal.
    if limits.only == Selection():
        added = [*(place for place, source in places if source == ADDED), *call.config.paths]
        idle_exclusions = await report.idle_exclusions(snapshot, limits.exclude)
    long_sessions = [
        LongSession(
            session_id=each.id,
            title=each.label,
            days=round((each.last_active - each.started_at) / DAY),
            message_count=each.message_count,
        )
        for each in await report.long_sessions(snapshot, limits)
    ]
    return Status(
        archive=str(path),
        archive_bytes=path.stat().st_size,
        sessions=sessions,
        messages=messages,
        source_deleted=gone,
        indexing=call.indexing,
        semantic=await _semantic(call, snapshot),
        summaries=summaries(call),
        added=_locations(added),
        unrecognised=tallies[None].problems | _passed_over(added, None) or None,
        sources=_sources(call, tallies, places),
        idle_exclusions=idle_exclusions or None,
        settings=Settings(call.config).remarks() or None,
        erasure=hint("erasure_unfinished") if snapshot.meta.get("unscrubbed") else None,
        hooks=list(map(_hook, journal.runs(call.config.home))) or None,
        long_sessions=long_sessions or None,
        advice=hint("long_sessions") if long_sessions else None,
        hub=await _hub(call, snapshot),
    )


def _hook(run: journal.Run) -> HookStatus:
    return HookStatus(
        hook=run.hook,
        client=run.client,
        last_run=describe.iso(run.ran_at),
        last_failure=run.failure,
        failed_at=describe.iso(run.failed_at) if run.failed_at else None,
    )


async def _hub(call: Call, snapshot: Snapshot) -> HubStatus | None:
    # The backlog counts sessions that a limited server must not reveal.
    if not call.config.hub.url or call.limits.only != Selection():
        return None
    from session_recall.services.hub.push import backlog

    return await backlog(snapshot, call.config)


def _locations(paths: list[str]) -> list[Location]:
    # Unlike Path's, these two do not raise on an unknown user or a closed folder.
    exists = (os.path.exists(os.path.expanduser(path)) for path in paths)  # noqa: PTH110, PTH111
    found = dict(zip(paths, exists, strict=True))
    return [Location(path=path, exists=is_there) for path, is_there in found.items()]


def _passed_over(folders: list[str], source: str | None) -> dict[str, str]:
    from session_recall.ingest.places import Place

    listings = (Place(Path(folder), source).listing() for folder in set(folders))
    return {path: cause for listing in listings for path, cause in listing.problems.items()}


def _sources(
    call: Call, tallies: dict[str | None, report.Tally], places: list[tuple[str, str]]
) -> list[SourceStatus]:
    from session_recall.sources import SOURCES

    listed = []
    for name, source in SOURCES.items():
        folders = [*map(str, source.roots()), *(place for place, owner in places if owner == name)]
        tally = tallies[name]
        # A path can name a project that a limited server must not reveal.
        if call.config.discover and call.limits.only == Selection():
            tally.problems.update(_passed_over(folders, name))
        if folders or tally.files or tally.sessions:
            listed.append(
                SourceStatus(
                    name=name,
                    looked_in=_locations(folders if call.config.discover else []),
                    files=tally.files,
                    sessions=tally.sessions,
                    messages=tally.messages,
                    last_sync=describe.iso(tally.synced_at) if tally.synced_at else None,
                    skipped=dict(tally.skipped) or None,
                    unknown_records=dict(tally.unknown.most_common(20)) or None,
                    problems=tally.problems or None,
                )
            )
    return listed


async def _semantic(call: Call, snapshot: Snapshot) -> str:
    settings, meta = call.config.semantic, snapshot.meta
    failure = vectors.why_no_model(snapshot, settings.model) or (call.embedder and call.embedder.error)
    if reason := why_unavailable(settings) or failure:
        return f"off, so search is lexical: {reason}"
    share = await vectors.coverage(snapshot) if meta.get("vector_model") == settings.model else 0
    rest = "" if share >= 1 else "; a running server or `session-recall sync` fills in the rest"
    return f"{settings.model} covers {int(share * 100)}% of the messages{rest}"


def summaries(call: Call) -> str:
    """Return how recaps are written."""
    settings = call.config.auxiliary.session_search
    if settings.model and (settings.base_url or settings.provider):
        return f"written by {settings.model}"
    return "verbatim extracts, since no LLM is configured"
