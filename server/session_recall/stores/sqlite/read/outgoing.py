"""What a push asks of the archive besides its sessions."""

from session_recall.model.transcript import Session
from session_recall.stores.sqlite.read.reader import Snapshot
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


async def was_forgotten(snapshot: Snapshot, header: Session) -> bool:
    return bool(await snapshot.rows("SELECT 1 FROM forgotten WHERE mark = ?", (name_hash(header),)))


async def had_turns_undone(snapshot: Snapshot, header: Session) -> bool:
    return bool(await snapshot.rows("SELECT 1 FROM undone WHERE thread = ? LIMIT 1", (name_hash(header),)))
