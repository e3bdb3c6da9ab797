"""The fields of a search's reply and of its results, which fast and summary share."""

from collections import defaultdict

from session_recall.model.replies import Neighbour, Result, SearchReply
from session_recall.model.stored import StoredMessage, StoredSession
from session_recall.search.rank import Hit
from session_recall.search.strength import missing_terms
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint
from session_recall.tool import describe
from session_recall.tool.call import Call
from session_recall.tool.retrieve import TERMS_NAMED, Found

NEIGHBOUR_CHARS = 100
_SNIPPET_CHARS = 300
_ECHOED_QUERY_CHARS = 200
# Guided mode usually shows this much of a long anchor, so a match before it needs no offset.
_SURELY_SHOWN_CHARS = 4_000


def echo(call: Call) -> str:
    return shorten(call.request.query, _ECHOED_QUERY_CHARS)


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


def result_of(found: Found, hit: Hit, chars: int = _SNIPPET_CHARS) -> Result:
    anchor = hit.anchor
    snippet = found.highlighter.snippet(anchor.message.text, chars, (anchor.start, anchor.end))
    shown = described(found.sessions[hit.episode.session], anchor.message, snippet)
    shown.match, shown.match_count, shown.note = hit.match, hit.match_count, _note(hit)
    if hit.match == "partial":
        shown.missing_terms = missing_terms(found.search, hit)[:TERMS_NAMED] or None
    if anchor.start > _SURELY_SHOWN_CHARS:
        shown.match_offset = anchor.start + found.highlighter.best_start(anchor.text, chars)
    return shown


def _note(hit: Hit) -> str | None:
    if hit.is_being_asked:
        return hint("just_typed")
    if hit.is_echo:
        return hint("is_echo")
    if hit.anchor.message.is_secondhand:
        return hint(f"is_{hit.anchor.message.kind}")
    return hint("out_of_order") if hit.is_out_of_order else None


def described(session: StoredSession, message: StoredMessage, snippet: str) -> Result:
    return Result(
        session_id=session.id,
        title=session.label,
        when=describe.when(message.at),
        at=describe.iso(message.at),
        agent=session.agent,
        source=describe.label(session.source),
        profile=describe.label(session.profile),
        project=describe.label(session.project),
        owner=session.owner,
        machine=session.machine,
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


async def add_context(call: Call, results: list[Result]) -> None:
    around = await neighbours(call, results)
    for each in results:
        each.context = context(around[each.match_message_id], NEIGHBOUR_CHARS)


async def neighbours(call: Call, results: list[Result]) -> dict[int, list[StoredMessage]]:
    """Return, by each result's anchor, the turns before and after it."""
    around = defaultdict(list)
    found = await call.archive.neighbours([each.match_message_id for each in results])
    for anchor, turn in sorted(found, key=lambda pair: pair[1].position):
        around[anchor].append(turn)
    return around


def context(turns: list[StoredMessage], chars: int) -> list[Neighbour] | None:
    return [
        Neighbour(id=turn.id, role=turn.role, content=shorten(turn.text, chars)) for turn in turns
    ] or None
