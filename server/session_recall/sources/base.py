"""What a source is: it finds its files, recognises them, and yields the model."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from session_recall.model import Session


@dataclass(slots=True)
class Reading:
    """One pass over one file: where the last pass stopped, and what this one left out."""

    cursor: dict[str, Any] = field(default_factory=dict)
    """JSON that the source left last time and updates for next time. Empty means: read it all."""
    stamps: Mapping[str, str | None] = field(default_factory=dict)
    """The stamp of each session read from this file before."""
    quick: bool = False
    """The file has just changed and speed matters; a thorough pass follows if the source needs one."""
    resumed: bool = False
    """Set by a source that read only what is new, so that no unmentioned session counts as deleted."""
    present: set[str] = field(default_factory=set)
    skipped: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)

    def unchanged(self, session_id: str, stamp: str) -> bool:
        """Note that the session is still there, and say whether reading it can be spared."""
        self.present.add(session_id)
        return self.stamps.get(session_id) == stamp

    def skip(self, reason: str) -> None:
        """Count a record that could not be read. A pass that skipped any removes no message."""
        self.skipped[reason] += 1

    def meet_unknown(self, record_type: object) -> None:
        """Count a record of a type that the source neither reads nor knows to ignore."""
        self.unknown[str(record_type)[:60]] += 1


class Source(ABC):
    name: ClassVar[str]
    """Unique in the registry, and shown by `status`."""
    rewrites_in_place: ClassVar[bool] = False
    """A quick pass can miss changes, so a thorough one has to follow it."""

    def roots(self) -> Sequence[Path]:
        """The folders where this program keeps transcripts on this machine, existing or not."""
        return ()

    def find(self, root: Path) -> Iterator[Path]:
        """The transcript files under one of `roots`, found by name alone."""
        return iter(())

    def owns(self, root: Path, path: Path) -> bool:
        """Whether `find(root)` would yield this path, decided without listing any folder."""
        return False

    def companions(self, path: Path) -> Sequence[Path]:
        """Other files whose change means that `path` has to be read again."""
        return ()

    @abstractmethod
    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        """Yield the file's sessions, newest first where that is cheap. Raise SourceError if it cannot."""
