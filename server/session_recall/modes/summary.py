"""Summary: fast's conversations, each with a recap.

In two steps, so that no database snapshot stays open while a model writes.
"""

import dataclasses
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from session_recall.model import StoredMessage
from session_recall.modes import budget, describe, fast, retrieve
from session_recall.modes.anchors import locate, thread_of
from session_recall.modes.call import Call
from session_recall.modes.hints import hint
from session_recall.modes.request import Anchor
from session_recall.replies import AuxUsage, Result, Retrieval, SearchReply
from session_recall.search.strength import judge
from session_recall.summary import Job, Recap, Summariser, extract

Progress = Callable[[int, int], Awaitable[None]]

_MATCHES_KEPT = 30
_MOST_MESSAGES_RECAPPED_WHOLE = 600
_ROOM_FOR_NOTES = 500
_SHORTEST_RECAP = 200


@dataclass(slots=True)
class Plan:
    reply: SearchReply
    jobs: list[Job]
    chars: int
    offset: int


async def plan(call: Call) -> Plan:
    if anchors := call.request.all_anchors:
        reply, jobs = await _named(call, anchors)
    else:
        reply, jobs = await _matching(call)
    reply.mode = "summary"
    chars = call.budget(budget.READING_CHARS)
    room = (chars - len(reply.to_json())) // max(1, len(jobs)) - _ROOM_FOR_NOTES
    return Plan(
        reply,
        [replace(job, max_chars=max(_SHORTEST_RECAP, room)) for job in jobs],
        chars,
        call.request.offset,
    )


async def _matching(call: Call) -> tuple[SearchReply, list[Job]]:
    found = await fast.matching_conversations(call)
    jobs = []
    for hit in found.hits:
        session = found.sessions[hit.episode.session]
        thread = await thread_of(call, session)
        bounds = thread.start, thread.end
        # The whole conversation, unless it is long enough for its episodes to be separate results.
        if sum(each.message_count for each in thread.sessions) > _MOST_MESSAGES_RECAPPED_WHOLE or (
            sum(other.episode.conversation == session.conversation for other in found.hits) > 1
        ):
            bounds = (await thread.episode_around(thread.place(hit.message)))[:2]
        inside = await retrieve.messages(call, session, _MATCHES_KEPT)
        matches = [hit.message, *(each.message for each in inside.hits)]
        job = _job(call, session.label, await thread.everything(*bounds), matches, session.conversation)
        jobs.append(
            replace(job, terms=found.highlighter.words, weak=judge(found.search, hit).strength != "strong")
        )
    return fast.envelope(call, found, [fast.result(found, hit) for hit in found.hits]), jobs


async def _named(call: Call, anchors: tuple[Anchor, ...]) -> tuple[SearchReply, list[Job]]:
    """Recap the sessions that the caller named, whole."""
    results, jobs, retrieval = (
        list[Result](),
        list[Job](),
        Retrieval(strength="strong", indexing=call.indexing),
    )
    for anchor in anchors:
        located = await locate(call, anchor)
        session = located.session
        if any(job.owner == session.conversation for job in jobs):
            continue
        thread = await thread_of(call, session)
        messages = await thread.everything(thread.start, thread.end)
        found = await retrieve.messages(call, session, _MATCHES_KEPT) if call.request.query else None
        matches = [*filter(None, [located.message]), *(hit.message for hit in (found.hits if found else ()))]
        job = _job(call, session.label, messages, matches, session.conversation)
        first = located.message or next((m for m in messages if m.session_id == session.id), messages[0])
        described = fast.described(thread.session_of(first), first, describe.shorten(first.text, 200))
        if found:
            retrieval = found.retrieval if not jobs or retrieval.strength == "none" else retrieval
            job = replace(job, terms=found.highlighter.words, weak=found.retrieval.strength != "strong")
            described = (
                fast.result(found, found.hits[0])
                if found.hits
                else described.model_copy(update={"match": "partial"})
            )
        results.append(described)
        jobs.append(job)
    query = describe.shorten(call.request.query, 200)
    return SearchReply(
        mode="summary",
        query=query,
        count=len(jobs),
        has_more=False,
        sessions_searched=len(jobs),
        retrieval=retrieval,
        results=results,
    ), jobs


def _job(
    call: Call, title: str, messages: list[StoredMessage], matches: list[StoredMessage], owner: int
) -> Job:
    sent = {message.id for message in messages}
    ids = [each for each in dict.fromkeys(message.id for message in matches) if each in sent]
    return Job(
        title=title,
        query=call.request.query,
        messages=messages,
        matches=ids,
        terms=(),
        weak=False,
        owner=owner,
        max_chars=0,
    )


async def write(plan: Plan, summariser: Summariser, client: str, progress: Progress | None) -> SearchReply:
    reply = plan.reply
    if reply.retrieval.strength == "none":
        recaps = [extract(job, hint("no_recap")) for job in plan.jobs]
        reply.aux_usage = AuxUsage(calls=0, input_tokens=0, output_tokens=0)
    else:
        recaps, usage = await summariser.recap(plan.jobs, client=client, progress=progress)
        reply.aux_usage = AuxUsage(**dataclasses.asdict(usage))

    def build(chars: int) -> SearchReply:
        results = [_with_recap(*each, chars) for each in zip(reply.results, plan.jobs, recaps, strict=True)]
        return reply.model_copy(update={"results": results})

    if fitting := budget.largest_fitting(build, _SHORTEST_RECAP, plan.chars, plan.chars):
        return fitting
    shortest = build(_SHORTEST_RECAP)
    budget.drop_last_results(shortest, plan.chars, plan.offset)
    return shortest


def _with_recap(result: Result, job: Job, recap: Recap, chars: int) -> Result:
    text = recap.text if len(recap.text) <= chars else recap.text[:chars].rstrip() + hint("summary_cut")
    notes = [
        hint("weak_recap") if job.weak else None,
        hint("off_topic") if recap.off_topic else None,
        recap.reason,
    ]
    return result.model_copy(
        update={
            "summary": text,
            "summary_kind": recap.kind,
            "summary_note": " ".join(filter(None, notes)) or None,
            "citations": [cited for cited in recap.citations if text is recap.text or f"#{cited}" in text],
            "cached": recap.cached,
            "coverage": recap.coverage,
            "unverified": recap.unverified or None,
        }
    )
