"""The part of a link that stays the same in another browser."""

from session_recall.text.patterns import regex

_link = regex(r"https?://(?:www\.)?(?P<page>[^#)]+)(?P<fragment>#[^)]*)?")
# Only at the end, since what is left has to be a run of the link's own words.
_tracking = regex(r"(?:[?&](?:utm_\w+|[fg]b?clid)=[^&?]*)+$")
# A fragment that names a route or one comment, and not a place on the page.
_item = regex(r"/|\d{5}")
_lines = regex(r"#L\d[\dL-]*$")


def core(address: str) -> str:
    """Return a link without its scheme, tracking and place on the page, or a file's path without its lines."""
    if link := _link.search(address):
        names_an_item = _item.search(link["fragment"] or "")
        return link["page"] + link["fragment"] if names_an_item else _tracking.sub("", link["page"])
    return _lines.sub("", address.removeprefix("file://"))
