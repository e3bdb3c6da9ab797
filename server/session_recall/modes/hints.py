"""What to tell the caller when the filters leave nothing."""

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
        f"{name}: {', '.join(shorten(value, _VALUE_CHARS) for value in values[:_VALUES_LISTED]) or 'none'}"
        for name, values in known.items()
        if getattr(call.request, name)
    ]
    return hint("nothing_passes") + (" " + hint("known_values", values="; ".join(named)) if named else "")
