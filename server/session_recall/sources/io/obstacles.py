"""What stands in the way of reading: folders that cannot be listed, and names that are no files."""

import os
import stat
from pathlib import Path

from msgspec import Struct

from session_recall.errors import SourceError

_KINDS = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket", stat.S_IFDIR: "a folder"}


def check_regular(path: Path) -> None:
    """Raise SourceError for a pipe, a device and the like, since opening one can block for ever."""
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise SourceError(f"it is {_KINDS.get(stat.S_IFMT(mode), 'a device')}, not a regular file")


class Obstacles(Struct):
    """What one walk through a folder could not read: paths, each with its cause."""

    closed: dict[str, str] = {}
    """Folders that cannot be listed, in which transcripts may be missed."""
    not_files: dict[str, str] = {}
    """Pipes, devices, broken links and the like that have a transcript's name."""

    def entries(self, folder: Path) -> list[os.DirEntry[str]]:
        """Return what a folder holds: nothing, if it is missing or closed."""
        try:
            # With the dot, a folder that can be listed but not entered is refused too.
            os.stat(f"{folder}{os.sep}.")  # noqa: PTH116
            with os.scandir(folder) as listing:
                return list(listing)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self.closed[str(folder)] = error.strerror or str(error)
        return []

    def is_file(self, entry: os.DirEntry[str]) -> bool:
        """Whether an entry with a transcript's name is a regular file, or a link to one."""
        try:
            if not entry.is_file():
                check_regular(Path(entry))
        except FileNotFoundError:
            if entry.is_symlink():
                self.not_files[entry.path] = "it is a link to a file that is not there"
            return False
        except OSError as error:
            self.not_files[entry.path] = error.strerror or str(error)
            return False
        except SourceError as error:
            self.not_files[entry.path] = str(error)
            return False
        return True

    def is_folder(self, link: os.DirEntry[str]) -> bool:
        """Whether a link in the place of a folder leads to one. Its disk may not be mounted."""
        try:
            return stat.S_ISDIR(link.stat().st_mode)
        except FileNotFoundError:
            self.closed[link.path] = "it is a link to a folder that is not there"
        except OSError as error:
            self.closed[link.path] = error.strerror or str(error)
        return False
