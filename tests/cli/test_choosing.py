"""What `forget` and `export` act on: all that was asked for, and no more."""

import pytest

from archive_kit import Archive, Chat
from cli_kit import Terminal, cli, process, session_ids
from session_recall import RecallError

LATER = ("--before", "2100-01-01")


@pytest.fixture
def archive(home):
    Chat(home, "ice", "a walrus", project="/w/ice"), Chat(home, "pond", "a heron", project="/w/pond")
    archive = Archive()
    archive.sync()
    return archive


@pytest.mark.parametrize("name", ["project", "profile", "source", "before"])
@pytest.mark.parametrize("value", ["", " ", "none", "None", " null", "undefined", "\0", "all", "*", "/", "."])
def test_no_value_of_a_filter_widens_the_choice(archive, name, value):
    other = {"source": "claude-code"} if name == "before" else {"before": "2100-01-01"}
    filters = {name: value, **other}
    options = [word for each in filters.items() for word in (f"--{each[0]}", each[1])]
    assert "Erased" not in cli("forget", *options, "--yes").out
    assert cli("export", *options).out == ""
    uses = [lambda: archive.forget(**filters).sessions]
    if value:  # The library's export takes "" for "not given".
        uses.append(lambda: archive.export(**filters))
    for use in uses:
        try:
            assert not use()
        except RecallError as error:
            assert f"`{name}`" in str(error)
    assert session_ids() == {"ice", "pond"}


def test_the_command_refuses_none_as_a_project(archive):
    ran = process("forget", "--project", "none", *LATER)
    assert (ran.code, ran.out) == (1, "") and "--project needs a value, not 'none'" in ran.err


@pytest.mark.parametrize("session", ["none", "ice"])
def test_forget_drops_neither_a_session_nor_the_filters_beside_it(archive, session):
    with pytest.raises(RecallError):
        archive.forget(session, project="pond")


def test_a_blank_argument_that_widens_no_erasure_is_not_given(archive):
    assert archive.export(project="") == archive.export()
    assert archive.export(session_id="ice", project="pond") == archive.export(session_id="ice")
    archive.forget("ice", project="")
    assert session_ids() == {"pond"}
    archive.forget("", project="pond")
    assert session_ids() == set()


@pytest.mark.parametrize("command", [("forget", "--yes"), ("export",)])
def test_a_repeated_filter_is_refused(archive, command):
    ran = cli(*command, "--before", "2001-01-01", *LATER)
    assert (ran.code, ran.out) == (1, "") and "only once" in ran.err


def test_what_was_written_since_the_last_sync_is_exported_and_forgotten(archive, home):
    Chat(home, "floe", "a narwhal", project="/w/ice")
    assert "narwhal" not in cli("export", "--no-sync").out
    assert "narwhal" in process("export", "--project", "ice").out
    Chat(home, "berg", "a puffin", project="/w/ice")
    assert "in 3 sessions" in process("forget", "--project", "ice", "--yes").out
    assert session_ids() == {"pond"}


@pytest.mark.parametrize("command", [("forget", "--project", "ice", "--dry-run"), ("export",)])
def test_a_file_that_an_earlier_sync_could_not_read_is_named(archive, home, command):
    torn = Chat(home, "floe", "a narwhal", project="/w/ice")
    with torn.path.open("a") as file:
        file.write('{"type": "user", "mess\n')
    torn.say("and a seal")
    archive.sync()
    ran = cli(*command)
    assert ran.code == 0 and f"Not read in full: {torn.path}" in ran.err


def test_a_yes_covers_only_what_was_listed(archive, home, monkeypatch):
    def answer_slowly(terminal):
        Chat(home, "floe", "a narwhal", project="/w/ice")
        archive.sync()
        return "y\n"

    monkeypatch.setattr(Terminal, "readline", answer_slowly)
    ran = cli("forget", "--project", "ice", typed="")
    assert ran.code == 1 and "Nothing was erased" in ran.err
    assert session_ids() == {"ice", "pond", "floe"}
