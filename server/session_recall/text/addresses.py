"""The part of a link or a path that stays the same in another browser or on another machine."""

from session_recall.text import paths
from session_recall.text.patterns import regex

# So many names at the end of a path tell a file from its namesakes.
_TELLING_NAMES = 3

_link = regex(r"https?://(?:www\.)?(?P<page>[^?#)]+)(?P<asked>\?[^#)]*)?(?P<fragment>#[^)]*)?")
_tracking = regex(r"\b(?:utm_\w+|ref|[fg]b?clid)=[^&]*")
# A fragment that names a route or one comment, and not a place on the page.
_item = regex(r"/|\d{5}")
_lines = regex(r"#L\d[\dL-]*$")


def core(address: str) -> str:
    """Return a link without its scheme, tracking and place on the page, or the end of a file's absolute path."""
    if link := _link.search(address):
        fragment = link["fragment"] or ""
        return (
            link["page"]
            + _tracking.sub("", link["asked"] or "")
            + (fragment if _item.search(fragment) else "")
        )
    path = _lines.sub("", address.removeprefix("file://")).replace("\\", "/")
    if (paths.is_absolute(path) or path.startswith("~/")) and "." in path.rpartition("/")[2]:
        return "/".join(path.split("/")[-_TELLING_NAMES:])
    return path
