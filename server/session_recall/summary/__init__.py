"""Recaps of conversations: cited and checked when an LLM writes them, verbatim when none can."""

from session_recall.summary.extracts import extract
from session_recall.summary.jobs import Cache, Job, Recap, Usage
from session_recall.summary.summariser import Summariser

__all__ = ["Cache", "Job", "Recap", "Summariser", "Usage", "extract"]
