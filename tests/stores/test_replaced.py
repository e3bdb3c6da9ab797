"""The data folder is deleted and made again while the archive is open."""

import os
import shutil

import pytest

from archive_kit import Chat
from cli_kit import data_folder, process
from mcp_kit import QUEUE, ids, over_stdio, search, write_history
from session_recall import Recall
from session_recall.stores.sqlite.read.reader import Reader
from session_recall.stores.sqlite.recaps import RecapCache

pytestmark = pytest.mark.skipif(os.name != "posix", reason="only POSIX deletes a file that is open")


def move_the_folder():
    data_folder().rename(data_folder().with_name("aside"))


def delete_the_folder():
    shutil.rmtree(data_folder())


def delete_the_file():
    (data_folder() / "archive.db").unlink()


async def found(recall, query, **filters):
    return [each.session_id for each in (await recall.search(query, **filters)).results]


async def test_a_server_does_not_return_what_the_new_archive_forgot():
    write_history()
    async with over_stdio() as client:
        assert ids(await search(client, query="redis")) == [QUEUE]
        move_the_folder()
        assert process("forget", QUEUE, "--yes").code == 0
        assert ids(await search(client, query="redis")) == []
        assert len(ids(await search(client, query="billing"))) == 2


@pytest.mark.parametrize("remove", [move_the_folder, delete_the_folder, delete_the_file])
async def test_nothing_remembered_of_the_old_archive_is_applied_to_the_new(home, remove):
    old = Chat(home, "old", "a walrus", project="/w/ice")
    async with Recall() as recall:
        await recall.sync()
        assert await found(recall, "walrus", project="ice") == ["old"]
        remove()
        old.path.unlink()
        Chat(home, "new", "a walrus", project="/w/zoo")
        assert process("sync").code == 0
        assert await found(recall, "walrus", project="ice") == []
        assert await found(recall, "walrus", project="zoo") == ["new"]


async def test_letting_go_of_the_old_archive_leaves_the_log_of_the_new(home):
    Chat(home, "a", "a walrus")
    async with Recall() as early, Recall() as late:
        await early.sync()
        delete_the_folder()
        assert await found(late, "walrus") == []
        assert process("sync").code == 0
        assert (data_folder() / "archive.db-wal").stat().st_size
        assert await found(early, "walrus") == ["a"]
    assert process("browse", "--json", "--no-sync").json["count"] == 1


async def test_an_export_under_way_leaves_out_what_is_erased_meanwhile(home):
    Chat(home, "a", "apple", at=1e9), Chat(home, "b", "pear").title("Orchard")
    async with Recall() as recall:
        await recall.sync()
        pieces = recall.export(format="markdown")
        assert "apple" in await anext(pieces)
        await recall.forget("b")
        assert [piece async for piece in pieces] == []


async def test_a_recap_of_the_old_archive_is_not_filed_in_the_new(home):
    Chat(home, "a", "apple")
    assert process("sync").code == 0
    reader = Reader(data_folder() / "archive.db")
    cache = RecapCache(data_folder(), reader)
    assert await cache.get("key") is None
    delete_the_folder()
    assert process("sync").code == 0
    await cache.put("key", 1, "late")
    assert await cache.get("key") is None
    await cache.put("key", 1, "in time")
    assert await cache.get("key") == "in time"
    await reader.aclose()
