import asyncio
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from archive_kit import Archive, Chat
from session_recall import RecallError
from session_recall.stores.sqlite.schema import INDEX_TABLES, MIGRATIONS
from source_fixtures import EXCHANGES, ID, WRITERS

FIXTURES = Path(__file__).parents[1] / "fixtures"
SHADOWS = [f"{index}_index_{part}" for index in ("prose", "file") for part in ("data", "idx", "config")]
HARMS = [
    *(f"DELETE FROM {table}" for table in (*SHADOWS, "vocabulary", "episodes", "outlines", "touched")),
    *(f"DROP TABLE {table}" for table in (*SHADOWS[:3], *INDEX_TABLES)),
    "INSERT INTO prose_index (prose_index) VALUES ('delete-all')",
    "UPDATE prose_index_data SET block = zeroblob(length(block))",
    "UPDATE prose_index_data SET block = x'ffffffffffffffffffffffff' WHERE id > 10",
    "UPDATE prose_index_data SET block = zeroblob(length(block)) WHERE id > 10",
    "UPDATE prose_index_data SET block = x'ffffffffffffffffffffffff' WHERE id = 10",
    "DELETE FROM meta WHERE name = 'index_version'",
]


@pytest.fixture
def archive(home):
    """Its sessions have outlived their files, so only the archive can give them back."""
    WRITERS["claude-code"](home, EXCHANGES)
    chat = Chat(home, "other", "apple", project="/w/other")
    (archive := Archive()).sync()
    for path in chat.path.parents[1].glob("*/*.jsonl"):
        path.unlink()
    archive.sync()
    return archive


def overwrite_root_page(archive, table):
    ((page, size),) = archive.rows(
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?", table
    )
    with archive.path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(random.Random(1).randbytes(size))


@pytest.mark.parametrize("harm", HARMS)
def test_a_search_notices_a_damaged_index_and_rebuilds_it(archive, harm):
    before = archive.contents()
    archive.rows(harm)
    assert archive.found("checkout", file="cart.py") == [ID]
    assert archive.check(rebuilds=1) == before


@pytest.mark.parametrize(
    "table", ["prose_index_data", "vocabulary", "outlines", "episodes", "episodes_by_session"]
)
def test_overwritten_index_pages_are_rebuilt(archive, table):
    before = archive.contents()
    overwrite_root_page(archive, table)
    assert archive.found("checkout", project="shop") == [ID]
    assert archive.search(session_id=ID).windows[0].messages
    assert archive.check(rebuilds=1) == before


@pytest.mark.parametrize("table", ["recaps", "vectors"])
def test_damaged_caches_are_replaced(archive, table):
    overwrite_root_page(archive, table)
    archive.forget("other")
    assert list(archive.texts()) == [ID]
    archive.check(rebuilds=1)


@pytest.mark.parametrize("table", ["vocabulary", "outlines", "episodes", "prose_index_data"])
def test_a_write_does_not_paper_over_an_emptied_index(archive, home, table):
    archive.rows(f"DELETE FROM {table}")
    Chat(home, "new", "pear")
    archive.sync()
    archive.check(rebuilds=1)


def test_forgetting_over_a_partly_lost_index_still_erases_everything(archive):
    archive.rows("UPDATE outlines SET passages = substr(passages, 1, 30)")
    archive.forget(ID)
    assert archive.traces("checkout") == []


def test_searches_that_meet_the_damage_together_all_answer(archive):
    async def together(recall):
        async with asyncio.timeout(30):
            return await asyncio.gather(*(recall.search("checkout") for _ in range(8)))

    archive.rows("DELETE FROM outlines")
    assert [reply.count for reply in archive.use(together)] == [1] * 8


def foreign(archive):
    archive.path.unlink()
    archive.rows("CREATE TABLE recipes (name)")


def newer_and_killed(archive):
    with closing(sqlite3.connect(archive.path)) as db:
        db.execute("PRAGMA user_version = 99")
        files = {path: path.read_bytes() for path in (archive.path, Path(f"{archive.path}-wal"))}
    for path, content in files.items():
        path.write_bytes(content)


REFUSED = {
    "garbage": (lambda archive: archive.path.write_bytes(b"not a database" * 999), "session-recall add"),
    "truncated": (
        lambda archive: archive.path.write_bytes(archive.path.read_bytes()[:100_000]),
        "session-recall add",
    ),
    "sessions overwritten": (lambda archive: overwrite_root_page(archive, "sessions"), "session-recall add"),
    "meta overwritten": (lambda archive: overwrite_root_page(archive, "meta"), "session-recall add"),
    "sessions dropped": (lambda archive: archive.rows("DROP TABLE sessions"), "session-recall add"),
    "foreign": (foreign, "SESSION_RECALL_HOME"),
    "newer": (lambda archive: archive.rows("PRAGMA user_version = 99"), "upgrade"),
    "newer, with a log": (newer_and_killed, "upgrade"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_archive_that_cannot_be_trusted_is_refused_untouched(archive, home, case):
    harm, advice = REFUSED[case]
    harm(archive)
    Chat(home, "new", "pear")
    before = archive.path.read_bytes()
    for action in (
        archive.sync,
        archive.reindex,
        lambda: archive.search("apple"),
        lambda: archive.forget(ID),
    ):
        with pytest.raises(RecallError, match=f"left untouched.*{re.escape(advice)}"):
            action()
    assert archive.path.read_bytes() == before


@pytest.mark.parametrize("harm", ["sightings", "sessions", "a page of messages", "truncated"])
def test_adding_a_damaged_archive_recovers_what_can_be_read(home, tmp_path, harm):
    archive, texts = Archive(), [f"message{n:03} " + "and so on " * 50 + "end" for n in range(300)]
    Chat(home, "forgotten", "never again"), Chat(home, "live", "apple")
    archive.sync()
    archive.forget("forgotten")
    chat = Chat(home, "deleted", *texts)
    archive.sync()
    chat.path.unlink()
    data = archive.path.read_bytes()
    ((size,),) = archive.rows("PRAGMA page_size")
    page = data.index(texts[200].encode()) // size * size
    if harm == "truncated":
        archive.path.write_bytes(data[:page])
    elif harm == "a page of messages":
        archive.path.write_bytes(data[:page] + bytes(size) + data[page + size :])
    else:
        overwrite_root_page(archive, harm)
    old = archive.path.rename(tmp_path / "old.db")
    remains = old.read_bytes()
    problems = archive.add(old).problems
    name = "salvaged-3" if harm == "sessions" else "deleted"
    recovered = archive.texts()
    assert recovered[name] == [text for text in texts if text.encode() in remains]
    assert len(recovered[name]) > 150 and name in archive.gone()
    assert recovered["live"] == ["apple"] and "forgotten" not in recovered
    assert bool(problems) == (harm != "sightings")
    assert old.read_bytes() == remains
    archive.check()


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_an_archive_of_every_format_opens(home, version):
    archive = Archive()
    archive.home.mkdir()
    with closing(sqlite3.connect(archive.path)) as db:
        db.executescript((FIXTURES / f"archive-format-{version}.sql").read_text(encoding="utf-8"))
        assert db.execute("PRAGMA user_version").fetchone() == (version,)
    assert archive.search("sourdough").results[0].source_deleted
    assert archive.search("twice").results[0].match_message_id == 2
    Chat(home, "forgotten", "never again")
    Chat(home, "new", "sourdough again")
    archive.sync()
    assert archive.found("sourdough") == ["bread", "new"]
    assert "forgotten" not in archive.texts()
    fresh = Archive(home / "fresh")
    fresh.sync()
    schema = "SELECT m.name, c.name, c.type FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, 2"
    assert archive.rows(schema) == fresh.rows(schema), "a released migration must not change"
