"""The SQLite hub's files: what is left in them, and what happens when they are lost or behind."""

import lzma
import shutil
import sqlite3
from contextlib import aclosing, closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from hub_kit import DESKTOP, LAPTOP, ask, chat, key, listed, piece, send, texts
from session_recall import Config
from session_recall.errors import RequestError
from session_recall.model.pushed import Batch
from session_recall.services.hub import stores
from session_recall.services.hub.stores import copy_all, move
from session_recall.stores.sqlite.hub.ledger import Ledger
from session_recall.stores.sqlite.hub.store import SqliteHub
from session_recall.tool.record.timeline import timeline

# Ann has pushed SHOP, which she shares, and DEAL.
LEDGER_FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "ledger-format-1.db.xz"
SHOP = chat("s1", "Why does checkout stall?", "The pelican lock is held.")
DEAL = chat("s2", "Plan the zeppelin merger", "It closes in May.", title="Zeppelin")


@pytest.fixture
async def sqlite(tmp_path):
    async with aclosing(SqliteHub(tmp_path / "first")) as opened:
        for name in ("ann", "bob"):
            await opened.set_token(name, f"hash-of-{name}")
        await send(opened, "ann", SHOP, DEAL, shared=True)
        yield opened


def files_with(folder, word):
    return [file for file in folder.rglob("*") if file.is_file() and word in file.read_bytes().lower()]


async def test_a_forgotten_session_leaves_no_trace_in_any_file(sqlite, tmp_path):
    assert files_with(tmp_path / "first", b"zeppelin")
    await sqlite.take("ann", Batch(LAPTOP, forget=[key(DEAL)]))
    assert files_with(tmp_path / "first", b"zeppelin") == []


@pytest.mark.parametrize(
    "kept", [SHOP.messages[:1], chat("s1", "Why does checkout stall?", "No", "Why?").messages]
)
async def test_what_only_a_withdrawn_copy_had_leaves_no_trace(sqlite, tmp_path, kept):
    await send(sqlite, "ann", replace(SHOP, messages=kept), machine=DESKTOP, shared=True)
    assert files_with(tmp_path / "first", b"pelican")
    await sqlite.take("ann", Batch(LAPTOP, withdraw=[key(SHOP)]))
    assert (await texts(sqlite, "bob"))["s1"] == [message.text for message in kept]
    assert files_with(tmp_path / "first", b"pelican") == []


async def test_a_user_is_erased_while_another_hub_has_their_view_open(sqlite, tmp_path):
    await send(sqlite, "bob", shared := chat("s3", "The walrus is shared"), machine=DESKTOP, shared=True)
    assert len(await texts(sqlite, "ann")) == 3
    async with aclosing(SqliteHub(tmp_path / "first")) as command:
        await command.erase_user("ann")
    await sqlite.take("bob", Batch(DESKTOP, forget=[key(shared)]))
    assert files_with(tmp_path / "first", b"zeppelin") == files_with(tmp_path / "first", b"walrus") == []


async def test_a_kill_between_the_ledger_and_a_view_shows_nothing_that_was_taken_back(sqlite, tmp_path):
    with Ledger.open(tmp_path / "first", to_write=True) as ledger:
        ledger.take("ann", Batch(LAPTOP, pieces=[piece(DEAL, 2, shared=False)]))
    assert list(await texts(sqlite, "bob")) == ["s1"]


async def test_a_ledger_of_the_first_format_opens_whole(tmp_path):
    (folder := tmp_path / "hub").mkdir()
    (folder / "ledger.db").write_bytes(lzma.decompress(LEDGER_FORMAT_1.read_bytes()))
    async with aclosing(SqliteHub(folder)) as opened:
        assert await opened.user_with("hash-of-bob") == "bob"
        assert await texts(opened, "ann") == {
            each.id: [m.text for m in each.messages] for each in (SHOP, DEAL)
        }
        assert list(await texts(opened, "bob")) == ["s1"]


async def test_views_are_made_again_from_the_ledger(sqlite, tmp_path):
    await sqlite.aclose()
    shutil.rmtree(tmp_path / "first" / "views")
    assert (await ask(sqlite, "bob", query="pelican")).count == 1


async def test_a_view_finds_its_events_again_at_the_first_read_after_an_upgrade(sqlite, tmp_path):
    with closing(sqlite3.connect(tmp_path / "first/views" / b"ann".hex() / "archive.db")) as view:
        view.executescript("DELETE FROM events; UPDATE meta SET value = '[1, null]' WHERE name = 'recorded'")
    assert (await ask(sqlite, "ann", timeline)).total == 2


async def test_views_follow_a_restored_ledger(sqlite, tmp_path):
    ledger = tmp_path / "first" / "ledger.db"
    backup = ledger.read_bytes()
    await send(sqlite, "ann", chat("s3", "Later"))
    ledger.write_bytes(backup)
    async with aclosing(SqliteHub(tmp_path / "first")) as restarted:
        await send(restarted, "ann", chat("s4", "Later still"))
        assert sorted(await texts(restarted, "ann")) == ["s1", "s2", "s4"]


async def test_the_title_of_a_copy_that_is_taken_back_goes_with_it(sqlite):
    await send(sqlite, "ann", chat("s2", "Plan the zeppelin merger"), machine=DESKTOP, shared=True)
    await send(sqlite, "ann", DEAL, start=2)
    assert (await listed(sqlite, "bob"))["s2"].title is None


async def test_a_move_takes_everything_and_can_be_repeated(sqlite, store):
    await sqlite.set_token("cat", None)
    await send(sqlite, "bob", chat("s3", "Private"), machine=DESKTOP)
    assert await copy_all(sqlite, store, lambda done, total: None) == 3
    await sqlite.take("ann", Batch(LAPTOP, forget=[key(DEAL)]))
    assert await copy_all(sqlite, store, lambda done, total: None) == 2
    assert await store.users() == await sqlite.users()
    for user, machine in (("ann", LAPTOP), ("bob", DESKTOP)):
        assert await store.holdings(user, machine.id) == await sqlite.holdings(user, machine.id)
        assert await texts(store, user) == await texts(sqlite, user)


CHANGES = {
    "revocation": lambda store: store.set_token("bob", None),
    "erasure": lambda store: store.erase_user("bob"),
    "push": lambda store: send(store, "ann", chat("s3", "Newer")),
    "share taken back": lambda store: send(store, "ann", SHOP, start=2),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_a_second_move_does_not_undo_what_was_done_since(store, tmp_path, caplog, change):
    config = Config(home=tmp_path / "old")
    async with aclosing(stores.opened(config)) as old:
        for name in ("ann", "bob"):
            await old.set_token(name, f"hash-of-{name}")
        await send(old, "ann", SHOP, shared=True)
    for _ in range(2):
        assert await move(config, store, lambda done, total: None) == 1
    await CHANGES[change](store)
    before = await store.users(), await store.holdings("ann", LAPTOP.id)
    with pytest.raises(RequestError, match="moved already"):
        await move(config, store, lambda done, total: None)
    assert (await store.users(), await store.holdings("ann", LAPTOP.id)) == before

    assert "was moved" not in caplog.text
    await stores.opened(config).aclose()
    assert "was moved to OpenSearch" in caplog.text
