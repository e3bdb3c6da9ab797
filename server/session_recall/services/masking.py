"""Makes text from outside, such as another program's settings or log, safe to print."""

from session_recall.ingest.clean import clean
from session_recall.ingest.redact import redact


def printable(text: str) -> str:
    """Return the text without terminal controls or secrets."""
    return redact(clean(text))
