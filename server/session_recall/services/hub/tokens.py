"""Users' tokens. A token gives a browser's key, and that key gives the hash that is stored."""

import hashlib
import hmac
import re
import secrets

from session_recall.model.transcript import MASK

_token = re.compile("srh_[0-9a-f]{48}")


def new_token() -> str:
    return f"srh_{secrets.token_hex(24)}"


def without_tokens(text: str) -> str:
    """An agent that ran `hub add-user` has the bare token in its transcript, which others may come to read."""
    return _token.sub(MASK, text)


def page_key(token: str) -> str:
    """Return what a browser keeps. It opens the page, and does not reveal the token."""
    return hmac.new(token.strip().encode(errors="replace"), b"hub page", "sha256").hexdigest()


def stored_hash(key: str) -> str:
    # A token is random and long, so a slow hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
