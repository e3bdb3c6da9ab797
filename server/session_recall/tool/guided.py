"""Guided: the raw messages around each anchor, between the bookends of its episode."""

from msgspec.structs import replace

from session_recall.errors import RequestError
from session_recall.model.replies import GuidedReply, Window
from session_recall.model.stored import StoredMessage
from session_recall.search.rank import Hit
from session_recall.text.matching.highlighter import Highlighter
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint, refusal
from session_recall.tool import budget, retrieve
from session_recall.tool.call import Call
from session_recall.tool.locate import Located, locate, thread_of
from session_recall.tool.quoting.quotations import quotations
from session_recall.tool.record import cards
from session_recall.tool.record.deeds import failure_of, follow_up_deeds
from session_recall.tool.record.lines import add_lines
from session_recall.tool.record.views import view
from session_recall.tool.request import Anchor
from session_recall.tool.telling import bookend_turns, window_turns
from session_recall.tool.thread import Thread
from session_recall.tool.windows import Excerpt, fitted

_BOOKEND_TURNS = 3
# Whoever reads on has had the best passages in a fast reply, so these have to reach further.
_MOST_PASSAGES, _PASSAGES_CHARS, _LEAST_SHARE_CHARS = 28, 6_000, 2_000
_START_CHARS = 200
_MOST_MESSAGES_A_PAGE = 400
# Fewer characters than a message with its id and time ever takes.
_LEAST_CHARS_A_MESSAGE = 80
_ECHOED_ID_CHARS = 80
_CARDS_SHARE, _FEWEST_CHARS_FOR_CARDS = 12, 6_000


async def guided(call: Call) -> GuidedReply:
    asked = call.request
    reply = GuidedReply(window=asked.window, anchor_count=0, windows=[])
    excerpts: list[Excerpt | Window]
    if asked.view:
        return await view(call)
    if anchors := asked.all_anchors:
        reply.indexing = call.indexing
        highlighter = await retrieve.highlighter(call) if asked.query else None
        excerpts = [await _excerpt(call, anchor, highlighter) for anchor in anchors]
        if isinstance(excerpts[0], Window) and all(isinstance(each, Window) for each in excerpts):
            error = str(excerpts[0].error)
            raise RequestError(f"{error} {hint('all_anchors_failed')}" if len(anchors) > 1 else error)
    elif asked.query:
        found = await retrieve.conversations(call, 1, 0, _MOST_PASSAGES)
        reply.retrieval, highlighter = found.retrieval, found.highlighter
        excerpts = [
            await _around_hit(call, await thread_of(call, found.sessions[hit.episode.session]), found)
            for hit in found.hits
        ]
    else:
        raise refusal("guided_needs_anchor")
    chars = call.budget(budget.READING_CHARS)
    # Whoever reads on has had the card with the first page.
    carded = (
        {}
        if asked.offset
        else {each.session.id: each.session for each in excerpts if isinstance(each, Excerpt)}
    )
    records = await cards.records(call, list(carded.values()))
    kept_free = min(chars // _CARDS_SHARE, cards.chars_of(records)) if chars >= _FEWEST_CHARS_FOR_CARDS else 0
    reply = fitted(reply, excerpts, highlighter, asked.offset, chars - kept_free)
    metas = {each.session_id: each.session_meta for each in reversed(reply.windows) if each.session_meta}
    shown = [(metas[name], record) for name, record in zip(carded, records, strict=True) if name in metas]
    cards.fill([meta for meta, _ in shown], [record for _, record in shown], chars - len(reply.to_json()))
    share = max(_LEAST_SHARE_CHARS, _PASSAGES_CHARS // max(1, len(excerpts)))
    for excerpt, window in zip(excerpts, reply.windows, strict=False):
        if isinstance(excerpt, Excerpt) and excerpt.hit and highlighter:
            room = min(share, chars - len(reply.to_json()))
            window.passages = quotations([_beyond(reply, excerpt.hit)], highlighter, room)[0] or None
    return reply


def _beyond(reply: GuidedReply, hit: Hit) -> Hit:
    """Return the hit with only the passages whose start the reply lacks."""
    texts = [each.text for window in reply.windows for each in window.passages or ()]
    for window in reply.windows:
        for turns in (window.bookend_start, window.messages, window.bookend_end):
            texts += [turn.content for turn in turns or ()]
    shown = "\n".join(texts)
    return replace(
        hit, passages=[each for each in hit.passages if each.text.strip()[:_START_CHARS] not in shown]
    )


async def _excerpt(call: Call, anchor: Anchor, highlighter: Highlighter | None) -> Excerpt | Window:
    """A bad anchor fails alone."""
    try:
        located = await locate(call, anchor)
    except RequestError as error:
        named = anchor.session_id and shorten(anchor.session_id, _ECHOED_ID_CHARS)
        return Window(
            success=False, error=str(error), session_id=named, around_message_id=anchor.around_message_id
        )
    thread = await thread_of(call, located.session)
    if located.message is None:
        return await (_best_match if highlighter else _page)(call, thread, located)
    excerpt = await _around(call, thread, located.message)
    excerpt.warn(located.warning)
    if highlighter and call.request.window:
        found = await retrieve.conversation(call, located.session, _MOST_PASSAGES)
        await add_lines(call, found)
        await follow_up_deeds(call, found.hits[:1])
        excerpt.hit = next(iter(found.hits), None)
    if located.message.role == "tool" and call.request.window and not call.request.role_filter:
        excerpt.warn(hint("tool_rows_left_out"))
    if highlighter and not any(highlighter.marks(each.text) for each in excerpt.shown(call.request.window)):
        excerpt.warn(hint("window_lacks_query"))
    if call.request.window == 0 and "offset" in call.request.model_fields_set:
        excerpt.start = call.request.offset  # even 0: this is how a long message is read through
    return excerpt


async def _best_match(call: Call, thread: Thread, located: Located) -> Excerpt:
    found = await retrieve.messages(call, located.session, 1)
    if found.hits:
        found.hits[0].passages += await found.search.best_passages(_MOST_PASSAGES)
        excerpt = await _around_hit(call, thread, found)
    else:
        excerpt = await _page(call, thread, located)
        excerpt.warn(hint("session_lacks_query"))
    excerpt.warn(found.retrieval.hint)
    return excerpt


async def _around_hit(call: Call, thread: Thread, found: retrieve.Found) -> Excerpt:
    """Return the window of the first hit. It names a tool row that it hides, if that has more of the query."""
    hit, terms_in = found.hits[0], found.highlighter.terms_in
    excerpt = await _around(call, thread, hit.anchor.message)
    await add_lines(call, found)
    await follow_up_deeds(call, [hit])
    excerpt.hit, best = hit, next(iter(hit.passages), hit.anchor)
    is_hidden = best.message.role == "tool" and best.message not in excerpt.shown(call.request.window)
    if is_hidden and len(terms_in(best.text)) > len(terms_in(hit.anchor.text)):
        excerpt.warn(hint("match_in_tool_row", message=best.message.id))
    return excerpt


async def _around(call: Call, thread: Thread, anchor: StoredMessage) -> Excerpt:
    asked, point = call.request, thread.point(anchor)
    seen = {anchor.text}
    # One more than asked shows whether the conversation goes on.
    if asked.role_filter:
        before = await thread.between(point, thread.start, asked.window + 1, asked.role_filter)
        after = await thread.between(point, thread.end, asked.window + 1, asked.role_filter)
    else:
        before = await window_turns(thread, point, thread.start, asked.window + 1, seen)
        seen.difference_update(turn.text for turn in before[asked.window :] if turn.text != anchor.text)
        after = await window_turns(thread, point, thread.end, asked.window + 1, seen)
    start, end, episode = await thread.episode_around(point)
    opening = await bookend_turns(thread, start, max(start, point), _BOOKEND_TURNS)
    closing = await bookend_turns(thread, end, min(end, point), _BOOKEND_TURNS)
    excerpt = Excerpt(thread.session_of(anchor), anchor, before, after, opening, closing[::-1], episode)
    excerpt.tools = await thread.tools_called(excerpt.shown(asked.window))
    result = await failure_of(call, excerpt.session.key, anchor)
    if result and all(each.id != result for each in excerpt.shown(asked.window)):
        excerpt.warn(hint("anchor_failed", message=result))
    if asked.offset < len(anchor.text):
        excerpt.start = asked.offset or None
    else:
        excerpt.warn(hint("past_message_end", chars=len(anchor.text)))
    return excerpt


async def _page(call: Call, thread: Thread, located: Located) -> Excerpt:
    """A session alone is read from its start, as far as the budget goes."""
    asked = call.request
    count = min(_MOST_MESSAGES_A_PAGE, call.budget(budget.READING_CHARS) // _LEAST_CHARS_A_MESSAGE)
    start, end = await thread.during(asked.after, asked.before)
    messages = await thread.between(start, end, count + 1, asked.roles_read, skip=asked.offset)
    closing = [] if asked.offset else await bookend_turns(thread, end, start, _BOOKEND_TURNS)
    excerpt = Excerpt(located.session, None, [], messages, [], closing[::-1], page_size=count)
    excerpt.tools = await thread.tools_called(messages)
    if not messages:
        excerpt.warn(hint("past_end" if asked.offset else "no_message_passes"))
    elif not asked.offset and messages[0].session_id != located.session.id:
        excerpt.warn(hint("read_as_one", first=messages[0].session_id))
    return excerpt
