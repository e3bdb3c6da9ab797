"""The commands that fill the archive, and say what is in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from session_recall.cli import options, terminal
from session_recall.cli.archive import say_what_is_kept, totals, with_recall
from session_recall.cli.terminal import counted, say
from session_recall.cli.views.status import show_empty, show_status

if TYPE_CHECKING:
    from session_recall import Recall, SyncReport


def sync(no_vectors: options.NoVectors = False, as_json: options.Json = False) -> None:
    """Bring the archive up to date."""
    with_recall(lambda recall: _update(recall, (), no_vectors, as_json))


def add(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH", help="Transcripts or exports: files, folders or zips.", readable=False),
    ],
    no_vectors: options.NoVectors = False,
    as_json: options.Json = False,
) -> None:
    """Read a file, folder or zip, and follow it from now on."""
    with_recall(lambda recall: _update(recall, paths, no_vectors, as_json))


def status(as_json: options.Json = False) -> None:
    """Show what is indexed, from where, and what was left out."""
    found = with_recall(lambda recall: recall.status())
    if as_json:
        terminal.print_json(found.to_json())
    else:
        show_status(found)


def reindex(no_vectors: options.NoVectors = False, as_json: options.Json = False) -> None:
    """Rebuild the index from the archive's own messages."""

    async def rebuild(recall: "Recall") -> None:
        with terminal.progress_bar("Rebuilding the index") as progress:
            await recall.reindex(progress)
        found = await recall.status()
        if as_json:
            terminal.print_json(found.to_json())
        else:
            say(f"Rebuilt the index of {totals(found)}.")
        if not no_vectors:
            await _embed(recall)

    with_recall(rebuild)


async def _update(recall: "Recall", paths: Sequence[Path], no_vectors: bool, as_json: bool) -> None:
    with terminal.progress_bar("Reading transcripts") as progress:
        report = await (recall.add(*paths, progress=progress) if paths else recall.sync(progress))
    if as_json:
        terminal.print_json(report.to_json())
    else:
        _describe(report)
        if not report.sessions:
            show_empty(await recall.status())
    if any(names for _, names in recall.config.exclude):
        for setting in (await recall.status()).idle_exclusions or ():
            terminal.note(f"{setting} matches no session; check its spelling.")
    say_what_is_kept(report, recall.config)
    if report.messages and not no_vectors:
        await _embed(recall)


def _describe(report: "SyncReport") -> None:
    for path, cause in report.problems.items():
        say(("Left out: ", "yellow"), f"{path}: {cause.removeprefix(f'{path}: ')}", wrap=False)
    if report.unknown_records:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in report.unknown_records.items())
        say(("Left out: ", "yellow"), f"records of a kind that this release does not know: {kinds}")
    if report.unrecognised:
        files = counted(report.unrecognised, "file")
        say(f"Passed over {files} with no transcript; `session-recall status` says why.")
    changes = [
        f"Added {counted(report.messages_added, 'message')} from {counted(report.files_read, 'file')}."
    ]
    changes = changes if report.messages_added else ["Nothing new."]
    if report.sessions_removed:
        changes.append(f"Removed {counted(report.sessions_removed, 'session')}.")
    if report.sessions or report.sessions_removed:
        say(*(f"{change} " for change in changes), f"The archive holds {totals(report)}.")


async def _embed(recall: "Recall") -> None:
    from asyncio import CancelledError

    try:
        with terminal.progress_bar("Preparing search by meaning (Ctrl-C loses nothing)") as progress:
            is_ready = await recall.embed(progress)
    except CancelledError:
        terminal.note("Nothing is lost: search works now, and the next sync goes on with the vectors.")
        raise
    if not is_ready and recall.services.searches_by_meaning:
        terminal.note(f"Search by meaning is {(await recall.status()).semantic}")
