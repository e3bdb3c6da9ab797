"""Prepares batches in a second process, so that a large sync uses a second core.

A plain child process rather than `multiprocessing`, which would import the embedding program's `__main__`.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

from session_recall import garbage
from session_recall.errors import RecallError
from session_recall.ingest.prepare import Delivery, PendingFile, batches
from session_recall.stdin import stdin_to_wait_on


def prepared_elsewhere(
    pending: list[PendingFile], redacting: bool, most_chars: int
) -> Generator[list[Delivery], None, None]:
    command = [sys.executable, "-P", "-m", __name__]
    # In a process group of its own, it gets no Ctrl-C from the terminal while it is still importing.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0) as child:
        assert child.stdin and child.stdout
        try:
            pickle.dump((pending, redacting, most_chars), child.stdin)
            child.stdin.flush()
            while (batch := pickle.load(child.stdout)) is not None:
                yield batch
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise RecallError("The process that reads transcripts died. Sync again to carry on.") from error
        finally:
            child.kill()
            with suppress(OSError):  # A closed pipe is no BrokenPipeError on Windows.
                child.stdin.close()


def exit_with_parent() -> None:
    """The parent keeps our stdin open, and the system closes it however the parent dies."""
    descriptor = stdin_to_wait_on()

    def wait() -> None:
        while os.read(descriptor, 1024):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _send(pickled: bytes) -> None:
    try:
        sys.stdout.buffer.write(pickled)
        sys.stdout.buffer.flush()
    except OSError:  # the parent is gone
        os._exit(0)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    garbage.tune_for_indexing()
    with suppress(EOFError, pickle.UnpicklingError):  # the parent is gone
        arguments = pickle.load(sys.stdin.buffer)
        exit_with_parent()
        # One batch may wait to be sent while the next is prepared, so that neither process idles for the other.
        with ThreadPoolExecutor(1) as sender:
            sending: deque[Future[None]] = deque()
            for batch in chain(batches(*arguments), [None]):
                sending.append(sender.submit(_send, pickle.dumps(batch)))
                if len(sending) > 1:
                    sending.popleft().result()
    os._exit(0)


if __name__ == "__main__":
    _serve()
