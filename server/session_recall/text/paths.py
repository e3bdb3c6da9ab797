"""Paths from any platform, compared as text."""

import posixpath
from pathlib import Path

from session_recall.text.patterns import regex

_within_worktrees = regex(r"/\.(?:claude/)?worktrees/.*")
_home = regex(r"(?:[a-z]:|/mnt/[a-z]|/var|/usr)?/(?:home|users)/[^/]+")


def comparable(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/")).lower()


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def is_home(folder: str) -> bool:
    """Return whether the folder is this user's home, or looks like a home on another machine."""
    folder = comparable(folder)
    return folder == comparable(str(Path.home())) or _home.fullmatch(folder) is not None


def within(folder: str | None, path: str) -> str:
    """Return the path with forward slashes and, if it is relative, from the folder on."""
    path = path.strip().replace("\\", "/")
    if folder and not is_absolute(path) and not path.startswith("~"):
        path = folder.replace("\\", "/") + "/" + path
    return posixpath.normpath(path)


def from_folder(folder: str | None, path: str) -> str:
    """Return a path that `within` gave, without the folder if it lies inside it."""
    return path.removeprefix(within(None, folder) + "/") if folder else path


def project_name(folder: str) -> str:
    """Return the folder's own name or, for a worktree that is kept inside its project, the project's."""
    return posixpath.basename(_within_worktrees.sub("", within(None, folder)))


def names_project(name: str, project: str | None) -> bool:
    """Whether `name` is the project's folder, one above it, or whole folder names within its path."""
    if not project:
        return False
    wanted = comparable(str(Path.home()) + name[1:] if name.startswith("~") else name).rstrip("/")
    folder = comparable(project) + "/"
    return folder.startswith(wanted + "/") if is_absolute(wanted) else f"/{wanted}/" in f"/{folder}"
