import pytest

from session_recall.sources import SOURCES
from source_fixtures import EXCHANGES, WRITERS, execute, read, said, write_database


def test_a_renamed_database_is_known_by_its_own_table(home):
    path = WRITERS["kilo"](home, EXCHANGES).rename(home / "backup.db")
    execute(path, "CREATE TABLE kilo_board(id)")
    (session,) = read(path)
    assert (session.agent, session.resume) == ("kilo", "cd /w/shop && kilo --session ses_1")


def test_its_variable_moves_it_and_not_opencode(home, monkeypatch):
    path = WRITERS["kilo"](home, EXCHANGES).rename(home / "work.db")
    monkeypatch.setenv("KILO_DB", str(path))
    found = [(name, file) for name, s in SOURCES.items() for root in s.roots() for file in s.find(root)]
    assert found == [("kilo", path)]


@pytest.mark.parametrize("name", ["kilo", "opencode"])
def test_a_note_of_the_chosen_model_in_the_later_table_does_not_hide_the_turns(name, home):
    path = WRITERS[name](home, EXCHANGES[:1])
    table = "session_message(id, session_id, type, seq, time_created, time_updated, data)"
    write_database(path, {table: [("s", "ses_1", "model-switched", 1, 1, 1, {})]})
    assert said(read(path)[0]) == list(EXCHANGES[0])
