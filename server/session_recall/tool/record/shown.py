"""Events as replies show them."""

from collections.abc import Sequence
from typing import Any

from session_recall.model.events import StoredEvent
from session_recall.model.replies import Event
from session_recall.model.stored import StoredMessage
from session_recall.text import paths
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.shortening import shorten
from session_recall.tool import describe
from session_recall.tool.call import Call
from session_recall.tool.record import causes
from session_recall.work import commands
from session_recall.work.edits import written


async def shown(
    call: Call, events: Sequence[StoredEvent], chars: int, highlighter: Highlighter | None = None
) -> list[Event]:
    """Return the events with their requests, outcomes and resolutions. No text is longer than about `chars`."""
    archive = call.archive
    sessions = await archive.sessions({event.session for event in events})
    prompts = [event for event in events if event.kind in ("prompt", "task")]
    deeds = [event for event in events if event.kind not in ("prompt", "task")]
    outcomes = dict(zip(prompts, await causes.outcomes(archive, prompts), strict=True))
    requests = dict(zip(deeds, await causes.requests(call, deeds, sessions), strict=True))
    read = [event.message for event in events if event.kind in ("edit", "error") or highlighter]
    messages = await archive.messages(read) if read else {}
    found = []
    for event in events:
        session = sessions[event.session]
        more: dict[str, Any] = {"kind": "prompt" if event.kind == "task" else event.kind}
        more["owner"], more["machine"] = session.owner, session.machine
        if answer := outcomes.get(event):
            more["outcome"] = shorten(answer.text, chars)
        if chain := requests.get(event):
            more["request"] = " → ".join(shorten(prompt.text, chars) for prompt in chain)
            more["request_id"] = chain[-1].message
        if event.kind == "edit":
            more["path"] = paths.from_folder(session.project, event.key or "")
        elif event.kind == "error":
            more["command"] = shorten(event.text, chars)
            more["resolution"] = await causes.resolution(archive, event, 2 * chars)
            if (output := messages.get(event.message)) and (
                retry := await causes.retry(archive, event, output)
            ):
                more["retry"], more["retry_id"] = shorten(retry.text, chars), retry.message
        elif event.kind in ("commit", "pull_request"):
            more["branch"] = describe.label(event.branch or session.branch)
        text = _text(event, messages.get(event.message), chars, highlighter)
        found.append(
            Event(id=event.message, session_id=session.id, at=describe.iso(event.at), text=text, **more)
        )
    return found


def _text(
    event: StoredEvent, message: StoredMessage | None, chars: int, highlighter: Highlighter | None
) -> str:
    if event.kind in ("commit", "pull_request"):
        return " ".join(filter(None, (event.key, shorten(event.text, chars))))
    if message is None or event.kind == "command":
        return shorten(event.text, chars)
    text = message.text
    if highlighter and (marks := highlighter.marks(text)):
        start = highlighter.best_start(text, chars, marks)
        return ("…" if start else "") + shorten(text[start:], chars)
    if event.kind == "edit":
        return shorten(f"{message.tool}: {written(text)}", chars // 2)
    return commands.complaint(text, chars) if event.kind == "error" else shorten(text, chars)
