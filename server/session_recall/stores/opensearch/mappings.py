"""The cluster's indexes. `ledgers` and `chunks` hold what was pushed; those in DERIVED follow from them."""

from typing import Any, Literal

from session_recall.model.passage import Genre

Json = dict[str, Any]
Audience = Literal["owner", "everyone", "others"]
"""Who reads a document. Where others may see less of a session than its owner, each has documents of their own."""

# Part of every index's name. Raise it when tokens, passages, keys or the fields below change.
FORMAT = 1
# A day has room for 67 million episodes, where a single archive leaves 16,000.
DAY_SHIFT = 26
DERIVED = ("sessions", "episodes", "messages", "passages", "events")
TABLE_OF = {
    Genre.TURN: 0,
    Genre.SECONDHAND: 0,
    Genre.ECHO: 0,
    Genre.HANDED_PLAN: 0,
    Genre.COMMAND: 1,
    Genre.OUTPUT: 1,
    Genre.FAILURE: 1,
    Genre.DOCUMENT: 1,
    Genre.FILE: 2,
}
"""The place in `Counts` of each genre."""

# Lucene refuses a document with a longer term, and one such document would hold up its owner's pushes.
_NAME: Json = {"type": "keyword", "ignore_above": 8_000}
_NUMBER: Json = {"type": "long"}
_TIME: Json = {"type": "double"}
_FLAG: Json = {"type": "boolean"}
_ID: Json = {"type": "keyword"}
# Read from each document that matches, but seldom searched for.
_COLUMN: Json = {"type": "long", "index": False}
_OF_SESSION = {
    "owner": _NAME,
    "audience": _NAME,
    "rendition": _ID,
    "revision": _COLUMN,
    "session": _NUMBER,
    "position": _NUMBER,
}

_FIELDS: dict[str, Json] = {
    "users": {"name": _NAME, "token": _NAME},
    "leases": {},
    "recaps": {"viewer": _NAME, "conversation": _NUMBER},
    "ledgers": {"owner": _NAME, "number": _NUMBER, "links": _ID, "machines": _NAME, "is_forgotten": _FLAG},
    "chunks": {"owner": _NAME, "ledger": _ID},
    "sessions": {
        **_OF_SESSION,
        **dict.fromkeys(("id", "qualified_id", "native_id", "relation", "labels", "source"), _NAME),
        **dict.fromkeys(("languages", "paths", "file_names", "branches", "checkouts"), _NAME),
        **dict.fromkeys(("conversation", "parent", "depth"), _NUMBER),
        **dict.fromkeys(("prose", "tools", "files", "turns"), _COLUMN),
        **dict.fromkeys(("started_at", "last_active"), _TIME),
        "spans": {"type": "double_range"},
    },
    "episodes": {**_OF_SESSION, "episode": _NUMBER},
    "messages": {
        **_OF_SESSION,
        **dict.fromkeys(("role", "kind", "tool"), _NAME),
        "id": _NUMBER,
        "standing": _NUMBER,
        "at": _TIME,
    },
    # Here `position` counts the session's events, and `place` is that of the event's message.
    "events": {
        **_OF_SESSION,
        **dict.fromkeys(("labels", "kind", "key", "text_digest", "branch", "paths", "file_names"), _NAME),
        "place": _NUMBER,
        "messages": _NUMBER,
        "quarter_hour": _COLUMN,
        "at": _TIME,
    },
    "passages": {
        **_OF_SESSION,
        **dict.fromkeys(("labels", "table", "voice", "inflected"), _NAME),
        "episode": _NUMBER,
        "posting": _COLUMN,
        "at": _TIME,
        # The text is split and folded before it is sent, so that both stores agree on every word.
        "tokens": {"type": "text", "analyzer": "whitespace", "norms": False},
    },
}
INDEXES = tuple(_FIELDS)


def definition(index: str) -> Json:
    """Return the body that creates an index. The number of shards is left to the cluster's templates."""
    mappings: Json = {"dynamic": False, "properties": _FIELDS[index]}
    if index == "passages":
        mappings["_source"] = {"includes": ["tokens"]}
    return {"settings": {"auto_expand_replicas": "0-1", "max_terms_count": 1 << 22}, "mappings": mappings}
