"""What is particular to Kiro CLI."""

from session_recall.sources import Reading
from source_fixtures import EXCHANGES, ID, PROJECT, append, read, said
from writers.kiro import block, entry, kiro


def test_the_details_come_from_the_file_beside_the_log(home):
    (session,) = read(kiro(home, EXCHANGES))
    assert (session.id, session.title, session.project) == (ID, "Slow checkout", PROJECT)


def test_a_later_version_is_counted_and_read_as_far_as_it_can_be(home):
    path, reading = kiro(home, []), Reading()
    append(
        path,
        {**entry("Prompt", block("text", "hello"), block("novel", "?")), "version": "v2"},
        entry("Novel"),
    )
    (session,) = read(path, reading)
    assert said(session) == ["hello"]
    assert reading.unknown == {"version v2": 1, "block novel": 1, "Novel": 1}
