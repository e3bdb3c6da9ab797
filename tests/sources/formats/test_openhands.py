"""What is particular to OpenHands."""

from session_recall.sources import Reading
from source_fixtures import EXCHANGES, ID, PROJECT, read, said, write
from writers.openhands import event, openhands, user_event, write_event


def test_a_branch_withdraws_the_turns_that_it_leaves(home):
    path = openhands(home, EXCHANGES)
    write_event(path.parent, 99_999, user_event("try again", parent_id="e7"))
    write_event(path.parent, 100_000, user_event("please"))
    (session,) = read(path)
    assert said(session) == [*EXCHANGES[0], "try again", "please"]
    assert (session.id, session.project, session.model) == (ID, PROJECT, "m")


def test_a_damaged_or_unknown_event_is_counted_and_the_rest_is_read(home):
    path, reading = openhands(home, EXCHANGES), Reading()
    clean = read(path)
    write(path.parent / "events/event-00050-00000050.json", '{"kind": "Mess')
    write_event(path.parent, 51, event("NovelEvent"))
    assert read(path, reading) == clean
    assert (reading.skipped.total(), reading.unknown) == (1, {"NovelEvent": 1})
