"""The `forget` command."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from session_recall.cli import options, terminal
from session_recall.cli.archive import with_recall
from session_recall.cli.terminal import counted, say
from session_recall.errors import RequestError

if TYPE_CHECKING:
    from session_recall import Forgotten

_SESSIONS_LISTED = 20


def forget(
    session_id: Annotated[
        str | None, Argument(metavar="SESSION", help="A session id, or a unique start of one.")
    ] = None,
    project: Annotated[str | None, Option(metavar="NAME", help="The sessions of this project.")] = None,
    profile: Annotated[str | None, Option(metavar="NAME", help="The sessions of this profile.")] = None,
    source: Annotated[str | None, Option(metavar="NAME", help="Those of this agent or platform.")] = None,
    before: Annotated[str | None, Option(metavar="DATE", help="The sessions that ended before this.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and erase nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Erase conversations from the archive, for good."""

    def run(*, dry_run: bool) -> "Forgotten":
        return with_recall(
            lambda recall: recall.forget(
                session_id, project=project, profile=profile, source=source, before=before, dry_run=dry_run
            )
        )

    options.refuse_blank(SESSION=session_id, project=project, profile=profile, source=source, before=before)
    found = run(dry_run=True)
    if not as_json:
        _list(found, everything=dry_run)
    if found.sessions and not dry_run:
        if not yes:
            _confirm(found, can_ask=sys.stdin.isatty() and not as_json)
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


def _size(found: "Forgotten") -> str:
    return f"{counted(found.messages, 'message')} in {counted(len(found.sessions), 'session')}"


def _list(found: "Forgotten", *, everything: bool) -> None:
    from session_recall.cli.results_view import show_session

    listed = found.sessions if everything else found.sessions[:_SESSIONS_LISTED]
    for session in listed:
        show_session(session)
    if others := len(found.sessions) - len(listed):
        say(f"and {others:,} more, which --dry-run lists", indent=2)
    if found.branches_kept:
        say(("These branches are kept, with the turns that they copied: ", "yellow"), "forget them by name.")
        say("\n".join(found.branches_kept), indent=2, wrap=False)


def _confirm(found: "Forgotten", *, can_ask: bool) -> None:
    if not can_ask:
        raise RequestError(
            f"Nothing was erased: there is no terminal to ask at. Add --yes to erase {_size(found)}."
        )
    sys.stdout.flush()
    print(f"Erase {_size(found)} for good? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise RequestError("Nothing was erased.")
