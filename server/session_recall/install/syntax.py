"""What it takes to edit one kind of settings file while keeping the rest of its text."""

from typing import Any, Protocol

Keys = tuple[str, ...]


class Syntax(Protocol):
    def load(self, text: str) -> Any:
        """Return the data, or raise `SettingsError`."""

    def put(self, text: str, keys: Keys, value: Any) -> str:
        """Set one value. Every key but the last is there already, and holds a table."""

    def delete(self, text: str, keys: Keys) -> str:
        """Remove one value that is there."""


def value_at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
