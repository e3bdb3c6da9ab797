"""Settings that erase or reveal, under running servers."""

import pytest

from archive_kit import Archive, Chat, eventually
from platforms import counts_processes
from server_kit import serve as serve
from session_recall import Config, Recall
from session_recall.ingest import sync, upkeep
from source_fixtures import write

pytestmark = counts_processes

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
BOLD = "keep_deleted: false\nredact: false\n"
EDITS = {
    "emptied": lambda file: file.write_text(""),
    "deleted": lambda file: file.unlink(),
    "broken": lambda file: file.write_text(BOLD + "exclude: [unclosed"),
}


def assert_it_keeps_and_masks(archive, server, home, word):
    chat = Chat(home, word, f"{word} {KEY}")
    server.finds(word)
    chat.path.unlink()
    eventually(lambda: word in archive.gone())
    # Erasing would have followed before the watcher read anything else.
    Chat(home, f"after-{word}", f"{word}marker")
    eventually(lambda: f"after-{word}" in archive.texts())
    assert archive.texts()[word] == [f"{word} [REDACTED]"]


@pytest.mark.parametrize("edit", EDITS)
def test_what_the_file_no_longer_says_is_not_in_force_nor_after_the_watcher_restarts(home, serve, edit):
    archive, file = Archive(), write(Config().home / "config.yaml", BOLD)
    Chat(home, "a", "apple")
    server = serve().caught_up()
    EDITS[edit](file)
    assert_it_keeps_and_masks(archive, server, home, "pear")
    server.worker().kill()
    assert_it_keeps_and_masks(archive, server, home, "plum")
    assert ("not valid YAML" in str(server.ask("status")["settings"])) == (edit == "broken")


def test_exclude_follows_the_file_and_outlasts_a_restart_and_a_broken_file(home, serve):
    archive, settings = Archive(), "exclude: {projects: [%s]}"
    file = write(archive.home / "config.yaml", settings % "blog")
    shop, blog = Chat(home, "shop", "apple"), Chat(home, "blog", "pear", project="/w/blog")
    server = serve().caught_up()
    assert list(archive.ids()) == ["apple"]
    file.write_text(settings % "shop")
    assert server.ask("apple")["count"] == 0
    server.finds("pear")
    file.write_text("exlude: {projects: [shop]}")
    server.worker().kill()
    shop.say("hidden"), blog.say("shown")
    server.finds("shown")
    assert ("hidden" in archive.ids(), server.ask("apple")["count"]) == (False, 0)
    file.write_text("")
    assert server.ask("apple")["count"] == 0, "an editor may be saving it"
    server.finds("hidden")


def test_the_cautious_server_wins_whoever_leads_and_status_says_so(home, serve):
    archive = Archive()
    Chat(home, "a", f"apple {KEY}")
    bold = serve(SESSION_RECALL_REDACT="false", SESSION_RECALL_KEEP_DELETED="false").caught_up()
    assert archive.texts() == {"a": [f"apple {KEY}"]}
    assert (
        f"redact is false in server process {bold.pid}, so secrets are stored unmasked."
        in archive.status().settings
    )

    cautious = serve().caught_up()
    assert_it_keeps_and_masks(archive, cautious, home, "pear")
    assert archive.texts()["a"] == ["apple [REDACTED]"]
    where = f"false in server process {bold.pid} but true in server process {cautious.pid}"
    remarks = [
        f"keep_deleted is {where}, so deleted chats are kept.",
        f"redact is {where}, so secrets are masked.",
    ]
    assert archive.status().settings == bold.ask("status")["settings"] == remarks

    cautious.suspend()
    assert Archive(keep_deleted=False).sync().sessions_removed == 0
    cautious.kill()
    eventually(lambda: "pear" not in archive.texts())


def test_a_loaded_config_follows_the_file_and_one_that_a_program_gives_does_not(home):
    file = write(Config().home / "config.yaml", BOLD)
    loaded, chat = Archive(), Chat(home, "a", f"apple {KEY}")
    Chat(home, "b", "pear")
    file.write_text("")
    loaded.sync()
    chat.path.unlink()
    loaded.sync()
    assert loaded.texts()["a"] == ["apple [REDACTED]"]

    file.write_text(BOLD)
    assert upkeep.sync(Config(), None).sessions_removed == 0
    assert upkeep.sync(Config.load().model_copy(update={"keep_deleted": True}), None).sessions_removed == 0
    file.write_text("")
    assert upkeep.sync(Config(keep_deleted=False), None).sessions_removed == 1
    assert Config.load() == Config(semantic={"enabled": False})


def test_masking_that_is_turned_on_during_a_sync_holds_from_the_next_batch(home, monkeypatch):
    monkeypatch.setattr(sync, "BATCH_CHARS", 1)
    file = write(Config().home / "config.yaml", "redact: false")
    for name in "abc":
        Chat(home, name, f"{name} {KEY}")
    archive = Archive()
    upkeep.sync(archive.config, lambda done, total: file.write_text(""))
    assert len(archive.texts()) == 3
    assert archive.traces(KEY) == []


async def test_a_config_that_a_program_built_follows_later_edits_to_what_it_left_unset(home):
    Chat(home, "a", "apple")
    async with Recall(Config(semantic={"enabled": False})) as recall:
        await recall.sync()
        assert (await recall.search("apple")).count == 1
        write(recall.config.home / "config.yaml", "exclude: {projects: [shop]}")
        assert (await recall.search("apple")).count == 0
