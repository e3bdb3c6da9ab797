"""How any command ends: with its output flushed, or with the cause of its failure."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from session_recall.cli import terminal
from session_recall.errors import RecallError, is_broken_pipe


@contextmanager
def errors_explained(*, as_json: bool) -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except KeyboardInterrupt:
        # A thread may still be finishing its batch. Another Ctrl-C ends it without a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        sys.exit(130)
    except (RecallError, OSError) as error:
        if is_broken_pipe(error):
            # The flush at exit would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        else:
            terminal.print_error(error, as_json=as_json)
        sys.exit(1)
