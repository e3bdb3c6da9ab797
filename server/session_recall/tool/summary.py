"""Summary: fast's conversations, each with a recap.

In two steps, so that no database snapshot stays open while a model writes.
"""

from msgspec import Struct
from msgspec.structs import asdict, replace

from session_recall.model.passage import Passage
from session_recall.model.replies import AuxUsage, Result, Retrieval, SearchReply
from session_recall.model.reports import AsyncProgress
from session_recall.model.stored import StoredMessage
from session_recall.search.rank import best_first
from session_recall.search.strength import judge
from session_recall.summary import Job, Recap, Summariser, extract
from session_recall.summary.providers import unusable
from session_recall.text.patterns import regex
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint, refusal
from session_recall.tool import budget, fast, retrieve
from session_recall.tool.call import Call
from session_recall.tool.locate import Located, locate, thread_of
from session_recall.tool.record.deeds import with_failures_marked
from session_recall.tool.request import Anchor
from session_recall.tool.results import add_context, described, echo, envelope, result_of
from session_recall.tool.thread import Thread

_PASSAGES_KEPT = 30
# Past both, a session was left running across topics, and one episode is what the query is about.
_MOST_MESSAGES_RECAPPED_WHOLE, _MOST_EPISODES_RECAPPED_WHOLE = 600, 3
_FEWEST_MESSAGES_OF_AN_EPISODE = 16
_ROOM_FOR_NOTES = 400
_SHORTEST_RECAP, _SHORTEST_ANSWER = 200, 2_000
# The best result is by far the likeliest to hold the answer, so its extract gets this many times the room.
_FIRST_SHARES = 4
_OPENING_CHARS = 200
_STRENGTHS = ("strong", "weak", "none")
_cited = regex(r"#(\d+)")
_cut_citation = regex(r"\[[#\d, ]*$")


class Draft(Struct):
    reply: SearchReply
    jobs: list[Job]
    chars: int
    offset: int


async def drafted(call: Call) -> Draft:
    anchors, chars, offset = call.request.all_anchors, call.budget(budget.READING_CHARS), call.request.offset
    reply, jobs = await (_named(call, anchors) if anchors else _matching(call))
    reply.mode = "summary"
    # No call is spent on a recap that the reply has no room for. An extract needs more room to answer.
    is_extract = unusable(call.config.auxiliary.session_search) is not None
    least = _SHORTEST_ANSWER if is_extract and not (anchors or call.request.limit) else _SHORTEST_RECAP
    budget.drop_last_results(reply, chars, offset, reserve=least + _ROOM_FOR_NOTES)
    await add_context(call, reply.results)
    spare = max(0, chars - len(reply.to_json()) - reply.count * (_SHORTEST_RECAP + _ROOM_FOR_NOTES))
    is_ranked = not anchors and not offset and call.request.sort == "relevance"
    shares = [_FIRST_SHARES if is_ranked and not place else 1 for place in range(reply.count)]
    jobs = [
        replace(job, max_chars=_SHORTEST_RECAP + spare * share // sum(shares))
        for job, share in zip(jobs, shares, strict=False)
    ]
    return Draft(reply, jobs, chars, offset)


async def _matching(call: Call) -> tuple[SearchReply, list[Job]]:
    found = await fast.matching_conversations(call)
    results, jobs = [result_of(found, hit) for hit in found.hits], []
    for hit, result in zip(found.hits, results, strict=True):
        session = found.sessions[hit.episode.session]
        thread = await thread_of(call, session)
        results_of_it = sum(other.episode.conversation == session.conversation for other in found.hits)
        messages, episode = await _recapped(thread, hit.anchor.message, has_other_results=results_of_it > 1)
        within = [each for each in messages if call.filters.admits_time(each.at)] or messages
        if len(within) < len(messages):
            messages, result.summary_note = within, hint("dated_recap")
        elif episode:
            result.summary_note = hint("episode_recap", episode=episode)
        inside = await retrieve.conversation(call, session, _PASSAGES_KEPT)
        job = await _job(call, Located(session, hit.anchor.message), messages, inside)
        jobs.append(replace(job, weak=judge(found.search, hit).strength != "strong"))
    return envelope(call, found, results), jobs


async def _recapped(
    thread: Thread, match: StoredMessage, *, has_other_results: bool
) -> tuple[list[StoredMessage], str | None]:
    """The whole conversation, or else the match's episode and which one that is."""
    if has_other_results or (
        sum(each.message_count for each in thread.sessions) > _MOST_MESSAGES_RECAPPED_WHOLE
        and len(await thread.episodes()) > _MOST_EPISODES_RECAPPED_WHOLE
    ):
        start, end, episode = await thread.episode_around(thread.point(match))
        messages = await thread.everything(start, end)
        if has_other_results or len(messages) >= _FEWEST_MESSAGES_OF_AN_EPISODE:
            return messages, episode
    return await thread.everything(thread.start, thread.end), None


async def _named(call: Call, anchors: tuple[Anchor, ...]) -> tuple[SearchReply, list[Job]]:
    """Recap the conversations that the caller named, each once."""
    distinct: dict[int, Located] = {}
    for anchor in anchors:
        located = await locate(call, anchor)
        distinct.setdefault(located.session.conversation, located)
    planned = [await _one_named(call, each) for each in list(distinct.values())[call.request.offset :]]
    retrieval = min(
        (retrieval for _, _, retrieval in planned),
        key=lambda each: _STRENGTHS.index(each.strength),
        default=Retrieval(strength="none", hint=hint("past_end")),
    )
    if planned and retrieval.strength == "none":
        retrieval.hint = hint("recap_without_query")
    reply = SearchReply(
        mode="summary",
        query=echo(call),
        count=len(planned),
        has_more=False,
        sessions_searched=len(distinct),
        retrieval=retrieval,
        results=[result for result, _, _ in planned],
    )
    return reply, [job for _, job, _ in planned]


async def _one_named(call: Call, located: Located) -> tuple[Result, Job, Retrieval]:
    asked, session = call.request, located.session
    thread = await thread_of(call, session)
    messages = await thread.everything(*await thread.during(asked.after, asked.before))
    if not messages:
        raise refusal("no_message_passes")
    found = await retrieve.conversation(call, session, _PASSAGES_KEPT) if asked.query else None
    if found and found.hits:
        result = result_of(found, found.hits[0])
    else:
        own = (each for each in messages if each.session_id == session.id and each.kind == "turn")
        first = located.message or next(own, messages[0])
        result = described(thread.session_of(first), first, shorten(first.text, _OPENING_CHARS))
        result.match = "partial" if found else "all"
    retrieval = found.retrieval if found else Retrieval(strength="strong", indexing=call.indexing)
    return result, await _job(call, located, messages, found), retrieval


async def _job(
    call: Call, located: Located, messages: list[StoredMessage], inside: retrieve.Found | None
) -> Job:
    messages = await with_failures_marked(call, messages)
    sent, named = {message.id: message for message in messages}, located.message
    passages = best_first(inside.hits) if inside else []
    if named and not any(each.message.id == named.id for each in passages):
        passages.insert(0, Passage(named, 0, len(named.text)))
    return Job(
        title=located.session.label,
        query=call.request.query,
        messages=messages,
        passages=[
            replace(each, message=sent[each.message.id]) for each in passages if each.message.id in sent
        ],
        weak=inside is not None and inside.retrieval.strength != "strong",
        owner=located.session.conversation,
        max_chars=0,
        highlighter=inside.highlighter if inside else None,
    )


async def write(
    draft: Draft, summariser: Summariser, client: str, progress: AsyncProgress | None
) -> SearchReply:
    reply = draft.reply
    if reply.retrieval.strength == "none":
        recaps = [extract(job, hint("no_recap")) for job in draft.jobs]
        reply.aux_usage = AuxUsage(calls=0, input_tokens=0, output_tokens=0)
    else:
        recaps, usage = await summariser.recap(draft.jobs, client=client, progress=progress)
        reply.aux_usage = AuxUsage(**asdict(usage))
    reply.results = [_with_recap(*each) for each in zip(reply.results, draft.jobs, recaps, strict=True)]
    return _fitted(reply, draft.chars, draft.offset)


def _with_recap(result: Result, job: Job, recap: Recap) -> Result:
    notes = [
        hint("weak_recap") if job.weak else None,
        hint("off_topic") if recap.off_topic else None,
        result.summary_note,
        recap.reason,
    ]
    return result.model_copy(
        update={
            "summary": recap.text,
            "summary_kind": recap.kind,
            "summary_note": "; ".join(note.rstrip(".") for note in notes if note) or None,
            "citations": recap.citations,
            "cached": recap.cached,
            "coverage": recap.coverage,
            "unverified": recap.unverified or None,
        }
    )


def _fitted(reply: SearchReply, chars: int, offset: int) -> SearchReply:
    """Give up the neighbours first, then the ends of the recaps, and whole results last."""
    if budget.fits(reply, chars):
        return reply
    reply.truncated = " ".join(filter(None, [hint("recaps_cut"), reply.truncated]))
    for each in reply.results:
        each.context = None
    shortest = _cut(reply, _SHORTEST_RECAP)
    budget.drop_last_results(shortest, chars, offset)
    kept = shortest.model_copy(update={"results": reply.results[: shortest.count]})
    fitting = budget.largest_fitting(lambda size: _cut(kept, size), _SHORTEST_RECAP, chars, chars)
    return fitting or budget.barest(lambda size: budget.pared(_cut(kept, 3 * size), size), chars)


def _cut(reply: SearchReply, chars: int) -> SearchReply:
    def cut(result: Result) -> Result:
        if len(result.summary or "") <= chars:
            return result
        text = _cut_citation.sub("", str(result.summary)[:chars]).rstrip()
        left = set(_cited.findall(text))
        citations = [each for each in result.citations or () if str(each) in left]
        return result.model_copy(update={"summary": text + hint("summary_cut"), "citations": citations})

    return reply.model_copy(update={"results": list(map(cut, reply.results))})
