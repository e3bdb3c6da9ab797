"""Says what a thin retrieval lacks, and what the caller can do about it."""

from difflib import get_close_matches

from msgspec.structs import replace

from session_recall.search.rank import Hit
from session_recall.search.search import Search
from session_recall.search.strength import Verdict, is_in_period
from session_recall.stores.base import Preference, Scope
from session_recall.text.paths import project_name
from session_recall.text.patterns import regex
from session_recall.text.shortening import shorten
from session_recall.text.wording import hint
from session_recall.tool.call import Call

_TERMS_NAMED = 3
_VALUES_LISTED = 8
_VALUE_CHARS, _FOLDER_CHARS = 60, 200
_BRANCHES_COMPARED = 500

# Eight digits alone are rather a date.
_session_id = regex(r"(?<![\w/-])(?!\d{8}(?!-))[0-9a-f]{8}(?:-[0-9a-f-]{27})?(?![\w/-])")


async def advise(call: Call, search: Search, sessions: int, verdict: Verdict, best: Hit | None) -> str | None:
    if call.indexed is not None and verdict.strength == "none":
        return hint("still_indexing")
    if not sessions:
        return await nothing_passes(call)
    in_tools = await _in_tool_text(search, verdict.missing, best)
    notes = [hint("may_be_missing")] if call.hindrance and verdict.strength == "none" else []
    if (named := _session_id.search(call.request.query)) and not call.request.all_anchors:
        with_id = await call.archive.with_prefix(named[0], call.limits, 1)
        notes += [hint("is_session_id", session=each.id) for each in with_id]
    if verdict.strength != "strong" and not (in_tools and len(in_tools) == len(verdict.missing)):
        notes.append(_why_thin(call, search, verdict, best))
    if best and verdict.strength != "none":
        notes.append(await other_project(call, search, best))
    if verdict.strength != "strong" and best and call.request.before is not None:
        notes.append(hint("only_before"))
    if in_tools:
        notes.append(hint("tool_text", terms=", ".join(in_tools)))
    if (period := search.plan.query.period) and not call.request.all_anchors:
        is_within = best and is_in_period(best, period)
        if best and not is_within:
            notes.append(hint("outside_period"))
        if verdict.strength != "strong" or not is_within:
            notes.append(hint("browse_period", **period.filter_dates(best.anchor.message.at if best else 0)))
    return " ".join(filter(None, notes)) or None


async def other_project(call: Call, search: Search, best: Hit) -> str:
    """Return a hint if the best hit is of another project than the caller's, and the caller's has a session."""
    here, its = search.here, best.episode
    if not (here and here.project and its.project) or search.evidence.names_other_project:
        return ""
    # On another machine, the same project may be known by nothing but its folder's name.
    if project_name(its.project) == project_name(here.project) and not (its.repository and here.checkouts):
        return ""
    sessions = await call.index.session_count(here)
    if not sessions or await call.index.session_count(replace(here, conversation=its.conversation)):
        return ""
    # The only one may be the caller's own, which no search finds.
    return hint("other_project_only" if sessions == 1 and search.hidden else "other_project")


def _why_thin(call: Call, search: Search, verdict: Verdict, best: Hit | None) -> str:
    asked = call.request
    if best is None:
        is_filtered = call.is_filtered or not {"user", "assistant"} <= {*asked.roles_read}
        if search.plan.query.condition:
            return hint("none_strict_filtered" if is_filtered else "none_strict")
        if asked.all_anchors:
            return hint("none_in_session")
        return hint("none_filtered" if is_filtered else "none")
    if best.is_being_asked:
        return hint("being_asked")
    if best.is_echo:
        return hint("echo")
    if verdict.strength == "none":
        # Beside a date, the next step is to list that period.
        return hint("stray_words_dated" if search.plan.query.period else "stray_words")
    if best.match == "meaning":
        return hint("weak_meaning")
    if verdict.missing:
        return hint("weak", terms=", ".join(verdict.missing[:_TERMS_NAMED]))
    if (period := search.plan.query.period) and not is_in_period(best, period):
        return ""
    return hint("weak_corrected" if search.plan.has_guess else "weak_scattered")


async def _in_tool_text(search: Search, missing: list[str], best: Hit | None) -> list[str]:
    """Return missing terms that the role filter hides: in the best hit's tool text, or in any if no turn has them."""
    scope = search.plan.scope
    if scope.roles is None or "tool" in scope.roles:
        return []
    found = []
    for each, counts in zip(search.plan.terms, search.evidence.counts, strict=True):
        if each.term.label in missing[:_TERMS_NAMED]:
            within = frozenset([best.episode.conversation]) if best and counts.prose else None
            tools = Scope(scope.filters, frozenset(["tool"]), within)
            if (await search.index.find([each.lookup], tools, 1, Preference())).episodes:
                found.append(each.term.label)
    return found


async def nothing_passes(call: Call) -> str:
    if call.indexed is not None:
        return hint("still_indexing")
    known = await call.archive.facets(call.limits)
    if not known["source"]:
        return hint("empty_archive")
    undated = replace(call.filters, after=None, before=None)
    if undated != call.filters and await call.index.session_count(undated):
        return hint("nothing_in_period")
    if call.request.branch:
        known["branch"] = await call.archive.branches(replace(undated, branch=None), _BRANCHES_COMPARED)
    named = [
        f"{name}: {_nearest(asked, values, as_folders=name != 'branch') or 'none'}"
        for name, values in known.items()
        if (asked := getattr(call.request, name))
    ]
    notes = [hint("nothing_passes")]
    if call.here and call.request.project:
        notes.append(hint("project_here", folder=shorten(call.here[0], _FOLDER_CHARS)))
    if named:
        notes.append(hint("known_values", values="; ".join(named)))
    return " ".join(notes)


def _nearest(asked: str, values: list[str], *, as_folders: bool) -> str:
    """Near misses first, then the most recent. A project goes by its folder's name, which the filter takes."""
    if as_folders:
        asked, values = project_name(asked), [project_name(value) or value for value in values]
    names = list(dict.fromkeys(values))
    near = [name for name in names if asked.lower() in name.lower()] + get_close_matches(
        asked[:_VALUE_CHARS], names
    )
    listed = list(dict.fromkeys(near + names))[:_VALUES_LISTED]
    rest = [hint("more_values", count=len(names) - len(listed))] if len(names) > len(listed) else []
    return ", ".join([*(shorten(name, _VALUE_CHARS) for name in listed), *rest])
