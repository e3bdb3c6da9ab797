"""Kilo CLI: a fork of OpenCode, with the same database in a folder of its own."""

from collections.abc import Iterator
from pathlib import Path

from session_recall.model.transcript import Session
from session_recall.sources.base import Reading
from session_recall.sources.formats.opencode import OpenCode
from session_recall.sources.io.fields import command
from session_recall.sources.io.probe import Probe


class Kilo(OpenCode):
    name = "kilo"
    patterns = ("kilo*.db",)
    database_variable = "KILO_DB"

    def recognises(self, probe: Probe) -> bool:
        # Earlier releases have no table that OpenCode lacks.
        return ("kilo_board" in probe.tables or probe.path.match("kilo*.db")) and super().recognises(probe)

    def read(self, path: Path, reading: Reading) -> Iterator[Session]:
        for session in super().read(path, reading):
            session.agent = "kilo"
            session.resume = command("kilo", "--session", session.id, folder=session.project)
            yield session
