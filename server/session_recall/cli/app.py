"""The list of commands."""

import sys
from collections.abc import Callable
from functools import wraps
from itertools import takewhile
from typing import Annotated, Any

import typer

from session_recall.cli import hub, reading, serving, syncing, terminal
from session_recall.cli.demo import demo
from session_recall.cli.ending import errors_explained
from session_recall.cli.export import export
from session_recall.cli.forget import forget
from session_recall.cli.hook import hook
from session_recall.cli.install import install
from session_recall.errors import RequestError

_COMMANDS: tuple[Callable[..., None], ...] = (
    *(demo, reading.search, reading.show, reading.browse, reading.timeline, reading.brief),
    *(install, hook, serving.serve, serving.web),
    *(syncing.sync, syncing.add, syncing.status, export, forget, syncing.reindex, hub.push),
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print("session-recall", version("session-recall-mcp"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Recall past conversations with any assistant. Try `session-recall demo` first."""


def _register(command: Callable[..., None], group: typer.Typer) -> None:
    @wraps(command)
    def explaining_errors(**options: Any) -> None:
        with errors_explained(as_json=options.get("as_json", False)):
            command(**options)

    # People search for flags, such as `--force`. These commands have no short options to clash with one.
    takes_query = command in (demo, reading.search, reading.timeline)
    group.command(context_settings={"ignore_unknown_options": takes_query})(explaining_errors)


def application(first_word: str | None = None) -> typer.Typer:
    """Return the command that the word names, or else all. Typer prepares each that it is given, which is slow."""
    app = typer.Typer(
        name="session-recall",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        # Plain help: rich would read the brackets in a help text or a mistyped argument as markup.
        rich_markup_mode=None,
    )
    app.callback()(_root)
    named = [command for command in _COMMANDS if command.__name__ == first_word]
    for command in named or _COMMANDS:
        _register(command, app)
    if not named:
        group = typer.Typer(
            help="Run a hub: one history for several machines and users.", no_args_is_help=True
        )
        app.add_typer(group, name="hub")
        for hub_command in (hub.add_user, hub.remove_user, hub.serve, hub.move):
            _register(hub_command, group)
    return app


def run() -> None:
    app = application(*sys.argv[1:2])
    as_json = "--json" in takewhile(lambda word: word != "--", sys.argv)
    try:
        # Standing alone, Typer explains a usage error itself, in plain text.
        sys.exit(app(prog_name="session-recall", windows_expand_args=False, standalone_mode=not as_json))
    except typer.TyperException as error:
        terminal.print_error(RequestError(error.format_message()), as_json=True)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
