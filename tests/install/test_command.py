import json
import subprocess
import sys
import tomllib

import pytest
import typer
import yaml
from typer.testing import CliRunner

from session_recall.cli.install import install
from session_recall.install import dialogue, proof
from session_recall.install.clients import all_clients, client_named
from session_recall.install.errors import InstallError
from session_recall.install.proof import Proof, prove

app = typer.Typer()
app.command()(install)


def run(*arguments, answer=None):
    return CliRunner().invoke(app, arguments, input=answer)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def no_server(monkeypatch):
    """For tests of the files alone: starting the server takes seconds."""
    monkeypatch.setattr(proof, "prove", lambda entry: Proof(0, is_indexing=False))


@pytest.mark.parametrize(
    ("name", "load", "skills"),
    [
        ("claude-code", json.loads, ".claude/skills"),
        ("codex", tomllib.loads, ".agents/skills"),
        ("hermes", yaml.safe_load, ".hermes/skills/memory"),
    ],
)
def test_the_written_entry_starts_the_real_server(home, name, load, skills):
    (home / ".hermes").mkdir()
    result = run(name, "--yes")
    assert result.exception is None
    assert "The server starts and answers" in result.output
    client = client_named(name)
    assert load(client.settings.read_text())[client.section]["session-recall"]["args"] == ["serve"]
    assert "name: session-recall" in (home / skills / "session-recall/SKILL.md").read_text("utf-8")


def test_an_entry_that_the_server_rejects_is_reported_with_its_message():
    client = client_named("cursor")
    client.settings.parent.mkdir()
    client.settings.write_text('{"mcpServers": {"session-recall": {"args": ["serve", "--no-such-flag"]}}}')
    error = run("cursor", "--yes").exception
    assert isinstance(error, InstallError)
    assert "no-such-flag" in str(error)


def test_a_required_server_that_fails_comes_with_the_way_to_get_codex_back():
    client = client_named("codex")
    client.settings.parent.mkdir()
    client.settings.write_text('[mcp_servers.session-recall]\nargs = ["serve", "--no-such-flag"]\n')
    result = run("codex", "--yes")
    assert isinstance(result.exception, InstallError)
    assert "set `required = false`" in result.output


def test_a_silent_server_is_given_up_on():
    with pytest.raises(InstallError, match=r"no answer in 0\.3 seconds"):
        prove({"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}, timeout=0.3)


def test_a_missing_command_is_reported(tmp_path):
    with pytest.raises(InstallError, match="does not work"):
        prove({"command": str(tmp_path / "gone"), "args": []})


@pytest.mark.parametrize("name", all_clients())
def test_a_second_install_changes_nothing(no_server, home, name):
    assert run(name, answer="y\n").exception is None
    before = files_in(home)
    assert "Already installed" in run(name).output
    assert files_in(home) == before


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_the_change_is_shown_and_needs_a_yes(home, answer):
    result = run("zed", answer=answer)
    assert '+  "context_servers": {' in result.output
    assert "Nothing was changed" in str(result.exception)
    assert files_in(home) == {}


def test_what_the_client_saves_during_the_question_is_kept(no_server, home, monkeypatch):
    file = home / ".claude.json"
    file.write_text("{}")
    monkeypatch.setattr(dialogue.typer, "confirm", lambda question: file.write_text('{"startups": 2}'))
    assert run("claude-code").exception is None
    assert json.loads(file.read_text()).keys() == {"startups", "mcpServers"}


def test_print_writes_only_the_snippet(home):
    result = run("vscode", "--print")
    assert json.loads(result.stdout)["servers"]["session-recall"]["type"] == "stdio"
    assert files_in(home) == {}


def test_a_broken_file_is_left_alone_and_the_snippet_printed(home):
    (home / ".claude.json").write_text("{broken")
    result = run("claude-code", "--yes")
    assert "left alone: line 1" in str(result.exception)
    assert "session-recall" in json.loads(result.stdout)["mcpServers"]
    assert files_in(home) == {home / ".claude.json": b"{broken"}


def test_a_shared_skill_goes_with_its_last_client(no_server, home):
    skill = home / ".agents/skills/session-recall"
    run("codex", "--yes")
    run("zed", "--yes")
    run("codex", "--remove", "--yes")
    run("zed", "--remove", "--print")
    assert (skill / "SKILL.md").is_file()
    run("zed", "--remove", "--yes")
    assert not skill.exists()
    assert "Not installed" in run("zed", "--remove").output


@pytest.mark.parametrize("flags", [(), ("--remove",)])
def test_edits_to_the_skill_are_backed_up(no_server, home, flags):
    run("claude-code", "--yes")
    skill = home / ".claude/skills/session-recall"
    (skill / "SKILL.md").write_text("my own words")
    run("claude-code", "--yes", *flags)
    assert [backup.read_text() for backup in skill.glob("*.bak")] == ["my own words"]


def test_another_settings_file_can_be_named(no_server, home, tmp_path):
    run("claude-code", "--yes", "--settings", str(tmp_path / ".mcp.json"))
    assert "session-recall" in json.loads((tmp_path / ".mcp.json").read_text())["mcpServers"]
    assert not (home / ".claude.json").exists()


def test_the_clients_on_the_machine_are_listed_with_their_state(no_server, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run("codex", "--yes")
    (home / ".cursor").mkdir()
    (home / ".claude.json").write_text("{broken")
    rows = [" ".join(line[:31].split()) for line in run().output.splitlines()]
    assert rows[:3] == ["claude-code unreadable", "cursor not installed", "codex installed"]
    assert rows[3].startswith("Not found")


def test_the_command_adds_no_heavy_import_to_start_up():
    script = "import sys, session_recall.cli.install; print({'mcp', 'tomlkit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_copy_of_a_file_in_a_repository_is_kept_outside_it(tmp_path, no_server):
    (tmp_path / "shop/.git").mkdir(parents=True)
    (settings := tmp_path / "shop/.mcp.json").write_text(old := '{"mcpServers": {"a": {"command": "a"}}}')
    assert run("claude-code", "--settings", str(settings), "--yes").exception is None
    assert list(files_in(tmp_path / "shop")) == [settings]
    assert list(files_in(tmp_path / "data/backups").values()) == [old.encode()]


def test_the_check_erases_nothing_and_a_variable_that_would_is_named(home, monkeypatch):
    (transcript := home / "chat.jsonl").write_text(
        '{"id": "a", "messages": [{"role": "user", "content": "Hi."}]}\n'
    )
    (home / "other.jsonl").write_text(transcript.read_text().replace('"a"', '"b"').replace("Hi", "Bye"))
    monkeypatch.setenv("SESSION_RECALL_PATHS", str(home))
    monkeypatch.setenv("SESSION_RECALL_KEEP_DELETED", "false")
    assert "Sessions searched: 2" in run("cursor", "--yes").output
    monkeypatch.delenv("SESSION_RECALL_KEEP_DELETED")
    transcript.unlink()
    said = run("cursor", "--yes").output
    assert "Sessions searched: 2" in said and "SESSION_RECALL_KEEP_DELETED=false, which overrides" in said
