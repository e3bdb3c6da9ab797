"""What kind of text a tool row is, whichever agent's tools made it."""

from collections.abc import Sequence

from session_recall.model.passage import Genre, tool_genre
from session_recall.work import commands, pairs, reading, tools
from session_recall.work.documents import is_document
from session_recall.work.events import REACH, Entry


def tool_genres(entries: Sequence[Entry], first: int = 0) -> dict[int, Genre]:
    """Return the genre of each tool row from the index `first` on, by its index. A result's rests on its call."""
    call_of = {
        id(result): entries[index]
        for index, results in pairs.results(entries, REACH).items()
        for result in results
    }
    return {
        index: genre_of(entry, call_of.get(id(entry)))
        for index, entry in enumerate(entries[first:], first)
        if entry.role == "tool"
    }


def genre_of(entry: Entry, call: Entry | None = None) -> Genre:
    """Return the genre of a call, or of a result. Without its call, only whether that is a document is sure."""
    genre = tool_genre(entry.kind, entry.tool, entry.text)
    if (
        not entry.failed
        and genre != Genre.FAILURE
        and is_document(entry.kind, entry.tool, entry.files, entry.text)
    ):
        return Genre.DOCUMENT
    call = entry if entry.kind == "call" else call
    if call is None or tools.action_of(call.tool) != "command":
        return genre
    output = "" if entry is call else tools.as_printed(entry.text)
    if tools.only_patches(call.text) or (
        not entry.failed and reading.shows_a_file(call.tool, call.text, output)
    ):
        return Genre.FILE
    if entry is call or commands.was_not_run(entry.text):
        return genre
    line = tools.command_line(call.text)
    has_failed = entry.failed or genre == Genre.FAILURE or commands.has_ended_badly(line, output)
    return Genre.FAILURE if has_failed and not reading.found_nothing(line, output) else Genre.OUTPUT
