"""The `session-recall` command. Each command imports what it needs when it runs, so that all start fast."""


def main() -> None:
    from session_recall.cli.app import run

    run()
