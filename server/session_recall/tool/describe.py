"""Sessions and times as replies show them."""

from session_recall.model.replies import Recent, SessionMeta
from session_recall.model.stored import StoredSession
from session_recall.text.dates import date_group, local_time
from session_recall.text.shortening import shorten

_LABEL_CHARS = 200


def when(at: float) -> str:
    return local_time(at).strftime("%B %d, %Y at %I:%M %p")


def iso(at: float) -> str:
    return local_time(at).isoformat(timespec="seconds")


def label(text: str | None) -> str | None:
    return text and shorten(text, _LABEL_CHARS)


def session_meta(session: StoredSession) -> SessionMeta:
    return SessionMeta(
        title=session.label,
        when=when(session.started_at),
        last_active=iso(session.last_active),
        agent=session.agent,
        source=label(session.source),
        profile=label(session.profile),
        project=label(session.project),
        owner=session.owner,
        machine=session.machine,
        model=label(session.model),
        message_count=session.message_count,
        parent_session_id=session.parent_session_id,
        resume=session.resume,
        branch=label(session.branch),
        source_deleted=bool(session.gone) or None,
    )


def pared_meta(meta: SessionMeta, chars: int) -> SessionMeta:
    """Return only the fields that it must have, with a title of at most `chars`."""
    required = {"when", "last_active", "agent", "message_count"}
    return SessionMeta(title=shorten(meta.title, chars), **meta.model_dump(include=required))


def recent(session: StoredSession, message_count: int) -> Recent:
    return Recent(
        session_id=session.id,
        title=session.label,
        when=when(session.started_at),
        last_active=iso(session.last_active),
        group=date_group(session.last_active),
        agent=session.agent,
        source=label(session.source),
        profile=label(session.profile),
        project=label(session.project),
        owner=session.owner,
        machine=session.machine,
        message_count=message_count,
        preview=session.preview,
        parent_session_id=session.parent_session_id,
        source_deleted=bool(session.gone) or None,
    )
