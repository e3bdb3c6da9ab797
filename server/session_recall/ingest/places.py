"""Where transcripts are looked for: each agent's own folders, and whatever the user added."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from session_recall.config import Config
from session_recall.sources import SOURCES, candidates, is_candidate
from session_recall.sources.io.obstacles import Obstacles
from session_recall.sources.io.places import entries
from session_recall.stores.sqlite.database import archive_path
from session_recall.stores.sqlite.write.origins import ADDED
from session_recall.stores.sqlite.write.writer import Writer


class Listing(Struct, frozen=True):
    """What one look at a place found."""

    place: "Place"
    files: list[str]
    obstacles: Obstacles

    @property
    def closed(self) -> dict[str, str]:
        """The folders in which transcripts may be missed, each with its cause."""
        return {_printable(path): cause for path, cause in self.obstacles.closed.items()}

    @property
    def problems(self) -> dict[str, str]:
        """All that was passed over, each with its cause."""
        return self.closed | {_printable(path): cause for path, cause in self.obstacles.not_files.items()}

    def lost(self, file: Path) -> bool:
        """Whether a file that was not found was deleted."""
        if any(map(file.is_relative_to, self.obstacles.closed)):
            return False
        return self.place.lost(file, has_others=bool(self.files))


class Place(Struct, frozen=True):
    path: Path
    source: str | None
    """None for a place that the user added."""

    def files(self, obstacles: Obstacles | None = None) -> Iterator[Path]:
        if self.source:
            return SOURCES[self.source].find(self.path, obstacles)
        if self.path.is_dir():
            return candidates(self.path, obstacles)
        return iter([self.path] if self.path.exists() else [])

    def listing(self) -> Listing:
        """Return the files that are here, and what could not be looked at."""
        obstacles, files = Obstacles(), []
        try:
            for path in map(str, self.files(obstacles) if self._is_there() else ()):
                if path.isascii() or path == _printable(path):
                    files.append(path)
                else:
                    obstacles.not_files[path] = "its name is not valid Unicode; rename it"
        except OSError as error:
            obstacles.closed[str(self.path)] = error.strerror or str(error)
        return Listing(self, files, obstacles)

    def _is_there(self) -> bool:
        """Raises OSError for a closed folder, which would otherwise pass for an empty one."""
        if self.path.is_file():  # Under Wine, listing a file fails with another error than below.
            return True
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.path):
            return True
        return False

    def holds(self, file: Path) -> bool:
        if not file.is_relative_to(self.path):
            return False
        return (
            SOURCES[self.source].owns(self.path, file)
            if self.source
            else file == self.path or is_candidate(file)
        )

    def lost(self, file: Path, *, has_others: bool) -> bool:
        """Whether a file that is not there was deleted. An unmounted folder is missing or empty instead."""
        if not file.is_relative_to(self.path):
            return False
        try:
            file.lstat()
        except (FileNotFoundError, NotADirectoryError):
            is_subfolder = file.parent != self.path and file != self.path
            return has_others or (file.parent.is_dir() and (is_subfolder or bool(entries(file.parent))))
        except OSError:
            pass
        return False


def _printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def is_archive(path: str, config: Config) -> bool:
    """An added folder may hold our own file. Opening and closing that would drop SQLite's locks on it."""
    return path.endswith("archive.db") and Path(path).resolve() == archive_path(config.home).resolve()


def default_places(config: Config) -> list[Place]:
    sources = SOURCES.values() if config.discover else ()
    return [Place(root, source.name) for source in sources for root in source.roots()]


def all_places(config: Config, writer: Writer) -> list[Place]:
    """Places that exist are remembered, so the one watcher also follows what other clients' settings name."""
    own = default_places(config) + [Place(Path(path).expanduser().resolve(), None) for path in config.paths]
    remembered = writer.origins.places()
    new = {
        (str(place.path), place.source) for place in own if place.source and os.access(place.path, os.R_OK)
    }
    if new := new.difference(remembered):
        with writer.batch() as batch:
            batch.origins.follow(new)
    others = [
        Place(Path(path), source or None)
        for path, source in remembered
        if source == ADDED or (config.discover and source in SOURCES)
    ]
    # An agent's own folder comes first: its files need no recognising.
    return sorted(dict.fromkeys(own + others), key=lambda place: place.source is None)


def project_files(config: Config, writer: Writer) -> dict[str, str | None]:
    """Transcripts that an agent keeps inside the project, looked for in the projects that we know of."""
    names = writer.origins.projects() if config.discover else []
    folders = [folder for folder in map(Path, names) if folder.is_absolute()]
    return {
        str(file): source.name
        for source in SOURCES.values()
        for folder in folders
        for file in source.in_project(folder)
    }
