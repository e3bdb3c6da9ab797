"""The background process of a server. It has its own interpreter, so indexing never stalls a search.

Reads its settings from the first line of stdin, prints a line once it has caught up, and exits when
stdin closes, which happens however its parent dies. Of all such processes only the lock holder works.
"""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from filelock import BaseFileLock, FileLock, Timeout

from session_recall.archive import database
from session_recall.archive.writer import Writer
from session_recall.config import Config
from session_recall.errors import RecallError
from session_recall.ingest import upkeep
from session_recall.ingest.pipeline import exit_with_parent
from session_recall.ingest.sync import Sync
from session_recall.ingest.watch import Settings, Watcher

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 2, 300
_EMBEDDING_REST_SECONDS = 3
# Indexing gives way to searches, and embedding to everything.
_NICENESS = {"watch": 7, "embed": 19}


def _say_caught_up() -> None:
    print(flush=True)


def _watch(settings: Settings) -> None:
    config = settings.current()
    database.prepare(config.home)
    lock = database.watch_lock_path(config.home, discover=config.discover, paths=config.paths)
    leader = FileLock(lock, mode=0o600)
    if not _leads(leader):
        upkeep.writing(config, lambda writer: _catch_up_beside(leader, config, writer))
    if not leader.is_locked:
        _say_caught_up()
        leader.acquire(poll_interval=0.5)
    try:
        upkeep.writing(config, lambda writer: Watcher(settings, writer).run(_say_caught_up))
    finally:
        leader.release()


def _leads(leader: BaseFileLock) -> bool:
    with suppress(Timeout):
        leader.acquire(blocking=False)
    return leader.is_locked


def _catch_up_beside(leader: BaseFileLock, config: Config, writer: Writer) -> None:
    """This server's environment may name folders that the leader has not seen."""
    while writer.is_syncing():
        time.sleep(0.5)
        if _leads(leader):
            return
    Sync(config, writer, patient=True).everything(quick=True)


def _embed(config: Config) -> None:
    from session_recall.ingest.vectors import Backfill

    def follow(writer: Writer) -> None:
        backfill = Backfill(config, writer, threads=1)
        while True:
            backfill.run()
            time.sleep(_EMBEDDING_REST_SECONDS)

    database.prepare(config.home)
    with FileLock(config.home / "embed.lock", mode=0o600).acquire(poll_interval=2):
        upkeep.writing(config, follow)


def _keep_trying(job: Callable[[], None]) -> None:
    delay = _FIRST_RETRY_SECONDS
    while True:
        try:
            job()
        except RecallError as error:
            logging.getLogger(__name__).error("%s Trying again in %d s.", error, delay)
        time.sleep(delay)
        delay = min(2 * delay, _LONGEST_RETRY_SECONDS)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="session-recall: %(message)s")
    config = Config.model_validate_json(sys.stdin.buffer.readline())
    exit_with_parent()
    if hasattr(os, "nice"):
        os.nice(_NICENESS[sys.argv[1]])
    _keep_trying(partial(_embed, config) if sys.argv[1] == "embed" else partial(_watch, Settings(config)))


if __name__ == "__main__":
    _main()
