"""The `session-recall` command. Each command imports what it needs when it runs, so that all start fast."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from session_recall.hooks.run import run as run_hook

        run_hook(sys.argv[2:])

    from session_recall.cli.app import run

    run()
