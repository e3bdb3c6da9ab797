"""The one retrieval under fast, summary, and guided with a query."""

import time

from msgspec import Struct
from msgspec.structs import replace

from session_recall.model.filters import Filters
from session_recall.model.replies import Retrieval
from session_recall.model.stored import StoredSession
from session_recall.search.planning.everyday import without_everyday_words
from session_recall.search.planning.plan import plan
from session_recall.search.rank import Hit
from session_recall.search.search import Search
from session_recall.search.strength import judge
from session_recall.stores.base import Counts, Scope
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.wording import hint
from session_recall.tool.advice import advise
from session_recall.tool.call import Call

TERMS_NAMED = 8
# How long after a prompt the search that it sets off may arrive.
_ASKING_SECONDS = 300


class Found(Struct):
    search: Search
    hits: list[Hit]
    has_more: bool
    sessions: dict[int, StoredSession]
    sessions_searched: int
    retrieval: Retrieval
    highlighter: Highlighter


async def conversations(
    call: Call, count: int, offset: int = 0, most_passages: int = 0, *, end: int = 0
) -> Found:
    """Return a page of `count` hits or, given `end`, as many pages of that size as reach it."""
    search = await prepare(call, call.filters)
    if call.caller:
        search.hidden, search.being_asked = await live_turns(call, call.caller.session_id)
    if here := call.kept_here:
        search.here = here.filters
    hits, has_more = await search.conversations(count, end or offset + count, most_passages)
    return await _found(call, search, hits[offset:], has_more, next(iter(hits), None))


async def conversation(call: Call, session: StoredSession, most_passages: int) -> Found:
    """Return the session's conversation, with its best passages, if anything in it matches."""
    search = await prepare(call, _within(call, session))
    hits = await search.whole(most_passages)
    return await _found(call, search, hits, False, next(iter(hits), None))


async def messages(call: Call, session: StoredSession, count: int, offset: int = 0) -> Found:
    """Return the matching messages of the session's conversation."""
    search = await prepare(call, _within(call, session))
    hits, best, total = await search.messages(offset, count)
    if best:
        # The caller asks about the conversation, so it lacks only what none of its messages has.
        best = replace(best, anywhere=search.evidence.episode_holds().any(axis=1))
    return await _found(call, search, hits, offset + len(hits) < total, best)


def _within(call: Call, session: StoredSession) -> Filters:
    asked = call.request
    return replace(call.limits, conversation=session.conversation, after=asked.after, before=asked.before)


async def prepare(call: Call, filters: Filters) -> Search:
    asked = call.request
    scope = Scope(filters, frozenset(asked.role_filter) if asked.role_filter else None)
    planned = await plan(call.index, asked.query, asked.also, scope)
    if asked.sort != "relevance":
        # Time orders the full matches, and the first talk of a thing need not say "first come up".
        planned = await without_everyday_words(call.index, planned)
    search = Search(call.archive, call.index, planned, asked.sort)
    if (
        call.embedder
        and not search.plan.query.is_strict
        and (texts := [each.text for each in search.plan.wordings if call.embedder.understands(each.text)])
        and await call.index.embedded_share()
    ):
        search.vector = call.embedder.embed(texts)
    return search


async def highlighter(call: Call) -> Highlighter:
    """Return a highlighter of the query's words, without searching for them."""
    terms = (await prepare(call, call.limits)).plan
    shares = [1 / (2 + (each.lookup.counts or Counts()).prose) ** 0.2 for each in terms.terms]
    return terms.highlighter(shares, [False] * len(shares))


async def live_turns(call: Call, live_session: str | None) -> tuple[dict[int, int], dict[int, int]]:
    """Return, as positions by session, the turns that the caller has in context, and those that it may have.

    A client may write its call to the transcript only after our reply. So an open question counts as calling
    too, as does a prompt that is the query word for word.
    """
    now, query = time.time(), call.request.query.lower()
    hidden, being_asked = dict[int, int](), dict[int, int]()
    for prompt in await call.archive.open_prompts(now - _ASKING_SECONDS, now + _ASKING_SECONDS):
        asks = "?" in prompt.text or "？" in prompt.text or (" " in query and prompt.text.lower() == query)
        if prompt.is_searching or prompt.at >= now - _ASKING_SECONDS:
            (hidden if prompt.is_searching or asks else being_asked)[prompt.session] = prompt.position
    for session, position in (await call.archive.in_context(live_session) if live_session else {}).items():
        hidden[session] = min(position, hidden.get(session, position))
    return hidden, being_asked


async def _found(call: Call, search: Search, hits: list[Hit], has_more: bool, best: Hit | None) -> Found:
    verdict, searched = judge(search, best), await call.index.session_count(search.plan.scope.filters)
    corrected = search.plan.narrowed | {
        each.term.label: each.corrected
        for number, each in enumerate(search.plan.terms)
        if each.corrected and best and any(hit.held[number] for hit in (best, *hits))
    }
    retrieval = Retrieval(
        strength=verdict.strength,
        missing_terms=verdict.missing[:TERMS_NAMED] or None,
        corrected=corrected or None,
        hint=hint("past_end") if best and not hits else await advise(call, search, searched, verdict, best),
        indexing=call.indexing,
        semantic=await _semantic_note(call),
    )
    sessions = await call.archive.sessions({hit.episode.session for hit in hits})
    return Found(search, hits, has_more, sessions, searched, retrieval, search.highlighter())


async def _semantic_note(call: Call) -> str | None:
    if call.embedder is None:
        return None
    share = await call.index.embedded_share()
    if call.embedder.error or share is None:
        return hint("semantic_off")
    if call.embedder.is_loading:
        return hint("semantic_loading")
    return None if share >= 1 else hint("semantic_coverage", percent=int(share * 100))
