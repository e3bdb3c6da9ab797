import shutil
from itertools import permutations

import pytest

from archive_kit import Archive, Chat, Store, session, write_export
from session_recall.ingest.sync import Sync
from session_recall.stores.sqlite.write.writer import Writer
from source_fixtures import EXCHANGES, WRITERS, append, write


def quick_pass(archive):
    with Writer.open(archive.home) as writer:
        Sync(archive.config, writer).everything(quick=True)


def test_ids_survive_appends_and_reindexing(home):
    archive, chat = Archive(), Chat(home, "a", "one", "two")
    archive.sync()
    ids = archive.ids()
    chat.say("three")
    assert archive.sync().messages_added == 1
    archive.reindex()
    assert archive.ids() == {**ids, "three": 3}


@pytest.mark.parametrize("later", [0, 500])
def test_ids_survive_rows_being_deleted_and_inserted_again(home, later):
    archive, store = Archive(), Store(home / ".hermes").start("s", "one", "two", "three", "four")
    archive.sync()
    ids = archive.ids()
    store.reinsert("s", without=["four"], later=later)
    assert archive.sync().messages_added == 0
    assert archive.ids() == {text: ids[text] for text in ("one", "two", "three")}
    archive.check()


@pytest.mark.parametrize("undone", [["three", "four"], ["one", "two"], ["one", "two", "three", "four"]])
def test_turns_that_are_undone_and_redone_get_their_ids_back(home, undone):
    archive, store = Archive(), Store(home / ".hermes").start("s", "one", "two", "three", "four")
    archive.sync()
    ids, before = archive.ids(), archive.contents()
    for _ in range(2):
        store.activate(0, *undone)
        archive.sync()
        assert archive.ids().keys() == ids.keys() - set(undone)
        assert archive.found(undone[0]) == []
        store.activate(1, *undone)
        archive.sync()
        assert (archive.ids(), archive.check()) == (ids, before)


def test_a_rewind_in_claude_code_withdraws_the_turns(home):
    archive, chat = Archive(), Chat(home, "a", "one", "two", "pelican", "four")
    archive.sync()
    chat.say("five", after="a-1")
    archive.sync()
    assert archive.texts() == {"a": ["one", "two", "five"]}
    archive.check()


@pytest.mark.parametrize("order", list(permutations(["store", "copy", "export"])), ids="-".join)
@pytest.mark.parametrize("undone", [["three", "four"], ["one", "two"], ["one", "two", "three", "four"]])
def test_copies_merge_in_any_order_and_restore_nothing_undone(tmp_path, order, undone):
    store = Store(tmp_path / "store").start("s", "one", "two", "three", "four", title="Old")
    shutil.copytree(tmp_path / "store", tmp_path / "copy")
    other = Archive(tmp_path / "other")
    other.add(store.path)
    write(tmp_path / "export/all.jsonl", other.export())
    store.say("s", "five", "six").activate(0, *undone)
    store.run("UPDATE sessions SET title = 'New'")
    archive = Archive()
    for name in order:
        archive.add(tmp_path / name)
    kept = [text for text in ("one", "two", "three", "four", "five", "six") if text not in undone]
    assert archive.texts() == {"s": kept}
    if "one" not in undone:
        assert archive.rows("SELECT title FROM sessions") == [("New",)]
    archive.check()


@pytest.mark.parametrize("order", [("store", "copy"), ("copy", "store")])
def test_rows_deleted_from_the_store_stay_out_whichever_copy_came_first(tmp_path, order):
    archive, store = Archive(), Store(tmp_path / "store").start("s", "one", "two", "three")
    shutil.copytree(tmp_path / "store", tmp_path / "copy")
    for name in order:
        archive.add(tmp_path / name)
    store.reinsert("s", without=["three"])
    archive.sync()
    archive.add(shutil.copytree(tmp_path / "copy", tmp_path / "third"))
    assert archive.texts() == {"s": ["one", "two"]}


def test_snapshots_that_lack_messages_remove_none(tmp_path):
    archive, whole = Archive(), session("s", "one", "two", "three", "four")
    for kept in ([0, 2], [0, 1, 3], [0]):
        part = session("s")
        part.messages = [whole.messages[n] for n in kept]
        archive.add(write_export(tmp_path / "export.jsonl", part))
    assert archive.texts() == {"s": ["one", "two", "three", "four"]}
    archive.check()


def test_two_copies_that_both_grow_double_nothing_and_drop_no_repeat(home, tmp_path):
    archive, chat = Archive(), Chat(home, "a", "go", "ok")
    copy = write(tmp_path / "copy/a.jsonl", chat.path.read_bytes())
    archive.add(copy)
    for _ in range(2):
        chat.say("go", "ok", gap=0)
        archive.sync()
        append(copy, *chat.lines[-2:])
        archive.sync()
    assert archive.texts() == {"a": ["go", "ok"] * 3}


def test_a_corrupt_line_removes_nothing_and_splits_no_session(home):
    archive, chat = Archive(), Chat(home, "a", "one", "two", "three")
    archive.sync()
    chat.path.write_bytes(chat.path.read_bytes().replace(b'"one"', b"\0"))
    archive.sync()
    chat.say("two")
    archive.sync()
    assert archive.texts() == {"a": ["one", "two", "three", "two"]}


def test_two_folders_and_two_profiles_may_reuse_an_id(home):
    chats = [Chat(home, "same", word, "ok", project=f"/w/{word}") for word in ("apple", "pear")]
    for folder in (".hermes", ".hermes/profiles/work"):
        Store(home / folder).start("s", "plum")
    archive = Archive()
    archive.sync()
    chats[0].say("more apple")
    archive.sync()
    assert sorted(archive.texts().values()) == [
        ["apple", "ok", "more apple"],
        ["pear", "ok"],
        ["plum"],
        ["plum"],
    ]
    assert sorted(name.partition("~")[0] for name in archive.texts()) == ["s", "s", "same", "same"]
    assert len(archive.found("plum", profile="work")) == 1


def test_relatives_are_joined_in_any_order_of_arrival(tmp_path):
    family = [
        session("a", "one", "two", family="f"),
        session("b", "one", "two", "three", parent_id="a", relation="continuation", family="f"),
        session("c", "one", "four", parent_id="b", relation="continuation", family="f"),
        session("d", "one", "five", parent_id="c", relation="continuation", family="f"),
        session("branch", "one", "two", "six", parent_id="b", relation="branch"),
        session("sub", "one", parent_id="c", relation="subagent", source="subagent"),
    ]
    results = []
    for n, order in enumerate(list(permutations(family))[::37]):
        archive = Archive(tmp_path / f"data{n}")
        archive.add(write_export(tmp_path / f"{n}.jsonl", *order))
        results.append(archive.contents())
    assert results == [archive.check()] * len(results)
    query = (
        "SELECT s.id, c.id, s.depth, s.inherited FROM sessions s JOIN sessions c ON c.key = s.conversation"
    )
    assert sorted(archive.rows(query)) == [
        *(("a", "a", 0, 0), ("b", "a", 1, 2), ("branch", "branch", 0, 2)),
        *(("c", "a", 2, 1), ("d", "a", 3, 1), ("sub", "sub", 0, 0)),
    ]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_forks_without_a_pointer_count_their_prefix_once(home, tmp_path, order):
    first = Chat(tmp_path, "z-first", "shared", "start", "apple", "fruit")
    second = first.fork(tmp_path, "m-second", 2).say("pear", "tree")
    chats, archive = [first, second, second.fork(tmp_path, "a-third", 4).say("plum")], Archive()
    for n in order:
        archive.add(chats[n].path)
    assert archive.found("shared") == ["z-first"]
    assert archive.found("pear") == ["m-second"]
    assert archive.search("plum").results[0].parent_session_id == "m-second"
    archive.check()


def test_sessions_that_name_each_other_as_parents_are_both_kept(tmp_path):
    archive, pairs = Archive(), (("a", "b"), ("b", "a"), ("c", "c"))
    loop = [session(name, f"word {name}", parent_id=other, relation="continuation") for name, other in pairs]
    archive.add(write_export(tmp_path / "loop.jsonl", *loop))
    assert len(archive.texts()) == 3
    assert len(archive.found("word")) == 2


def test_a_family_read_line_by_line_is_as_if_read_at_once(home, tmp_path):
    def call(number, tool, **arguments):
        return [{"type": "tool_use", "id": f"t{number}", "name": tool, "input": arguments}]

    chat = Chat(tmp_path, "a").title("Early title").say("hello", role="assistant")
    chat.say("what did we decide?", role="user").say("Let me look", role="assistant")
    chat.say(call(1, "session_search", query="decide"), role="assistant")
    chat.say([{"type": "tool_result", "tool_use_id": "t1", "content": "an echo"}], role="user")
    chat.say("We decided on pears", call(2, "Read", file_path="cart.py"), role="assistant")
    chat.title("Later title").say("next day", gap=90_000, role="user")
    fork = chat.fork(tmp_path, "b", 8).say("later", "elsewhere")
    resumed = chat.fork(tmp_path, "c", 8, resumed=True).say("carry on")
    chat.say("more", "later", gap=10)
    for name, order in (("forwards", (chat, fork, resumed)), ("backwards", (resumed, fork, chat))):
        stepwise, at_once = Archive(tmp_path / name), Archive(tmp_path / f"{name}-at-once")
        shutil.rmtree(home / ".claude", ignore_errors=True)
        waiting = {
            write(home / each.path.relative_to(tmp_path), ""): each.path.read_bytes().splitlines(True)
            for each in order
        }
        while any(waiting.values()):
            for path, lines in waiting.items():
                if lines:
                    with path.open("ab") as file:
                        file.write(lines.pop(0))
                    stepwise.sync()
        at_once.sync()
        assert stepwise.check() == at_once.contents()


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_is_followed_without_doubling_and_left_untouched(home, tmp_path, name):
    def files():
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns) for path in home.rglob("*") if path.is_file()
        }

    archive, at_once = Archive(), Archive(tmp_path / "at-once")
    archive.add(WRITERS[name](home, EXCHANGES[:2]))
    names, ids = archive.texts().keys(), archive.rows("SELECT id, text FROM messages")
    path, before = WRITERS[name](home, EXCHANGES), files()
    archive.sync()
    at_once.add(path)
    assert files() == before
    assert list(archive.texts().values()) == list(at_once.texts().values())
    assert archive.texts().keys() == names
    # A conversation without an id is named by what it says when it is first stored.
    if name not in ("aider", "generic"):
        assert archive.texts() == at_once.texts()
    assert set(ids) < set(archive.rows("SELECT id, text FROM messages"))
    assert archive.sync().files_tried == 0
    archive.check()


def test_a_quick_pass_adds_and_the_thorough_one_catches_the_rest(home, tmp_path):
    archive, store = Archive(), Store(home / ".hermes").start("s", "one", "two", "three").start("old", "x")
    archive.sync()
    store.activate(0, "three")
    store.say("s", "four").start("new", "five").delete("old")
    quick_pass(archive)
    assert archive.ids().keys() >= {"four", "five"}
    ids = archive.ids()
    archive.sync()
    assert archive.texts() == {"s": ["one", "two", "four"], "new": ["five"], "old": ["x"]}
    assert archive.gone() == {"old"}
    store.reinsert("s", later=5)
    quick_pass(archive)
    assert archive.ids().items() <= ids.items()
    archive.check()


def test_a_rewrite_that_compacts_keeps_the_history(home):
    archive, store = Archive(), Store(home / ".hermes").start("s", "one", "quokka", "three")
    archive.sync()
    store.reinsert("s", without=["quokka", "three"])
    store.say("s", "[CONTEXT SUMMARY]: animals", "four")
    archive.sync()
    store.say("s", "five")
    archive.sync()
    assert archive.texts() == {"s": ["one", "quokka", "three", "[CONTEXT SUMMARY]: animals", "four", "five"]}
