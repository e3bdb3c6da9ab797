from session_recall.sources import SOURCES, Reading
from source_fixtures import START, execute, following, read, said
from writers.crush import PROJECTS, database, part, row


def test_a_data_folder_outside_its_project_is_found_and_knows_the_project(home):
    path = database(home, [], "elsewhere")
    assert SOURCES["crush"].roots() == [path.parent]
    assert read(path)[0].project == str(home / "shop")


def test_a_database_that_is_not_listed_belongs_to_the_folder_above(home):
    path = database(home, [], "other/.crush")
    (home / PROJECTS).unlink()
    assert read(path)[0].project == str(home / "other")


def test_compaction_gives_a_summary_and_the_prompt_once(home):
    again = "The previous session was interrupted because it got too long, and so on: `deploy`"
    rows = [
        row("user", part("text", text="deploy")),
        row("assistant", part("text", text="So far."), is_summary=True),
        row("user", part("text", text=again)),
    ]
    (session,) = read(database(home, rows))
    assert [(m.kind, m.text) for m in session.messages] == [("turn", "deploy"), ("summary", "So far.")]


def test_a_reply_that_ends_within_the_same_second_is_read_again(home):
    path, first = database(home, [row("assistant", part("text", text="Half"))]), Reading()
    sessions = read(path, first)
    execute(path, "UPDATE messages SET parts = replace(parts, 'Half', 'Whole'), finished_at = ?", START)
    assert said(read(path, following(first, sessions))[0]) == ["Whole"]
