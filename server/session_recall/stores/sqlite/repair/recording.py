"""Finds the events of stored sessions again when the rules for them change. Searches go on meanwhile."""

from collections.abc import Mapping
from typing import Any

from session_recall.model.reports import Progress
from session_recall.stores.sqlite.repair.sweep import reached_by, sweep
from session_recall.stores.sqlite.write.writer import Writer
from session_recall.work.events import RULES_VERSION

_MARK = "recorded"


def is_recorded(meta: Mapping[str, Any]) -> bool:
    return reached_by(RULES_VERSION, meta.get(_MARK)) is None


def record_all(writer: Writer, progress: Progress | None = None) -> None:
    """Does nothing unless the rules are new. A kill only delays it."""
    sweep(writer, _MARK, RULES_VERSION, lambda batch, key: batch.layout.record_again(key), progress)
