"""Paths from any platform, compared as text."""

import posixpath
from pathlib import Path


def comparable(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/")).lower()


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def names_project(name: str, project: str | None) -> bool:
    """Whether `name` is the project's folder, one above it, or whole folder names within its path."""
    if not project:
        return False
    wanted = comparable(str(Path.home()) + name[1:] if name.startswith("~") else name).rstrip("/")
    folder = comparable(project) + "/"
    return folder.startswith(wanted + "/") if is_absolute(wanted) else f"/{wanted}/" in f"/{folder}"
