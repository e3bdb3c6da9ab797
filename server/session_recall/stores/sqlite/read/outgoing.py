"""What a push asks of the archive besides its sessions."""

from collections.abc import Iterable

from session_recall.model.transcript import Session
from session_recall.stores.sqlite.read.reader import Snapshot, as_json
from session_recall.stores.sqlite.rows import name_hash


async def message_marks(snapshot: Snapshot) -> dict[int, list[object]]:
    """Return, for each session, values that change when its messages do. Hardly any message is read."""
    found = await snapshot.rows(
        "SELECT key, (SELECT total(id * position) FROM messages WHERE session = key), "
        # In place, the last message may grow, and a mended reader may reword any.
        "(SELECT fingerprint FROM messages WHERE session = key AND position = message_count), "
        "(SELECT max(version) FROM sightings WHERE session = key) FROM sessions"
    )
    return {key: marks for key, *marks in found}


async def forgotten_among(snapshot: Snapshot, name_hashes: Iterable[int]) -> set[int]:
    """Return the hashes of those names that were forgotten, and that no stored session has."""
    query = "SELECT mark FROM forgotten WHERE mark IN (SELECT value FROM json_each(?))"
    if not (found := set(await snapshot.column(query, (as_json(name_hashes),)))):
        return found
    stored = await snapshot.rows("SELECT native_id, agent, profile FROM sessions")
    return found - {name_hash(Session(name, agent, profile=profile)) for name, agent, profile in stored}


async def had_turns_undone(snapshot: Snapshot, header: Session) -> bool:
    return bool(await snapshot.rows("SELECT 1 FROM undone WHERE thread = ? LIMIT 1", (name_hash(header),)))
