"""Guided: the raw messages around each anchor, between the bookends of its episode."""

from session_recall.archive.transcripts import Thread
from session_recall.errors import RequestError
from session_recall.model import StoredMessage
from session_recall.modes import budget, retrieve
from session_recall.modes.anchors import Located, locate, thread_of
from session_recall.modes.call import Call
from session_recall.modes.hints import hint
from session_recall.modes.request import Anchor
from session_recall.modes.windows import Excerpt, fitted
from session_recall.replies import GuidedReply, Window
from session_recall.search.forms import seek
from session_recall.search.query import parse
from session_recall.search.snippets import Highlighter

_BOOKEND_TURNS = 3
_MOST_MESSAGES_A_PAGE = 400
# Fewer characters than a message with its id and time ever takes.
_LEAST_CHARS_A_MESSAGE = 80


async def guided(call: Call) -> GuidedReply:
    asked = call.request
    reply = GuidedReply(window=asked.window, anchor_count=0, indexing=call.indexing, windows=[])
    anchors, highlighter = asked.all_anchors, None
    if asked.query and not anchors:
        found = await retrieve.conversations(call, 1)
        reply.retrieval, reply.indexing = found.retrieval, None
        anchors = tuple(Anchor(around_message_id=hit.message.id) for hit in found.hits)
    elif not anchors:
        raise RequestError(
            "guided mode needs anchors, a session_id or a query; mode=browse lists recent sessions"
        )
    if asked.query:
        terms = await seek(call.archive, parse(asked.query).terms, repair=True)
        highlighter = Highlighter(terms, [1 / (2 + sought.in_prose) ** 0.2 for sought in terms])
    excerpts = [await _excerpt(call, anchor, highlighter) for anchor in anchors]
    if excerpts and all(isinstance(each, Window) for each in excerpts):
        raise RequestError(
            "; ".join(dict.fromkeys(str(each.error) for each in excerpts if isinstance(each, Window)))
        )
    reply.anchor_count = len(excerpts)
    return fitted(reply, excerpts, highlighter, asked.offset, call.budget(budget.READING_CHARS))


async def _excerpt(call: Call, anchor: Anchor, highlighter: Highlighter | None) -> Excerpt | Window:
    """A bad anchor fails alone."""
    try:
        located = await locate(call, anchor)
    except RequestError as error:
        named = anchor.session_id and anchor.session_id[:80]
        return Window(
            success=False, error=str(error), session_id=named, around_message_id=anchor.around_message_id
        )
    thread = await thread_of(call, located.session)
    if located.message is None and call.request.query:
        found = await retrieve.messages(call, located.session, 1)
        if found.hits:
            return await _around(
                call, thread, Located(thread.session_of(found.hits[0].message)), found.hits[0].message
            )
        located.warning = hint("session_lacks_query")
    if located.message is None:
        return await _page(call, thread, located)
    excerpt = await _around(call, thread, located, located.message)
    if (
        highlighter
        and anchor.session_id
        and not any(highlighter.marks(each.text) for each in excerpt.messages)
    ):
        excerpt.warnings.append(hint("window_lacks_query"))
    return excerpt


async def _around(call: Call, thread: Thread, located: Located, anchor: StoredMessage) -> Excerpt:
    width, roles, place = call.request.window, call.request.role_filter, thread.place(anchor)
    # One more than asked shows whether the conversation goes on.
    before = await thread.between(place, thread.start, width + 1, roles)
    after = await thread.between(place, thread.end, width + 1, roles)
    start, end, episode = await thread.episode_around(place)
    opening = await thread.between(start, max(start, place), _BOOKEND_TURNS, own_words=True)
    closing = await thread.between(end, min(end, place), _BOOKEND_TURNS, own_words=True)
    excerpt = Excerpt(located.session, anchor, before, after, opening, closing[::-1], episode)
    excerpt.warnings += filter(None, [located.warning])
    excerpt.tools = await thread.tools_called([*before[:width], anchor, *after[:width]])
    return excerpt


async def _page(call: Call, thread: Thread, located: Located) -> Excerpt:
    """A session alone is read from its start, as far as the budget goes."""
    asked = call.request
    count = min(_MOST_MESSAGES_A_PAGE, call.budget(budget.READING_CHARS) // _LEAST_CHARS_A_MESSAGE)
    messages = await thread.between(thread.start, thread.end, count + 1, asked.role_filter, skip=asked.offset)
    closing = await thread.between(thread.end, thread.start, _BOOKEND_TURNS, own_words=True)
    excerpt = Excerpt(located.session, None, [], messages, [], closing[::-1], page_size=count)
    excerpt.warnings += filter(None, [located.warning])
    excerpt.tools = await thread.tools_called(messages)
    return excerpt
