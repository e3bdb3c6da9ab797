"""Fast: a snippet for each matching conversation, or for each matching message of one session."""

from collections import defaultdict

from session_recall.archive import catalog, transcripts
from session_recall.model import StoredMessage
from session_recall.modes import budget, describe, retrieve
from session_recall.modes.anchors import locate
from session_recall.modes.call import Call
from session_recall.modes.retrieve import Found
from session_recall.replies import Neighbour, Result, SearchReply
from session_recall.search.rank import Hit
from session_recall.text.embedding import MOST_PASSAGES, PASSAGE_CHARS
from session_recall.text.wording import hint, refusal

DEFAULT_LIMIT, MOST_RESULTS = 3, 10
MOST_MESSAGES_LISTED = 50
DEEPEST_OFFSET = 1_000
_SNIPPET_CHARS, _SHORT_SNIPPET_CHARS = 300, 140
_NEIGHBOUR_CHARS = 100
_ECHOED_QUERY_CHARS = 200
# Guided mode usually shows this much of a long anchor, so a match before it needs no offset.
_SURELY_SHOWN_CHARS = 4_000
_SECONDHAND = ("summary", "attachment")


async def fast(call: Call) -> SearchReply:
    asked = call.request
    if not asked.query:
        raise refusal("fast_needs_query")
    if anchors := asked.all_anchors:
        return await _within_session(call, (await locate(call, anchors[0])).session)
    found = await matching_conversations(call)
    reply = envelope(call, found, [result(found, hit) for hit in found.hits])
    await add_context(call, reply.results)
    return fitted(reply, found, call.budget(budget.LIST_CHARS), asked.offset)


async def matching_conversations(call: Call) -> Found:
    asked = call.request
    if asked.offset > DEEPEST_OFFSET:
        raise refusal("offset_too_deep", most=DEEPEST_OFFSET)
    return await retrieve.conversations(call, min(asked.limit or DEFAULT_LIMIT, MOST_RESULTS), asked.offset)


async def _within_session(call: Call, session: catalog.StoredSession) -> SearchReply:
    asked = call.request
    count = min(asked.limit or MOST_MESSAGES_LISTED, MOST_MESSAGES_LISTED)
    found = await retrieve.messages(call, session, count, asked.offset)
    results = [
        result(found, hit, _SHORT_SNIPPET_CHARS * (2 if len(found.hits) < 10 else 1)) for hit in found.hits
    ]
    for later in results[1:]:
        later.title = later.agent = later.source = later.profile = later.project = later.model = None
        later.match_count = later.parent_session_id = None
    return budget.fitted(envelope(call, found, results), call.budget(budget.LIST_CHARS), asked.offset)


def echo(call: Call) -> str:
    return describe.shorten(call.request.query, _ECHOED_QUERY_CHARS)


def envelope(call: Call, found: Found, results: list[Result]) -> SearchReply:
    return SearchReply(
        mode="fast",
        query=echo(call),
        count=len(results),
        has_more=found.has_more,
        next_offset=call.request.offset + len(results) if found.has_more else None,
        sessions_searched=found.sessions_searched,
        retrieval=found.retrieval,
        results=results,
    )


def result(found: Found, hit: Hit, chars: int = _SNIPPET_CHARS) -> Result:
    session, message = found.sessions[hit.episode.session], hit.message
    lacking = [
        sought.term.label
        for sought, held in zip(found.search.terms, hit.held, strict=True)
        if sought.term.need == "required" and not held and hit.match == "partial"
    ]
    return described(session, message, _snippet(found, hit, chars)).model_copy(
        update={
            "match": hit.match,
            "match_count": hit.match_count,
            "missing_terms": lacking[:8] or None,
            "match_offset": _match_offset(found, message),
            "note": _note(hit),
        }
    )


def _match_offset(found: Found, message: StoredMessage) -> int | None:
    if len(message.text) <= _SURELY_SHOWN_CHARS:
        return None
    start = found.highlighter.best_start(message.text, _SNIPPET_CHARS)
    return start if start > _SURELY_SHOWN_CHARS else None


def _note(hit: Hit) -> str | None:
    if hit.is_being_asked:
        return hint("just_typed")
    return hint(f"is_{hit.message.kind}") if hit.message.kind in _SECONDHAND else None


def described(session: catalog.StoredSession, message: StoredMessage, snippet: str) -> Result:
    return Result(
        session_id=session.id,
        title=session.label,
        when=describe.when(message.at),
        at=describe.iso(message.at),
        agent=session.agent,
        source=describe.label(session.source),
        profile=describe.label(session.profile),
        project=describe.label(session.project),
        model=describe.label(session.model),
        matched_role=message.role,
        match_message_id=message.id,
        position=message.position,
        message_count=session.message_count,
        match="all",
        snippet=snippet,
        parent_session_id=session.parent_session_id,
        source_deleted=bool(session.gone) or None,
    )


def _snippet(found: Found, hit: Hit, chars: int) -> str:
    text = hit.message.text
    if hit.match == "meaning" and hit.passage_at:
        start = int(min(len(text), MOST_PASSAGES * PASSAGE_CHARS) * hit.passage_at)
        return "…" + describe.shorten(text[text.rfind(" ", 0, start) + 1 :], chars)
    return found.highlighter.snippet(text, chars)


async def add_context(call: Call, results: list[Result]) -> None:
    around = defaultdict(list)
    for match, turn in await transcripts.neighbours(
        call.archive, [each.match_message_id for each in results]
    ):
        around[match].append(turn)
    for each in results:
        turns = sorted(around[each.match_message_id], key=lambda turn: turn.position)
        each.context = [
            Neighbour(id=turn.id, role=turn.role, content=describe.shorten(turn.text, _NEIGHBOUR_CHARS))
            for turn in turns
        ] or None


def fitted(reply: SearchReply, found: Found, chars: int, offset: int) -> SearchReply:
    """Give up the neighbours first, then some of each snippet, and whole results last."""
    if budget.fits(reply, chars):
        return reply
    reply.truncated = hint("context_cut")
    for each in reply.results:
        each.context = None
    if not budget.fits(reply, chars):
        for each, hit in zip(reply.results, found.hits, strict=True):
            each.snippet = _snippet(found, hit, _SHORT_SNIPPET_CHARS)
    return budget.fitted(reply, chars, offset)
