"""The `export` command."""

import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from typer import Argument, Option

from session_recall.cli import options, terminal
from session_recall.cli.archive import catch_up_fully, even_if_stale, with_recall
from session_recall.drafts import put_in_place
from session_recall.errors import RecallError, RequestError

if TYPE_CHECKING:
    from session_recall import Recall


class Format(StrEnum):
    JSONL = "jsonl"
    MARKDOWN = "markdown"


def export(
    session_id: Annotated[
        str | None,
        Argument(metavar="SESSION", help="One conversation. Default: all that pass the filters."),
    ] = None,
    format: Annotated[
        Format | None,
        Option(case_sensitive=False, help="Default: markdown for a .md file, else jsonl, which `add` reads."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Default: standard output.", readable=False),
    ] = None,
    project: options.Projects = None,
    profile: options.Profiles = None,
    source: options.Sources = None,
    after: Annotated[list[str] | None, Option(metavar="DATE", help="From this date: 2026-05-01, 7d.")] = None,
    before: options.EndedBefore = None,
    no_sync: options.NoSync = False,
) -> None:
    """Write conversations out, as JSONL or Markdown."""
    from session_recall.services.adapters import check_selection

    options.refuse_blank(SESSION=session_id)
    filters = options.each_once(project=project, profile=profile, source=source, after=after, before=before)
    check_selection(session_id, **filters)
    file = output.expanduser() if output and str(output) != "-" else None
    is_markdown = format is Format.MARKDOWN or bool(not format and file and file.suffix.lower() == ".md")

    async def write(recall: "Recall") -> None:
        if not no_sync:
            with even_if_stale():
                await catch_up_fully(recall)
        pieces = recall.export(session_id, format="markdown" if is_markdown else "jsonl", **filters)
        if file is None:
            await _print(_not_empty(pieces), is_markdown)
            return
        if file.resolve().is_relative_to(recall.config.home.resolve()) and file.suffix not in (
            ".md",
            ".jsonl",
        ):
            raise RequestError(f"{file}: the data folder is for the archive's own files; export elsewhere.")
        with _replacing(file) as stream:
            async for piece in _not_empty(pieces):
                stream.write(piece.encode())
        terminal.note(f"Wrote {file}.")

    with_recall(write)


async def _not_empty(pieces: AsyncIterator[str]) -> AsyncIterator[str]:
    is_empty = True
    async for piece in pieces:
        is_empty = False
        yield piece
    if is_empty:
        raise RequestError("No session matches, so nothing was written. `session-recall browse` lists them.")


async def _print(pieces: AsyncIterator[str], is_markdown: bool) -> None:
    async for piece in pieces:
        if not sys.stdout.isatty():
            sys.stdout.buffer.write(piece.encode())
        elif is_markdown:
            print(terminal.inert(piece), end="")
        else:
            terminal.print_json(piece.rstrip("\n"))


@contextmanager
def _replacing(file: Path) -> Iterator[BinaryIO]:
    """A private file, which takes the place of `file` only once it is whole."""
    from tempfile import mkstemp

    try:
        if file.exists() and not file.is_file():
            # A device or a named pipe must not be renamed over. A folder fails here.
            with file.open("wb") as stream:
                yield stream
            return
        target = file.resolve()
        descriptor, draft = mkstemp(dir=target.parent, prefix=".session-recall-", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as stream:
                yield stream
                stream.flush()
                os.fsync(descriptor)
            put_in_place(Path(draft), target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RecallError(f"Cannot write {file}: {error.strerror}") from None
