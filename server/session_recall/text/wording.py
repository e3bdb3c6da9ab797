"""Hints, warnings and refusals in replies. A model reads them, so they are kept in prompts/hints.toml."""

from functools import cache
from importlib.resources import files

from session_recall.errors import RequestError

# Escaped as JSON, this much of the caller's own text still fits the smallest budget.
_ECHOED_CHARS = 80


@cache
def _texts() -> dict[str, str]:
    import tomllib  # A reply that found its answer needs none of them.

    return tomllib.loads(files("session_recall.prompts").joinpath("hints.toml").read_text("utf-8"))


def hint(name: str, /, **values: object) -> str:
    return _texts()[name].format(**values)


def refusal(name: str, /, **values: object) -> RequestError:
    return RequestError(hint(name, **{key: str(value)[:_ECHOED_CHARS] for key, value in values.items()}))
