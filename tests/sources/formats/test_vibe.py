"""What is particular to Mistral Vibe."""

from session_recall.sources import SOURCES, Reading
from source_fixtures import EXCHANGES, ID, START, read, said, write_json
from writers.vibe import message, vibe, write_session


def test_a_compacted_session_continues_its_parent(home):
    opening = "Earlier prompts.\n<compaction_summary>\nSo far\n</compaction_summary>"
    lines = [message("user", injected=True, content=opening), message("user", content="go on")]
    (session,) = read(write_session(home / "s", lines, parent_session_id="older"))
    assert [(m.kind, m.text) for m in session.messages] == [("summary", "So far"), ("turn", "go on")]
    assert (session.parent_id, session.relation, session.started_at) == ("older", "continuation", START)


def test_a_subagent_of_an_early_release_is_linked_to_the_session_around_it(home):
    folder = vibe(home, EXCHANGES).parent / "agents/explore_1"
    (session,) = read(write_session(folder, [{"role": "user", "content": "look"}], session_id="child"))
    assert (session.id, session.parent_id, said(session)) == ("child", ID, ["look"])


def test_a_session_of_the_newer_store_is_counted(home):
    source, reading = SOURCES["vibe"], Reading()
    (root,) = source.roots()
    write_json(root / f"unified/{ID}/CURRENT", {})
    (path,) = source.find(root)
    assert list(source.read(path, reading)) == []
    assert reading.unknown == {"a session in the store of Vibe 3": 1}


def test_a_session_is_counted_until_its_id_is_known(home):
    path, reading = vibe(home, EXCHANGES), Reading()
    path.with_name("meta.json").unlink()
    assert read(path, reading) == []
    assert reading.skipped.total() == 1
