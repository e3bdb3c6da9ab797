"""Opens the archive for one command."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from session_recall.blocking import without_loop
from session_recall.cli import terminal
from session_recall.errors import UnwritableError

if TYPE_CHECKING:
    from session_recall import Config, Recall, Status, SyncReport

T = TypeVar("T")

_PROBLEMS_LISTED = 5

KEEPS_DELETED = (
    "Chats that you delete in their own app stay searchable here. "
    "To erase one, run `session-recall forget SESSION`; to mirror deletions, set `keep_deleted: false`."
)


def with_recall(
    work: Callable[["Recall"], Awaitable[T]], config: "Config | None" = None, *, needs_loop: bool = True
) -> T:
    from session_recall.recall import Recall

    async def opened() -> T:
        async with Recall(config) as recall:
            return await work(recall)

    # Someone at a terminal is told what the command waits for.
    for part in ("embeddings", "ingest", "stores"):
        logging.getLogger(f"session_recall.{part}").setLevel(logging.INFO)
    if not needs_loop:
        return without_loop(opened())
    import asyncio

    return asyncio.run(opened())


async def catch_up(recall: "Recall") -> None:
    """Read what is new, unless a running server already does."""
    if recall.services.is_watched():
        return
    with even_if_stale():
        report = await _sync(recall)
        if report.problems and (report.first_sync or not report.sessions):
            files = terminal.counted(len(report.problems), "file")
            terminal.note(f"{files} could not be read in full; `session-recall status` says why.")


async def catch_up_fully(recall: "Recall") -> None:
    """Read what is new, even beside a server, which may be behind. Name all that the archive still lacks."""
    problems = dict((await _sync(recall)).problems)
    # A sync reports only the files that it tried, and it leaves one that has not changed alone.
    for source in (await recall.status()).sources:
        problems |= source.problems or {}
    for path, cause in list(problems.items())[:_PROBLEMS_LISTED]:
        terminal.note(f"Not read in full: {path}: {cause.removeprefix(f'{path}: ')}")
    if len(problems) > _PROBLEMS_LISTED:
        terminal.note("`session-recall status` lists the others.")


@contextmanager
def even_if_stale() -> Iterator[None]:
    """An archive that cannot be updated can still be read."""
    try:
        yield
    except UnwritableError as error:
        terminal.note(f"{error} What is newer than its last sync is missing.")


async def _sync(recall: "Recall") -> "SyncReport":
    with terminal.progress_bar("Reading transcripts") as progress:
        report = await recall.sync(progress)
    if report.first_sync:
        terminal.note(f"Indexed {totals(report)}.")
    say_what_is_kept(report, recall.config)
    return report


def totals(report: "SyncReport | Status") -> str:
    return f"{terminal.counted(report.messages, 'message')} in {terminal.counted(report.sessions, 'session')}"


def say_what_is_kept(report: "SyncReport", config: "Config") -> None:
    if report.first_sync and config.keep_deleted:
        terminal.note(KEEPS_DELETED)
