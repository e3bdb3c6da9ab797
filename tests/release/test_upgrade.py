"""A released archive answers while its index is rebuilt, and in full afterwards."""

import asyncio
import lzma
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from archive_kit import Archive
from server_kit import as_if_a_server_ran
from session_recall import Config, Recall
from session_recall.errors import UnwritableError
from session_recall.ingest.sync import Sync
from session_recall.model.passage import Genre
from session_recall.stores.passages.records import RECORD
from session_recall.stores.sqlite import database
from session_recall.stores.sqlite.repair import rebuild
from session_recall.stores.sqlite.schema import MIGRATIONS
from session_recall.stores.sqlite.write.writer import Writer
from work_kit import Work

RELEASED = Path(__file__).parents[1] / "fixtures" / "archive-c067a15.db.xz"
FORMAT_3 = RELEASED.with_name("archive-8c3f898.db.xz")


@pytest.fixture
def archive():
    """Its sessions are bread, pool and key, oldest first."""
    archive = Archive()
    archive.home.mkdir()
    archive.path.write_bytes(lzma.decompress(RELEASED.read_bytes()))
    return archive


def index_newest_session(archive, monkeypatch):
    """Leave the archive as an upgrade does that is stopped after its first batch."""

    def stop(done, total):
        raise InterruptedError

    database.prepare(archive.home)
    with monkeypatch.context() as patch, Writer.open(archive.home) as writer, suppress(InterruptedError):
        patch.setattr(rebuild, "_UPGRADE_BATCH_CHARS", 1)
        rebuild.start_upgrade(writer)
        rebuild.finish_upgrade(writer, stop)


def test_every_mode_answers_and_says_indexing_while_a_server_upgrades(archive, monkeypatch):
    index_newest_session(archive, monkeypatch)
    with as_if_a_server_ran(archive):
        for mode in ("fast", "summary"):
            reply = archive.search("ECONNRESET", mode=mode)
            assert [each.session_id for each in reply.results] == ["key"]
            assert "33%" in reply.retrieval.indexing
        unreached = archive.search("sourdough").retrieval
        assert unreached.strength == "none"
        assert "try again" in unreached.hint
        listing = archive.search(mode="browse")
        assert (listing.count, bool(listing.indexing)) == (3, True)
        page = archive.search(session_id="bread")
        assert page.indexing
        messages = page.windows[0].messages
        assert "Feed the sourdough twice a day." in [turn.content for turn in messages]
        (window,) = archive.search(around_message_id=messages[1].id).windows
        assert [turn.id for turn in window.messages] == [turn.id for turn in messages]
        assert "Once will do." in archive.search(session_id="bread", mode="summary").results[0].summary
        for view in ("turns", "brief"):
            assert "try again" in archive.search(session_id="bread", view=view).windows[0].warning
        assert archive.status().indexing


def test_an_upgrade_that_has_no_room_to_go_on_answers_from_what_it_has(archive, monkeypatch):
    def fill_disk(*_):
        raise UnwritableError("Free some space.")

    index_newest_session(archive, monkeypatch)
    monkeypatch.setattr(Sync, "upgrade", fill_disk)
    reply = archive.search("ECONNRESET")
    assert [each.session_id for each in reply.results] == ["key"]
    assert "33%" in reply.retrieval.indexing
    assert "Free some space" in reply.retrieval.indexing


def test_the_time_that_an_upgrade_takes_does_not_put_off_the_next_scan(archive, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "process_time", lambda: clock[0])
    with Writer.open(database.prepare(archive.home).parent) as writer:
        rebuild.start_upgrade(writer)
        sync = Sync(archive.config, writer, lambda *_: clock.insert(0, clock[0] + 60))
        sync.everything()
    assert (clock[0] > 0, sync.outcome.scan_seconds) == (True, 0)


def test_an_upgrade_that_was_stopped_is_finished_by_the_next_reader(archive, monkeypatch):
    index_newest_session(archive, monkeypatch)
    reply = archive.search("sourdough")
    assert reply.retrieval.indexing is None
    assert "Feed the sourdough twice a day." in [each.text for each in reply.results[0].passages]
    assert archive.found("ECONNRESET") == ["bread", "key", "pool"]
    archive.check()


def test_a_session_forgotten_during_the_upgrade_stays_gone(archive, monkeypatch):
    index_newest_session(archive, monkeypatch)
    with as_if_a_server_ran(archive):
        archive.forget("bread")
    assert archive.found("ECONNRESET") == ["key", "pool"]
    assert not archive.traces("sourdough")
    archive.check()


def test_words_that_format_3_failed_to_erase_go_in_the_upgrade(archive):
    word = "zanzibarquixotic"
    archive.path.write_bytes(lzma.decompress(FORMAT_3.read_bytes()))
    archive.rows("INSERT INTO tool_index (rowid, tokens) VALUES (32, ?)", word)
    archive.rows("INSERT INTO vocabulary VALUES (?, ?, 0, 1, 0)", word, word)
    assert archive.traces(word) == [word]
    with closing(sqlite3.connect(archive.path)) as older_server:
        older_server.execute("SELECT count(*) FROM messages").fetchall()
        assert archive.found("sourdough") == ["bread"]
        assert archive.traces(word) == []
    archive.check()


def test_a_plan_that_format_4_took_for_a_command_becomes_a_document(home):
    Work(home, "plan").ask("Plan it.").use("ExitPlanMode", "Approved.", plan="Weigh the walrus.")
    archive = Archive()
    archive.sync()
    ((outline,),) = archive.rows("SELECT passages FROM outlines")
    assert [record[-1] for record in RECORD.iter_unpack(outline)] == [
        Genre.TURN,
        Genre.DOCUMENT,
        Genre.OUTPUT,
    ]
    as_before = bytearray(outline)
    as_before[2 * RECORD.size - 1] = Genre.COMMAND
    archive.rows("UPDATE outlines SET passages = ?", bytes(as_before))
    archive.rows("UPDATE meta SET value = 4 WHERE name = 'index_version'")
    archive.rows("DELETE FROM migrations WHERE version > 4")
    archive.rows("PRAGMA user_version = 4")
    assert archive.found("walrus") == ["plan"]
    assert archive.rows("SELECT passages FROM outlines") == [(outline,)]


def test_a_file_that_format_5_took_for_output_becomes_one_that_was_read_without_its_source(home):
    work = Work(home, "read").ask("Look.").run("sed -n 1,9p hub.go", "package walrus")
    archive = Archive()
    archive.sync()
    work.path.unlink()
    archive.rows("UPDATE touched SET name = 'other.go'")
    archive.rows("UPDATE meta SET value = 5 WHERE name = 'index_version'")
    archive.rows("DELETE FROM migrations WHERE version > 5")
    archive.rows("PRAGMA user_version = 5")
    assert archive.found("walrus", file="hub.go") == ["read"]


def test_format_6_gets_its_echoes_marked_and_its_previews_mended_without_their_source(home):
    preamble = "<system_instruction>You are working inside Conductor.</system_instruction>"
    work = (
        Work(home, "asked")
        .ask(f"{preamble}Did we feed the walrus?")
        .run("session-recall search walrus", "None.")
    )
    archive = Archive()
    archive.sync()
    work.path.unlink()
    archive.rows(f"UPDATE sessions SET preview = '{preamble}'")
    archive.rows("UPDATE messages SET standing = 0")
    archive.rows("INSERT INTO vectors (message, signs, numbers) SELECT id, x'00', x'00' FROM messages")
    archive.rows("UPDATE meta SET value = 6 WHERE name = 'index_version'")
    archive.rows("DELETE FROM migrations WHERE version > 6")
    archive.rows("PRAGMA user_version = 6")
    reply = archive.search("feed walrus")
    assert (reply.retrieval.strength, reply.results[0].title) == ("weak", "Did we feed the walrus?")
    assert archive.rows("SELECT role FROM vectors JOIN messages m ON m.id = message") == [("tool",)] * 2
    assert preamble in archive.export()


def test_format_6_loses_the_closing_line_of_a_plan_from_its_vectors_but_not_from_its_export(home):
    closing = "If you need specific details from before exiting plan mode, read the full transcript at: /a"
    work = (
        Work(home, "planned")
        .ask(f"Implement the following plan:\n\nFeed the walrus.\n\n{closing}")
        .ask("Go on")
    )
    archive = Archive()
    archive.sync()
    work.path.unlink()
    archive.rows("INSERT INTO vectors (message, signs, numbers) SELECT id, x'00', x'00' FROM messages")
    archive.rows("UPDATE meta SET value = 6 WHERE name = 'index_version'")
    archive.rows("DELETE FROM migrations WHERE version > 6")
    archive.rows("PRAGMA user_version = 6")
    assert (archive.found("walrus"), archive.found("specific details")) == (["planned"], [])
    assert archive.rows("SELECT text FROM vectors JOIN messages m ON m.id = message") == [("Go on",)]
    assert closing in archive.export()


async def test_a_server_upgrades_the_archive_by_itself(archive):
    async with Recall(Config.load(), watch=True) as recall, asyncio.timeout(60):
        while (reply := await recall.search("sourdough")).retrieval.indexing:
            await asyncio.sleep(0.05)
    assert [each.session_id for each in reply.results] == ["bread"]
    assert archive.rows("PRAGMA user_version") == [(len(MIGRATIONS),)]


def test_a_released_embedder_that_still_runs_stores_no_vector(archive):
    save = (
        "INSERT OR IGNORE INTO vectors (message, signs, passages) SELECT min(id), x'00', x'00' FROM messages"
    )
    with closing(sqlite3.connect(archive.path, isolation_level=None)) as released:
        released.execute(save)
        database.prepare(archive.home)
        with pytest.raises(sqlite3.OperationalError):
            released.execute(save)
    assert archive.rows("SELECT * FROM vectors") == []


@pytest.mark.parametrize("mark", [None, "[1, null]"])
def test_events_that_older_rules_found_are_found_again_without_the_transcript(home, mark):
    work = Work(home, "s").ask("Commit the basket")
    work.run("git commit -am Basket", "$ bun test\nerror: no basket\n 0 fail\n[main 1a2b3c4] Basket")
    work.answer("Committed.")
    (archive := Archive()).sync()
    work.path.unlink()
    right, index = archive.rows("SELECT * FROM events"), archive.rows("SELECT * FROM prose_index_data")
    archive.rows("UPDATE events SET kind = 'error' WHERE kind = 'command'")
    archive.rows("UPDATE meta SET value = ? WHERE name = 'recorded'", mark)
    assert "error" in archive.search("basket", mode="timeline").by_kind
    archive.sync()
    assert "error" not in archive.search("basket", mode="timeline").by_kind
    assert archive.rows("SELECT * FROM events") == right
    assert archive.rows("SELECT * FROM prose_index_data") == index
    archive.check()
