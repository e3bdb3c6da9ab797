"""One module a format: each finds its files, recognises them, and yields the model."""

from session_recall.sources.base import Reading, Source
from session_recall.sources.io.folders import candidates, is_candidate
from session_recall.sources.registry import SOURCES, recognise

__all__ = ["SOURCES", "Reading", "Source", "candidates", "is_candidate", "recognise"]
