"""How much of the archive each assistant wrote, whatever kind of file it was read from."""

from session_recall.archive.filters import Filters, sessions_where
from session_recall.archive.reader import Snapshot


async def tallies(archive: Snapshot, limits: Filters) -> list[tuple[str, int, int]]:
    """Each agent with its sessions and messages, the busiest first."""
    if (key := ("agents", limits)) not in archive.memos:
        where = await sessions_where(archive, limits)
        archive.memos[key] = await archive.rows(
            f"SELECT agent, count(*), sum(message_count) FROM sessions s WHERE {where.sql} "
            "GROUP BY agent ORDER BY 2 DESC, 1",
            where.parameters,
        )
    return list(archive.memos[key])
