"""Hints, warnings and refusals in replies. A model reads them, so they are kept in prompts/hints.yaml."""

from functools import cache
from importlib.resources import files

import yaml

from session_recall.errors import RequestError

# Escaped as JSON, this much of the caller's own text still fits the smallest budget.
_ECHOED_CHARS = 80


@cache
def _texts() -> dict[str, str]:
    return dict(yaml.safe_load(files("session_recall.prompts").joinpath("hints.yaml").read_bytes()))


def hint(name: str, /, **values: object) -> str:
    return _texts()[name].format(**values)


def refusal(name: str, /, **values: object) -> RequestError:
    return RequestError(hint(name, **{key: str(value)[:_ECHOED_CHARS] for key, value in values.items()}))
