"""What a source is: it finds its files, recognises them, and yields the model."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, field

from session_recall.model.transcript import Session, Slot
from session_recall.sources.io.fields import digest
from session_recall.sources.io.folders import is_superseded
from session_recall.sources.io.obstacles import Obstacles
from session_recall.sources.io.places import matches, matching
from session_recall.sources.io.probe import Probe


class Reading(Struct):
    """One pass over one file: where the last pass stopped, and what this one left out."""

    cursor: dict[str, Any] = {}
    """JSON that the source left last time and updates for next time. Empty means: read it all."""
    stamps: Mapping[str, str | None] = {}
    """The stamp of each session read from this file before."""
    quick: bool = False
    """The file has just changed and speed matters; a thorough pass follows if the source needs one."""
    resumed: bool = False
    """Set by a source that read only what is new, so that no unmentioned session counts as deleted."""
    present: set[str] = set()
    skipped: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    real_path: Path | None = None
    """Where the file really lies, if it is read from a temporary copy."""
    edition: str = ""
    """Ends every stamp, so that none outlives the version of the reader that gave it."""

    def file_id(self, path: Path) -> Slot:
        """What stands for the id of a file that has none: its name, and a mark of where it lies."""
        return Slot(f"{path.stem.lstrip('.')}-{digest(str(self.real_path or path.resolve()))[:6]}")

    def unchanged(self, session_id: str, stamp: str) -> bool:
        """Note that the session is still there, and say whether reading it can be spared."""
        self.present.add(session_id)
        return self.stamps.get(session_id) == stamp + self.edition

    def skip(self, reason: str) -> None:
        """Count a record that could not be read. A pass that skipped any removes no message."""
        self.skipped[reason] += 1

    def meet_unknown(self, record_type: object) -> None:
        """Count a record of a type that the source neither reads nor knows to ignore."""
        self.unknown[str(record_type)[:60]] += 1


class Source(ABC):
    name: ClassVar[str]
    """Unique in the registry, and shown by `status`."""
    version: ClassVar[int] = 1
    """Raise it when the reader is mended: the files that it has read are then read again, from the top."""
    only_grows: ClassVar[bool] = False
    """The program never shortens a file, so a shorter one is an old copy and withdraws nothing."""
    rewrites_in_place: ClassVar[bool] = False
    """A quick pass can miss changes, so a thorough one has to follow it."""
    patterns: ClassVar[tuple[str, ...]] = ()
    """Globs for the transcripts under a root."""
    ignored: ClassVar[tuple[str, ...]] = ()
    """Globs for the names that match `patterns` but are no transcripts."""
    accompanied: ClassVar[str] = ""
    """Only a file with this in its name can have `companions`. For the others, a scan makes no slow `Path`."""
    has_twins: ClassVar[bool] = False
    """A conversation may lie there in two forms, of which only the better is found."""

    def roots(self) -> Sequence[Path]:
        """The folders where this program keeps transcripts on this machine, existing or not."""
        return ()

    def find(self, root: Path, obstacles: Obstacles | None = None) -> Iterator[Path]:
        """The transcript files under one of `roots`, found by name alone."""
        paths = matching(root, self.patterns, self.ignored, obstacles)
        return (
            (path for path in paths if not is_superseded(path.parent, path.name)) if self.has_twins else paths
        )

    def owns(self, root: Path, path: Path) -> bool:
        """Whether `find(root)` would yield this path, decided without listing any folder."""
        if not matches(root, path, self.patterns, self.ignored):
            return False
        return not (self.has_twins and is_superseded(path.parent, path.name))

    def in_project(self, folder: Path) -> Sequence[Path]:
        """The transcripts that exist in a working folder, for programs that keep them there."""
        return ()

    def recognises(self, probe: Probe) -> bool:
        """Whether a file's content is in this format."""
        return False

    def companions(self, path: Path) -> Sequence[Path]:
        """Other files whose change means that `path` has to be read again."""
        return ()

    @abstractmethod
    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        """Yield the file's sessions, newest first where that is cheap. Raise SourceError if it cannot."""
