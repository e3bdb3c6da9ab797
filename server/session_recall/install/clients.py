"""Where each client keeps its settings and skills, and what it needs in an entry."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from session_recall.install.errors import InstallError
from session_recall.install.json_syntax import JsonSyntax
from session_recall.install.syntax import Syntax
from session_recall.install.toml_syntax import TomlSyntax
from session_recall.install.yaml_syntax import YamlSyntax


@dataclass(frozen=True)
class HookFile:
    """Where and how a client lists its hooks."""

    client: str
    path: Path
    syntax: JsonSyntax = field(default_factory=lambda: JsonSyntax(allows_comments=False))
    has_groups: bool = True
    """An event lists groups of hooks, and not the hooks themselves."""
    ticks_a_second: int = 1
    """The unit of `timeout`."""
    header: dict[str, Any] = field(default_factory=dict)
    advice: str | None = None
    is_only_updated: bool = False
    """No hook is added to it, and none loses a limit or a variable."""


@dataclass(frozen=True)
class Remote:
    """An entry that names an address, and starts nothing."""

    name: str
    entry: dict[str, Any]


@dataclass(frozen=True)
class Client:
    title: str
    settings: Path
    section: str
    syntax: Syntax
    command: str | None = None
    skills: Path | None = None
    folder: Path | None = None
    """Its own folder, where the settings file lies elsewhere."""
    fields: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    """Keys that an entry gets unless the user has set them."""
    env: dict[str, str] = field(default_factory=dict)
    max_chars: int | None = None
    advice: str | None = None
    hooks: HookFile | None = None
    remote: Remote | None = None
    """The entry to edit, if it is not the local server's."""

    @property
    def is_present(self) -> bool:
        has_folder = (self.folder or self.settings.parent).is_dir()
        return has_folder or self.settings.exists() or bool(self.command and shutil.which(self.command))


def _folder(variable: str, default: Path) -> Path:
    named = os.environ.get(variable)
    return Path(named).expanduser().absolute() if named else default


def _application_data() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return _folder("APPDATA", Path.home() / "AppData" / "Roaming")
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config")


def _local_application_data() -> Path:
    return _folder("LOCALAPPDATA", Path.home() / "AppData" / "Local")


def _first_existing(*folders: Path) -> Path:
    return next((folder for folder in folders if folder.is_dir()), folders[0])


def _shared_skills() -> Path:
    """Several clients read this folder as well as their own, so one copy here is never listed twice."""
    return Path.home() / ".agents" / "skills"


def _claude_desktop() -> Client:
    file = _application_data() / "Claude" / "claude_desktop_config.json"
    if sys.platform == "win32":
        # The MSIX build sees a private copy of AppData, laid over the real one.
        packaged = sorted(_local_application_data().glob("Packages/Claude_*/LocalCache/Roaming/Claude"))
        files = [*(folder / file.name for folder in packaged), file]
        file = next((candidate for candidate in files if candidate.exists()), files[0])
    return Client("Claude Desktop", file, "mcpServers", JsonSyntax(allows_comments=False))


def _claude_code() -> Client:
    folder = _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    return Client(
        "Claude Code",
        _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
        "mcpServers",
        JsonSyntax(allows_comments=False),
        command="claude",
        skills=folder / "skills",
        folder=folder,
        hooks=HookFile("claude-code", folder / "settings.json"),
        fields={"type": "stdio"},
        defaults={"alwaysLoad": True},  # Otherwise the first request does not wait for the server.
    )


def _cursor() -> Client:
    file = Path.home() / ".cursor" / "mcp.json"
    hooks = HookFile(
        "cursor",
        file.with_name("hooks.json"),
        JsonSyntax(),
        has_groups=False,
        header={"version": 1},
        advice="Cursor gets only the briefing, since its hooks cannot add to a prompt.",
    )
    return Client(
        "Cursor", file, "mcpServers", JsonSyntax(), command="cursor", skills=_shared_skills(), hooks=hooks
    )


def _vscode() -> Client:
    editions = (_application_data() / name for name in ("Code", "Code - Insiders", "VSCodium"))
    return Client(
        "VS Code",
        _first_existing(*editions) / "User" / "mcp.json",
        "servers",
        JsonSyntax(),
        command="code",
        skills=_shared_skills(),
        fields={"type": "stdio"},
        max_chars=7_500,  # A result above 8 KB goes to a file, not to the model.
    )


def _codex() -> Client:
    folder = _folder("CODEX_HOME", Path.home() / ".codex")
    return Client(
        "Codex",
        folder / "config.toml",
        "mcp_servers",
        TomlSyntax(),
        command="codex",
        skills=_shared_skills(),
        defaults={
            # Codex waits only a second for an optional server, then asks the model without it.
            "required": True,
            # A required server that is late stops Codex, so allow for a cold disk or a busy machine.
            "startup_timeout_sec": 60,
            # Newer models would otherwise have to search for the tool, and call it from a script.
            "omit_tools_from": ["deferred", "code_mode"],
        },
        max_chars=9_500,  # Some models get a result above 10 KB with its middle cut out.
        hooks=HookFile(
            "codex",
            folder / "hooks.json",
            advice="Codex skips a hook, without a word, until you trust it: type /hooks in Codex, and trust both.",
        ),
    )


def _gemini() -> Client:
    home = _folder("GEMINI_CLI_HOME", Path.home())
    file = home / ".gemini" / "settings.json"
    skills = home / ".agents" / "skills"
    hooks = HookFile("gemini", file, JsonSyntax(), ticks_a_second=1_000)
    return Client(
        "Gemini CLI", file, "mcpServers", JsonSyntax(), command="gemini", skills=skills, hooks=hooks
    )


def _hermes() -> Client:
    defaults = [_local_application_data() / "hermes"] if sys.platform == "win32" else []
    home = _active_profile(_folder("HERMES_HOME", _first_existing(*defaults, Path.home() / ".hermes")))
    return Client(
        "Hermes",
        home / "config.yaml",
        "mcp_servers",
        YamlSyntax(),
        command="hermes",
        skills=home / "skills" / "memory",
        env={"HERMES_HOME": str(home)},  # Hermes does not hand its own to a server.
        advice="Hermes keeps its built-in search too, unless agent.disabled_toolsets lists session_search.",
    )


def _active_profile(root: Path) -> Path:
    try:
        name = (root / "active_profile").read_text("utf-8-sig", "replace").strip()
    except OSError:
        return root
    profile = root / "profiles" / name
    return profile if re.fullmatch(r"[\w-]{1,64}", name) and profile.is_dir() else root


def _zed() -> Client:
    if sys.platform == "darwin":
        folder = Path.home() / ".config" / "zed"
    else:
        folder = _application_data() / ("Zed" if sys.platform == "win32" else "zed")
    file = folder / "settings.json"
    return Client("Zed", file, "context_servers", JsonSyntax(), command="zed", skills=_shared_skills())


_CLIENTS: dict[str, Callable[[], Client]] = {
    "claude-desktop": _claude_desktop,
    "claude-code": _claude_code,
    "cursor": _cursor,
    "vscode": _vscode,
    "codex": _codex,
    "gemini": _gemini,
    "hermes": _hermes,
    "zed": _zed,
}
_ALIASES = {"vs-code": "vscode", "gemini-cli": "gemini", "codex-cli": "codex", "hermes-agent": "hermes"}


def all_clients() -> dict[str, Client]:
    return {name: locate() for name, locate in _CLIENTS.items()}


def client_named(name: str) -> Client:
    spelled = re.sub(r"[\s_]+", "-", name.strip().lower())
    if locate := _CLIENTS.get(_ALIASES.get(spelled, spelled)):
        return locate()
    raise InstallError(f"No client is called {name[:40]!r}. Choose one of: {', '.join(_CLIENTS)}.")
