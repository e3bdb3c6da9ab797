"""Which result answers which tool call."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from session_recall.model.transcript import Kind


class Row(Protocol):
    @property
    def kind(self) -> Kind: ...

    @property
    def tool(self) -> str | None: ...

    @property
    def call_id(self) -> str | None: ...


AnyRow = TypeVar("AnyRow", bound=Row)


def results(rows: Sequence[AnyRow], reach: int) -> dict[int, list[AnyRow]]:
    """Return each call's results within `reach` rows, by the call's index.

    A command that outlasts its call has further ones, from the tool that polls it. Without ids, calls made together
    are answered in order.
    """
    found: dict[int, list[AnyRow]] = {}
    by_id: dict[str, int] = {}
    together: list[int] = []
    for index, row in enumerate(rows):
        if row.kind == "call":
            # A call that is still unanswered when the next ones begin had no output.
            together = [*together[-reach:], index] if index and rows[index - 1].kind == "call" else [index]
            if row.call_id:
                by_id[row.call_id] = index
        elif row.kind == "result":
            waiting = (n for n in together if n not in found and row.tool in (None, rows[n].tool))
            call = by_id.get(row.call_id) if row.call_id else next(waiting, None)
            if call is None or index - call > reach:
                continue
            if call not in found or row.tool != found[call][0].tool:
                found.setdefault(call, []).append(row)
    return found
