"""Quotes the code behind a name, which the ranking passes over for what was said about it."""

from itertools import pairwise

from msgspec.structs import replace

from session_recall.model.events import END, EventFilters
from session_recall.model.passage import Passage
from session_recall.search.planning.query import FEW_WORDS
from session_recall.stores.base import Scope
from session_recall.text.passages import passage_ends
from session_recall.tool.call import Call
from session_recall.tool.retrieve import Found

_MOST_EDITS = 20


async def add_written(call: Call, found: Found) -> None:
    """If the query is little more than a file's name or an identifier, quote where the first hit wrote it."""
    plan = found.search.plan
    required = [each for each, is_required in zip(plan.terms, plan.is_required, strict=True) if is_required]
    name = next((each for each in required if each.term.is_name), None)
    if not (name and len(required) <= FEW_WORDS and "tool" in (plan.scope.roles or ["tool"])):
        return
    if not (found.hits and (hit := found.hits[0]).passages):
        return
    within = replace(call.filters, conversation=hit.episode.conversation)
    holding = await call.index.messages(
        replace(name.lookup, is_required=True), Scope(within, frozenset(["tool"]))
    )
    dated = replace(call.limits, after=within.after, before=within.before)
    edits = await call.archive.events(EventFilters(("edit",), dated, messages=holding), _MOST_EDITS)
    edits = [edit for edit in edits if edit.position < found.search.hidden.get(edit.session, END)]
    # An edit of the file itself, before one that names it.
    edits = [edit for edit in edits if f"/{edit.key}".endswith(f"/{name.term.label}")] or edits
    if not edits:
        return
    message = (await call.archive.messages([edits[0].message]))[edits[0].message]
    if all(each.message.id != message.id for each in hit.passages):
        spans = pairwise([0, *passage_ends(message.text)])
        passages = [Passage(message, *span, hit.passages[0].score) for span in spans]
        hit.passages.insert(1, max(passages, key=lambda each: len(found.highlighter.terms_in(each.text))))
