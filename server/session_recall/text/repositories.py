"""Which git repository a folder or a remote's address belongs to. Git itself is never run."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from session_recall.text import paths
from session_recall.text.patterns import regex

_address = regex(r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[\w.-]{2,})(?::\d+(?=/))?[:/]+(?P<path>[^?#]+)")
_remotes = regex(r'^\[remote "(.+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE).findall


class Checkout(NamedTuple):
    root: Path
    main: Path
    """The checkout that holds the repository, which is not `root` in a linked worktree."""
    repository: str
    """As `named` gives its remote, or the path of `main` if it has none."""
    part: str
    """The repository's name, then the path from `root` to the folder that was asked about."""

    @property
    def names(self) -> tuple[str, ...]:
        """What the filter `project` may know it by, its own folder first."""
        return str(self.root), str(self.main), self.repository


def named(address: str) -> str:
    """Return `host/owner/name`, the same for every form of a remote's address, and without its credentials."""
    found = _address.match(address.strip())
    return paths.comparable(f"{found['host']}/{found['path']}" if found else address).removesuffix(".git")


def checkout_of(folder: Path) -> Checkout | None:
    """Return the checkout that holds the folder. A home folder that is kept in git does not count."""
    with suppress(OSError, ValueError):
        if not (folder.is_absolute() and folder.is_dir()):
            return None
        for root in (folder, *folder.parents):
            if root == Path.home():
                break
            if (root / ".git").exists():
                shared = _shared_git_folder(root / ".git")
                remotes = dict(_remotes((shared / "config").read_text("utf-8")))
                main = shared.parent if shared.name == ".git" else shared
                repository = named(remotes.get("origin") or next(iter(remotes.values()), str(main)))
                return Checkout(
                    root, main, repository, paths.comparable(f"{repository}/{folder.relative_to(root)}")
                )
    return None


def branch_of(checkout: Checkout) -> str | None:
    """Return the branch that is checked out, if one is."""
    with suppress(OSError, ValueError):
        head = (_own_git_folder(checkout.root / ".git") / "HEAD").read_text("utf-8")
        return head.partition("refs/heads/")[2].strip() or None
    return None


@lru_cache(maxsize=256)
def remembered_checkout(folder: str | None) -> Checkout | None:
    """Like `checkout_of`, for a sync or a search, which meet the same folders over and over."""
    return checkout_of(Path(folder)) if folder else None


def _own_git_folder(git: Path) -> Path:
    return git.parent / git.read_text("utf-8").removeprefix("gitdir:").strip() if git.is_file() else git


def _shared_git_folder(git: Path) -> Path:
    git = _own_git_folder(git)
    pointer = git / "commondir"
    return (git / pointer.read_text("utf-8").strip() if pointer.exists() else git).resolve()
