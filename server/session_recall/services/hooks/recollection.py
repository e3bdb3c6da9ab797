"""What the prompt hook says: the passages that answer a question, or what became of an error."""

import re
from typing import NamedTuple

from session_recall.errors import RequestError
from session_recall.model.events import END, EventFilters
from session_recall.model.filters import Filters
from session_recall.model.stored import StoredMessage
from session_recall.search.planning.plan import plan
from session_recall.search.planning.strict import messages_matching
from session_recall.search.rank import Hit
from session_recall.search.search import Search
from session_recall.search.strength import judge
from session_recall.services.hooks.cues import Cue, appeals_to_memory, without_appeal
from session_recall.services.hooks.journal import Span
from session_recall.stores.base import Scope, Stretch
from session_recall.text import frame
from session_recall.text.wording import hint
from session_recall.tool import describe
from session_recall.tool.call import Call
from session_recall.tool.quoting.quotations import quotations
from session_recall.tool.record import causes
from session_recall.tool.record.deeds import follow_up_deeds

# With fewer words of its own, a question fits too many conversations for any to be the one that is meant.
_FEWEST_TERMS = 3
# "Why did we choose Redis?" can only be about the past.
_FEWEST_TERMS_OF_AN_APPEAL = 2
_MOST_PASSAGES = 6
_ERROR_CHARS = 300
_RESOLUTION_CHARS = 450
_ERRORS_TRIED = 10
_BUDGET_STEP = 25


class Excerpt(NamedTuple):
    message: StoredMessage
    text: str
    resolution: str | None = None
    kind: str | None = None
    path: str | None = None

    @property
    def span(self) -> Span:
        start = self.message.text.find(self.text)
        return Span(self.message.id, start, start + len(self.text))


async def recollection(call: Call, cue: Cue, told: list[Span]) -> tuple[str, list[Span]] | None:
    """Return the framed text and the spans that it quotes, unless nothing is sure or its best was told."""
    excerpts = (await _resolved(call, cue.error) or await _about_error(call, cue.error)) if cue.error else []
    # A question under a pasted error is about that error, which the history lacks.
    if not excerpts and cue.question and not (cue.error and "\n" in cue.question):
        excerpts = await _answers(call, cue.question)
    new = [each for each in excerpts if not any(map(each.span.overlaps, told))]
    if not new or new[0] != excerpts[0] or len(_rendered(new)) > frame.MOST_CHARS:
        return None
    return _rendered(new), [each.span for each in new]


def _rendered(excerpts: list[Excerpt]) -> str:
    lines, session = [hint("hook_recalled")], None
    for message, text, resolution, kind, path in excerpts:
        if message.session_id != session:
            session = message.session_id
            lines.append(hint("hook_session", session=session, day=describe.iso(message.at)[:10]))
        remarks = (kind, path, message.failed and "failed")
        role = message.role + "".join(f" ({each})" for each in remarks if each)
        lines.append(hint("hook_message", message=message.id, role=role, text=text))
        if resolution:
            lines.append(hint("hook_resolution", text=resolution))
    return frame.framed(lines)


async def _answers(call: Call, question: str) -> list[Excerpt]:
    fewest = _FEWEST_TERMS_OF_AN_APPEAL if appeals_to_memory(question) else _FEWEST_TERMS
    topic = without_appeal(question)
    found = await _sure_hit(call, topic) if topic != question else None
    if not (found := found or await _sure_hit(call, question, fewest)):
        return []
    search, hit = found
    await follow_up_deeds(call, [hit])
    messages = {passage.message.id: passage.message for passage in hit.passages}
    # `quotations` counts characters of JSON, so its budget shrinks until our own layout fits.
    budget, highlighter = frame.MOST_CHARS, search.highlighter()
    while True:
        [quoted] = quotations([hit], highlighter, budget)
        excerpts = [Excerpt(messages[each.id], each.text, None, each.kind, each.path) for each in quoted]
        if len(_rendered(excerpts)) <= frame.MOST_CHARS:
            return excerpts
        budget -= _BUDGET_STEP


async def _resolved(call: Call, error: str) -> list[Excerpt]:
    """Return the last time that a command printed this very line and later passed, with what was done between."""
    try:
        holding = await messages_matching(
            call.index, error.replace('"', " "), Scope(call.filters, frozenset(["tool"]))
        )
    except RequestError:
        return []
    wanted, own = EventFilters(("error",), call.filters, messages=holding), await _own_sessions(call)
    events = [
        each
        for each in await call.archive.events(wanted, _ERRORS_TRIED, newest=True)
        if each.session not in own
    ]
    outputs = await call.archive.messages(event.message for event in events)
    for event in events:
        output = outputs[event.message]
        line = next((line for line in output.text.splitlines() if _wording(error) in _wording(line)), None)
        if line and (resolution := await causes.resolution(call.archive, event, _RESOLUTION_CHARS)):
            return [Excerpt(output, line.strip()[:_ERROR_CHARS], resolution)]
    return []


def _wording(line: str) -> str:
    """Return what stays the same when an error comes again."""
    return " ".join(re.sub(r"\d+", "0", line).split())


async def _about_error(call: Call, error: str) -> list[Excerpt]:
    """Return the error as it was met before, and the answer that closed that exchange."""
    if not (found := await _sure_hit(call, error)) or found[1].match == "partial":
        return []
    search, hit = found
    # Another complaint about the same file has most of the words too.
    met = next((each for each in hit.passages if _wording(error) in _wording(each.message.text)), None)
    if not met or not (closing := await _closing_answer(call, hit, met.message)):
        return []
    if closing == met.message:
        excerpts, answer = [], closing.text[met.start :]
    else:
        start, end = search.highlighter().best_sentences(met.text, _ERROR_CHARS) or (0, _ERROR_CHARS)
        excerpts, answer = [Excerpt(met.message, met.text[start:end].strip())], closing.text
    room = frame.MOST_CHARS - len(_rendered([*excerpts, Excerpt(closing, "")]))
    return [*excerpts, Excerpt(closing, _opening(answer, room))] if room > 0 else []


async def _closing_answer(call: Call, hit: Hit, message: StoredMessage) -> StoredMessage | None:
    """Return the assistant's last turn from this message on, before the user spoke again."""
    sessions = await call.archive.conversation(hit.episode.conversation, call.limits)
    session = next(each.key for each in sessions if each.id == message.session_id)
    prompts = await call.archive.read(Stretch(session, message.position, END, ("user",)), 1)
    exchange = Stretch(session, message.position - 1, prompts[0].position if prompts else END, ("assistant",))
    return next(iter(await call.archive.read(exchange, 1, backwards=True)), None)


async def _sure_hit(call: Call, query: str, fewest_terms: int = _FEWEST_TERMS) -> tuple[Search, Hit] | None:
    """Return the search and its best conversation, if that is strong evidence and not the caller's own."""
    try:
        # Quotes and capitals in a prompt are not search syntax.
        planned = await plan(call.index, query.replace('"', " "), (), Scope(call.filters))
    except RequestError:
        return None
    if planned.query.is_strict or planned.is_required.sum() < fewest_terms:
        return None
    search = Search(call.archive, call.index, planned)
    search.hidden = dict.fromkeys(await _own_sessions(call), 0)
    hits, _ = await search.conversations(1, 1, _MOST_PASSAGES)
    if hits and hits[0].passages and judge(search, hits[0]).strength == "strong":
        return search, hits[0]
    return None


async def _own_sessions(call: Call) -> set[int]:
    """Return the caller's conversation, its subagents, and any conversation of which it holds a copy."""
    assert call.caller and call.caller.session_id
    archive, everything = call.archive, Filters()
    live = list((await archive.sessions(await archive.in_context(call.caller.session_id))).values())
    parents = await archive.sessions(each.parent for each in live if each.parent)
    own = [
        session
        for key in {each.conversation for each in (*live, *parents.values())}
        for session in await archive.conversation(key, everything)
    ]
    subagents = [each for each in await archive.children(own, everything) if each.relation == "subagent"]
    return {each.key for each in (*own, *subagents)}


def _opening(text: str, chars: int) -> str:
    """Return the start of the text, up to the end of a line or sentence where one is near."""
    if len(text) > chars:
        end = max(text.rfind("\n", 0, chars), text.rfind(". ", 0, chars) + 1)
        text = text[: end if end > chars // 2 else chars]
    return text.strip()
