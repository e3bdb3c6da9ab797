"""Brings the work record to a fast search: who made a commit or wrote some code, and how an error was resolved."""

import numpy as np

from session_recall.model.events import END, EventFilters, StoredEvent
from session_recall.model.passage import Passage
from session_recall.model.replies import Event
from session_recall.model.transcript import EVERY_ROLE
from session_recall.search import weights
from session_recall.search.planning.plan import Plan
from session_recall.search.planning.query import Clause
from session_recall.search.rank import Hit
from session_recall.search.strength import missing_terms
from session_recall.stores.arrays import Flags
from session_recall.text.patterns import regex
from session_recall.text.tokens import words
from session_recall.text.wording import hint
from session_recall.tool import retrieve
from session_recall.tool.advice import other_project
from session_recall.tool.call import Call
from session_recall.tool.record import causes
from session_recall.tool.record.origin import Code, code_of, origin
from session_recall.tool.record.shown import shown
from session_recall.tool.retrieve import Found
from session_recall.work import git

_TEXT_CHARS = 200
_QUOTED_CHARS = 500
_MOST_MAKERS = 20
# A longer query that holds a hash is about something else, such as a pasted log.
_MOST_WORDS = 12
_PASSAGES_LOOKED_AT = 3
# Above any score that the ranking gives.
_BEST_SCORE = 100.0
_WORDS_BESIDE_A_COMMIT = frozenset(
    ["commit", "commits", "committed", "hash", "sha", "git", "show", "explain"]
)
# Git shortens a hash to 7 characters, and to as few as 4 if asked. So short a one needs to be called a commit.
_hash = regex(r"(?<![\w-])[0-9a-f]{7,64}(?![\w-])|(?<=commit )[0-9a-f]{4,6}\b|^(?=.*\d)[0-9a-f]{4,6}$")
_address = regex(r"(?:/[\w.-]+/[\w.-]+(?:/-)?)?/(?:pull|merge_requests)/\d+")
_link = regex(r"\S*/(?:pull|merge_requests|commit)/\S+")
_number = regex(r"(?:\b(?:pr|mr|(?:pull|merge) request) ?[#!]?|^#)(\d+)\b")


async def made(call: Call) -> list[StoredEvent]:
    """Return the commits or pull requests that the query names, as far as conversations on record made them."""
    return [event for each in _named(call) for event in await call.archive.events(each, _MOST_MAKERS)]


async def conversations(call: Call, count: int, most_passages: int) -> tuple[Found, Event | None]:
    """Return a page of hits, and the event that the first is about. Whatever made a thing leads its mentions."""
    asked, event = call.request, None
    has_every_role = set(asked.role_filter or EVERY_ROLE) == set(EVERY_ROLE)
    is_named = has_every_role and not asked.file and bool(_named(call))
    code = code_of(asked.query) if has_every_role and not is_named and asked.sort != "newest" else None
    edit = await _origin(call, code) if code else None
    if not (is_named or edit):
        found = await retrieve.conversations(call, count, asked.offset, most_passages)
    else:
        end = asked.offset + count
        found = await retrieve.conversations(call, count, 0, most_passages, end=end)
        if code and edit:
            event = await _put_origin_first(call, found, edit, code.line)
        else:
            event = await _put_maker_first(call, found)
        found.has_more |= len(found.hits) > end
        if found.hits and len(found.hits) <= asked.offset:
            found.retrieval.hint = hint("past_end")
        found.hits = found.hits[asked.offset : end]
    if asked.offset or not found.hits:
        return found, None
    return found, event or await _error_met(call, found)


def only_seen(call: Call) -> str:
    """Return the hint for a commit or pull request that the results only mention."""
    is_filtered = call.is_filtered or call.request.all_anchors
    return hint("commit_only_seen_filtered" if is_filtered else "commit_only_seen")


def names_a_pull_request(call: Call) -> bool:
    """A bare `#12` may be an issue."""
    return not call.request.query.startswith("#") and any(each.key_ending for each in _named(call))


def _named(call: Call) -> list[EventFilters]:
    text, filters = call.request.query.lower(), call.filters
    if len(text.split()) > _MOST_WORDS or " NOT " in call.request.query:
        return []
    endings = _address.findall(text) or [
        f"/{kind}/{number}" for number in _number.findall(text) for kind in ("pull", "merge_requests")
    ]
    return [
        *(EventFilters(("commit",), filters, commit=name) for name in _hash.findall(text)),
        *(EventFilters(("pull_request",), filters, key_ending=ending) for ending in endings),
    ]


async def _origin(call: Call, code: Code) -> StoredEvent | None:
    """Return the edit in the caller's project, or else in any. Another may have had the same line first."""
    return (await origin(here, code) if (here := call.kept_here) else None) or await origin(call, code)


async def _made_here(call: Call, found: Found, further: Flags) -> list[StoredEvent]:
    """As `made`, in the caller's project and if the query's other words fit. Each has its own pull request 12."""
    if not (here := call.kept_here) or found.search.evidence.names_other_project:
        return []
    events = await made(here)
    its_hits = (hit for hit in found.hits if any(hit.episode.session == each.session for each in events))
    fits = not further.any() or any((hit.held | hit.anywhere)[further].all() for hit in its_hits)
    return events if fits else []


async def _put_maker_first(call: Call, found: Found) -> Event | None:
    """Return the commit or pull request that the query names, if the conversation that made it now leads."""
    further = _further_terms(found.search.plan)
    named = await _made_here(call, found, further) or await made(call)
    if not (events := named or await _with_subject_seen(call, found)):
        if found.retrieval.strength == "strong" and names_a_pull_request(call):
            found.retrieval.hint = only_seen(call)
        return None
    found.sessions |= await call.archive.sessions([events[0].session])
    maker = await _hit(call, found, events[0], events[0].key or "")
    if maker is None or _is_ruled_out(found.search.plan, maker, further):
        return None
    found.hits = _with_maker(found, maker, further)
    if found.hits[0].episode.conversation != maker.episode.conversation:
        return None
    await _judge_maker(call, found, named)
    return (await shown(call, events[:1], _TEXT_CHARS))[0]


async def _put_origin_first(call: Call, found: Found, event: StoredEvent, line: str) -> Event | None:
    """Return the edit, if its conversation now leads. That is `strong`, since the edit has the very code."""
    found.sessions |= await call.archive.sessions([event.session])
    if event.position >= found.search.hidden.get(event.session, END):
        return None
    if (maker := await _hit(call, found, event, line)) is None:
        return None
    found.hits = _with_maker(found, maker, np.zeros_like(maker.held))
    await _judge_maker(call, found, [event])
    return (await shown(call, [event], _TEXT_CHARS, found.highlighter))[0]


def _is_ruled_out(plan: Plan, maker: Hit, further: Flags) -> bool:
    """A lone quoted hash rules nothing out, since it may be longer than the one that the maker printed."""
    allowed = plan.scope.conversations
    is_bound = further.any() or isinstance(plan.query.condition, Clause)
    return bool(is_bound) and allowed is not None and maker.episode.conversation not in allowed


def _with_maker(found: Found, maker: Hit, further: Flags) -> list[Hit]:
    """Return the hits with the maker first, unless the best of them answers what more is asked."""
    plan = found.search.plan
    own = next((each for each in found.hits if each.episode.conversation == maker.episode.conversation), None)
    others = [each for each in found.hits if each.episode.conversation != maker.episode.conversation]
    if further.any() and _has_answer(found):
        return [found.hits[0], *others] if own is found.hits[0] else [others[0], maker, *others[1:]]
    if own:
        quoted = {passage.message.id: passage for passage in maker.passages}
        maker.passages += [
            each
            for each in own.passages
            if not (same := quoted.get(each.message.id)) or each.start >= same.end or each.end <= same.start
        ]
    if plan.query.is_short and not plan.query.is_strict:
        maker.held = maker.held & (~further | (own.held if own else False))
    return [maker, *others]


def _further_terms(plan: Plan) -> Flags:
    """Return, for each term, whether it asks more than which commit or pull request is meant."""
    rest = plan.query.text.lower()
    for name in (_link, _number, _hash):
        rest = name.sub(" ", rest)
    return _telling_terms(plan, rest)


def _telling_terms(plan: Plan, text: str) -> Flags:
    """Return, for each term, whether it is in this part of the query and says what is asked about."""
    asked = set(words(text)) - _WORDS_BESIDE_A_COMMIT
    is_telling = plan.is_required & (plan.emphasis[0] > weights.MINOR_TERM)
    return np.asarray(is_telling & [not asked.isdisjoint(each.term.words) for each in plan.terms])


def _has_answer(found: Found) -> bool:
    """Return whether the best passage has all that is asked, as one on why the commit was reverted does."""
    return any(_has_all_asked(found, best.text) for hit in found.hits[:1] for best in hit.passages[:1])


def _has_all_asked(found: Found, text: str) -> bool:
    plan, marked, written = found.search.plan, found.highlighter.terms_in(text), set(words(text))
    # The pieces of a compound are not marked where the whole is.
    asked = np.flatnonzero(_telling_terms(plan, plan.query.text)).tolist()
    return all(term in marked or written.issuperset(plan.terms[term].term.words) for term in asked)


async def _judge_maker(call: Call, found: Found, named: list[StoredEvent]) -> None:
    """Set the strength for a first hit that made the commit, or else one with its subject."""
    doubt = None
    if missing := missing_terms(found.search, found.hits[0]):
        found.hits[0].match, doubt = "partial", hint("weak", terms=", ".join(missing))
    if len({each.key for each in named}) != 1:
        doubt = hint("several_made" if named else "same_subject")
    notes = " ".join(filter(None, (doubt, await other_project(call, found.search, found.hits[0])))) or None
    update = {"strength": "weak" if doubt else "strong", "hint": notes, "missing_terms": missing or None}
    found.retrieval = found.retrieval.model_copy(update={**update, "corrected": None})


async def _error_met(call: Call, found: Found) -> Event | None:
    """Return the error that the first hit's best passages show, if it has every word. A resolved one comes first."""
    best = found.hits[0]
    if best.match != "all":
        return None
    results = [each for each in best.passages[:_PASSAGES_LOOKED_AT] if each.message.kind == "result"]
    if not (outputs := {each.message.id for each in results if _has_all_asked(found, _with_edges(each))}):
        return None
    wanted = EventFilters(("error",), call.limits, messages=outputs)
    errors = await shown(
        call, await call.archive.events(wanted, len(outputs)), _TEXT_CHARS, found.highlighter
    )
    return next((each for each in errors if each.resolution or each.retry), errors[0] if errors else None)


def _with_edges(passage: Passage) -> str:
    """An error may run on beyond its passage."""
    return passage.message.text[max(0, passage.start - _QUOTED_CHARS) : passage.end + _QUOTED_CHARS]


async def _with_subject_seen(call: Call, found: Found) -> list[StoredEvent]:
    """A rebase changes a hash, and a quiet commit prints none; but a log that shows it gives its subject."""
    for name in _hash.findall(call.request.query.lower()):
        for text in dict.fromkeys(passage.message.text for hit in found.hits for passage in hit.passages):
            if subject := git.subject_shown(name, text):
                wanted = EventFilters(("commit",), call.filters, text=subject)
                if events := await call.archive.events(wanted, 1):
                    return events
                if found.retrieval.strength == "strong":
                    found.retrieval.hint = only_seen(call)
    return []


async def _hit(call: Call, found: Found, event: StoredEvent, sought: str) -> Hit | None:
    """Return a hit that quotes the event, its request and what was said of it. The turn before is its anchor.

    Each quotation starts at the line that has `sought`, if one has.
    """
    archive = call.archive
    episodes = await archive.episodes([event.session])
    episode = next(
        (each for each in episodes if each.first_position <= event.position <= each.last_position), None
    )
    (chain,) = await causes.requests(call, [event], found.sessions)
    ids = [event.message, *(prompt.message for prompt in chain if prompt.session == event.session)]
    turns = [turn for _, turn in await archive.neighbours([event.message])]
    # Why it was done is said just before it, and in the closing answer.
    ids += [turn.id for turn in turns if turn.position < event.position and turn.id not in ids]
    ids += [each.message for each in await causes.outcomes(archive, chain[-1:]) if each]
    messages = await archive.messages(ids)
    if episode is None or not turns:
        return None
    anchor = min(turns, key=lambda turn: turn.position)
    passages = []
    for rank, message in enumerate(messages[each] for each in dict.fromkeys(ids)):
        start = message.text.rfind("\n", 0, max(0, message.text.find(sought))) + 1
        end = len(message.text)
        if end - start > _QUOTED_CHARS:
            end = max(message.text.rfind("\n", start, start + _QUOTED_CHARS), 0) or start + _QUOTED_CHARS
        passages.append(Passage(message, start, end, _BEST_SCORE - rank))
    held = found.search.plan.is_required
    return Hit(episode, Passage(anchor, 0, len(anchor.text)), "all", held, 1, dict, passages)
