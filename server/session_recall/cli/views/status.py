"""The archive's status, for a person."""

from typing import TYPE_CHECKING

from session_recall.cli.archive import totals
from session_recall.cli.terminal import counted, say

if TYPE_CHECKING:
    from session_recall.model.reports import HubStatus, Location, SourceStatus, Status

_ABSENT_PLACES_LISTED = 3
_HOW_TO_ADD = (
    "Chats on Claude.ai, Claude Desktop and ChatGPT live on a server: export them in that app's settings, "
    "then run `session-recall add EXPORT.zip`. `add` also takes transcripts kept elsewhere. "
    "`session-recall demo` shows recall on a built-in history."
)


def show_status(status: "Status") -> None:
    facts = {
        "Archive": f"{status.archive} ({status.archive_bytes / 1e6:,.1f} MB)",
        "Holds": totals(status),
        "Kept": status.source_deleted and f"{counted(status.source_deleted, 'session')} whose file is gone",
        "Unmatched": status.idle_exclusions and ", ".join(status.idle_exclusions),
        "Indexing": status.indexing,
        "Settings": status.settings and " ".join(status.settings),
        "Erasure": status.erasure,
        "Meaning": status.semantic,
        "Summaries": status.summaries,
        "Hub": status.hub and _hub(status.hub),
    }
    for name, fact in facts.items():
        if fact:
            say((f"{name:<11}", "bold"), fact, wrap=False)
    used = [source for source in status.sources if _is_used(source)]
    for source in used:
        _source(source)
    if status.added or status.unrecognised:
        _heading("Added")
        for location in status.added:
            _location(location)
        _problems("not a transcript", status.unrecognised)
    if absent := [source for source in status.sources if source.looked_in and source not in used]:
        _heading("Nothing found in" if status.sessions else "Looks in")
        _places(absent)
    if status.hooks:
        _heading("Hooks")
        for hook in status.hooks:
            name = f"{hook.hook} in {hook.client}" if hook.client else hook.hook
            say(name, (f"  last ran {_minute(hook.last_run)}", "dim"), indent=2)
            if hook.failed_at:
                say((f"last failed {_minute(hook.failed_at)}: ", "yellow"), hook.last_failure or "", indent=4)
    if status.long_sessions:
        _heading("Long sessions")
        for each in status.long_sessions:
            size = f"{counted(each.days, 'day')}, {counted(each.message_count, 'message')}"
            say(each.title, (f"  {size}  {each.session_id}", "dim"), indent=2)
        say(status.advice or "", indent=2)
    if not status.sessions:
        say("\nNothing is indexed yet; `session-recall sync` reads the places above. ", _HOW_TO_ADD)


def show_empty(status: "Status") -> None:
    looked = [source for source in status.sources if source.looked_in]
    say(("No conversations were found.", "bold"), " Looked in:" if looked or status.added else "")
    _places(looked)
    for location in status.added:
        _location(location)
    say(_HOW_TO_ADD)


def _hub(hub: "HubStatus") -> str:
    behind = f"{counted(hub.messages_behind, 'message')} and {counted(hub.sessions_behind, 'session')} behind"
    last = f"last push {hub.last_push[:16].replace('T', ' ')}" if hub.last_push else "no push yet"
    state = f"{hub.url} is {behind if hub.sessions_behind else 'up to date with the archive'}; {last}."
    if hub.still_shared:
        state += f" Until the next push, others can read {counted(hub.still_shared, 'session')} that you took back."
    return f"{state} {hub.problem or ''}".strip()


def _is_used(source: "SourceStatus") -> bool:
    return bool(source.files or source.sessions or source.problems)


def _minute(iso: str) -> str:
    return iso[:16].replace("T", " ")


def _heading(text: str, rest: str = "") -> None:
    say("\n", (text, "bold"), rest)


def _source(source: "SourceStatus") -> None:
    sizes = (
        counted(source.sessions, "session"),
        counted(source.messages, "message"),
        counted(source.files, "file"),
    )
    synced = f"; last sync {_minute(source.last_sync)}" if source.last_sync else ""
    _heading(source.name, f"  {', '.join(sizes)}{synced}")
    for place in _listed(source.looked_in):
        say((place, "dim"), indent=2, wrap=False)
    for label, counts in (("skipped", source.skipped), ("unknown records", source.unknown_records)):
        if counts:
            say((f"{label}: ", "yellow"), ", ".join(f"{why} ({n:,})" for why, n in counts.items()), indent=2)
    _problems("left out", source.problems)


def _places(sources: "list[SourceStatus]") -> None:
    width = max((len(source.name) for source in sources), default=0) + 2
    for source in sources:
        for index, place in enumerate(_listed(source.looked_in)):
            say(("" if index else source.name).ljust(width), (place, "dim"), indent=2, wrap=False)


def _listed(locations: "list[Location]") -> list[str]:
    """Some sources have a place in each of a dozen editors. Those that exist are what matters."""
    present = [_place(location) for location in locations if location.exists]
    absent = [_place(location) for location in locations if not location.exists]
    if len(absent) > _ABSENT_PLACES_LISTED:
        absent[1:] = [f"and {len(absent) - 1} more that are not there, which `status --json` lists"]
    return present + absent


def _place(location: "Location") -> str:
    return location.path + ("" if location.exists else " (not there)")


def _location(location: "Location") -> None:
    say((_place(location), "dim"), indent=2, wrap=False)


def _problems(label: str, causes: dict[str, str] | None) -> None:
    for path, cause in (causes or {}).items():
        say((f"{label}: ", "yellow"), f"{path}: {cause.removeprefix(f'{path}: ')}", indent=2, wrap=False)
