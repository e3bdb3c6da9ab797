"""A search for a file's name or an identifier quotes the edit that wrote it."""

import pytest

from archive_kit import Archive
from source_fixtures import START, iso
from work_kit import Work

CODE = "def load_kiln(cone):\n    return SCHEDULES[cone]"


@pytest.fixture
def archive(home):
    work = Work(home, "kiln", project="/w/studio").ask("Write the loader.")
    work.use("Write", "Created.", file_path="/w/studio/test_firing.py", content="See firing.py.")
    work.use("Write", "Created.", file_path="/w/studio/firing.py", content=CODE)
    work.answer("I added load_kiln to firing.py, and it looks up the schedule for a cone.")
    (archive := Archive()).sync()
    return archive


def has_code(archive, query, **arguments):
    return any(CODE in each.text for each in archive.search(query, **arguments).results[0].passages)


@pytest.mark.parametrize("query", ["firing.py", "load_kiln", "load_kiln function"])
def test_the_code_is_quoted_beside_what_was_said(archive, query):
    assert has_code(archive, query)


def test_not_for_a_whole_question_or_where_the_edit_is_left_out(archive):
    assert not has_code(archive, "what does load_kiln look up in the schedule for the loader")
    assert not has_code(archive, "load_kiln", after=iso(START + 5.5 * 60))
    assert not has_code(archive, "load_kiln", role_filter="user,assistant")
