"""Exclusion, secrets, permissions and export."""

import json
import os
import shutil
import stat
import sys

import pytest

from archive_kit import Archive, Chat, Store, session, write_export
from scripted_llm import scripted_llm
from session_recall import Config, Recall, RecallError
from source_fixtures import EXCHANGES, WRITERS, append, write

KEY = "sk-" + "ant-api03-" + "Zq7Lm2Xw9Rt4Vb6Nc8Kd1Hf3Jg5Ps0Ya" * 2
HIDDEN = "clandestinely"


def everything_shown(archive, name, message):
    """All that any mode, status or export says when asked about this session or about everything."""
    asks = [
        *(
            {"query": "shared", "mode": mode, "role_filter": "user,assistant,tool"}
            for mode in ("fast", "summary", "guided")
        ),
        *({"query": "shared", "session_id": name, "mode": mode} for mode in ("fast", "summary", "guided")),
        {"mode": "browse"},
        {"query": "clandestine*"},
        {"query": "clandestinly"},
        {"query": "shared", "project": "nothing"},
        {"session_id": name},
        {"session_id": "open", "around_message_id": message},
    ]

    async def ask(recall):
        return [(await recall.call(arguments)).model_dump_json() for arguments in asks]

    exports = [archive.export(), archive.export(format="markdown")]
    return "\n".join([*archive.use(ask), archive.status().model_dump_json(), *exports])


@pytest.fixture
def history(home):
    Chat(home, "open", "shared words", "in the open")
    chat = Chat(home, "closed", f"shared {HIDDEN}", project=f"/w/{HIDDEN}").title(HIDDEN)
    with chat.path.open("a") as file:
        file.write("a corrupt line\n")
    return chat


@pytest.mark.parametrize("limit", [{"exclude": {"projects": [HIDDEN]}}, {"only": {"projects": ["shop"]}}])
def test_what_the_settings_hide_is_hidden_everywhere(history, limit):
    Archive().sync()
    message = Archive().ids()[f"shared {HIDDEN}"]
    assert HIDDEN in everything_shown(Archive(), "closed", message)
    shown = everything_shown(Archive(**limit), "closed", message)
    assert HIDDEN not in shown
    assert "in the open" in shown
    assert Archive(**limit).status().sessions == 1
    with pytest.raises(RecallError, match="has the id"):
        Archive(**limit).export(session_id="closed")
    assert Archive(**limit).forget("closed").messages == 1


@pytest.mark.parametrize(
    "exclude", [{"projects": ["private"]}, {"profiles": ["Work"]}, {"sources": ["hermes"]}]
)
def test_excluded_sessions_are_not_stored_until_they_are_admitted(home, exclude):
    store = Store(home / ".hermes/profiles/work").start("s", HIDDEN, title=HIDDEN)
    store.run("UPDATE sessions SET cwd = '/w/private'")
    Chat(home, "open", "apple")
    strict = Archive(exclude=exclude)
    strict.sync()
    assert (list(strict.texts()), strict.traces(HIDDEN)) == (["open"], [])
    assert Archive().sync().read == [str(store.path)]
    assert strict.texts()["s"] == [HIDDEN]


def test_processes_with_different_settings_do_not_make_each_other_read_again(history):
    strict, lax = Archive(exclude={"projects": [HIDDEN]}), Archive(redact=False)
    for text in ("two", "three"):
        history.say(text)
        strict.sync()
        assert text not in strict.ids()
        lax.sync()
        assert [each.sync().files_tried for each in (strict, lax, strict, lax)] == [0] * 4
    assert lax.texts()["closed"] == [f"shared {HIDDEN}", "two", "three"]


@pytest.mark.parametrize("name", WRITERS)
def test_a_secret_reaches_no_file_of_the_archive(home, name):
    archive = Archive()
    archive.add(WRITERS[name](home, [(f"my key is {KEY}", f"I will use {KEY}"), *EXCHANGES]))
    assert archive.traces("REDACTED", KEY) == ["REDACTED"]


def leak_everywhere(home):
    call = {"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": f"/w/{KEY}"}}
    chat = Chat(home, "open", f"shared {KEY}", [call]).title(f"Key {KEY}")
    append(chat.path, {"type": KEY})
    Store(home / ".hermes").start("empty", title=KEY)
    return chat


def test_a_secret_is_masked_in_every_mode(home):
    leak_everywhere(home)
    (archive := Archive()).sync()
    shown = everything_shown(archive, "open", 1)
    assert "[REDACTED]" in shown
    assert KEY[13:33] not in shown
    assert archive.traces(KEY, KEY[:33]) == []


async def test_a_secret_is_masked_in_what_the_llm_gets(home):
    leak_everywhere(home)
    async with scripted_llm() as llm:
        settings = {"session_search": {"provider": "openai", "base_url": llm.base_url, "model": "m"}}
        async with Recall(Config.load(auxiliary=settings)) as recall:
            await recall.sync()
            await recall.search("shared", mode="summary")
    assert "shared [REDACTED]" in llm.requests[0].prompt
    assert KEY not in llm.requests[0].prompt


def test_secrets_stored_with_redact_off_are_masked_by_reindexing(home, tmp_path):
    chat, open_handed, archive = leak_everywhere(home), Archive(redact=False), Archive()
    open_handed.sync()
    assert KEY in open_handed.export()
    ids = sorted(archive.ids().values())
    archive.add(shutil.copy(chat.path, tmp_path))
    archive.reindex()
    assert archive.traces(KEY) == []
    assert (list(archive.texts()), sorted(archive.ids().values())) == (["open"], ids)
    archive.check()


@pytest.mark.skipif(sys.platform == "win32", reason="has no permission bits")
@pytest.mark.parametrize("made_by_user", [False, True])
async def test_the_data_folder_is_private_even_when_a_server_creates_it(home, made_by_user):
    Chat(home, "a", "apple")
    config, umask = Config.load(), os.umask(0)
    try:
        if made_by_user:
            config.home.mkdir()
        async with Recall(config, watch=True) as recall:
            while not (await recall.search("apple")).count:
                pass
            modes = {path.name: path.stat().st_mode for path in (config.home, *config.home.rglob("*"))}
    finally:
        os.umask(umask)
    assert "archive.db-wal" in modes
    assert set(modes.values()) == {stat.S_IFDIR | 0o700, stat.S_IFREG | 0o600}


def test_an_export_is_lossless_and_merges_both_ways(home, tmp_path):
    here, there = Archive(), Archive(tmp_path / "there", discover=False)
    here.add(*(WRITERS[name](home, [(name, "ok"), *EXCHANGES]) for name in WRITERS))
    chat = Chat(home, "a", "one", "two", "one", "two").title("Counting")
    chat.fork(home, "fork", 2).say("three"), chat.fork(home, "resumed", 4, resumed=True).say("four")
    here.sync()
    there.add(export := write(tmp_path / "here.jsonl", here.export()))

    def sessions(archive):
        return sorted(archive.export().encode().splitlines())

    assert sessions(there) == sessions(here)
    assert len(there.contents()["prose_index"]) == len(here.contents()["prose_index"])
    there.add(write_export(tmp_path / "own.jsonl", session("theirs", "apple")))
    assert here.add(export, write(tmp_path / "there.jsonl", there.export())).messages_added == 1
    assert sessions(there) == sessions(here)


def test_exports_can_be_narrowed_and_markdown_fences_tool_text(home):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "echo ```"}}
    Chat(home, "a", "apple", [call]).title("Fruit"), Chat(home, "b", "pear", project="/w/blog")
    (archive := Archive()).sync()
    assert json.loads(archive.export(project="blog"))["id"] == "b"
    page = archive.export(session_id="a", format="markdown")
    assert page.startswith("# Fruit\n") and "\n````\n" in page and "pear" not in page
