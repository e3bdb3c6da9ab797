"""A conversation's prompts and closing answers, without what lies between them."""

from session_recall.model.events import END, EventKind, Place
from session_recall.model.stored import StoredMessage
from session_recall.tool.thread import Point, Thread

_KINDS: tuple[EventKind, ...] = ("prompt", "task", "answer")


async def toward(thread: Thread, start: Point, bound: Point, count: int) -> list[StoredMessage]:
    """Return up to `count` of them from `start` toward one end of the thread, nearest first."""
    step = 1 if start <= bound else -1
    ids: list[int] = []
    for number in range(start[0], bound[0] + step, step):
        position = start[1] if number == start[0] else 0 if step > 0 else END
        places = [Place(thread.sessions[number].key, kind, position) for kind in _KINDS]
        found = await thread.archive.nearest_events(places, count, backwards=step < 0)
        events = sorted((event for each in found for event in each), key=lambda event: step * event.position)
        ids += [event.message for event in events[: count - len(ids)]]
        if len(ids) == count:
            break
    messages = await thread.archive.messages(ids)
    return [messages[each] for each in ids]
