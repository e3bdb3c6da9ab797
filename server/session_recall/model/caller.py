"""Who is calling."""

from dataclasses import dataclass


@dataclass(slots=True, frozen=True)
class Caller:
    """An agent that is calling from inside a conversation of its own."""

    client: str = "local"
    """Clients take turns at the LLM."""
    session_id: str | None = None
    """Its live session, if it says; what that still has in context is left out."""
    folder: str | None = "."
    """Its working folder on this machine, which `project: "."` means and a search prefers. None if not known."""
