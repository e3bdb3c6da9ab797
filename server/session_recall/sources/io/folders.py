"""Which files in a folder that the user added might be transcripts, judged by name alone."""

import os
from collections.abc import Iterator
from pathlib import Path

from session_recall.sources.io.obstacles import Obstacles
from session_recall.sources.io.places import any_of

_SKIPPED_FOLDERS = frozenset(
    {".git", "node_modules", "__pycache__", "__MACOSX", ".venv", "site-packages", "tool-results"}
    | {"mcp-tokens", "session-sqlite-import-archive", "chatEditingSessions"}
)
# Beside its transcripts, it holds indexes of the workspace.
_COPILOT_FOLDER = "GitHub.copilot-chat"
_possible_transcripts = any_of(
    *("*.json", "*.jsonl", "*.ndjson", "*.jsonl.zst", "*.jsonl.reset.*", "*.jsonl.deleted.*", "*.zip"),
    *("*.db", "*.sqlite", "*.sqlite3", "state.vscdb", "*.chat.history.md"),
)
_secrets_and_settings = any_of(
    *("auth.json", "auth-*.json", "*[-_.]auth.json", "*oauth*.json", "*credentials.json", "*creds.json"),
    *("token.json", "tokens.json", "*[-_.]token.json", "*[-_.]tokens.json", "secrets.json", "client_secret*"),
    *("settings.json", "settings.*.json", "*[-_]settings.json", "config.json", "*[-_.]config.json"),
    *(".claude.json", "mcp.json", ".mcp.json", "openclaw.json", "opencode.json", "providers.json"),
    *("google_accounts.json", "user.json", "users.json", "request_dump_*.json", "globalstate.json"),
)
_sidecars_and_copies = any_of(
    *("._*", "history.jsonl", "journal.jsonl", "sessions-index.json", "session_index.jsonl", "sessions.json"),
    *("*.meta.json", "*.checkpoint.*.jsonl", "*.trajectory.jsonl", "checkpoint.json", "checkpoint-*.json"),
    *("logs.json", "projects.json", "memories.json", "workspace.json", "shared_conversations.json"),
    *(
        "export_manifest.json",
        "message_feedback.json",
        "taskhistory.json",
        "history_item.json",
        "_index.json",
    ),
    *("task_metadata.json", "context_history.json", "session-store.db", "state_[0-9]*.sqlite"),
    *("local_*-*-*-*-*.json", "audit.jsonl", "package.json", "package-lock.json", "tsconfig.json"),
    "kimi.json",
)
_supporting_files = any_of(
    *(
        "*.meta.json",
        "local_*.json",
        "session_index.jsonl",
        ".project_root",
        "workspace.json",
        "workspace.yaml",
    ),
    *(
        "taskHistory.json",
        "history_item.json",
        "task_metadata.json",
        "sessions.json",
        "*.db-wal",
        "*.sqlite-wal",
    ),
    "state.vscdb-wal",
    *("state.json", "meta.json", "summary.json", "kimi.json", "event-[0-9]*.json"),
)
# A file with one of these names belongs to a transcript, if that lies at this path from its folder.
_TRANSCRIPTS_BESIDE = {
    "transcript.jsonl": ["transcript_full.jsonl"],
    "state.json": ["wire.jsonl", "agents/main/wire.jsonl"],
    "meta.json": ["messages.jsonl"],
    "summary.json": ["updates.jsonl"],
    "chat_history.jsonl": ["updates.jsonl"],
}


def candidates(folder: Path, obstacles: Obstacles | None = None) -> Iterator[Path]:
    pending, obstacles = [folder], obstacles or Obstacles()
    while pending:
        current = pending.pop()
        for entry in obstacles.entries(current):
            if entry.is_dir(follow_symlinks=False):
                if not _is_skipped(current.name, entry.name):
                    pending.append(current / entry.name)
            elif _is_wanted(current, entry.name) and obstacles.is_file(entry):
                yield current / entry.name


def is_candidate(path: Path) -> bool:
    folders = path.parts[:-1]
    return _is_wanted(path.parent, path.name) and not any(map(_is_skipped, ("", *folders), folders))


def is_supporting(path: Path) -> bool:
    """Whether a source may want this file for a title, a project or the parts of a message."""
    return (
        bool(_supporting_files.match(path.name))
        or path.match("storage/message/*/*.json")
        or path.match("storage/part/*/*.json")
    )


def _is_skipped(parent: str, name: str) -> bool:
    if parent == _COPILOT_FOLDER:
        return name != "transcripts"
    # OpenCode's messages and parts are read through their session's file.
    return name in _SKIPPED_FOLDERS or (parent == "storage" and name in ("message", "part", "session_diff"))


def _is_wanted(folder: Path, name: str) -> bool:
    lowered = name.lower()
    if lowered.endswith(".txt"):
        return "agent-transcripts" in folder.parts
    if (
        not _possible_transcripts.match(lowered)
        or folder.name == _COPILOT_FOLDER
        or _secrets_and_settings.match(lowered)
        or _sidecars_and_copies.match(lowered)
    ):
        return False
    if name == "state.vscdb":
        return folder.parent.name != "workspaceStorage"
    return not is_superseded(folder, name)


def is_superseded(folder: Path, name: str) -> bool:
    """Whether a better copy of the same conversation lies beside this file."""
    if name.endswith(".zst"):
        better = [name.removesuffix(".zst")]
    elif name in ("ui_messages.json", "claude_messages.json"):
        better = ["api_conversation_history.json", *({"claude_messages.json"} - {name})]
    elif name.endswith(".json") and folder.name in ("chats", "chatSessions", "emptyWindowChatSessions"):
        better = [f"{name}l"]
    elif folder.name == "transcripts" and folder.parent.name == _COPILOT_FOLDER:
        better = [f"../../chatSessions/{twin}" for twin in (name, name.removesuffix("l"))]
    elif folder.name == "cli" and name.endswith(".json"):
        better = [f"{name}l"]
    elif name.startswith("context") and name.endswith(".jsonl"):
        better = ["wire.jsonl"]
    elif name in _TRANSCRIPTS_BESIDE:
        better = _TRANSCRIPTS_BESIDE[name]
    elif folder.name == "events" and name.startswith("event-"):
        better = ["../base_state.json"]
    elif name == f"{folder.name}.json":
        better = [f"{folder.name}.messages.json"]
    else:
        return False
    return any(os.path.exists(folder / other) for other in better)  # noqa: PTH110
