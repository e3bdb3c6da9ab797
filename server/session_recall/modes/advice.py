"""Says what a thin retrieval lacks, and what the caller can do about it."""

from dataclasses import replace
from datetime import timedelta

from session_recall.archive.scope import Scope
from session_recall.modes.call import Call
from session_recall.modes.hints import nothing_in_scope
from session_recall.search.candidates import Search
from session_recall.search.rank import Hit
from session_recall.search.strength import Verdict
from session_recall.text.dates import local_time
from session_recall.text.wording import hint

_TERMS_NAMED = 3


async def missing_terms(search: Search, within: Scope, verdict: Verdict, best: Hit | None) -> list[str]:
    if best or not search.query.condition:
        return verdict.missing
    # An unmet condition leaves nothing to search, so that every term would seem to be missing.
    required = [sought for sought in search.terms if sought.term.need == "required"]
    lists = await replace(search.gatherer, scope=within).some(required)
    return [sought.term.label for sought, found in zip(required, lists, strict=True) if not len(found)]


async def advise(call: Call, search: Search, within: Scope, verdict: Verdict, best: Hit | None) -> str | None:
    if call.indexing and verdict.strength == "none":
        return hint("still_indexing")
    if not within.sessions:
        return await nothing_in_scope(call)
    in_tools = await _in_tool_text(call, search, within, verdict.missing, best)
    notes = []
    if verdict.strength != "strong" and not (in_tools and len(in_tools) == len(verdict.missing)):
        notes.append(_why_thin(call, search, verdict, best))
    if in_tools:
        notes.append(hint("tool_text", terms=", ".join(in_tools[:_TERMS_NAMED])))
    if (period := search.query.period) and not call.request.all_anchors:
        is_within = best and (period.holds(best.message.at) or period.phrase in best.message.text)
        if verdict.strength != "strong" or not is_within:
            start, end = period.spans[0]
            dates = {"after": local_time(start).date(), "before": local_time(end - 1).date() + timedelta(1)}
            notes += [hint("outside_period")] * bool(best and not is_within) + [
                hint("browse_period", **dates)
            ]
    return " ".join(filter(None, notes)) or None


def _why_thin(call: Call, search: Search, verdict: Verdict, best: Hit | None) -> str:
    asked = call.request
    if best is None:
        if search.query.condition:
            return hint("none_strict")
        if asked.all_anchors:
            return hint("none_in_session")
        is_filtered = call.filters != call.limits or not {"user", "assistant"} <= {*asked.role_filter}
        return hint("none_filtered" if is_filtered else "none")
    if best.is_being_asked:
        return hint("being_asked")
    if verdict.strength == "none":
        return hint("stray_words")
    if best.match == "meaning":
        return hint("weak_meaning")
    if verdict.missing:
        return hint("weak", terms=", ".join(verdict.missing[:_TERMS_NAMED]))
    if (period := search.query.period) and not period.holds(best.message.at):
        return ""
    return hint("weak_corrected" if any(sought.corrected for sought in search.terms) else "weak_scattered")


async def _in_tool_text(
    call: Call, search: Search, within: Scope, missing: list[str], best: Hit | None
) -> list[str]:
    """The missing terms that only tool text has; or all of them, if it would complete the best hit."""
    if "tool" in call.request.role_filter or not (missing and call.archive.meta.get("tool_rows")):
        return []
    tools = replace(search.gatherer, scope=within, roles=("tool",))
    labels, unsaid = [], []
    for sought in search.terms:
        if sought.term.label not in missing or (sought.is_counted and not sought.in_tools):
            continue
        is_said = best and len((await replace(search.gatherer, scope=within).some([sought]))[0])
        reading = tools.within([sought], [best.episode.key]) if best and is_said else tools.some([sought])
        if len((await reading)[0]):
            labels.append(sought.term.label)
            unsaid += [sought.term.label] * (not is_said)
    return labels if len(labels) == len(missing) else unsaid
