"""The `demo` command."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from session_recall.cli import options, serving, terminal
from session_recall.cli.archive import with_recall
from session_recall.cli.terminal import say
from session_recall.errors import RequestError

if TYPE_CHECKING:
    from session_recall import Recall

_QUESTION = "why were orders charged twice"
_NEVER_DISCUSSED = "kubernetes ingress certificate"


def demo(
    words: Annotated[
        list[str] | None, Argument(metavar="QUERY", help="Search the demo history. Default: a tour.")
    ] = None,
    mode: options.Mode = None,
    serve: Annotated[bool, Option("--serve", help="Serve the demo history over MCP.")] = False,
    http: options.Http = False,
    web: Annotated[bool, Option("--web", help="Open the demo history in a browser.")] = False,
    host: options.Host = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="The port for --http or --web.")] = None,
    no_open: options.NoOpen = False,
    as_json: options.Json = False,
) -> None:
    """Try recall on a built-in history, apart from your own."""
    from session_recall.cli import answers
    from session_recall.services.demo_history import demo_config

    is_asking = bool(words or mode or as_json)
    if is_asking + (serve or http) + web > 1:
        raise RequestError("Choose one of a query, --serve and --web.")
    with demo_config() as config, _swept(config.home.parent) if serve or http or web else nullcontext():
        if serve or http:
            serving.run_server(config, http, host, port)
        elif web:
            serving.run_page(config, host, port, no_open)
        elif is_asking:
            asked = {"query": " ".join(words or [_QUESTION]), "mode": mode}
            with_recall(
                lambda recall: answers.answer(recall, asked, as_json=as_json, offers_commands=False), config
            )
        else:
            with_recall(_tour, config)


@contextmanager
def _swept(folder: Path) -> Iterator[None]:
    """A signal ends a server on the spot, so another process removes the folder once this one is gone."""
    sweep = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", sweep, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        yield


async def _tour(recall: "Recall") -> None:
    from session_recall.cli import answers

    stops: list[tuple[str, str, dict[str, object]]] = [
        ("Fast mode finds the conversation.", _QUESTION, {"limit": 1}),
        (
            "Guided mode reads what was said.",
            "redis lock or idempotency key",
            {"mode": "guided", "window": 1},
        ),
        ("When the history has nothing, it says so.", _NEVER_DISCUSSED, {}),
    ]
    say(f"A built-in history of {(await recall.status()).sessions} sessions. Your own is not read.")
    for point, query, arguments in stops:
        flags = [word for name, value in arguments.items() for word in (f"--{name}", value)]
        say((f"\n# {point}", "bold blue"))
        say((f"$ {terminal.command('search', *query.split(), *flags)}", "bold"), wrap=False)
        await answers.answer(recall, {"query": query, **arguments}, offers_commands=False)
    say(("\n# Next", "bold blue"))
    for command, purpose in (
        ("demo sourdough", "ask this history something else"),
        ("demo --web", "see it in a browser"),
        ("search WORDS", "search your own history"),
        ("install", "give your assistant recall"),
    ):
        say(f"session-recall {command:<16}", (purpose, "dim"))
