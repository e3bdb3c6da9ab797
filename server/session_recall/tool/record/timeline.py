"""Timeline: what was done, in order of time, with true totals."""

from pathlib import Path

from msgspec.structs import replace

from session_recall.model.caller import Caller
from session_recall.model.events import END, EventFilters, EventKind
from session_recall.model.replies import Event, TimelineReply
from session_recall.model.stored import StoredSession
from session_recall.model.transcript import BACKGROUND_SOURCES, EVERY_ROLE
from session_recall.search.planning.strict import messages_matching
from session_recall.stores.base import Scope, Stretch
from session_recall.text import paths, repositories
from session_recall.text.dates import named_period
from session_recall.text.patterns import regex
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint
from session_recall.tool import budget, retrieve
from session_recall.tool.advice import nothing_passes
from session_recall.tool.call import Call
from session_recall.tool.locate import locate
from session_recall.tool.record import evidence
from session_recall.tool.record.origin import asked_about
from session_recall.tool.record.shown import shown

_DEFAULT_LIMIT, _MOST_EVENTS = 20, 200
_TEXT_CHARS, _SHORTEST_TEXT = 200, 60
_DAYS_LISTED, _MOST_UNDATED_EVENTS = 31, 500
_MOST_EDITS_OF_A_FILE = 10_000
_plain_words = regex(r"[\w\s'’?-]+").fullmatch
_MILESTONES: tuple[EventKind, ...] = ("prompt", "commit", "pull_request")


async def timeline(call: Call) -> TimelineReply:
    asked, wanted = call.request, await events_asked_for(call)
    tally = await call.archive.tally(wanted)
    total = sum(tally.by_kind.values())
    limit = min(asked.limit or _DEFAULT_LIMIT, _MOST_EVENTS)
    stored = await call.archive.events(wanted, limit, asked.offset, newest=asked.sort == "newest")
    highlighter = await retrieve.highlighter(call) if asked.query and stored else None
    reply = TimelineReply(
        total=total,
        total_sessions=tally.sessions,
        has_more=False,
        hint=None if stored else await _advice(call, total),
        indexing=call.indexing,
        events=await shown(call, stored, _TEXT_CHARS, highlighter),
    )
    if stored and "prompt" in wanted.kinds and evidence.names_a_pull_request(call):
        reply.hint = evidence.only_seen(call)
    if asked.after is None and asked.before is None and (period := named_period(asked.query or "")):
        unapplied = hint("date_not_applied", **period.filter_dates())
        reply.hint = " ".join(filter(None, (reply.hint, unapplied)))
    chars = call.budget(budget.LIST_CHARS)
    if stored and not (reply.hint or asked.offset) and chars >= budget.FAST_CHARS and _is_topic(call, wanted):
        reply.hint = hint("counts_words")
    if total > 1 and not asked.offset and chars >= budget.FAST_CHARS:
        reply.by_kind = {"prompt" if kind == "task" else kind: count for kind, count in tally.by_kind.items()}
        reply.by_day = await _by_day(call, wanted, total)
    return _fitted(reply, asked.offset, chars)


def _is_topic(call: Call, wanted: EventFilters) -> bool:
    """Return whether the query is plain words, rather than a commit, code, an error or a phrase."""
    return "prompt" in wanted.kinds and _plain_words(call.request.query) is not None


async def events_asked_for(call: Call) -> EventFilters:
    """With a file, its edits; with a query, whatever matches; with neither, prompts and commits."""
    asked, filters = call.request, call.filters
    kinds: tuple[EventKind, ...] = (*_MILESTONES, "edit", "command", "error") if asked.query else _MILESTONES
    if (asked.source or "").lower() in BACKGROUND_SOURCES:
        kinds += ("task",)
    if asked.role_filter:
        kinds = tuple(
            kind for kind in kinds if ("user" if kind in ("prompt", "task") else "tool") in asked.role_filter
        )
    if not (kinds := ("edit",) if asked.file else kinds):
        return EventFilters(_MILESTONES, filters, messages=())
    wanted = EventFilters(kinds, filters)
    if anchors := asked.all_anchors:
        conversation = (await locate(call, anchors[0])).session.conversation
        members = await call.archive.participants([conversation], call.limits)
        wanted = replace(wanted, sessions=[each.session for each in members])
    if asked.file and (across := await _in_every_checkout(call, wanted)):
        wanted = across
    if not asked.query:
        return wanted
    made = [] if asked.file else await evidence.made(call)
    if made:
        return replace(wanted, kinds=("commit", "pull_request"), messages={event.message for event in made})
    scope = Scope(replace(filters, file=None), frozenset(EVERY_ROLE))
    code = asked_about(asked.query)
    texts = (code.text if code else asked.query, *asked.also)
    matching = [await messages_matching(call.index, text, scope) for text in texts]
    messages = set[int]().union(*matching) - (set() if anchors else await _live_prompts(call))
    return replace(
        wanted, messages=messages if wanted.messages is None else messages.intersection(wanted.messages)
    )


async def _live_prompts(call: Call) -> set[int]:
    """Return the prompts that the caller has in context. Asking how often something came up is no further time."""
    hidden = (await retrieve.live_turns(call, call.caller.session_id))[0] if call.caller else {}
    stretches = [Stretch(session, position - 1, END, ("user",)) for session, position in hidden.items()]
    return {
        prompt.id
        for each in stretches
        for prompt in await call.archive.read(each, _MOST_EVENTS, backwards=True)
    }


async def _in_every_checkout(call: Call, wanted: EventFilters) -> EventFilters | None:
    """Return filters for the same file in each checkout, if its path is of one on the caller's machine."""
    file = Path(call.request.file or "")
    is_local = (call.caller or Caller()).folder is not None and file.is_absolute() and not file.is_dir()
    if not is_local or not (checkout := repositories.checkout_of(file.parent)):
        return None
    inside = file.relative_to(checkout.root).as_posix()
    same_repository = replace(
        call.limits, project=checkout.names[0], checkouts=checkout.names[1:], file=inside
    )
    edits = await call.archive.events(EventFilters(("edit",), same_repository), _MOST_EDITS_OF_A_FILE)
    sessions = await call.archive.sessions({edit.session for edit in edits})
    elsewhere = [
        edit
        for edit in edits
        if paths.comparable(edit.key or "") == _path_in(sessions[edit.session], checkout.repository, inside)
    ]
    here = await call.archive.events(
        EventFilters(("edit",), replace(call.limits, file=str(file))), _MOST_EDITS_OF_A_FILE
    )
    messages = {edit.message for edit in (*elsewhere, *here)}
    return replace(wanted, filters=replace(wanted.filters, file=inside), messages=messages)


def _path_in(session: StoredSession, repository: str, inside: str) -> str:
    """Return where a file of the repository lies in the session's checkout, of which its folder may be a part."""
    subfolder = (session.repository or repository).removeprefix(repository)
    return paths.comparable(f"{paths.comparable(session.project or '').removesuffix(subfolder)}/{inside}")


async def _by_day(call: Call, wanted: EventFilters, total: int) -> dict[str, int] | None:
    """The days are listed only if all of them can be, which those of a whole long history never can."""
    if total > _MOST_UNDATED_EVENTS and call.request.after is None:
        return None
    days = await call.archive.days(wanted)
    return dict(sorted(days.items())) if len(days) <= _DAYS_LISTED else None


async def _advice(call: Call, total: int) -> str:
    if total:
        return hint("events_past_end", total=total)
    if call.indexed is not None:
        return hint("still_indexing")
    if not await call.index.session_count(replace(call.filters, file=None)):
        return await nothing_passes(call)
    if not call.request.file or call.request.query:
        return hint("no_event")
    is_filtered = replace(call.filters, file=None) != call.limits or call.request.all_anchors
    return hint("no_edit_filtered" if is_filtered else "no_edit")


def _fitted(reply: TimelineReply, offset: int, chars: int) -> TimelineReply:
    """Texts are cut before any event is left for the next page."""

    def page(count: int, longest: int | None) -> TimelineReply:
        events = [_cut(event, longest) if longest else event for event in reply.events[:count]]
        end = offset + len(events)
        update: dict[str, object] = {"events": events}
        if events and end < reply.total:
            more = hint("more_events", shown=len(events), total=reply.total, offset=end)
            update |= {"has_more": True, "next_offset": end, "truncated": more}
        return reply.model_copy(update=update)

    count = len(reply.events)
    for longest in (None, _TEXT_CHARS // 2):
        if budget.fits(whole := page(count, longest), chars):
            return whole
    fewer = budget.largest_fitting(lambda fewer: page(fewer, _TEXT_CHARS // 2), 1, count, chars)
    return fewer or budget.barest(lambda longest: page(1, min(longest, _SHORTEST_TEXT)), chars)


def _cut(event: Event, chars: int) -> Event:
    """Both ends of a request matter, and so do the ids in a resolution."""
    update = {
        name: shorten(text, chars)
        for name in ("outcome", "command", "retry")
        if (text := getattr(event, name))
    }
    if event.request:
        update["request"] = " → ".join(shorten(part, chars) for part in event.request.split(" → ")[-2:])
    if event.resolution:
        said, citation, rest = event.resolution.partition(" [#")
        update["resolution"] = shorten(said, 2 * chars) + citation + rest
    # A hash or an address is of no use unless it is whole.
    first_word = event.text.partition(" ")[0][:_TEXT_CHARS]
    update["text"] = shorten(event.text, max(chars, len(first_word) + 1))
    return event.model_copy(update=update)
