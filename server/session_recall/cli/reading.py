from typing import Annotated

from typer import Argument

from session_recall.cli import options, terminal
from session_recall.cli.archive import catch_up, with_recall


def search(
    words: Annotated[list[str], Argument(metavar="QUERY")],
    mode: str | None = None,
    as_json: options.Json = False,
) -> None:
    """Search past conversations."""
    from session_recall import Recall

    async def ask(recall: Recall) -> None:
        await catch_up(recall)
        terminal.print_json((await recall.call({"query": " ".join(words), "mode": mode})).to_json())

    with_recall(ask)
