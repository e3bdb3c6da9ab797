"""The `forget` command."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from session_recall.cli import options, terminal
from session_recall.cli.archive import catch_up_fully, with_recall
from session_recall.cli.terminal import counted, say
from session_recall.errors import RequestError

if TYPE_CHECKING:
    from session_recall import Forgotten

_SESSIONS_LISTED = 20
_REACHES_THE_HUB = (
    "What this machine has pushed also leaves the hub at the next push, with your other machines' copies. "
    "A session that only another machine has pushed stays there, unless you run `session-recall push` first."
)
_ONLY_ON_THE_HUB = (
    "`forget` looks in this machine's archive. What only the hub still holds goes with the setting `exclude`."
)


def forget(
    session_id: Annotated[
        str | None, Argument(metavar="SESSION", help="A session id, or a unique start of one.")
    ] = None,
    project: options.Projects = None,
    profile: options.Profiles = None,
    source: options.Sources = None,
    before: options.EndedBefore = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and erase nothing.")] = False,
    no_sync: options.NoSync = False,
    as_json: options.Json = False,
) -> None:
    """Erase conversations from the archive, for good."""
    from session_recall.config import Config
    from session_recall.services.adapters import check_selection

    def run(*, dry_run: bool) -> "Forgotten":
        return with_recall(lambda recall: recall.forget(session_id, **filters, dry_run=dry_run))

    options.refuse_blank(SESSION=session_id)
    filters = options.each_once(project=project, profile=profile, source=source, before=before)
    check_selection(session_id, **filters)
    if not no_sync and (session_id or any(filters.values())):
        with_recall(catch_up_fully)
    found = run(dry_run=True)
    if not as_json:
        _list(found, everything=dry_run)
        if Config.load().hub.url:
            say(_REACHES_THE_HUB if found.sessions else _ONLY_ON_THE_HUB)
    if found.sessions and not dry_run:
        if not yes:
            _confirm(found, can_ask=sys.stdin.isatty() and not as_json)
            if _ids(run(dry_run=True)) - _ids(found):
                raise RequestError(
                    "Nothing was erased: more sessions match now than were listed. Run it again."
                )
        found = run(dry_run=False)
    if as_json:
        terminal.print_json(found.to_json())
    elif not found.sessions:
        say("No session matches, so nothing was erased.")
    elif dry_run:
        say(f"Would erase {_size(found)}.")
    else:
        say(f"Erased {_size(found)}. Later syncs will not bring them back.")
        say("The assistant's own transcripts were not touched.")


def _ids(found: "Forgotten") -> set[str]:
    return {session.session_id for session in found.sessions}


def _size(found: "Forgotten") -> str:
    return f"{counted(found.messages, 'message')} in {counted(len(found.sessions), 'session')}"


def _list(found: "Forgotten", *, everything: bool) -> None:
    from session_recall.cli.views.results import show_session

    listed = found.sessions if everything else found.sessions[:_SESSIONS_LISTED]
    for session in listed:
        show_session(session)
    if others := len(found.sessions) - len(listed):
        say(f"and {others:,} more, which --dry-run lists", indent=2)
    _name_kept("These branches are kept, with the turns that they copied: ", found.branches_kept)
    _name_kept("These sessions are kept, with the passages that they recalled: ", found.quoted_in)


def _name_kept(heading: str, session_ids: list[str] | None) -> None:
    if session_ids:
        say((heading, "yellow"), "forget them by name.")
        say("\n".join(session_ids), indent=2, wrap=False)


def _confirm(found: "Forgotten", *, can_ask: bool) -> None:
    if not can_ask:
        raise RequestError(
            f"Nothing was erased: there is no terminal to ask at. Add --yes to erase {_size(found)}."
        )
    sys.stdout.flush()
    print(f"Erase {_size(found)} for good? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise RequestError("Nothing was erased.")
