"""Finds what a user's turn amid tool rows is about: a call that they refused, or a question that a tool put."""

from typing import NamedTuple

from session_recall.model.stored import StoredMessage
from session_recall.model.transcript import EVERY_ROLE
from session_recall.stores.base import Archive, Stretch
from session_recall.text.matching.phrases import Span
from session_recall.text.shortening import opening_end
from session_recall.work import commands, edits, pairs, tools

# Calls that were made together are refused together.
ROWS_TO_A_REMARK = 8
_GIST_CHARS = 200


class Occasion(NamedTuple):
    call: StoredMessage
    result: StoredMessage
    subject: StoredMessage
    """The one that says best what it was: a question's result repeats it without the options."""


async def occasion_of(archive: Archive, session: int, remark: StoredMessage) -> Occasion | None:
    """Return the refused call or the question whose result stands right before the user's turn, if one does."""
    before = Stretch(session, remark.position - ROWS_TO_A_REMARK - 1, remark.position, EVERY_ROLE)
    rows = await archive.read(before, ROWS_TO_A_REMARK)
    for place, (result, *_) in pairs.results(rows, ROWS_TO_A_REMARK).items():
        if result is rows[-1] and _is_refused(rows[place], result):
            return Occasion(rows[place], result, subject=rows[place])
        if result is rows[-1] and tools.asks_user(result.tool) and not tools.proposes_plan(result.tool):
            return Occasion(rows[place], result, subject=result)
    return None


def _is_refused(call: StoredMessage, result: StoredMessage) -> bool:
    return (result.failed or tools.needs_consent(call.tool)) and commands.was_not_run(result.text)


def gist(row: StoredMessage) -> list[Span]:
    """Return where the row says what it is about: its start, or its plan's, and an edit's first new lines."""
    text = row.text
    starts = [text.find("\nplan: ") + 1 if tools.proposes_plan(row.tool) else 0]
    if tools.action_of(row.tool) == "edit" and (new := edits.new_spans(text)):
        starts.append(max(new[0][0], text.find(edits.written(text).partition("\n")[0], new[0][0])))
    return [(start, start + opening_end(text[start:], _GIST_CHARS)) for start in starts]
