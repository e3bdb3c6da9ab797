import codecs
import json
import os
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from session_recall.install.clients import client_named
from session_recall.install.errors import SettingsError
from session_recall.install.json_syntax import JsonSyntax
from session_recall.install.settings import installed_entry, with_entry, without_entry

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")

ZED = """\
// Zed settings
{
\t"theme": "One Dark", // at night
\t"url": "https://example.com/*not a comment*/,}",
\t"context_servers": {
\t\t/* the tracker */
\t\t"tracker": {"command": "tracker", "args": ["a",],}, // café
\t},
}
"""
GEMINI = """\
{
    "mcpServers": {
        "tracker": {"command": "tracker"} // the last, with no comma
    },
    "ratio": 1.50
}
"""
CODEX = """\
model = "large"  # the default

[mcp_servers.tracker]
command = 'tracker'

# Trusted folders
[projects."/home/dev/shop"]
trust_level = "trusted"
"""
HERMES = """\
# Hermes
display: {compact: off, width: 010}
toolsets:
- web
mcp_servers:   # tools
    tracker:
        args:
        - "--quiet"

# Memory
memory:
  note: >
    folded
    text
"""
FILES = {"zed": ZED, "gemini": GEMINI, "codex": CODEX, "hermes": HERMES}


def client_with(name, content):
    client = client_named(name)
    client.settings.parent.mkdir(parents=True, exist_ok=True)
    client.settings.write_bytes(content if isinstance(content, bytes) else content.encode())
    return client


def text_of(client):
    return client.settings.read_bytes().decode()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_adding_then_removing_gives_back_the_same_bytes(name, mark, newline):
    original = mark + FILES[name].replace("\n", newline)
    client = client_with(name, original)

    backup = with_entry(client).apply()
    edited = text_of(client)
    assert backup.read_bytes() == original.encode()
    assert installed_entry(client)["args"] == ["serve"]
    assert edited.startswith(mark)
    assert edited.count("\n") == edited.count(newline)
    assert with_entry(client) is None

    without_entry(client).apply()
    assert text_of(client) == original
    assert without_entry(client) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("vscode", text) for text in ("", " \n", "{}", "// keep", "{ // keep\n}", '{"servers": null}')),
        ("vscode", '{"servers":{"a":{}},"inputs":[]}'),
        ("vscode", '{"servers": {/* keep */}}'),
        ("vscode", '{"servers": {"a": {}}, "servers": {"b": {}}}'),
        ("vscode", '{\r\n  "a": 1 // keep\r\n,"b": 2\n}'),
        *(("codex", text) for text in ("", "a = nan # keep", "[mcp_servers] # keep\n", "mcp_servers = {}\n")),
        ("codex", 'mcp_servers = { a = { command = "a" } } # keep\n'),
        ("codex", 'mcp_servers.a.command = "a" # keep\n'),
        ("codex", "[mcp_servers.a]\n[b] # keep\n[mcp_servers.c]\n"),
        *(("hermes", text) for text in ("", "# keep", "{}\n", "a: 1 # keep", "---\nmcp_servers:\nb: 1\n")),
        ("hermes", "mcp_servers: {}  # keep\nb: 2026-01-01\n"),
        ("hermes", "mcp_servers:  # keep\n#  example:\nb: 1\n"),
        ("hermes", "mcp_servers: {a: {command: a}}\n"),
        ("hermes", "base: &base {A: b} # keep\nmcp_servers:\n  a:\n    env: *base"),
    ],
)
def test_every_way_of_writing_the_section_is_understood(name, text):
    client = client_with(name, text)
    others = client.syntax.load(text).get(client.section) or {}

    with_entry(client).apply()
    servers = client.syntax.load(text_of(client))[client.section]
    assert Path(servers.pop("session-recall")["command"]).is_absolute()
    assert servers == others

    without_entry(client).apply()
    assert (client.syntax.load(text_of(client)).get(client.section) or {}) == others
    assert text_of(client).count("keep") == text.count("keep")


OLD_ENTRIES = {
    "vscode": """{"servers": {"session-recall": {
        "command": "/gone/session-recall", // keep
        "args": ["serve", "--source", "codex"], "timeout": 5,
        "env": {"MINE": "1", "SESSION_RECALL_MAX_CHARS": "3000"}},
        // about the next
        "next": {}}}""",
    "codex": """\
[mcp_servers."session-recall"]
command = "/gone/session-recall" # keep
args = ["serve", "--source", "codex"]
timeout = 5

[mcp_servers.session-recall.env]
MINE = "1"
SESSION_RECALL_MAX_CHARS = "3000"

# about the next
[mcp_servers.next]
""",
    "hermes": """\
mcp_servers:
  session-recall:
    command: /gone/session-recall # keep
    args: [serve, --source, codex]
    timeout: 5
    env: {MINE: "1", SESSION_RECALL_MAX_CHARS: "3000"}
  # about the next
  next: {}
""",
}


@pytest.mark.parametrize("name", OLD_ENTRIES)
def test_an_update_keeps_what_the_user_added_to_the_entry(name):
    client = client_with(name, OLD_ENTRIES[name])
    with_entry(client).apply()
    entry = installed_entry(client)
    assert Path(entry["command"]).is_file()
    assert (entry["args"], entry["timeout"]) == (["serve", "--source", "codex"], 5)
    assert (entry["env"]["MINE"], entry["env"]["SESSION_RECALL_MAX_CHARS"]) == ("1", "3000")
    assert entry["env"]["SESSION_RECALL_HOME"] == os.environ["SESSION_RECALL_HOME"]
    assert "keep" in text_of(client)

    without_entry(client).apply()
    assert client.syntax.load(text_of(client)) == {client.section: {"next": {}}}
    assert "about the next" in text_of(client)


def test_an_older_codex_entry_gains_the_keys_that_put_the_tool_in_the_first_request():
    client = client_with("codex", OLD_ENTRIES["codex"])
    with_entry(client).apply()
    entry = installed_entry(client)
    assert entry["required"] is True
    assert entry["omit_tools_from"] == ["deferred", "code_mode"]
    assert with_entry(client) is None


@pytest.mark.parametrize(
    ("name", "text", "key"),
    [
        ("codex", "[mcp_servers.session-recall]\nrequired = false\n", "required"),
        ("claude-code", '{"mcpServers": {"session-recall": {"alwaysLoad": false}}}', "alwaysLoad"),
    ],
)
def test_a_choice_not_to_wait_for_the_server_stays(name, text, key):
    client = client_with(name, text)
    with_entry(client).apply()
    assert installed_entry(client)[key] is False


@pytest.mark.parametrize(
    ("name", "load"), [("cursor", json.loads), ("codex", tomllib.loads), ("hermes", yaml.safe_load)]
)
def test_an_awkward_path_stays_text(name, load, tmp_path, monkeypatch):
    folder = str(tmp_path / "Zoë's 😀 data #1 {a}")
    monkeypatch.setenv("SESSION_RECALL_HOME", folder)
    client = client_with(name, "")
    with_entry(client).apply()
    assert load(text_of(client))[client.section]["session-recall"]["env"]["SESSION_RECALL_HOME"] == folder


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cursor", '{\n"a": 1\n"b": 2}', "line 3"),
        ("cursor", "{/* open", "not valid JSON"),
        ("cursor", "[]", "table of settings"),
        ("cursor", "[" * 100_000, "nested too deeply"),
        ("cursor", '{"mcpServers": []}', "mcpServers in it is not a table"),
        ("cursor", codecs.BOM_UTF16_LE + "{}".encode("utf-16-le"), "UTF-8"),
        ("cursor", '{"mcpServers": {"session-recall": {"url": "http://localhost/mcp"}}}', "URL"),
        ("claude-desktop", '{"a": 1,}', "trailing commas"),
        ("codex", "a = ", "not valid TOML"),
        ("hermes", "a: 1\nb: [", "line 2"),
        ("hermes", "all: &all\n  a: {}\nmcp_servers: *all\n", "safely"),
        ("hermes", "mcp_servers: {\n  a: {command: a}, # keep\n  }\n", "safely"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_file_that_cannot_be_edited_safely_is_refused_with_the_cause(name, content, cause):
    with pytest.raises(SettingsError, match=cause):
        with_entry(client_with(name, content))


def test_a_read_only_file_is_refused():
    client = client_with("cursor", "{}")
    client.settings.chmod(0o444)
    with pytest.raises(SettingsError, match="read-only"):
        with_entry(client)


@posix_only
def test_a_link_stays_a_link_and_the_mode_is_kept(tmp_path):
    client = client_with("cursor", "{}")
    (tmp_path / "dotfiles").mkdir()
    target = client.settings.rename(tmp_path / "dotfiles" / "mcp.json")
    target.chmod(0o640)
    client.settings.symlink_to(target)

    backup = with_entry(client).apply()

    assert client.settings.is_symlink()
    assert "session-recall" in json.loads(target.read_text())["mcpServers"]
    assert (target.stat().st_mode & 0o777, backup.stat().st_mode & 0o777) == (0o640, 0o600)
    assert list(target.parent.iterdir()) == [target]


def test_a_failed_write_leaves_the_file_whole(monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    client = client_with("zed", ZED)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        with_entry(client).apply()
    assert text_of(client) == ZED
    assert list(client.settings.parent.glob("*.tmp")) == []


def test_the_diff_hides_the_keys_of_neighbouring_servers():
    key = "gh" + "p_" + "a1B2c3D4e5F6" * 3
    client = client_with("cursor", json.dumps({"mcpServers": {"hub": {"env": {"PAT": key}}}}))
    diff = "\n".join(with_entry(client).diff())
    assert '"PAT"' in diff
    assert key not in diff


GAPS = st.lists(st.sampled_from([" ", "\n", "\n  ", "/*,}*/", '//"{\n']), max_size=2).map("".join)


@given(st.data(), st.lists(st.sampled_from("abc"), unique=True), st.booleans())
def test_json_comments_survive_wherever_they_stand(data, keys, has_trailing_comma):
    tokens = [token for key in keys for token in (f'"{key}"', ":", '"//"', ",")]
    tokens = ["{", *(tokens if has_trailing_comma else tokens[:-1]), "}"]
    text = "".join(
        token + ("" if token in (":", '"a"', '"b"', '"c"') else data.draw(GAPS)) for token in tokens
    )
    syntax, expected = JsonSyntax(), dict.fromkeys(keys, "//") | {"new": {"x": [1]}}

    edited = syntax.put(text, ("new",), {"x": [1]})
    for key in data.draw(st.permutations(list(expected))):
        assert syntax.load(edited) == expected
        edited = syntax.delete(edited, (key,))
        del expected[key]

    assert syntax.load(edited) == {}
    assert (edited.count("/*,}*/"), edited.count('//"{')) == (text.count("/*,}*/"), text.count('//"{'))
