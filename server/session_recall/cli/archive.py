"""Opens the archive for one command."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from session_recall.cli import terminal

if TYPE_CHECKING:
    from session_recall import Config, Recall, Status, SyncReport

T = TypeVar("T")

KEEPS_DELETED = (
    "Chats that you delete in their own app stay searchable here. "
    "To erase one, run `session-recall forget SESSION`; to mirror deletions, set `keep_deleted: false`."
)


def with_recall(work: Callable[["Recall"], Awaitable[T]], config: "Config | None" = None) -> T:
    import asyncio

    from session_recall.recall import Recall

    async def opened() -> T:
        async with Recall(config) as recall:
            return await work(recall)

    return asyncio.run(opened())


async def catch_up(recall: "Recall") -> None:
    """Read what is new, unless a running server already does."""
    if _is_watched(recall.config):
        return
    with terminal.progress_bar("Reading transcripts") as progress:
        report = await recall.sync(progress)
    if report.first_sync:
        terminal.note(f"Indexed {totals(report)}.")
    if report.problems and (report.first_sync or not report.sessions):
        files = terminal.counted(len(report.problems), "file")
        terminal.note(f"{files} could not be read in full; `session-recall status` says why.")
    say_what_is_kept(report, recall.config)


def totals(report: "SyncReport | Status") -> str:
    return f"{terminal.counted(report.messages, 'message')} in {terminal.counted(report.sessions, 'session')}"


def say_what_is_kept(report: "SyncReport", config: "Config") -> None:
    if report.first_sync and config.keep_deleted:
        terminal.note(KEEPS_DELETED)


def _is_watched(config: "Config") -> bool:
    from filelock import FileLock, Timeout

    from session_recall.archive.database import watch_lock_path

    path = watch_lock_path(config.home, discover=config.discover, paths=config.paths)
    try:
        with FileLock(path, mode=0o600, blocking=False):
            return False
    except Timeout:
        return True
