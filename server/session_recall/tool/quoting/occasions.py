"""Finds what a user's turn amid tool rows is about: a call that they refused, or a question that a tool put."""

from itertools import takewhile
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
    call_of = {parts[0]: rows[place] for place, parts in pairs.results(rows, ROWS_TO_A_REMARK).items()}
    last_results = list(takewhile(call_of.__contains__, reversed(rows)))[::-1]
    # The calls after a refused one are cancelled with it. Some agents put the remark in its result.
    if refused := [each for each in last_results if _is_refused(call_of[each], each)]:
        result = next((each for each in refused if each.text.endswith(remark.text)), refused[0])
        return Occasion(call_of[result], result, subject=call_of[result])
    questions = (each for each in last_results if tools.asks_question(each.tool))
    return next((Occasion(call_of[each], each, subject=each) for each in questions), None)


def _is_refused(call: StoredMessage, result: StoredMessage) -> bool:
    return (result.failed or tools.needs_consent(call.tool)) and commands.was_not_run(result.text)


def gist(row: StoredMessage) -> list[Span]:
    """Return where the row says what it is about: its start, or its plan's, and an edit's first new lines."""
    text = row.text
    starts = [text.find("\nplan: ") + 1 if tools.proposes_plan(row.tool) else 0]
    if tools.action_of(row.tool) == "edit" and (new := edits.new_spans(text)):
        first_new = text.find(edits.written(text).lstrip("\n").partition("\n")[0], new[0][0])
        starts += [first_new] if first_new >= 0 else []
    return [(start, start + opening_end(text[start:], _GIST_CHARS)) for start in starts]
