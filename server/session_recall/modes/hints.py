"""What to tell the caller when retrieval is thin. The wording is in prompts/hints.yaml."""

from functools import cache
from importlib.resources import files

import yaml

from session_recall.archive import catalog
from session_recall.modes.call import Call
from session_recall.modes.describe import shorten

_VALUES_LISTED = 8


@cache
def _texts() -> dict[str, str]:
    return dict(yaml.safe_load(files("session_recall.prompts").joinpath("hints.yaml").read_bytes()))


def hint(name: str, **values: object) -> str:
    return _texts()[name].format(**values)


async def nothing_in_scope(call: Call) -> str:
    known = await catalog.facets(call.archive, call.limits)
    if not known["source"]:
        return hint("empty_archive")
    named = [
        f"{name}: {', '.join(shorten(value, 60) for value in values[:_VALUES_LISTED]) or 'none'}"
        for name, values in known.items()
        if getattr(call.request, name)
    ]
    return hint("nothing_passes") + (" " + hint("known_values", values="; ".join(named)) if named else "")
