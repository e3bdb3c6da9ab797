"""A short-lived command does not import what it has no use for."""

import json
import subprocess
import sys

from archive_kit import Archive, Chat
from hook_kit import GATEWAY

NAMING_IMPORTS = """
import os, sys
from session_recall.cli import main
os._exit = sys.exit
try:
    main()
finally:
    print(*sys.modules)
"""


def imported_by(*words, sent=""):
    """Return what the command printed, and the names of the modules that it loaded."""
    command = [sys.executable, "-c", NAMING_IMPORTS, *words]
    done = subprocess.run(command, input=sent, capture_output=True, text=True, check=True)
    printed, _, names = done.stdout.strip().rpartition("\n")
    return printed, set(names.split())


def test_a_search_without_a_settings_file_needs_neither_yaml_nor_locks_nor_an_event_loop(home):
    Chat(home, "bread", "How do I keep a starter?")
    Archive().sync()
    printed, modules = imported_by("search", "--json", "starter walrus")
    assert json.loads(printed)["retrieval"]["hint"]
    assert "numpy" in modules and not modules & {
        "yaml",
        "filelock",
        "mcp",
        "httpx",
        "rich",
        "typer",
        "asyncio",
    }


def test_a_briefing_needs_no_index(home):
    chat = Chat(home, "bread", "How do I keep a starter?", "Feed it twice a day.", project=GATEWAY)
    Archive().sync()
    event = json.dumps({"session_id": "new", "cwd": chat.project})
    printed, modules = imported_by("hook", "session-start", "--deadline", "60", sent=event)
    assert "Feed it twice a day." in printed
    assert "pydantic" in modules and not modules & {"numpy", "typer", "yaml", "filelock", "asyncio"}


def test_recalling_for_a_prompt_needs_neither_an_event_loop_nor_the_readers(home):
    chat = Chat(home, "bread", "How do I keep a starter?", "Feed it twice a day.", project=GATEWAY)
    Archive().sync()
    event = {"session_id": "new", "cwd": chat.project, "prompt": "How did we keep the starter last time?"}
    _, modules = imported_by("hook", "prompt", "--deadline", "60", sent=json.dumps(event))
    assert "session_recall.search.rank" in modules and not modules & {"asyncio", "session_recall.sources"}
