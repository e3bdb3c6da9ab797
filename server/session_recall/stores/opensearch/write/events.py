"""A session's work record, as documents."""

import posixpath
from collections.abc import Sequence

from session_recall.model.events import MESSAGE_CHARS, QUOTING_KINDS, StoredEvent
from session_recall.model.transcript import BACKGROUND_SOURCES, Session
from session_recall.stores.opensearch.cluster import name_for
from session_recall.stores.opensearch.mappings import Json
from session_recall.stores.sqlite.rows import Row, Standing
from session_recall.text.dates import QUARTER_HOUR
from session_recall.work.events import Recorder


def events_of(session: int, header: Session, rows: Sequence[Row]) -> list[StoredEvent]:
    """Return the events that are the session's own, and not copied from its parent."""
    found = Recorder(session, header.project, header.source in BACKGROUND_SOURCES, rows, 1).events()
    texts = {row.id: row.text for row in rows}
    return [
        event._replace(text=texts[event.message][:MESSAGE_CHARS]) if event.kind in QUOTING_KINDS else event
        for event in found
        if rows[event.position - 1].standing != Standing.COPY
    ]


def event_fields(event: StoredEvent, session_branch: str | None) -> Json:
    paths = [event.key.lower()] if event.kind == "edit" and event.key else []
    return {
        "event": event._asdict(),
        "kind": event.kind,
        "place": event.position,
        "at": event.at,
        "quarter_hour": int(event.at // QUARTER_HOUR),
        "messages": [event.message, *filter(None, [event.call])],
        "key": event.key,
        "text_digest": name_for(event.text),
        "branch": event.branch or session_branch,
        **path_fields(paths),
    }


def path_fields(paths: Sequence[str]) -> Json:
    """Return what the filter `file` looks at."""
    return {
        "paths": [f"/{path}" for path in paths],
        "file_names": sorted(set(map(posixpath.basename, paths))),
    }
