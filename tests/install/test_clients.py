from types import SimpleNamespace

import pytest

from session_recall.install import clients
from session_recall.install.clients import client_named
from session_recall.install.entry import cautions, wanted_entry
from session_recall.install.errors import InstallError


@pytest.fixture
def on_platform(monkeypatch):
    return lambda name: monkeypatch.setattr(clients, "sys", SimpleNamespace(platform=name))


@pytest.mark.parametrize(
    ("platform", "name", "file"),
    [
        ("darwin", "claude-desktop", "Library/Application Support/Claude/claude_desktop_config.json"),
        ("win32", "claude-desktop", "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("linux", "claude-desktop", ".config/Claude/claude_desktop_config.json"),
        ("darwin", "vscode", "Library/Application Support/Code/User/mcp.json"),
        ("win32", "VS Code", "AppData/Roaming/Code/User/mcp.json"),
        ("linux", "vscode", ".config/Code/User/mcp.json"),
        ("darwin", "zed", ".config/zed/settings.json"),
        ("win32", "zed", "AppData/Roaming/Zed/settings.json"),
        ("win32", "hermes", "AppData/Local/hermes/config.yaml"),
        ("linux", "hermes", ".hermes/config.yaml"),
        ("linux", "Claude_Code", ".claude.json"),
    ],
)
def test_settings_are_found_on_each_platform(on_platform, home, platform, name, file):
    on_platform(platform)
    assert client_named(name).settings == home / file


@pytest.mark.parametrize(
    ("variable", "name", "file"),
    [
        ("CLAUDE_CONFIG_DIR", "claude-code", ".claude.json"),
        ("CODEX_HOME", "codex", "config.toml"),
        ("GEMINI_CLI_HOME", "gemini", ".gemini/settings.json"),
        ("HERMES_HOME", "hermes", "config.yaml"),
        ("XDG_CONFIG_HOME", "zed", "zed/settings.json"),
    ],
)
def test_a_moved_home_is_followed_and_handed_to_the_server(
    on_platform, home, monkeypatch, variable, name, file
):
    on_platform("linux")
    monkeypatch.chdir(home)
    monkeypatch.setenv(variable, "moved")
    client = client_named(name)
    assert client.settings == home / "moved" / file
    assert wanted_entry(client, {})["env"][variable] == str(home / "moved")


def test_the_packaged_claude_desktop_gets_the_file_that_it_reads(on_platform, home):
    on_platform("win32")
    folder = home / "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"
    folder.mkdir(parents=True)
    assert client_named("claude-desktop").settings.parent == folder


def test_the_active_hermes_profile_is_the_one_edited(home):
    profile = home / ".hermes/profiles/work"
    profile.mkdir(parents=True)
    (home / ".hermes/active_profile").write_text("work\n")
    client = client_named("hermes")
    assert client.settings == profile / "config.yaml"
    assert wanted_entry(client, {})["env"]["HERMES_HOME"] == str(profile)


@pytest.mark.parametrize(
    ("name", "chosen", "budget"),
    [
        ("vscode", "", "7500"),
        ("codex", "", "9500"),
        ("zed", "", None),
        ("vscode", "4000", "4000"),
        ("codex", "50000", "9500"),
    ],
)
def test_replies_are_kept_under_what_the_client_cuts(monkeypatch, name, chosen, budget):
    monkeypatch.setenv("SESSION_RECALL_MAX_CHARS", chosen)
    assert wanted_entry(client_named(name), {})["env"].get("SESSION_RECALL_MAX_CHARS") == budget


def test_a_key_in_the_environment_is_not_copied(monkeypatch):
    monkeypatch.setenv("SESSION_RECALL_API_KEY", "not-for-settings")
    client = client_named("zed")
    entry = wanted_entry(client, {})
    assert "not-for-settings" not in str(entry)
    assert "config.yaml" in cautions(client, entry)[0]


def test_an_unknown_client_is_answered_with_the_known_ones():
    with pytest.raises(InstallError, match="claude-desktop, claude-code"):
        client_named("claude")
