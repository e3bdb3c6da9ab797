"""Runs a plainly written `search` without Typer, which takes longer to start than the search takes to run."""

from collections.abc import Sequence
from typing import Any

from session_recall.cli.ending import errors_explained

_TEXT_OPTIONS = ("mode", "sort", "after", "before", "project", "profile", "source", "file", "branch")
_NUMBER_OPTIONS = ("limit", "offset", "max-chars")
_MOST_DIGITS = 9


def parse(words: Sequence[str]) -> dict[str, Any] | None:
    """Return the options and the query, or None if any word needs Typer: a rarer option, help or a mistake."""
    given: dict[str, Any] = {"json": False, "no_sync": False}
    query, rest = [], iter(words)
    for word in rest:
        if not word.startswith("-"):
            query.append(word)
            continue
        option = word.removeprefix("--")
        name = option.replace("-", "_")
        if option in ("json", "no-sync"):
            given[name] = True
        elif (value := next(rest, "-")).startswith("-"):
            return None
        elif option == "also":
            given.setdefault(name, []).append(value)
        elif option in _TEXT_OPTIONS:
            given[name] = value
        elif option in _NUMBER_OPTIONS and value.isascii() and value.isdigit() and len(value) <= _MOST_DIGITS:
            given[name] = int(value)
        else:
            return None
    return {"query": " ".join(query), **given}


def run(given: dict[str, Any]) -> None:
    no_sync, as_json = given.pop("no_sync"), given.pop("json")
    with errors_explained(as_json=as_json):
        from session_recall.cli import answers

        answers.ask(given, no_sync=no_sync, as_json=as_json)
