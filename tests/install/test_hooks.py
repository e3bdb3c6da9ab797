import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from cli_kit import archived, chat, cli
from hook_kit import GATEWAY
from session_recall.install import proof
from session_recall.install.clients import client_named
from session_recall.install.entry import wanted_entry
from session_recall.install.hooks import snippet

THEIRS = """{
    "model": "large",
    "hooks": {
        "SessionStart": [
            {"matcher": "startup", "hooks": [{"type": "command", "command": "echo hello"}]}
        ],
        "Stop": [{"hooks": [{"type": "command", "command": "session-recall sync"}]}]
    }
}
"""


@pytest.fixture(autouse=True)
def no_server(monkeypatch):
    monkeypatch.setattr(proof, "prove", lambda entry: proof.Proof(0, is_indexing=False))


def hook_file(name, text=None):
    file = client_named(name).hooks.path
    if text is not None:
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
    return file


def install(*words):
    ran = cli("install", *words, "--yes")
    assert ran.code == 0, ran.err
    return ran.out


@pytest.mark.parametrize(
    ("name", "path", "events", "timeout"),
    [
        ("claude-code", ".claude/settings.json", ["SessionStart", "UserPromptSubmit"], 10),
        ("codex", ".codex/hooks.json", ["SessionStart", "UserPromptSubmit"], 10),
        ("gemini", ".gemini/settings.json", ["SessionStart", "BeforeAgent"], 10_000),
    ],
)
def test_the_written_hook_recalls_without_the_shells_variables(tmp_path, home, name, path, events, timeout):
    archived(tmp_path, chat("ports", "Go.", "We moved the walrus gateway to 7431.", project=GATEWAY))
    install(name, "--hooks")
    hooks = json.loads((home / path).read_text())["hooks"]
    assert list(hooks) == events
    [[hook]] = [group["hooks"] for group in hooks[events[1]]]
    assert hook["timeout"] == timeout
    event = {"session_id": "live", "cwd": GATEWAY, "prompt": "Where did we move the walrus gateway?"}
    printed = subprocess.check_output(
        hook["command"] + " --deadline 100",
        shell=True,
        input=json.dumps(event).encode(),
        env={name: value for name, value in os.environ.items() if not name.startswith("SESSION_RECALL")},
    )
    assert b"7431" in printed
    assert "session-recall" in client_named(name).settings.read_text()


@pytest.mark.parametrize("name", ["Ann Lee", "O'Neil", "R&D(2)"])
def test_a_windows_hook_runs_from_an_odd_folder_and_starts_with_no_quote(tmp_path, monkeypatch, name):
    """The shell is cmd on Windows, and elsewhere one like Git Bash."""
    monkeypatch.setattr("session_recall.install.hooks.sys", SimpleNamespace(platform="win32"))
    client, folder = client_named("cursor"), tmp_path / name
    folder.mkdir()
    command = shutil.copy(wanted_entry(client, {})["command"], folder)
    entry = {"command": command, "args": [], "env": {"SESSION_RECALL_HOME": str(folder)}}
    [hook] = json.loads(snippet(client, entry))["hooks"]["sessionStart"]
    assert not hook["command"].startswith('"')
    subprocess.run(hook["command"], shell=True, input=b"{}", check=True)
    assert (folder / "hooks" / "session-start.cursor.json").exists()


def test_cursor_gets_only_the_briefing():
    install("cursor", "--hooks")
    written = json.loads(hook_file("cursor").read_text())
    assert written["version"] == 1 and list(written["hooks"]) == ["sessionStart"]
    assert " hook session-start --client cursor" in written["hooks"]["sessionStart"][0]["command"]


def test_nothing_sets_them_up_unasked_and_codex_users_are_told_to_trust_them():
    assert "trust" not in install("codex") and not hook_file("codex").exists()
    assert "/hooks" in install("codex", "--hooks")


@pytest.mark.parametrize("removal", [["--remove"], ["--hooks", "--remove"]])
def test_other_hooks_stay_and_removal_restores_the_file(removal):
    file = hook_file("claude-code", THEIRS)
    install("claude-code", "--hooks")
    assert len(json.loads(file.read_text())["hooks"]["SessionStart"]) == 2
    assert [backup.read_text() for backup in file.parent.glob("*.bak")] == [THEIRS]
    assert "Already installed" in install("claude-code", "--hooks")
    install("claude-code", *removal)
    assert file.read_text() == THEIRS
    assert ("session-recall" in client_named("claude-code").settings.read_text()) == ("--hooks" in removal)


def test_comments_among_the_hooks_stay():
    text = THEIRS.replace('"echo hello"}]}', '"echo hello"}]} // greets')
    file = hook_file("gemini", text)
    install("gemini", "--hooks")
    install("gemini", "--hooks", "--remove")
    assert file.read_text().startswith(text.removesuffix("\n}\n"))


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "hooks": {\n    "SessionStart": [\n      // {"hooks": []} is off\n    ]\n  }\n}\n',
        '{\n  "hooks": {\n    /* "SessionStart": [] is off */\n  }\n}\n',
    ],
)
def test_a_comment_that_is_all_there_is_stays(text):
    file = hook_file("gemini", text)
    install("gemini", "--hooks")
    assert "is off" in file.read_text() and "hook session-start" in file.read_text()
    install("gemini", "--hooks", "--remove")
    assert file.read_text().startswith(text.removesuffix("\n}\n"))


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"disableAllHooks": True}, "No hook will run"),
        ({"enabledPlugins": {"session-recall@session-recall": True}}, "will run twice"),
        ({"disableAllHooks": False, "enabledPlugins": {"session-recall@a": False, "lint@a": True}}, None),
    ],
)
def test_it_warns_of_hooks_that_will_not_run_or_will_run_twice(settings, warning):
    hook_file("claude-code", json.dumps(settings))
    said = install("claude-code", "--hooks")
    assert warning in said if warning else "will run" not in said


def test_a_moved_command_is_mended_in_place_and_keeps_its_deadline():
    old = {"type": "command", "command": "'/old place/session-recall' hook prompt --deadline 5"}
    neighbour = {"type": "command", "command": "lint"}
    file = hook_file("codex", json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [old, neighbour]}]}}))
    install("codex", "--hooks")
    [group] = json.loads(file.read_text())["hooks"]["UserPromptSubmit"]
    command = group["hooks"][0]["command"]
    assert "old place" not in command and command.endswith("--deadline 5")
    install("codex", "--remove")
    assert json.loads(file.read_text()) == {"hooks": {"UserPromptSubmit": [{"hooks": [neighbour]}]}}


def test_installing_again_mends_the_hooks_that_are_there_and_adds_none():
    old = {"type": "command", "command": "'/a&b/session-recall' hook prompt"}
    file = hook_file("codex", json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [old]}]}}))
    install("codex")
    assert "a&b" not in file.read_text() and list(json.loads(file.read_text())["hooks"]) == [
        "UserPromptSubmit"
    ]


@pytest.mark.parametrize(
    "line", ["nice session-recall hook prompt", "session-recall hook prompt --project shop"]
)
def test_installing_again_undoes_no_edit_to_a_hook(line):
    text = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": line}]}]}})
    file = hook_file("codex", text)
    install("codex")
    assert file.read_text() == text


def test_a_line_of_the_users_that_also_calls_a_hook_stays():
    own = [{"hooks": [{"type": "command", "command": "git fetch -q; session-recall hook session-start"}]}]
    file = hook_file("claude-code", json.dumps({"hooks": {"SessionStart": own}}))
    assert "Your own SessionStart command" in install("claude-code", "--hooks")
    hooks = json.loads(file.read_text())["hooks"]
    assert (hooks["SessionStart"], len(hooks["UserPromptSubmit"])) == (own, 1)
    assert "Your own SessionStart command" in install("claude-code", "--remove")
    assert json.loads(file.read_text()) == {"hooks": {"SessionStart": own}}


def test_a_hook_gets_the_variables_that_the_client_would_fill_in(monkeypatch):
    monkeypatch.delenv("SESSION_RECALL_HOME")
    monkeypatch.setenv("PLACE", "/srv")
    entry = {"env": {"SESSION_RECALL_HOME": "${PLACE}/archive"}}
    client_named("claude-code").settings.write_text(json.dumps({"mcpServers": {"session-recall": entry}}))
    install("claude-code", "--hooks")
    assert hook_file("claude-code").read_text().count("SESSION_RECALL_HOME=/srv/archive") == 2


def test_the_hooks_are_limited_as_the_server_is_and_get_no_key():
    entry = {"args": ["serve", "--project", "shop", "--source=codex"], "env": {"SESSION_RECALL_API_KEY": "k"}}
    client_named("claude-code").settings.write_text(json.dumps({"mcpServers": {"session-recall": entry}}))
    install("claude-code", "--hooks")
    written = hook_file("claude-code").read_text()
    assert written.count("--project shop --source=codex") == 2 and "API_KEY" not in written


@pytest.mark.parametrize("text", ["{", '{"hooks": []}', '{"hooks": {"SessionStart": {}}}'])
def test_a_file_that_is_not_understood_stops_the_whole_change(text):
    file = hook_file("claude-code", text)
    ran = cli("install", "claude-code", "--hooks", "--yes")
    assert (
        ran.code == 1
        and f"{file} was left alone" in ran.err
        and "SessionStart" in json.loads(ran.out)["hooks"]
    )
    assert file.read_text() == text and not client_named("claude-code").settings.exists()


def test_a_client_without_hooks_is_refused():
    assert "--hooks is for" in cli("install", "zed", "--hooks", "--yes").err


def test_the_plugin_has_the_hooks_that_install_writes_and_the_packages_version():
    root = Path(__file__).parents[2]
    plugin = json.loads((root / ".claude-plugin" / "plugin.json").read_text())
    assert f'\nversion = "{plugin["version"]}"' in (root / "pyproject.toml").read_text()
    assert (root / plugin["skills"] / "session-recall" / "SKILL.md").is_file()
    for event, [group] in json.loads(cli("install", "claude-code", "--hooks", "--print").out)[
        "hooks"
    ].items():
        words = group["hooks"][0]["command"].partition(" hook ")[2].partition(" --env")[0]
        assert plugin["hooks"][event][0]["hooks"][0]["command"].endswith(f" hook {words}")
