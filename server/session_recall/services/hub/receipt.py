"""What a machine notes of its last push, so that `status` need not ask the hub. It holds no text."""

import hashlib
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from session_recall.config import Config, HubSettings
from session_recall.model.pushed import Machine
from session_recall.model.replies import HubStatus
from session_recall.services.hub.outgoing import Local
from session_recall.tool import describe


@dataclass(slots=True)
class Receipt:
    account: str
    """A hash of the hub's address and the token."""
    sessions: dict[int, tuple[str, int]] = field(default_factory=dict)
    """By the archive's key, the stamp and the number of messages that the hub has acknowledged."""
    pushed_at: float | None = None
    problem: str | None = None

    @classmethod
    def load(cls, config: Config) -> "Receipt":
        account = _account(config.hub)
        with suppress(OSError, msgspec.DecodeError):
            found = msgspec.json.decode((config.home / "pushed.json").read_bytes(), type=cls)
            if found.account == account:
                return found
        return cls(account)

    def save(self, home: Path) -> None:
        _replace(home / "pushed.json", msgspec.json.encode(self))

    def backlog(self, url: str, sessions: list[Local]) -> HubStatus:
        noted = [(local, *self.sessions.get(local.stored.key, ("", 0))) for local in sessions]
        lacking = [
            local.stored.message_count - count for local, stamp, count in noted if stamp != local.stamp
        ]
        removed = self.sessions.keys() - {local.stored.key for local in sessions}
        return HubStatus(
            url=url,
            sessions_behind=len(lacking) + len(removed),
            messages_behind=sum(count for count in lacking if count > 0),
            last_push=describe.iso(self.pushed_at) if self.pushed_at else None,
            problem=self.problem,
        )


def this_machine(config: Config) -> Machine:
    """Its id outlives the archive, so that what it once shared can still be taken back."""
    file = config.home / "machine-id"
    if not file.exists():
        _replace(file, secrets.token_hex(16).encode())
    return Machine(file.read_text("ascii", "replace").strip(), config.hub.machine or socket.gethostname())


def _account(settings: HubSettings) -> str:
    token = settings.token and settings.token.get_secret_value()
    return hashlib.sha256(repr((settings.url, token)).encode()).hexdigest()[:16]


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_bytes(content)
    draft.replace(path)
