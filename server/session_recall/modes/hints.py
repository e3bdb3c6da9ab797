"""What to tell the caller when the filters leave nothing."""

from difflib import get_close_matches
from pathlib import PureWindowsPath

from session_recall.archive import catalog
from session_recall.modes.call import Call
from session_recall.modes.describe import shorten
from session_recall.text.wording import hint

__all__ = ["hint", "nothing_in_scope"]

_VALUES_LISTED = 8
_VALUE_CHARS = 60


async def nothing_in_scope(call: Call) -> str:
    known = await catalog.facets(call.archive, call.limits)
    if not known["source"]:
        return hint("empty_archive")
    named = [
        f"{name}: {_nearest(asked, values) or 'none'}"
        for name, values in known.items()
        if (asked := getattr(call.request, name))
    ]
    return hint("nothing_passes") + (" " + hint("known_values", values="; ".join(named)) if named else "")


def _nearest(asked: str, values: list[str]) -> str:
    """Near misses first, then the most recent. A project goes by its folder's name, which the filter takes."""
    names = list(dict.fromkeys(PureWindowsPath(value).name or value for value in values))
    near = get_close_matches(PureWindowsPath(asked).name[:_VALUE_CHARS], names)
    listed = list(dict.fromkeys(near + names))[:_VALUES_LISTED]
    rest = [hint("more_values", count=len(names) - len(listed))] * (len(names) > len(listed))
    return ", ".join([*(shorten(name, _VALUE_CHARS) for name in listed), *rest])
