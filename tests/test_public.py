"""The public names, commands and settings are all documented, and the manual's examples work."""

import re
import shlex
import tomllib
from datetime import datetime
from pathlib import Path

import pytest
import typer

import session_recall
from cli_kit import archived, cli, data_folder
from session_recall import config
from session_recall.cli.app import application
from session_recall.services.demo_history import sessions

DOCS = Path(__file__).parents[1] / "docs"
COMMANDS = typer.main.get_command(application()).commands


def page(name):
    return (DOCS / name).read_text("utf-8")


def examples(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)
    assert found
    return found


def mentions(text, name):
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    archived(tmp_path, *sessions(datetime.now()))


def test_the_public_names_are_the_list_in_the_manual():
    table = page("library.md").partition("## Public names")[2]
    documented = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    assert sorted(documented) == sorted(session_recall.__all__)
    assert [getattr(session_recall, name).__name__ for name in documented] == documented


def test_every_method_of_recall_is_in_the_manual():
    methods = [name for name in vars(session_recall.Recall) if not name.startswith("_")]
    assert [name for name in methods if f"`{name}(" not in page("library.md")] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help_and_is_in_the_manual(name):
    command, manual = COMMANDS[name], page("cli.md")
    assert command.help and cli(name, "--help").code == 0
    assert f"| `{name}" in manual
    for parameter in command.params:
        assert parameter.help, parameter.name
        flags = [flag for flag in parameter.opts if flag.startswith("--")]
        assert not flags or mentions(manual, flags[0]), flags


def test_every_setting_and_variable_is_in_the_manual():
    manual = page("settings.md") + page("summaries.md")
    names = [name.rpartition(".")[2] for name in config._names(config.Config) if name != "home"]
    assert [name for name in (*names, *config._ENVIRONMENT) if not mentions(manual, name)] == []


@pytest.mark.parametrize("example", examples("library.md", "python"), ids=lambda text: text.splitlines()[0])
def test_library_examples_print_what_they_say(history, capsys, example):
    exec(example, {"__name__": "__main__"})
    assert capsys.readouterr().out.splitlines() == re.findall(r"# prints: (.*)", example)


def test_command_examples_run(history):
    for line in "".join(examples("cli.md", "sh")).splitlines():
        program, *words = shlex.split(line, comments=True)
        assert (program, cli(*words, typed="y\n").code) == ("session-recall", 0), line


def test_the_settings_example_loads():
    data_folder().mkdir()
    (data_folder() / "config.yaml").write_text(examples("settings.md", "yaml")[0], "utf-8")
    assert session_recall.Config.load().exclude.projects == ("~/clients", "diary")


def test_the_wheel_has_every_folder_of_the_source():
    root = Path(__file__).parents[1]
    listed = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    folders = {file.parent.relative_to(root / "server") for file in (root / "server").rglob("*.py")}
    assert {".".join(folder.parts) for folder in folders} - set(listed) == set()
