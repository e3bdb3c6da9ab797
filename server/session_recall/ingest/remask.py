"""Brings what is already stored up to today's rules for masking."""

from collections.abc import Callable

from session_recall.ingest.redact import RULES_VERSION, redact
from session_recall.stores.sqlite.repair.masking import mask_all
from session_recall.stores.sqlite.write.writer import Writer


def mask_stored(writer: Writer, progress: Callable[[int, int], None] | None = None) -> None:
    """Does nothing unless the rules are new, or text was stored with masking off. A kill only delays it."""
    mask_all(writer, redact, RULES_VERSION, progress)
