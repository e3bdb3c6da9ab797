"""Prepares batches in a second process, so that a large sync uses a second core.

A plain child process rather than `multiprocessing`, which would import the embedding program's `__main__`.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Generator
from contextlib import suppress

from session_recall.errors import RecallError
from session_recall.ingest.prepare import Delivery, Job, batches


def prepared_elsewhere(jobs: list[Job], redacting: bool) -> Generator[list[Delivery], None, None]:
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        try:
            pickle.dump((jobs, redacting), child.stdin)
            child.stdin.close()
            while (batch := pickle.load(child.stdout)) is not None:
                yield batch
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            raise RecallError("The process that reads transcripts died. Sync again to carry on.") from error
        finally:
            child.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # the parent is gone
        for batch in batches(*pickle.load(sys.stdin.buffer)):
            # Pickled whole before it is written, so that this work overlaps the parent's.
            sys.stdout.buffer.write(pickle.dumps(batch))
            sys.stdout.buffer.flush()
        pickle.dump(None, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
