"""Deleted sources, and forgetting."""

import json
import random
import shutil
import sqlite3
import string
from contextlib import closing

import pytest

from archive_kit import Archive, Chat, Store, session, write_export
from session_recall import RecallError
from session_recall.model.transcript import Message
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.repair import erasure
from source_fixtures import EXCHANGES, START, WRITERS, append, claude_line, write, write_lines
from work_kit import Work

WORD, TITLE = "zanzibarquixotic", "xylophonejuniper"


def printed(word, lines=1):
    """Return JSON in which escapes hide the word."""
    return json.dumps({"log": f"started\n{word} café\t连接池\n" * lines})


def test_a_session_outlives_its_file_and_is_marked(home):
    archive, chat = Archive(), Chat(home, "a", "apple")
    archive.sync()
    text = chat.path.read_bytes()
    chat.path.unlink()
    archive.sync()
    archive.reindex()
    assert archive.search("apple").results[0].source_deleted
    assert archive.status().source_deleted == 1
    write(chat.path, text)
    archive.sync()
    assert (archive.gone(), archive.ids()) == (set(), {"apple": 1})


def test_without_keep_deleted_a_deletion_is_mirrored(home):
    archive, chat = Archive(keep_deleted=False), Chat(home, "a", WORD)
    store = Store(home / ".hermes").start("s", TITLE).start("t", "stays")
    archive.sync()
    text = chat.path.read_bytes()
    chat.path.unlink()
    store.delete("s")
    assert archive.sync().sessions_removed == 2
    assert (archive.texts(), archive.traces(WORD, TITLE)) == ({"t": ["stays"]}, [])
    write(chat.path, text)
    archive.sync()
    assert archive.found(WORD) == ["a"]


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_an_unmounted_folder_is_not_a_deletion(home, tmp_path, leaves_mount_point):
    (
        Chat(home, "a", "apple"),
        Chat(tmp_path, "b", "pear", root="disk"),
        Store(home / ".hermes").start("s", "x"),
    )
    archive = Archive(keep_deleted=False)
    archive.add(tmp_path / "disk")
    for folder in (home / ".claude/projects", home / ".hermes", tmp_path / "disk"):
        shutil.rmtree(folder)
        if leaves_mount_point:
            folder.mkdir()
    archive.sync()
    assert (archive.texts().keys(), archive.gone()) == ({"a", "b", "s"}, set())


def test_a_moved_file_and_one_that_is_no_longer_looked_for_are_not_deletions(home):
    archive, chat = Archive(keep_deleted=False), Chat(home, "a", "apple")
    archive.sync()
    chat.path.parent.rename(chat.path.parent.with_name("-w-renamed"))
    archive.sync()
    Archive(keep_deleted=False, discover=False).sync()
    assert (archive.ids(), archive.gone()) == ({"apple": 1}, set())


@pytest.mark.parametrize("name", WRITERS)
def test_forgetting_leaves_no_trace_and_nothing_brings_it_back(home, tmp_path, name):
    archive, exchanges = Archive(), [(f"about {WORD}", TITLE), *EXCHANGES]
    Chat(home, "other", "this one stays", project="/w/other")
    archive.add(path := WRITERS[name](home, exchanges))
    export = write(tmp_path / "export.jsonl", archive.export())
    (found,) = archive.found(WORD)
    assert archive.traces(WORD, TITLE) == [WORD, TITLE]
    archive.forget(found)
    assert archive.traces(WORD, TITLE, "checkout") == []
    WRITERS[name](home, [*exchanges, (WORD, "again")])
    archive.add(path, export)
    archive.reindex()
    assert (list(archive.texts()), archive.traces(WORD, TITLE, "checkout")) == (["other"], [])


def test_forgetting_erases_caches_while_others_have_the_archive_open(home, monkeypatch):
    def connect(*arguments, **options):
        db = real_connect(*arguments, **options)
        db.execute("PRAGMA secure_delete = OFF")
        return db

    real_connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect)
    archive = Archive()
    Chat(home, "a", "apple", WORD * 5_000).title(TITLE), Chat(home, "b", "pear")
    archive.sync()
    key, message = archive.rows("SELECT session, id FROM messages WHERE text = 'apple'")[0]
    with closing(database.connect(archive.path)) as other:
        other.execute("INSERT INTO recaps VALUES ('k', ?, 'recapofthechat')", (key,))
        other.execute(
            "INSERT INTO vectors VALUES (NULL, ?, 'signsofthechat', 'passageofthechat')", (message,)
        )
        archive.forget("a")
        assert archive.rows("SELECT count(*) FROM recaps UNION SELECT count(*) FROM vectors") == [(0,)]
        assert archive.traces(WORD, TITLE, "recapofthechat") == []


def test_a_name_given_to_a_codex_thread_is_forgotten_too(home):
    archive, path = Archive(), WRITERS["codex"](home, EXCHANGES)
    append(path, {"type": "event_msg", "payload": {"type": "thread_name_updated", "thread_name": TITLE}})
    archive.sync()
    archive.forget(*archive.found("checkout"))
    assert archive.traces(TITLE) == []


def test_forgetting_leaves_no_trace_in_an_index_of_many_pages_and_segments(tmp_path):
    letters, archive, words = random.Random(1).choices, Archive(), {}
    # Splitting and joining pages leaves stale copies of rows in their gaps, even with secure_delete.
    for n in range(10):
        words[f"s{n}-"] = texts = ["".join(letters(string.ascii_lowercase, k=14)) for _ in range(500)]
        archive.add(write_export(tmp_path / f"{n}.jsonl", session(f"s{n}-", *texts)))
    for name in list(words)[:4]:
        archive.forget(name)
        assert archive.traces(*words[name]) == []
    archive.check()


def test_a_reader_that_holds_the_log_is_named_and_the_next_sync_finishes_the_job(home, monkeypatch):
    monkeypatch.setattr(erasure, "_READERS_PATIENCE_SECONDS", 0)
    archive, _ = Archive(), Chat(home, "a", WORD)
    archive.sync()
    with closing(database.connect(archive.path)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM messages")
        with pytest.raises(RecallError, match="another program is reading"):
            archive.forget("a")
        reader.execute("COMMIT")
        assert "session-recall sync" in archive.status().erasure
        archive.sync()
        assert (archive.traces(WORD), archive.status().erasure) == ([], None)


def test_a_forgotten_session_stays_out_when_rewritten_or_read_with_other_settings(home, tmp_path):
    secret = "password=" + "Tr0ub4dor" + "Xk29"
    archive, store = Archive(), Store(home / ".hermes").start("s", secret, WORD, "three", title=TITLE)
    archive.sync()
    archive.forget("s")
    Archive(redact=False).add(shutil.copytree(home / ".hermes", tmp_path / "copy"))
    store.reinsert("s", without=[secret], later=7)
    archive.add(shutil.copytree(home / ".hermes", tmp_path / "trimmed"))
    store.run("DELETE FROM messages")
    archive.add(shutil.copytree(home / ".hermes", tmp_path / "emptied"))
    store.say("s", "something else")
    archive.sync()
    assert (archive.texts(), archive.traces(WORD, TITLE)) == ({}, [])


@pytest.mark.parametrize("resumed", [False, True])
def test_a_later_fork_or_resume_keeps_only_its_own_turns(home, resumed):
    archive, chat = Archive(), Chat(home, "a", WORD, "two")
    archive.sync()
    archive.forget("a")
    fork = chat.fork(home, "b", 2, resumed=resumed)
    archive.sync()
    fork.say("three")
    archive.sync()
    write(fork.path, b"\n" + fork.path.read_bytes())
    archive.sync()
    assert (archive.texts(), archive.traces(WORD)) == ({"b": ["three"]}, [])


@pytest.mark.parametrize("resumed", [False, True])
def test_turns_that_came_after_forgetting_stay_out_of_a_fork(home, resumed):
    archive, chat = Archive(), Chat(home, "a", "one", "two")
    archive.sync()
    archive.forget("a")
    for text in ("three", "four", WORD, "six"):
        chat.say(text)
        archive.sync()
    chat.fork(home, "b", 6, resumed=resumed).say("seven")
    archive.sync()
    assert (archive.texts(), archive.traces(WORD)) == ({"b": ["seven"]}, [])


@pytest.mark.parametrize("reply", ["Done.", "All of the tests pass, and the linter has no complaint. " * 3])
def test_a_fork_keeps_its_own_prompt_though_the_reply_is_one_that_was_forgotten(home, reply):
    archive, chat = Archive(), Chat(home, "a", WORD, reply)
    archive.sync()
    archive.forget("a")
    chat.fork(home, "b", 2).say("Commit it.", reply)
    archive.sync()
    assert archive.texts() == {"b": ["Commit it.", reply.strip()]}


def test_a_fork_keeps_its_own_work_between_two_turns_that_were_forgotten(tmp_path):
    archive, first = Archive(), session("a", WORD, "two", "continue", "Done.")
    fork = branch_of(first, "b", "continue", "Done.")
    fork.messages.insert(5, Message("tool", "make deploy", fork.messages[4].at, "call", "shell"))
    archive.add(write_export(tmp_path / "a.jsonl", first))
    archive.forget("a")
    archive.add(write_export(tmp_path / "b.jsonl", fork))
    assert archive.texts() == {"b": ["make deploy", "Done."]}


def test_another_chat_that_overwrote_a_forgotten_one_can_be_added_from_elsewhere(tmp_path):
    def saved(name, text):
        return write(
            tmp_path / name, json.dumps({"id": "default", "messages": [{"role": "user", "content": text}]})
        )

    archive = Archive()
    archive.add(saved("a.json", WORD))
    archive.forget("default")
    archive.add(saved("a.json", "another chat"))
    archive.add(saved("b.json", "another chat"))
    assert archive.texts() == {"default": ["another chat"]}


def branch_of(parent, name, *texts):
    said = (message.text for message in parent.messages)
    return session(name, *said, *texts, parent_id=parent.id, relation="branch")


def test_a_fork_of_a_fork_has_nothing_forgotten_and_a_forgotten_fork_stays_out(tmp_path):
    archive, first = Archive(), session("a", WORD, "two")
    second = branch_of(first, "b", "three", "four")
    archive.add(write_export(tmp_path / "a.jsonl", first))
    archive.forget("a")
    archive.add(write_export(tmp_path / "b.jsonl", second))
    archive.add(write_export(tmp_path / "c.jsonl", branch_of(second, "c", "five")))
    assert archive.texts() == {"b": ["three", "four"], "c": ["three", "four", "five"]}
    archive.forget("b")
    archive.add(write_export(tmp_path / "copy.jsonl", second))
    assert list(archive.texts()) == ["c"]


def test_forgetting_takes_the_conversation_and_its_subagents_but_no_branch_or_namesake(tmp_path):
    archive = Archive()
    family = [
        session("a", "one", "two"),
        session("b", "three", parent_id="a", relation="continuation"),
        session("sub", "four", parent_id="b", relation="subagent"),
        session("branch", "one", "five", parent_id="a", relation="branch"),
    ]
    archive.add(export := write_export(tmp_path / "family.jsonl", *family))
    assert archive.forget("b", dry_run=True).messages == 4
    assert len(archive.texts()) == 4
    assert archive.forget("b").branches_kept == ["branch"]
    late = session("late", "six", parent_id="a", relation="subagent")
    write_export(export, *family, late, session("a", "another", "two", "chat"))
    archive.sync()
    assert archive.texts() == {"branch": ["one", "five"], "a": ["another", "two", "chat"]}
    assert archive.found("one") == ["branch"]
    archive.check()


def test_forgetting_a_project_takes_the_subagents_that_worked_for_it_elsewhere(tmp_path):
    archive = Archive()
    family = [
        session("a", "one", project="/w/shop"),
        session("sub", WORD, parent_id="a", relation="subagent", project="/tmp/tree"),
        session("subsub", WORD, "two", parent_id="sub", relation="subagent"),
        session("other", "three", project="/tmp/tree"),
    ]
    archive.add(write_export(tmp_path / "family.jsonl", *family))
    assert archive.forget(project="/w/shop").messages == 4
    assert (list(archive.texts()), archive.traces(WORD)) == (["other"], [])


def test_forgetting_names_the_sessions_that_keep_what_they_recalled(home):
    Chat(home, "a", WORD), Chat(home, "ab", TITLE)
    (archive := Archive()).sync()
    for name, query in (("recaller", WORD), ("bystander", TITLE)):
        reply = archive.search(query).to_json()
        Work(home, name).ask("What was it?").use("mcp__recall__session_search", reply, query="it")
    archive.sync()
    assert archive.forget("a").quoted_in == ["recaller"]
    assert archive.forget("recaller").quoted_in is None
    assert archive.traces(WORD) == []


def test_forgetting_by_project_and_by_date(home):
    (
        Chat(home, "old", "x", at=START - 10**7),
        Chat(home, "new", "x"),
        Chat(home, "blog", "x", project="/w/blog"),
    )
    archive = Archive()
    archive.sync()
    assert [each.session_id for each in archive.forget(before="2026-02-01").sessions] == ["old"]
    assert [each.session_id for each in archive.forget(project="blog").sessions] == ["blog"]
    with pytest.raises(RecallError, match="name either"):
        archive.forget()
    assert list(archive.texts()) == ["new"]


@pytest.mark.parametrize("kept", [1, 4_000])
def test_forgetting_most_of_an_archive_bit_by_bit_leaves_no_trace(tmp_path, kept):
    """Large deletions bring all segments to one level, where later SQLites merge without dropping them."""
    letters, archive = random.Random(2).choices, Archive()
    words = {
        f"s{n}-": ["".join(letters(string.ascii_lowercase, k=14)) for _ in range(size)]
        for n, size in enumerate([600, 600, 600, 9_000, 1, 1, kept])
    }
    for name, texts in words.items():
        archive.add(write_export(tmp_path / f"{name}.jsonl", session(name, " ".join(texts))))
    for name in list(words)[:-1]:
        archive.forget(name)
        assert archive.traces(*words[name][:20]) == []
    archive.check()


def test_a_transcript_restored_from_an_older_copy_loses_nothing(home):
    archive, chat = Archive(), Chat(home, "a", "apple", "banana")
    older = chat.path.read_bytes()
    chat.say("cherry")
    archive.sync()
    write(chat.path, older)
    archive.sync()
    chat.say("damson")
    archive.sync()
    assert archive.texts() == {"a": ["apple", "banana", "cherry", "damson"]}


def test_a_bare_command_does_not_name_a_session(home):
    archive = Archive()
    Chat(home, "a", "/clear", "Cleared.", "Why is the build slow?")
    archive.sync()
    assert archive.search().results[0].title == "Why is the build slow?"


def test_adding_a_file_says_which_of_its_sessions_stay_out(home):
    sessions = session("a", "otter"), session("b", "heron", project="/w/secret"), session("c", "stork")
    archive = Archive(exclude={"projects": ["secret"]})
    archive.add(write_export(home / "first.jsonl", sessions[0]))
    archive.forget("a")
    again = write_export(home / "again.jsonl", *sessions)
    assert archive.add(again).problems == {
        str(again): "1 session named by the setting `exclude`; 1 session erased with `forget`"
    }
    assert archive.texts() == {"c": ["stork"]}


@pytest.mark.parametrize("other_output", [0, 1, 3_000])
def test_forgetting_printed_json_takes_its_words_and_leaves_those_of_others(home, other_output):
    Work(home, "gone").ask("Show the log").run("cat log", printed(WORD, 40))
    Work(home, "stays").ask("And this").run("cat log", printed(TITLE, other_output))
    (archive := Archive()).sync()
    assert archive.found(WORD) == ["gone"]
    archive.forget("gone")
    assert archive.traces(WORD) == []
    assert archive.found(TITLE) == (["stays"] if other_output else [])
    archive.check()


def test_a_secret_in_printed_json_leaves_the_index_when_masking_is_turned_on(home):
    key = "ghp_" + "Zq7Lm2Xw9Rt4Vb6Nc8Kd1Hf3Jg5Ps0YaZq7L"
    escaped = json.dumps({"log": f"token:\n{key}"}).replace("_", "\\u005f")
    Work(home, "s").ask("Show the log").run("cat log", printed(TITLE, 3_000)).run("cat key", escaped)
    (archive := Archive().configure(redact=False)).sync()
    assert archive.traces(key) == [key]
    (archive := archive.configure(redact=True)).sync()
    assert archive.traces(key) == []
    archive.check()


@pytest.mark.parametrize("erasure", ["forget", "mask"])
@pytest.mark.parametrize(
    ("text", "letters"),
    [
        (
            "Ich kann mich nicht mit der Datenbank verbinden, das ist es: DB_PASSWORD=Sonnenblume1984",
            "sonnenblume",
        ),
        ("Не могу войти в базу, вот мой пароль: черепаха2019", "черепаха"),
    ],
)
def test_the_letters_of_a_password_in_another_language_leave_no_trace(home, text, letters, erasure):
    Chat(home, "stays", "apple"), Chat(home, "s", text)
    (archive := Archive().configure(redact=False)).sync()
    assert archive.rows("SELECT * FROM inflections") and archive.traces(letters) == [letters]
    archive.forget("s") if erasure == "forget" else archive.configure(redact=True).sync()
    assert archive.traces(letters) == []


def test_a_secret_in_a_turn_that_was_taken_back_goes_when_masking_is_turned_on(home):
    chat = Chat(home, "s", "Set it up", "Which login?", f"Use DB_PASSWORD={WORD}7", "Done.")
    (archive := Archive().configure(redact=False)).sync()
    chat.say("Read it from the vault", after="s-1")
    archive.sync()
    assert (archive.found(f"{WORD}7"), archive.traces(WORD)) == ([], [WORD])
    archive.configure(redact=True).sync()
    assert archive.traces(WORD) == []


@pytest.mark.parametrize("erasure", ["forget", "delete"])
def test_no_label_stays_of_a_call_that_is_pending_or_a_subagent_that_has_said_nothing(home, erasure):
    Chat(home, "stays", "apple")
    parent = Work(home, "parent").ask("Go").call("c1", f"mcp__{WORD}")
    side = {"sessionId": "parent", "isSidechain": True, "isMeta": True, "cwd": f"/w/{TITLE}"}
    subagent = parent.path.with_suffix("") / "subagents/agent-a.jsonl"
    write_lines(subagent, [claude_line("a0", None, "user", "Caveat") | side])
    (archive := Archive(keep_deleted=False)).sync()
    assert archive.traces(WORD, TITLE) == [WORD, TITLE]
    if erasure == "forget":
        archive.forget("parent")
        append(subagent, claude_line("a1", "a0", "user", "Caveat") | side)
    else:
        parent.path.unlink(), subagent.unlink()
    archive.sync()
    assert (archive.traces(WORD, TITLE), list(archive.texts())) == ([], ["stays"])


def test_forgetting_names_a_session_that_recalled_through_the_command_line(home):
    Chat(home, "a", "Feed the walrus.")
    Work(home, "recaller").ask("What was it?").run(
        "session-recall search walrus", "a --around 1\nFeed the walrus."
    )
    archive = Archive()
    archive.sync()
    assert archive.forget("a").quoted_in == ["recaller"]
