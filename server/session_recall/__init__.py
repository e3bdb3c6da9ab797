"""Recall past conversations with any assistant."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from session_recall.config import Config
    from session_recall.errors import RecallError
    from session_recall.model.caller import Caller
    from session_recall.model.replies import BrowseReply, ErrorReply, GuidedReply, SearchReply, TimelineReply
    from session_recall.model.reports import Forgotten, Status, SyncReport
    from session_recall.recall import Recall

__all__ = [
    "BrowseReply",
    "Caller",
    "Config",
    "ErrorReply",
    "Forgotten",
    "GuidedReply",
    "Recall",
    "RecallError",
    "SearchReply",
    "Status",
    "SyncReport",
    "TimelineReply",
]
_MODULES = {
    "Caller": "model.caller",
    "Config": "config",
    "Recall": "recall",
    "RecallError": "errors",
    **dict.fromkeys(("Forgotten", "Status", "SyncReport"), "model.reports"),
}


def __getattr__(name: str) -> object:
    # On first use, so that a worker process or `--help` does not pay for the whole package.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'model.replies')}"), name)
