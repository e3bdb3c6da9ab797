"""The settings that erase or reveal, as they are at the moment of acting on them."""

import time
from collections.abc import Collection

from session_recall.config import GUARDED, Config, Selection, left_to_file, on_file
from session_recall.errors import ConfigError
from session_recall.ingest import servers
from session_recall.ingest.servers import Server

# An editor may empty or remove the file for a moment as it saves.
_SAVING_SECONDS = 2.0
_SWITCHES = {
    "keep_deleted": ("deleted chats are kept", "deleted chats are erased"),
    "redact": ("secrets are masked", "secrets are stored unmasked"),
}


class Settings:
    """A process's settings. Those that are `followed` are read from config.yaml again at each use."""

    def __init__(self, config: Config, followed: Collection[str] | None = None) -> None:
        self.config = config
        self.followed = left_to_file(config) if followed is None else followed
        self.problem: str | None = None
        """Why the file cannot be used, if it cannot."""
        self._file = config.home / "config.yaml"
        self._text: bytes | str | None = None
        self._on_file = Config(exclude=config.exclude)
        self._is_saving_until = 0.0
        self._own = config
        if followed is None and (unset := set(GUARDED).difference(config.model_fields_set, self.followed)):
            # A Config that a program built ignores what the file says already, but not a later edit.
            self._read()
            agreed = [name for name in unset if getattr(config, name) == getattr(self._on_file, name)]
            self.followed = [*self.followed, *agreed]

    def own(self) -> Config:
        """Return what this process would choose by itself."""
        self._read()
        return self._own

    def in_force(self, running: list[Server] | None = None) -> Config:
        """Return the choice, of this process and all running servers, that keeps data and masks secrets."""
        own = self.own()
        running = servers.running(own.home) if running is None else running
        switches = {
            name: getattr(own, name) or any(self._choice(server, name) for server in running)
            for name in _SWITCHES
        }
        exclude = {
            kind: sorted({*names}.union(*(server.exclude.get(kind, ()) for server in running)))
            for kind, names in own.exclude
        }
        return own.model_copy(update={**switches, "exclude": Selection.model_validate(exclude)})

    def remarks(self) -> list[str]:
        """Say where what is in force is not what the file, this process or a running server has chosen."""
        own, running = self.own(), servers.running(self.config.home, exactly=True)
        remarks = (
            [f"{self.problem}. Until it is mended, it erases and reveals nothing."] if self.problem else []
        )
        for name, (cautious, bold) in _SWITCHES.items():
            on = [server for server in running if self._choice(server, name)]
            off = [server for server in running if server not in on]
            if on and (off or not getattr(own, name)):
                remarks.append(f"{name} is false {_where(off)} but true {_where(on)}, so {cautious}.")
            elif off and getattr(own, name):
                remarks.append(f"{name} is false {_where(off)}, so {bold}.")
        if stricter := [
            server
            for server in running
            if any(set(server.exclude.get(kind, ())).difference(names) for kind, names in own.exclude)
        ]:
            remarks.append(f"exclude names more {_where(stricter)} than here, and none of that is stored.")
        return remarks

    def _choice(self, server: Server, name: str) -> bool:
        given = getattr(server, name)
        return bool(getattr(self._on_file, name) if given is None else given)

    def _read(self) -> None:
        text = self._contents()
        if text == self._text and not self._is_saving_until:
            return
        if text != self._text:
            self._is_saving_until = time.monotonic() + _SAVING_SECONDS if self._text and not text else 0.0
        elif time.monotonic() > self._is_saving_until:
            self._is_saving_until = 0.0
        cautious = Config(exclude=self._on_file.exclude)
        try:
            self._on_file, self.problem = cautious if self._is_saving_until else on_file(self._file), None
        except ConfigError as error:
            self._on_file, self.problem = cautious, str(error)
        self._text = text
        self._own = self.config.model_copy(
            update={name: getattr(self._on_file, name) for name in self.followed}
        )

    def _contents(self) -> bytes | str:
        """Return the file's bytes, or why it cannot be read."""
        try:
            return self._file.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            return str(error)


def _where(some: list[Server]) -> str:
    pids = ", ".join(str(server.pid) for server in some)
    return f"in server process{'es' if len(some) > 1 else ''} {pids}" if some else "here"
