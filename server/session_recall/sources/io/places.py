"""Where programs keep their files, and finding them by name."""

import fnmatch
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from session_recall.sources.io.obstacles import Obstacles
from session_recall.text.patterns import regex

VSCODE_BUILDS = ("Code", "Code - Insiders", "VSCodium")
EDITORS = (*VSCODE_BUILDS, "Cursor", "Windsurf")

Pattern = tuple[str, ...]


def configured(variable: str, default: Path) -> Path:
    value = os.environ.get(variable)
    return Path(value).expanduser() if value else default


def app_data() -> Path:
    """Where desktop applications keep their settings."""
    usual = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}
    default = Path.home() / usual.get(sys.platform, ".config")
    variable = {"darwin": "", "win32": "APPDATA"}.get(sys.platform, "XDG_CONFIG_HOME")
    return configured(variable, default) if variable else default


def data_home() -> Path:
    """Where programs that follow the XDG convention keep their data."""
    return configured("XDG_DATA_HOME", Path.home() / ".local/share")


def editor_folders(editors: tuple[str, ...]) -> list[Path]:
    """The `User` folder of each editor, and that of VS Code's server for remote work."""
    return [*(app_data() / editor / "User" for editor in editors), Path.home() / ".vscode-server/data/User"]


def local_app_data() -> list[Path]:
    """Windows's second folder for applications, where there is one."""
    if value := os.environ.get("LOCALAPPDATA"):
        return [Path(value)]
    # A client may start its servers without the variable.
    return [Path.home() / "AppData/Local"] if sys.platform == "win32" else []


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds; nothing, if it is missing or cannot be listed."""
    return Obstacles().entries(folder)


@cache
def any_of(*names: str) -> re.Pattern[str]:
    """What matches a name that fits one of these shell patterns."""
    return regex("|".join(map(fnmatch.translate, names)) or "(?!)")


def matching(
    root: Path, patterns: tuple[str, ...], ignored: tuple[str, ...] = (), obstacles: Obstacles | None = None
) -> Iterator[Path]:
    """The files that match a glob, listing only the folders that could hold one."""
    is_ignored, obstacles = any_of(*ignored).match, obstacles or Obstacles()
    pending = [(root, _split(patterns))]
    while pending:
        folder, active = pending.pop()
        is_wanted = _file_test(active)
        for entry in obstacles.entries(folder):
            name, is_link = entry.name, entry.is_symlink()
            if is_wanted(name) and not entry.is_dir(follow_symlinks=False):
                if not is_ignored(name) and obstacles.is_file(entry):
                    yield folder / name
            elif is_link or entry.is_dir():
                deeper = _enter(active, name, is_link)
                if deeper and (not is_link or obstacles.is_folder(entry)):
                    pending.append((folder / name, deeper))


def matches(root: Path, path: Path, patterns: tuple[str, ...], ignored: tuple[str, ...] = ()) -> bool:
    if path == root or not path.is_relative_to(root):
        return False
    active = _split(patterns)
    for name in path.relative_to(root).parts[:-1]:
        active = _enter(active, name, False)
    return bool(_file_test(active)(path.name)) and not any_of(*ignored).match(path.name)


def _split(patterns: tuple[str, ...]) -> frozenset[Pattern]:
    return _expand({tuple(pattern.split("/")) for pattern in patterns})


def _expand(patterns: set[Pattern]) -> frozenset[Pattern]:
    """`**` also stands for no folder at all."""
    return frozenset(patterns | {pattern[1:] for pattern in patterns if pattern[0] == "**"})


@cache
def _file_test(active: frozenset[Pattern]) -> Callable[[str], object]:
    return any_of(*(pattern[0] for pattern in active if len(pattern) == 1)).match


def _enter(active: frozenset[Pattern], name: str, is_link: bool) -> frozenset[Pattern]:
    deeper = set()
    for pattern in active:
        if pattern[0] == "**":
            if not is_link:
                deeper.add(pattern)
        elif len(pattern) > 1 and any_of(pattern[0]).match(name):
            deeper.add(pattern[1:])
    return _expand(deeper)
