"""What a mode is given: one request, one state of the store, and what is known of the caller."""

from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from session_recall.config import Config
from session_recall.model.caller import Caller
from session_recall.model.filters import Filters
from session_recall.stores.base import Archive, Index
from session_recall.text.wording import hint
from session_recall.tool.request import Request

if TYPE_CHECKING:
    from session_recall.embeddings.queries import QueryEmbedder


class Call(Struct, frozen=True):
    archive: Archive
    index: Index
    request: Request
    config: Config
    caller: Caller | None = None
    embedder: "QueryEmbedder | None" = None
    indexed: float | None = None
    """The share done, while transcripts are being read."""
    hindrance: str | None = None
    """Why something that is on disk may be missing, and will be until someone acts."""
    here: tuple[str, ...] = ()
    """The caller's folder, then the other names of its repository: for `project: "."`, or a query without `project`."""

    @property
    def filters(self) -> Filters:
        asked = self.request
        return replace(
            self.limits,
            project=self.here[0] if self.here and asked.project else asked.project,
            checkouts=self.here[1:] if asked.project else None,
            branch=asked.branch,
            profile=asked.profile,
            source=asked.source,
            file=asked.file,
            after=asked.after,
            before=asked.before,
        )

    @property
    def kept_here(self) -> "Call | None":
        """The same call with `project: "."`, if it names no project and the caller's is known."""
        if self.request.project or not self.here:
            return None
        return replace(self, request=self.request.model_copy(update={"project": "."}))

    @property
    def limits(self) -> Filters:
        return Filters(self.config.only, self.config.exclude)

    @property
    def is_filtered(self) -> bool:
        """Whether the request's own filters leave something out."""
        return self.filters != self.limits

    def budget(self, default: int) -> int:
        """The setting `max_chars` is where the client cuts replies, so it also caps what a call asks for."""
        asked = self.request.max_chars or default
        return min(asked, self.config.max_chars or asked)

    @property
    def indexing(self) -> str | None:
        """Return why the reply may lack something that is on disk."""
        progress = None if self.indexed is None else hint("indexing", share=self.indexed)
        return "; ".join(filter(None, (progress, self.hindrance))) or None
