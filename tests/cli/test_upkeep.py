import os
import stat

import pytest

from cli_kit import MAY_2025, archived, chat, cli, data_folder, session_ids, write_history
from session_recall import Recall, RecallError

YEAR = 365 * 86_400
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def history(tmp_path):
    return archived(
        tmp_path,
        chat("old", "a heron by the pond", "noted", at=MAY_2025 - YEAR, project="/code/pond"),
        chat("new", "a walrus on the ice, морж", "noted", title="Arctic", project="/code/ice"),
    )


def test_a_sync_names_each_file_left_out_and_succeeds(tmp_path):
    good = write_history(tmp_path / "good.jsonl", chat("one", "a walrus"))
    (tmp_path / "notes.json").write_text('{"shopping": []}')
    ran = cli("add", good, tmp_path / "notes.json", tmp_path / "gone.zip")
    assert ran.code == 0
    assert "gone.zip: no such file" in ran.out and "notes.json: " in ran.out
    assert "holds 1 message in 1 session" in ran.out and "stay searchable" in ran.err
    again = cli("sync", "--json")
    assert (again.json["messages_added"], again.json["sessions"], again.err) == (0, 1, "")


def test_adding_nothing_readable_fails(tmp_path):
    ran = cli("add", tmp_path / "gone.zip")
    assert (ran.code, ran.out) == (1, "") and "gone.zip: no such file" in ran.err


def test_vectors_follow_a_sync_unless_declined(history, monkeypatch):
    embedded = []

    async def embed(recall, progress):
        embedded.append((await recall.status()).sessions)

    monkeypatch.setattr(Recall, "embed", embed)
    cli("sync", "--no-vectors")
    assert embedded == []
    cli("sync")
    assert embedded == [2]


def test_status_and_reindex(history):
    assert cli("status", "--json").json["sessions"] == 2
    assert str(history) in cli("status").out
    history.unlink()
    assert "4 messages in 2 sessions" in cli("reindex").out
    assert cli("search", "walrus", "--json").json["count"] == 1


def test_a_bad_setting_names_its_file(history):
    (data_folder() / "config.yaml").write_text("redact: perhaps")
    ran = cli("status")
    assert ran.code == 1 and f"{data_folder() / 'config.yaml'}: redact: " in ran.err


def test_forget_refuses_with_no_terminal(history):
    ran = cli("forget", "new")
    assert ran.code == 1 and "Arctic" in ran.out and "--yes" in ran.err
    assert cli("forget", "new", "--json", typed="y\n").json["success"] is False
    assert session_ids() == {"old", "new"}


@pytest.mark.parametrize(
    ("typed", "left"),
    [("y\n", {"old"}), ("n\n", {"old", "new"}), ("\n", {"old", "new"}), ("", {"old", "new"})],
)
def test_forget_asks_first(history, typed, left):
    ran = cli("forget", "new", typed=typed)
    assert "Erase 2 messages in 1 session for good?" in ran.err
    assert (session_ids(), ran.code) == (left, len(left) - 1)


@pytest.mark.parametrize("words", [("old",), ("--project", "pond"), ("--before", "2025-01-01")])
def test_forget_by_session_project_or_date(history, words):
    assert "Would erase 2 messages" in cli("forget", *words, "--dry-run").out
    assert session_ids() == {"old", "new"}
    assert cli("forget", *words, "--yes", "--json").json["messages"] == 2
    assert session_ids() == {"new"}


@pytest.mark.parametrize("words", [(), ("--project", "", "--before", "2030-01-01"), ("", "--project", "ice")])
def test_a_blank_never_widens_what_is_forgotten(history, words):
    assert cli("forget", *words, "--yes").code == 1
    assert session_ids() == {"old", "new"}


def test_forget_mentions_the_branches_it_keeps(tmp_path):
    branch = chat("twig", "a heron", "noted", "and an egret", parent_id="trunk", relation="branch")
    archived(tmp_path, chat("trunk", "a heron", "noted"), branch)
    assert "twig" in cli("forget", "trunk", "--yes").out.partition("branches are kept")[2]
    assert session_ids() == {"twig"}


def test_an_export_fills_another_archive(history, tmp_path, monkeypatch):
    file = tmp_path / "out.jsonl"
    assert cli("export", "--output", file).code == 0
    assert file.read_text("utf-8") == cli("export").out
    monkeypatch.setenv("SESSION_RECALL_HOME", str(tmp_path / "elsewhere"))
    assert cli("add", file, "--json").json["messages"] == 4
    assert cli("export").out == file.read_text("utf-8")


def test_markdown_export_by_name_or_by_filter(history, tmp_path):
    cli("export", "new", "-o", tmp_path / "chat.md")
    text = (tmp_path / "chat.md").read_text("utf-8")
    assert text.startswith("# Arctic") and "heron" not in text
    assert cli("export", "--format", "markdown", "--project", "ice").out == text


@posix_only
def test_an_export_is_private_even_over_a_public_file_behind_a_link(history, tmp_path):
    file, link = tmp_path / "out.jsonl", tmp_path / "link.jsonl"
    file.touch(0o644)
    link.symlink_to(file)
    cli("export", "-o", link)
    assert link.is_symlink() and "walrus" in file.read_text("utf-8")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("words", [("nowhere",), ("--project", "nowhere"), ("new", "--project", "ice"), ()])
def test_a_failed_export_leaves_the_old_file(history, tmp_path, monkeypatch, words):
    async def breaks_midway(*arguments, **filters):
        yield "half"
        raise RecallError("the archive went away")

    if not words:
        monkeypatch.setattr(Recall, "export", breaks_midway)
    file = tmp_path / "exports" / "out.jsonl"
    file.parent.mkdir()
    file.write_text("precious")
    assert cli("export", *words, "-o", file).code == 1
    assert (file.read_text(), list(file.parent.iterdir())) == ("precious", [file])


def test_an_export_cannot_replace_the_archive(history):
    assert cli("export", "-o", cli("status", "--json").json["archive"]).code == 1
    assert session_ids() == {"old", "new"}


def test_an_exclusion_that_matches_nothing_is_pointed_out(history, tmp_path):
    settings = "exclude: {projects: [pond, icy], sources: [Claude Code, claude_code, kodex]}"
    (data_folder() / "config.yaml").write_text(settings)
    write_history(history, chat("later", "a puffin", agent="claude-code"))
    ran = cli("sync")
    idle = ["exclude.projects: icy", "exclude.sources: kodex"]
    assert ran.err.splitlines() == [f"{each} matches no session; check its spelling." for each in idle]
    assert cli("status", "--json").json["idle_exclusions"] == idle
    assert idle[0] in cli("status").out
    assert b"puffin" not in b"".join(file.read_bytes() for file in data_folder().glob("archive.db*"))
