"""The `session-recall` command. Each command imports what it needs when it runs, so that all start fast."""

import os
import sys

from session_recall import garbage

_SHORT_LIVED_COMMANDS = ("search", "show", "browse", "timeline", "brief", "hook")
_INDEXING_COMMANDS = ("sync", "add", "reindex")


def main() -> None:
    # NumPy would start a thread for every core, and each spins for a while. Our arrays are too small to gain.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    command = _command()
    if command in _SHORT_LIVED_COMMANDS:
        # Looking for pydantic's plugins reads the metadata of every installed package.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
        garbage.tune_for_a_short_life()
    elif command in _INDEXING_COMMANDS:
        garbage.tune_for_indexing()
    if command == "hook" and "--help" not in sys.argv:
        from session_recall.hooks.run import run as run_hook

        run_hook(sys.argv[2:])

    from session_recall.cli import plain_search, terminal

    terminal.prepare()
    if command == "search" and (given := plain_search.parse(sys.argv[2:])):
        plain_search.run(given)
        sys.exit(0)

    from session_recall.cli.app import run

    run()


def program() -> None:
    """Run `main` as the whole of a process."""
    try:
        main()
    except SystemExit as ending:
        if ending.code or _command() not in _SHORT_LIVED_COMMANDS:
            raise
        # The archive is closed by now. Freeing every module, one object at a time, would only keep the caller waiting.
        sys.stdout.flush()
        os._exit(0)


def _command() -> str | None:
    return sys.argv[1] if sys.argv[1:] else None
