"""The one retrieval under fast, summary, and guided with a query."""

from collections import Counter
from dataclasses import dataclass, replace

from session_recall.archive import catalog, index, scope, vectors
from session_recall.archive.catalog import StoredSession
from session_recall.modes import advice
from session_recall.modes.call import Call
from session_recall.replies import Retrieval
from session_recall.search.candidates import Search, look_up
from session_recall.search.query import parse
from session_recall.search.rank import Hit, matching_messages, rank
from session_recall.search.snippets import Highlighter
from session_recall.search.strength import judge
from session_recall.text.wording import hint

_TERMS_NAMED = 8
_SECOND_DEPTH = 20


@dataclass(slots=True)
class Found:
    search: Search
    hits: list[Hit]
    has_more: bool
    sessions: dict[int, StoredSession]
    sessions_searched: int
    retrieval: Retrieval
    highlighter: Highlighter


async def conversations(call: Call, count: int, offset: int = 0) -> Found:
    within = await scope.resolve(call.archive, call.filters)
    being_asked: list[int] = []
    if call.caller:
        calling, just_typed = await scope.being_asked(call.archive, call.request.query)
        within, being_asked = within.without(calling), just_typed.tolist()
        if call.caller.session_id:
            within = within.without(await scope.in_context(call.archive, call.caller.session_id))
    search = await _look_up(call, within)
    hits, has_more = await _ranked(search, count, offset + count, being_asked)
    return await _found(call, search, within, hits[offset:], has_more, hits)


async def _ranked(search: Search, page: int, wanted: int, being_asked: list[int]) -> tuple[list[Hit], bool]:
    """A deeper ranking weighs more candidates and may reorder them, so each only adds to the one before."""
    hits, has_more = await rank(search, page, being_asked)
    depth = _SECOND_DEPTH
    while has_more and len(hits) < wanted:
        if depth > len(hits):
            deeper, has_more = await rank(search, depth, being_asked)
            hits += _not_among(hits, deeper)
        depth *= 4
    return hits[:wanted], has_more or len(hits) > wanted


def _not_among(earlier: list[Hit], hits: list[Hit]) -> list[Hit]:
    """A conversation with one slot is the same result whichever of its episodes stands for it."""
    slots = Counter(hit.episode.conversation for hit in hits)
    episodes = {hit.episode.key for hit in earlier}
    seated = {hit.episode.conversation for hit in earlier if slots[hit.episode.conversation] == 1}
    return [hit for hit in hits if hit.episode.key not in episodes and hit.episode.conversation not in seated]


async def messages(call: Call, session: StoredSession, count: int, offset: int = 0) -> Found:
    """The matching messages of the session's conversation."""
    asked = call.request
    filters = replace(call.limits, conversation=session.conversation, after=asked.after, before=asked.before)
    within = await scope.resolve(call.archive, filters)
    search = await _look_up(call, within)
    hits, total = await matching_messages(search, offset, count)
    best = hits if offset == 0 else (await matching_messages(search, 0, 1))[0]
    return await _found(call, search, within, hits, offset + len(hits) < total, best)


async def _look_up(call: Call, within: scope.Scope) -> Search:
    asked = call.request
    return await look_up(
        call.archive, parse(asked.query), within, asked.role_filter, asked.sort, call.meaning
    )


async def _found(
    call: Call, search: Search, within: scope.Scope, hits: list[Hit], has_more: bool, ranked: list[Hit]
) -> Found:
    if not ranked:
        await index.check_not_emptied(call.archive)
    best = ranked[0] if ranked else None
    verdict = judge(search, best)
    verdict = replace(verdict, missing=await advice.missing_terms(search, within, verdict, best))
    corrected = {
        sought.term.label: sought.corrected
        for number, sought in enumerate(search.terms)
        if sought.corrected and any(hit.held[number] for hit in ranked)
    }
    retrieval = Retrieval(
        strength=verdict.strength,
        missing_terms=verdict.missing[:_TERMS_NAMED] or None,
        corrected=corrected or None,
        hint=hint("past_end")
        if ranked and not hits
        else await advice.advise(call, search, within, verdict, best),
        indexing=call.indexing,
        semantic=await _semantic_note(call),
    )
    sessions = await catalog.by_keys(call.archive, {hit.episode.session for hit in hits})
    highlighter = Highlighter(search.terms, search.idf.tolist())
    return Found(search, hits, has_more, sessions, within.sessions, retrieval, highlighter)


async def _semantic_note(call: Call) -> str | None:
    if call.meaning is None:
        return None
    key = "coverage", call.archive.meta.get("vector_generation")
    if key not in call.archive.memos:
        call.archive.memos[key] = await vectors.coverage(call.archive)
    share = call.archive.memos[key]
    if call.meaning.error or (not share and vectors.why_no_model(call.archive, call.config.semantic.model)):
        return hint("semantic_off")
    return None if share >= 1 else hint("semantic_coverage", percent=int(share * 100))
