"""The background process of a leading server. It has its own interpreter, so indexing never stalls a search.

Its arguments are the duty and the settings that follow config.yaml. It reads the settings from the first
line of stdin, reports on stdout, and exits when stdin closes, which happens however its parent dies.
"""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from functools import partial

import msgspec

from session_recall import garbage
from session_recall.config import Config
from session_recall.errors import RecallError
from session_recall.ingest import upkeep
from session_recall.ingest.background import Report
from session_recall.ingest.pipeline import exit_with_parent
from session_recall.ingest.settings import Settings
from session_recall.ingest.watch import Watcher
from session_recall.stores.sqlite.write.writer import Writer

_FIRST_RETRY_SECONDS = 1
# Space is freed and writers resume at any moment, whereas a model is a download.
_LONGEST_RETRY_SECONDS = {"watch": 10, "embed": 300}
_EMBEDDING_REST_SECONDS = 3
# Indexing gives way to searches, and embedding to everything.
_NICENESS = {"watch": 7, "embed": 19}

Tell = Callable[[Report], None]


class _Reporter:
    def __init__(self) -> None:
        self._last = Report()

    def tell(self, report: Report) -> None:
        print("" if report == self._last else msgspec.json.encode(report).decode(), flush=True)
        self._last = report


def _tell_released_server(report: Report) -> None:
    """Any line tells it that we have caught up."""
    if report.scanned is not None:
        print(flush=True)


def _watch(settings: Settings, tell: Tell) -> None:
    upkeep.writing(
        settings.config, lambda writer: Watcher(settings, writer, lambda scanned: tell(Report(scanned))).run()
    )


def _embed(config: Config) -> None:
    from session_recall.ingest.backfill import Backfill

    def follow(writer: Writer) -> None:
        backfill = Backfill(config, writer, threads=1)
        while True:
            backfill.run()
            time.sleep(_EMBEDDING_REST_SECONDS)

    upkeep.writing(config, follow)


def _keep_trying(work: Callable[[], None], tell: Tell, longest_rest: int) -> None:
    delay, last_failure = _FIRST_RETRY_SECONDS, None
    while True:
        try:
            work()
        except RecallError as error:
            tell(Report(failure=str(error)))
            if str(error) != last_failure:
                logging.getLogger(__name__).error("%s Trying again meanwhile.", error)
            last_failure = str(error)
        time.sleep(delay)
        delay = min(2 * delay, longest_rest)


def _main(duty: str, followed: str | None = None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    garbage.tune_for_indexing()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    logging.basicConfig(format="session-recall: %(message)s")
    config = Config.model_validate_json(sys.stdin.buffer.readline())
    exit_with_parent()
    if hasattr(os, "nice"):
        os.nice(_NICENESS[duty])
    tell: Tell = _Reporter().tell
    if followed is None:
        # A server of format 1 started us, with settings that may be stale: erase and reveal nothing by them.
        config = config.model_copy(update={"keep_deleted": True, "redact": True})
        followed, tell = "exclude", _tell_released_server
    settings = Settings(config, followed.split(",") if followed else [])
    work = partial(_embed, config) if duty == "embed" else partial(_watch, settings, tell)
    _keep_trying(work, tell, _LONGEST_RETRY_SECONDS[duty])


if __name__ == "__main__":
    _main(*sys.argv[1:])
