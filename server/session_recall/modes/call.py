"""What a mode is given: one request, one snapshot, and what is known of the caller."""

from dataclasses import dataclass, replace

from session_recall.archive import database
from session_recall.archive.filters import Filters
from session_recall.archive.reader import Snapshot
from session_recall.config import Config
from session_recall.modes.request import Request
from session_recall.search.meaning import Meaning
from session_recall.text.wording import hint


@dataclass(slots=True, frozen=True)
class Caller:
    """An agent that is calling from inside a conversation of its own."""

    client: str = "local"
    """Clients take turns at the LLM."""
    session_id: str | None = None
    """Its live session, if it says; what that still has in context is left out."""


@dataclass(slots=True, frozen=True)
class Call:
    archive: Snapshot
    request: Request
    config: Config
    caller: Caller | None = None
    meaning: Meaning | None = None
    is_starting: bool = False

    @property
    def filters(self) -> Filters:
        asked = self.request
        return replace(
            self.limits,
            project=asked.project,
            profile=asked.profile,
            source=asked.source,
            file=asked.file,
            after=asked.after,
            before=asked.before,
        )

    @property
    def limits(self) -> Filters:
        return Filters(self.config.only, self.config.exclude)

    def budget(self, default: int) -> int:
        """The setting `max_chars` is where the client cuts replies, so it also caps what a call asks for."""
        asked = self.request.max_chars or default
        return min(asked, self.config.max_chars or asked)

    @property
    def indexing(self) -> str | None:
        return indexing_note(self.archive, self.is_starting)


def indexing_note(archive: Snapshot, is_starting: bool) -> str | None:
    share = database.sync_progress(archive.meta.get("progress"))
    if share is None and not is_starting:
        return None
    return hint("indexing", share=share or 0)
