"""The entry that tells a client how to start the server."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import Any

from session_recall.config import Config
from session_recall.install.clients import Client
from session_recall.install.errors import InstallError, SettingsError

NAME = "session-recall"

# Clients start servers without the shell's variables, so the server would see another history than the CLI.
_PATH_VARIABLES = (
    *("SESSION_RECALL_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"),
    *("GEMINI_CLI_HOME", "HERMES_HOME", "CURSOR_CONFIG_DIR", "COPILOT_HOME", "CLINE_DIR", "CLINE_DATA_DIR"),
    *("CLINE_SESSION_DATA_DIR", "PI_CODING_AGENT_DIR", "OPENCLAW_STATE_DIR", "HF_HOME"),
    *("GOOSE_PATH_ROOT", "CRUSH_GLOBAL_DATA", "CONTINUE_GLOBAL_DIR", "QWEN_RUNTIME_DIR", "QWEN_HOME"),
    *("KIMI_CODE_HOME", "KIMI_SHARE_DIR", "VIBE_HOME", "KIRO_HOME", "GROK_HOME"),
    *("OPENHANDS_CONVERSATIONS_DIR", "OPENHANDS_PERSISTENCE_DIR"),
)
_PLAIN_VARIABLES = (
    "KILO_DB",  # May be relative to its data folder.
    "AIDER_CHAT_HISTORY_FILE",  # May be relative to each project.
    *("SESSION_RECALL_DISCOVER", "SESSION_RECALL_KEEP_DELETED", "SESSION_RECALL_REDACT"),
    *(
        "SESSION_RECALL_SEMANTIC",
        "SESSION_RECALL_SEMANTIC_MODEL",
        "SESSION_RECALL_DEFAULT_MODE",
        "OPENCODE_DB",
    ),
)
COPIED_VARIABLES = (*_PATH_VARIABLES, *_PLAIN_VARIABLES, "SESSION_RECALL_PATHS")
_BUDGET = "SESSION_RECALL_MAX_CHARS"
_LONGEST_WINDOWS_PATH = 32_768
_ERASING_OR_REVEALING = ("SESSION_RECALL_KEEP_DELETED", "SESSION_RECALL_REDACT")
_PLACEHOLDER = re.compile(r"\$\{(?:env:)?([^}]*)\}|\$([A-Z_][A-Z0-9_]*)")


def entry_name(client: Client) -> str:
    return client.remote.name if client.remote else NAME


def wanted_entry(client: Client, existing: dict[str, Any]) -> dict[str, Any]:
    """Bring an entry up to date, keeping the keys, variables and `serve` flags that the user added."""
    if client.remote:
        return {**client.defaults, **existing, **client.remote.entry}
    if "url" in existing or "httpUrl" in existing:
        raise SettingsError(f"its {NAME} entry points at a URL; run with --remove first to replace that")
    own_env = existing.get("env") or {}
    if not isinstance(own_env, dict):
        raise SettingsError(f"the env of its {NAME} entry is not a table of variables")
    env = {**own_env, **_shell_variables(), **client.env}
    if _BUDGET not in env and (budget := _budget(client)):
        env[_BUDGET] = str(budget)
    args = existing.get("args")
    args = args[args.index("serve") :] if isinstance(args, list) and "serve" in args else ["serve"]
    unset = {key: value for key, value in client.defaults.items() if key not in existing}
    entry = {**existing, **client.fields, "command": _command(), "args": args, **unset}
    return {**entry, "env": env} if env else entry


def variables(entry: dict[str, Any]) -> dict[str, str]:
    """Return its variables as a client fills them in. What only the client knows, such as `${input:key}`, is empty."""

    def filled(name: re.Match[str]) -> str:
        return os.environ.get(name[1] or name[2] or "", name[0] if name[2] else "")

    return {name: _PLACEHOLDER.sub(filled, str(value)) for name, value in (entry.get("env") or {}).items()}


def cautions(client: Client, entry: dict[str, Any]) -> list[str]:
    """What may still keep a working entry from doing what the user expects."""
    checks = {
        f"The entry is switched off in {client.title}'s settings.": (
            entry.get("enabled") is False or entry.get("disabled") is True
        ),
        f"{client.title} will not start a session if this server cannot start. Run install with --remove "
        "before you uninstall session-recall, or set `required = false` in the entry.": (
            entry.get("required") is True
        ),
        "The command lies in uv's cache, which gets cleaned. Use `uv tool install`, then install again.": (
            "archive-v0" in Path(entry["command"]).parts
        ),
        "Summary settings in the environment are not copied. Put them in session-recall's config.yaml.": any(
            os.environ.get(f"SESSION_RECALL_{name}") for name in ("PROVIDER", "BASE_URL", "API_KEY")
        ),
    }
    for name, value in variables(entry).items():
        caution = (
            f"The entry sets {name}={value}, which overrides config.yaml. To undo that, delete it there."
        )
        checks[caution] = name in _ERASING_OR_REVEALING and not os.environ.get(name)
    return [caution for caution, applies in checks.items() if applies]


def _command() -> str:
    """Our own script's path, since a desktop app has no useful PATH. Links stay: they outlive upgrades."""
    launched = Path(sys.argv[0])
    folders = [
        *([str(launched.absolute().parent)] if launched.stem == NAME else []),
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
    ]
    if found := shutil.which(NAME, path=os.pathsep.join(folders)):
        return _absolute(found)
    raise InstallError(
        f"The {NAME} command is not in {folders[0]}. Install the package with pip, pipx or uv."
    )


def without_spaces(command: str) -> str:
    """Return the command under its folder's short name, where Windows keeps one.

    Under cmd, pip's launcher ends its own name at the first space, unless the line starts with a quote.
    """
    if sys.platform == "win32" and " " in command:
        import ctypes

        path, short = Path(command), ctypes.create_unicode_buffer(_LONGEST_WINDOWS_PATH)
        if ctypes.windll.kernel32.GetShortPathNameW(str(path.parent), short, len(short)):
            return str(Path(short.value, path.name))
    return command


def _shell_variables() -> dict[str, str]:
    variables = {name: _absolute(os.environ[name]) for name in _PATH_VARIABLES if os.environ.get(name)}
    if paths := os.environ.get("SESSION_RECALL_PATHS"):
        variables["SESSION_RECALL_PATHS"] = ",".join(
            _absolute(path.strip()) for path in paths.split(",") if path.strip()
        )
    return variables | {name: os.environ[name] for name in _PLAIN_VARIABLES if os.environ.get(name)}


def _budget(client: Client) -> int | None:
    if not (client.max_chars or os.environ.get(_BUDGET)):
        return None
    return min(limit for limit in (client.max_chars, Config.load().max_chars) if limit)


def _absolute(path: str) -> str:
    return os.path.normpath(Path(path).expanduser().absolute())
