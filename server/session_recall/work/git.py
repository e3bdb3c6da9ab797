"""The commits, pushes and pull requests that a command made, told from its line and its output."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from session_recall.text import repositories
from session_recall.text.patterns import regex

_GIT = r"\bgit(?: +-[cC] +\S+| +--[\w=-]+)* +"
_with_options = regex(_GIT)
_commits = regex(_GIT + r"commit(?![\w-])(?![^\n|&;]*--(?:dry-run|help))")
_amends = regex(_GIT + r"commit\b[^\n|&;]* --amend\b")
_stashes = regex(r"\bgit stash\b(?! +(?:pop|apply|drop|list|show))")
_may_commit = regex(
    _GIT + r"(?:commit|ci|cherry-pick|revert|rebase|merge|am)(?![\w-])|\bgt (?:create|modify)"
)
_switches = regex(_GIT + r"(?:checkout|switch|reset|pull)\b")
_pushes = regex(_GIT + r"push\b")
_elsewhere = regex(r"\bcd |\bgit +-C ")
_made = regex(
    r"^\t*(?:\w+: )?\[(?P<branch>\S+|detached HEAD)(?: \([^)]+\))? (?P<hash>[0-9a-f]{4,64})\] (?P<subject>.*)",
    re.MULTILINE,
)
_reported = regex(r"^Commit ([0-9a-f]{7,64}) (.*)", re.MULTILINE)
_message = regex(
    r"<<-?\s*\W?\w+\W?[^\n]*\n\s*(.+)|(?:\s-\w*m|--message)[ =]*(?:\"(?!\$\()([^\"\n]+)|'([^'\n]+))"
)
# Unless bash reads it, a here-document is only text.
_here_document = regex(r"((?<!bash )(?<!<)<<-? ?\W?([A-Z_]{2,})\b.*)(?s:.*?)(?:\n[\t ]*\2\b|\Z)")
_nothing_made = regex(r"nothing (?:added )?to commit|no changes added to commit")
_pushed_to = regex(r"^To (\S+[:/]\S+)$", re.MULTILINE)
_pushed_tip = regex(r"^[ +]*[0-9a-f]{7,}\.\.\.?([0-9a-f]{7,}) +\S+ -> ", re.MULTILINE)
_moved_remote = regex(r"^To \S+\r?\n[ +*]*(?:[0-9a-f]{7,}\.\.|\[new )", re.MULTILINE)
_full_hash = regex(r"^[0-9a-f]{7,64}$", re.MULTILINE)
_opens_request = regex(r"\b(?:gh pr|glab mr) create\b|create_(?:pull|merge)_request")
_request_address = regex(r"https?://[^\s\"']+/(?:pull|merge_requests)/\d+")
_title = regex(r"(?:(?:--title|\s-t)[ =]+(?:\"([^\"\n]+)|'([^'\n]+))|^title: (.+))", re.MULTILINE)
_DECORATION = r"(?: \([^)\n]*\))?"


class Commit(NamedTuple):
    hash: str | None
    subject: str
    branch: str | None = None


def commits(line: str, output: str, *, has_failed: bool) -> list[Commit]:
    """Return the commits that a command made. A later step of its line may have failed."""
    if not _may_commit.search(line):
        return []
    if printed := _made.findall(output):
        return [
            Commit(name, subject.strip(), None if " " in branch else branch)
            for branch, name, subject in printed
        ]
    asked = _commits.search(_here_document.sub(lambda found: found[1].ljust(len(found[0])), line))
    if not asked or has_failed or _nothing_made.search(output):
        return []
    # With --quiet, or behind a wrapper, git does not name the commit.
    subject = _first_group(_message.search(line, asked.end()))
    named = _full_hash.findall(output) if "rev-parse" in line else []
    return [Commit(named[-1] if named else None, subject)] if subject else []


def amends(line: str) -> bool:
    return _amends.search(line) is not None


def stashes(line: str) -> bool:
    return _stashes.search(line) is not None


def last_success_at(output: str) -> int:
    """Return where git last says in the output that it made a commit or pushed, or 0."""
    return max(
        (found.start() for said in (_made, _moved_remote) for found in said.finditer(output)), default=0
    )


def reported_commits(output: str) -> list[Commit]:
    """Return the commits that Aider says it made."""
    return [Commit(name, subject.strip()) for name, subject in _reported.findall(output)]


def hash_shown(subject: str, outputs: Iterable[str]) -> str | None:
    """Return the hash that a log first gives for this subject."""
    for output in outputs:
        if subject in output:
            wanted = re.escape(subject)
            short = rf"\b([0-9a-f]{{7,64}}){_DECORATION} {wanted}"
            long = rf"^commit ([0-9a-f]{{40,64}}).*\n(?:\w.*\n)+\s+{wanted}"
            if found := re.search(f"{short}|{long}", output, re.MULTILINE):
                return _first_group(found)
    return None


def subject_shown(name: str, output: str) -> str | None:
    """Return the subject that a log gives for this hash."""
    wanted = rf"\b{name[:7]}[0-9a-f]*"
    found = re.search(
        rf"^commit {wanted}.*\n(?:\w.*\n)+\s+(.+)|^[*| ]*{wanted}{_DECORATION} (.+)", output, re.MULTILINE
    )
    return _first_group(found) or None


def without_options(line: str) -> str:
    """Return the line with `git push` for `git -C shop push`."""
    return _with_options.sub("git ", line)


def may_move_head(line: str) -> bool:
    return bool(_may_commit.search(line) or _switches.search(line))


def tip_pushed(line: str, output: str) -> str | None:
    """Return the hash to which a push moved its branch."""
    return _first_group(_pushed_tip.search(output)) or None if _pushes.search(line) else None


def repository_pushed_to(line: str, output: str) -> str | None:
    """Return the repository of the session's own folder, if the command pushed to it."""
    if not _pushes.search(line) or _elsewhere.search(line) or not (found := _pushed_to.search(output)):
        return None
    return repositories.named(found[1])


def opens_request(command_or_tool: str) -> bool:
    return _opens_request.search(command_or_tool) is not None


def pull_request(call: str, output: str) -> tuple[str, str] | None:
    """Return the address and title of the pull request that a command or a tool opened."""
    if "already exists" in output:
        return None
    address = _request_address.search(output)
    return (address[0], _first_group(_title.search(call))) if address else None


def _first_group(found: re.Match[str] | None) -> str:
    return next(filter(None, found.groups()), "").strip() if found else ""
