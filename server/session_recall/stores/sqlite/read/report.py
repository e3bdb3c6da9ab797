"""The figures behind `status`."""

import json
from collections import Counter, defaultdict

import msgspec
from msgspec import Struct, field

from session_recall.config import Config, Selection
from session_recall.model.filters import Filters, selects
from session_recall.model.stored import StoredSession
from session_recall.model.transcript import Session
from session_recall.stores.sqlite.database import sync_progress
from session_recall.stores.sqlite.read.catalog import Catalog
from session_recall.stores.sqlite.read.filters import sessions_where
from session_recall.stores.sqlite.read.reader import Snapshot
from session_recall.stores.sqlite.rows import Standing
from session_recall.stores.sqlite.write.origins import EXCLUDED, EXCLUDED_LABELS
from session_recall.text.dates import DAY
from session_recall.text.patterns import regex

_LONG_DAYS = 3
# As the tool names a session, and as the command line does.
_named_sessions = regex(r'session_id[\\": ]+([^\\"\n]+)'), regex(r"(?<!\S)(\S+) --around ")
_LONG_MESSAGES = 100
_LISTED = 20


class Tally(Struct):
    files: int = 0
    sessions: int = 0
    messages: int = 0
    synced_at: float | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    problems: dict[str, str] = {}


async def indexed_share(snapshot: Snapshot) -> float | None:
    """Return the share done of an upgrade of the index or of a large sync, if either is under way."""
    if snapshot.meta["is_upgrading"]:
        query = "SELECT 1.0 * (SELECT count(*) FROM unindexed) / count(*) FROM sessions"
        return 1 - float(*await snapshot.column(query))
    return sync_progress(snapshot.meta.get("progress"))


async def quoting(snapshot: Snapshot, session_ids: set[str]) -> list[str]:
    """Return the ids of the other sessions in which a reply of our own tool names one of these."""
    replies = await snapshot.rows(
        "SELECT (SELECT id FROM sessions WHERE key = session), text FROM messages WHERE id IN "
        f"(SELECT id FROM messages WHERE role = 'tool' AND standing = {Standing.ECHO:d})"
    )
    found = {
        own
        for own, text in replies
        if any(session_ids.intersection(each.findall(text)) for each in _named_sessions)
    }
    return sorted(found - session_ids)


def closed_folders_key(config: Config) -> str:
    """Return where a sync notes why folders cannot be listed, a line each. Without `discover` it sees fewer."""
    return "closed_folders" if config.discover else "closed_added_folders"


async def totals(snapshot: Snapshot, limits: Filters) -> tuple[int, int, int]:
    """Sessions, messages, and sessions whose source was deleted."""
    where = await sessions_where(snapshot, limits)
    query = f"SELECT count(*), total(message_count), total(gone) FROM sessions s WHERE {where.sql}"
    ((sessions, messages, gone),) = await snapshot.rows(query, where.parameters)
    return sessions, int(messages), int(gone)


async def by_source(snapshot: Snapshot, limits: Filters) -> dict[str | None, Tally]:
    """Keyed by the source that read the files; None has the files that no source recognised."""
    tallies: dict[str | None, Tally] = defaultdict(Tally)
    query = "SELECT source, total(NOT missing), max(synced_at) FROM origins GROUP BY source"
    for source, files, synced_at in await snapshot.rows(query):
        tallies[source].files, tallies[source].synced_at = int(files), synced_at
    where = await sessions_where(snapshot, limits)
    for source, sessions, messages in await snapshot.rows(
        "SELECT reader, count(*), sum(message_count) FROM (SELECT DISTINCT o.source AS reader, s.key, "
        "message_count FROM sightings g JOIN origins o ON o.id = g.origin "
        f"JOIN sessions s ON s.key = g.session WHERE {where.sql}) GROUP BY 1",
        where.parameters,
    ):
        tallies[source].sessions, tallies[source].messages = sessions, messages
    # A path can name a project, so the files of hidden sessions go unmentioned.
    sighted = "SELECT 1 FROM sightings g LEFT JOIN sessions s ON s.key = g.session WHERE g.origin = o.id"
    is_shown = f"EXISTS ({sighted} AND g.session > 0 AND {where.sql})"
    if limits.only == Filters().only:
        is_shown += f" OR NOT EXISTS ({sighted} AND (g.session > 0 OR g.session = {EXCLUDED}))"
    for source, path, error, skipped, unknown in await snapshot.rows(
        "SELECT source, path, error, skipped, unknown FROM origins o "
        f"WHERE coalesce(error, skipped, unknown) NOTNULL AND NOT missing AND ({is_shown})",
        where.parameters,
    ):
        tally, counts = tallies[source], json.loads(skipped or "{}")
        tally.skipped.update(counts)
        tally.unknown.update(json.loads(unknown or "{}"))
        if (error or counts) and len(tally.problems) < _LISTED:
            tally.problems[path] = error or describe_skipped(counts)
    return tallies


async def idle_exclusions(snapshot: Snapshot, exclude: Selection) -> list[str]:
    """The names under `exclude` that fit no session, whether indexed or kept out."""
    if exclude == Selection():
        return []
    kept_out = [
        msgspec.json.decode(labels, type=Session) for labels in await snapshot.column(EXCLUDED_LABELS)
    ]
    idle = []
    for kind, names in exclude:
        for name in names:
            alone = Selection(**{kind: (name,)})
            is_indexed = (await totals(snapshot, Filters(only=alone)))[0]
            if not (is_indexed or any(selects(alone, session) for session in kept_out)):
                idle.append(f"exclude.{kind}: {name}")
    return idle


def describe_skipped(counts: dict[str, int]) -> str:
    return "skipped " + ", ".join(f"{why} ({count})" for why, count in counts.items())


async def places(snapshot: Snapshot) -> list[tuple[str, str]]:
    return await snapshot.rows("SELECT path, source FROM places")


async def long_sessions(snapshot: Snapshot, limits: Filters) -> list[StoredSession]:
    where = await sessions_where(snapshot, limits)
    keys = await snapshot.column(
        f"SELECT key FROM sessions s WHERE {where.sql} AND last_active - started_at >= {_LONG_DAYS * DAY} "
        f"AND message_count >= {_LONG_MESSAGES} ORDER BY last_active - started_at DESC LIMIT 5",
        where.parameters,
    )
    found = await Catalog(snapshot).sessions(keys)
    return [found[key] for key in keys]


async def by_agent(snapshot: Snapshot, limits: Filters) -> list[tuple[str, int, int]]:
    """Return each agent with its sessions and messages, the busiest first."""
    if (key := ("agents", limits)) not in snapshot.memos:
        where = await sessions_where(snapshot, limits)
        snapshot.memos[key] = await snapshot.rows(
            f"SELECT agent, count(*), sum(message_count) FROM sessions s WHERE {where.sql} "
            "GROUP BY agent ORDER BY 2 DESC, 1",
            where.parameters,
        )
    return list(snapshot.memos[key])
