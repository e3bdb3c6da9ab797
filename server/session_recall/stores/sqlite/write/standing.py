"""Decides which messages are copies of a parent's, and which only echo an earlier search."""

from collections.abc import Container, Sequence

from session_recall.stores.sqlite.rows import Row, Standing

# A prompt, perhaps a line such as "Let me look", then the call.
PROMPT_REACH = 2


def is_recall_call(row: Row) -> bool:
    return row.tool is not None and "session_search" in row.tool


def echoes(rows: Sequence[Row], before: Row | None = None) -> list[Standing]:
    standings: list[Standing] = []
    for index, row in enumerate(rows):
        retells = row.role == "assistant" and before is not None and is_recall_call(before)
        standings.append(Standing.ECHO if retells or is_recall_call(row) else Standing.OWN)
        if row.kind == "call" and is_recall_call(row):
            for earlier in range(max(0, index - PROMPT_REACH), index):
                if rows[earlier].role != "tool" and standings[earlier] == Standing.OWN:
                    standings[earlier] = Standing.ASKS_RECALL
        before = row
    return standings


def inherited_count(rows: Sequence[Row], ancestral: Container[int]) -> int:
    """How many leading rows came from the parent; a compaction summary may stand among them."""
    count = 0
    for position, row in enumerate(rows, 1):
        if row.fingerprint in ancestral:
            count = position
        elif row.kind != "summary":
            break
    return count


def standings(rows: Sequence[Row], ancestral: Container[int]) -> list[Standing]:
    inherited = inherited_count(rows, ancestral)
    return [
        Standing.COPY if index < inherited and row.fingerprint in ancestral else standing
        for index, (row, standing) in enumerate(zip(rows, echoes(rows), strict=True))
    ]
