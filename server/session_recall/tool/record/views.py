"""Two ways to take in a whole conversation: its turns alone, or a hand-off."""

from session_recall.errors import RequestError
from session_recall.model.caller import Caller
from session_recall.model.events import END, StoredEvent
from session_recall.model.replies import GuidedReply, Turn, Window
from session_recall.model.stored import StoredMessage
from session_recall.text.wording import hint, refusal
from session_recall.tool import budget, describe, retrieve
from session_recall.tool.advice import nothing_passes
from session_recall.tool.call import Call
from session_recall.tool.locate import locate
from session_recall.tool.record import cards
from session_recall.tool.record.brief import Brief, exchanges

# Among so many, the latest conversation that is no script's is sought.
_LATEST = 30
_BRIEF_CHARS = 4_000
_MOST_TURNS_A_PAGE = 200
# Below this a turn says too little, and a further page reads better.
_SHORTEST_CUT = 300
_CARD_CHARS = 1_500
_FEWEST_CHARS_FOR_DETAILS, _PARED_TITLE_CHARS = 2_000, 40


async def view(call: Call) -> GuidedReply:
    """Show the conversation that the call names, or the best match, or else the latest that passes."""
    asked = call.request
    reply = GuidedReply(window=asked.window, anchor_count=1, indexing=call.indexing, windows=[])
    if anchors := asked.all_anchors:
        session = (await locate(call, anchors[0])).session
    elif asked.query:
        found = await retrieve.conversations(call, 1)
        reply.retrieval = found.retrieval
        if not found.hits:
            return reply.model_copy(update={"anchor_count": 0})
        session = found.sessions[found.hits[0].episode.session]
    elif recent := await call.archive.recent(
        call.filters, _LATEST, 0, hide=(call.caller or Caller()).session_id
    ):
        session = min((each for each, _ in recent), key=lambda each: each.is_one_shot)
    else:
        raise RequestError(hint("nothing_to_view", why=await nothing_passes(call)))
    (record,) = await cards.records(call, [session])
    meta = describe.session_meta(session)
    meta.branch = describe.label(record.branch)
    if call.budget(_BRIEF_CHARS) < _FEWEST_CHARS_FOR_DETAILS:
        meta = describe.pared_meta(meta, _PARED_TITLE_CHARS)
    window = Window(success=True, session_id=session.id, session_meta=meta)
    if len(anchors) > 1:
        window.warning = hint("one_view")
    said = await exchanges(call, session)
    if not said and call.indexed is not None:
        window.warning = hint("view_not_indexed_yet")
    if asked.view == "turns":
        return await _turns(call, reply, window, record, said)
    brief = await Brief.of(call, record, said)

    def with_text(text: str, truncated: str | None = None) -> GuidedReply:
        return reply.model_copy(
            update={"windows": [window.model_copy(update={"brief": text})], "truncated": truncated}
        )

    chars, barest = call.budget(_BRIEF_CHARS), brief.text(1)
    fitting = budget.largest_fitting(lambda size: with_text(brief.text(size)), 1, Brief.FULLEST, chars)
    # Its end says what is open, which matters most.
    fitting = fitting or budget.largest_fitting(
        lambda kept: with_text(f"…{barest[-kept:]}", hint("details_cut")), 1, len(barest), chars
    )
    if fitting is None:
        raise refusal("budget_too_small", budget=chars)
    return fitting


async def _turns(
    call: Call, reply: GuidedReply, window: Window, record: cards.Record, said: list[StoredEvent]
) -> GuidedReply:
    asked, chars = call.request, call.budget(budget.READING_CHARS)
    said = [each for each in said if (asked.after or 0) <= each.at < (asked.before or END)]
    is_backwards = asked.sort == "newest"
    wanted = (said[::-1] if is_backwards else said)[asked.offset : asked.offset + _MOST_TURNS_A_PAGE]
    by_id = await call.archive.messages([each.message for each in wanted])
    messages = [by_id[each.message] for each in wanted]
    if not messages and (said or call.indexed is None):
        window.warning = hint("past_end" if said else "no_message_passes")
    if window.session_meta and not asked.offset:
        cards.fill([window.session_meta], [record], min(_CARD_CHARS, chars // 10))

    def page(count: int, longest: int) -> GuidedReply:
        turns = [_turn(message, window, longest) for message in messages[:count]]
        end = asked.offset + len(turns)
        before, after = asked.offset > 0, end < len(said)
        notes = [hint("texts_cut")] if any(turn.truncated for turn in turns) else []
        notes += [hint("more_messages", offset=end)] if after else []
        filled = {
            "messages": turns[::-1] if is_backwards else turns,
            "more_before": after if is_backwards else before,
            "more_after": before if is_backwards else after,
            "next_offset": end if after else None,
        }
        return reply.model_copy(
            update={"windows": [window.model_copy(update=filled)], "truncated": " ".join(notes) or None}
        )

    return (
        budget.largest_fitting(lambda longest: page(len(messages), longest), _SHORTEST_CUT, chars, chars)
        or budget.largest_fitting(lambda count: page(count, _SHORTEST_CUT), 1, len(messages), chars)
        or budget.barest(lambda longest: page(1, longest), chars)
    )


def _turn(message: StoredMessage, window: Window, chars: int) -> Turn:
    is_cut = len(message.text) > chars
    return Turn(
        id=message.id,
        session_id=message.session_id if message.session_id != window.session_id else None,
        position=message.position,
        role=message.role,
        content=message.text[:chars],
        at=describe.iso(message.at) if message.role == "user" else None,
        truncated=is_cut or None,
        content_chars=len(message.text) if is_cut else None,
        next_offset=chars if is_cut else None,
    )
