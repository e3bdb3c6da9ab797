"""Search by meaning, with real models."""

import asyncio
import json
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from cli_kit import chat, cli, write_history
from session_recall import Config, Recall
from session_recall.config import SemanticSettings
from session_recall.embeddings import queries
from session_recall.embeddings.model import Embedder
from session_recall.embeddings.queries import QueryEmbedder
from session_recall.ingest import upkeep
from session_recall.ingest.backfill import Backfill
from session_recall.stores.sqlite.write.writer import Writer
from work_kit import Work

FILLER = "The quarterly report lists revenue by region, with a table for each product line. " * 20
BRAKES = "Your automobile needs new brakes and tyres, says the mechanic. "
TRIP = "Book the flight to Paris and reserve a hotel for the holiday."
CHATS = {
    "vet": ["My puppy keeps vomiting and won't eat.", "Take him to the veterinarian today; offer water."],
    "tls": [
        "The certificate expired and browsers refuse the site.",
        "Renew it with certbot and reload nginx.",
    ],
    "bread": ["Why is my sourdough so dense?", "The starter is weak. Feed it twice before baking."],
    "long": ["Review my notes.", f"{FILLER}\n\n{BRAKES * 7}"],
    "sql": ["This join takes a minute.", "Add an index on orders.customer_id."],
}


def write_chats(path, chats, first_day=1):
    with path.open("a") as file:
        for day, (name, texts) in enumerate(chats.items(), first_day):
            at = 1_767_225_600 + day * 86_400
            turns = [
                {"role": ("user", "assistant")[n % 2], "content": t, "timestamp": at + n}
                for n, t in enumerate(texts)
            ]
            print(json.dumps({"id": name, "messages": turns}), file=file)


with_each_model = pytest.mark.parametrize("model", ["checkpoint_folder", "onnx_folder"])


@pytest.fixture
def model():
    return "onnx_folder"


@pytest.fixture
def config(request, tmp_path, model):
    write_chats(tmp_path / "chats.jsonl", CHATS)
    semantic = SemanticSettings(model=str(request.getfixturevalue(model)))
    return Config(
        home=tmp_path / "data", discover=False, paths=[str(tmp_path / "chats.jsonl")], semantic=semantic
    )


async def loaded(recall):
    """A search does not wait long for the model, which a busy machine loads slowly."""
    async with asyncio.timeout(120):
        while not (await recall.search("sick dog")).results:
            await asyncio.sleep(0.1)
    return recall


@pytest.fixture
async def recall(config):
    async with Recall(config) as recall:
        await recall.sync()
        assert await recall.embed()
        yield await loaded(recall)


def embedded_texts(config):
    with closing(sqlite3.connect(config.home / "archive.db")) as db:
        return [
            text
            for (text,) in db.execute(
                "SELECT text FROM vectors v JOIN messages m ON m.id = message ORDER BY v.id"
            )
        ]


@with_each_model
@pytest.mark.parametrize(
    ("query", "session"), [("sick dog", "vet"), ("https ssl problem", "tls"), ("slow database query", "sql")]
)
async def test_finds_what_shares_no_word_with_the_query(recall, query, session):
    reply = await recall.search(query)
    assert (reply.results[0].session_id, reply.results[0].match) == (session, "meaning")
    assert reply.retrieval.strength == "weak" and "found by meaning" in reply.retrieval.hint


@with_each_model
@pytest.mark.parametrize("query", ["kubernetes autoscaling", "medieval falconry", "chess openings", "xqzzyv"])
async def test_an_absent_topic_is_still_none(recall, query):
    reply = await recall.search(query)
    assert (reply.retrieval.strength, reply.results) == ("none", [])


@with_each_model
async def test_a_hash_or_a_number_is_not_taken_for_another(recall, tmp_path):
    write_chats(
        tmp_path / "chats.jsonl", {"git": ["Commit #4821 as 1c77b2cf.", "Committed as `1c77b2cf`."]}, 9
    )
    await recall.sync()
    await recall.embed()
    for query in ("1d348494", "#4813", "5b1e0c52-7d1f-4c0e-9a55-3f0c2b7e9d10"):
        assert (await recall.search(query)).results == []


@pytest.mark.parametrize(
    ("model", "wording", "is_understood"),
    [
        (SemanticSettings().model, "рецепт борща", False),
        (SemanticSettings().model, "ошибка nginx", True),
        (SemanticSettings().model, "faded 4f2a9c1", True),
        ("a/multilingual-model", "рецепт борща", True),
    ],
)
def test_only_the_default_model_is_known_to_lack_other_scripts(model, wording, is_understood):
    assert QueryEmbedder(model).understands(wording) == is_understood


@pytest.mark.parametrize("model", ["checkpoint_folder"])
async def test_one_stray_word_does_not_outrank_the_meaning_of_a_question(recall):
    reply = await recall.search("which doctor helped my poorly pet with a weak stomach")
    assert (reply.results[0].session_id, reply.retrieval.strength) == ("vet", "weak")


async def test_a_search_that_did_not_wait_for_the_model_says_so(recall, config, monkeypatch):
    may_load = threading.Event()
    monkeypatch.setattr(queries, "_LOAD_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(
        queries, "Embedder", lambda *given, **named: may_load.wait() and Embedder(*given, **named)
    )
    async with Recall(config) as fresh:
        try:
            assert "still loading" in (await fresh.search("sick dog")).retrieval.semantic
        finally:
            may_load.set()
        assert (await (await loaded(fresh)).search("sick dog")).retrieval.semantic is None


@with_each_model
@pytest.mark.parametrize("filters", [{}, {"project": "shop"}, {"role_filter": "tool"}])
@pytest.mark.parametrize(
    ("tool", "output", "arguments"),
    [
        ("ExitPlanMode", "User has approved your plan.", {"plan": TRIP}),
        ("Task", TRIP, {"prompt": "Look around."}),
        ("Write", "File created.", {"file_path": "/w/notes.md", "content": TRIP}),
    ],
)
async def test_a_document_is_found_by_its_meaning(recall, tmp_path, tool, output, arguments, filters):
    Work(tmp_path, "notes").ask("Go ahead.").use(tool, output, **arguments).answer("Done.")
    await recall.add(tmp_path / ".claude")
    await recall.embed()
    result = (await recall.search("vacation travel in France", **filters)).results[0]
    assert (result.session_id, result.match) == ("notes", "meaning")
    assert any(TRIP in each.text for each in result.passages)


async def test_documents_that_format_4_left_without_vectors_are_reported_and_embedded(
    recall, config, tmp_path
):
    Work(tmp_path, "notes").ask("Go ahead.").use("Task", TRIP, prompt="Look around.").answer("Done.")
    await recall.add(tmp_path / ".claude")
    await recall.embed()
    with closing(sqlite3.connect(config.home / "archive.db")) as db:
        db.executescript(
            "DELETE FROM vectors WHERE message IN (SELECT id FROM messages WHERE role = 'tool');"
            "DELETE FROM migrations WHERE version > 4; PRAGMA user_version = 4"
        )
    async with Recall(config) as upgraded:
        assert "fills in the rest" in (await upgraded.status()).semantic
        await upgraded.embed()
        assert "100%" in (await upgraded.status()).semantic
    assert TRIP in embedded_texts(config)


async def test_a_session_that_was_found_by_meaning_matches_within_itself(recall):
    (found,) = (await recall.search("poorly pet", limit=1)).results
    within = await recall.search("poorly pet", session_id="vet", mode="fast")
    assert (found.session_id, within.results[0].match_message_id) == ("vet", found.match_message_id)
    assert (await recall.search("chess openings", session_id="vet", mode="fast")).results == []


async def test_other_tool_text_is_not_embedded(recall, config, tmp_path):
    work = Work(tmp_path, "notes").ask("Go ahead.").use("Read", TRIP, file_path="/w/notes.md")
    work.use("Write", "File created.", file_path="/w/pets.py", content=TRIP)
    work.use("TaskOutput", TRIP, task_id="b1").use("Bash", TRIP, command="cat notes.md").answer("Done.")
    await recall.add(tmp_path / ".claude")
    await recall.embed()
    assert sorted(embedded_texts(config)[-2:]) == ["Done.", "Go ahead."]
    assert TRIP not in str(embedded_texts(config))


@with_each_model
async def test_the_snippet_shows_the_passage_that_matched(recall):
    (result,) = (await recall.search("car maintenance")).results
    assert "automobile" in result.snippet


async def test_filters_and_strict_syntax_hold_for_meaning_too(recall):
    assert not (await recall.search("sick dog", after="2026-01-03")).results
    assert not (await recall.search('"sick dog"')).results
    assert {r.matched_role for r in (await recall.search("sick dog", role_filter="user")).results} == {"user"}


async def test_a_forgotten_session_is_not_found_through_vectors_in_memory(recall):
    await recall.forget("vet")
    assert not (await recall.search("sick dog")).results


async def test_vectors_outlive_a_reindex(recall):
    await recall.reindex()
    assert (await recall.search("sick dog")).results[0].session_id == "vet"


async def test_search_does_not_wait_for_vectors_and_says_how_much_is_covered(recall, tmp_path):
    write_chats(tmp_path / "chats.jsonl", {"piano": ["How do I practise scales on the piano?", "Slowly."]}, 9)
    await recall.sync()
    reply = await recall.search("piano")
    assert reply.results[0].session_id == "piano"
    assert "83%" in reply.retrieval.semantic
    await recall.embed()
    reply = await recall.search("keyboard instrument exercises")
    assert (reply.results[0].session_id, reply.retrieval.semantic) == ("piano", None)


async def test_the_backfill_goes_newest_first_and_resumes(config, tmp_path):
    write_chats(tmp_path / "chats.jsonl", {f"n{n}": [f"Note {n}."] for n in range(100)}, 10)
    upkeep.sync(config, None)

    def interrupt(done, total):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        upkeep.embed(config, interrupt)
    first = embedded_texts(config)
    assert "Note 99." in first
    assert "Note 0." not in first
    upkeep.embed(config, None)
    assert embedded_texts(config)[: len(first)] == first
    assert len(embedded_texts(config)) == 110


@with_each_model
async def test_a_server_fills_vectors_in_the_background(config):
    async with Recall(config, watch=True) as recall:
        assert (await (await loaded(recall)).search("sick dog")).results[0].session_id == "vet"


async def test_another_model_starts_the_vectors_again(recall, config, checkpoint_folder):
    other = SemanticSettings(model=str(checkpoint_folder))
    async with Recall(config.model_copy(update={"semantic": other})) as changed:
        assert "covers 0%" in (await changed.status()).semantic
        assert (await changed.search("sourdough")).results[0].session_id == "bread"
        await changed.embed()
        assert "covers 100%" in (await changed.status()).semantic
        assert (await (await loaded(changed)).search("sick dog")).results[0].session_id == "vet"
    assert len(embedded_texts(config)) == 10


@with_each_model
async def test_a_model_that_is_only_moved_keeps_its_vectors(recall, config, tmp_path):
    folder = shutil.copytree(config.semantic.model, tmp_path / "moved")
    moved = config.model_copy(update={"semantic": SemanticSettings(model=f"{folder}/")})
    with Writer.open(config.home) as writer:
        Backfill(moved, writer, threads=1)
    assert len(embedded_texts(config)) == 10
    async with Recall(moved) as again:
        assert "covers 100%" in (await again.status()).semantic
        assert (await (await loaded(again)).search("sick dog")).results[0].session_id == "vet"


def other_weights(onnx_folder, folder):
    """The same model, with a field added that ONNX ignores: its description."""
    shutil.copytree(onnx_folder, folder, dirs_exist_ok=True)
    with (folder / "onnx/model_quantized.onnx").open("ab") as file:
        file.write(b"\x32\x05other")
    return SemanticSettings(model=str(folder))


async def test_a_backfill_files_nothing_once_another_model_has_taken_over(config, onnx_folder, tmp_path):
    write_chats(tmp_path / "chats.jsonl", {f"n{n}": [f"Note {n}."] for n in range(100)}, 10)
    upkeep.sync(config, None)
    changed = config.model_copy(update={"semantic": other_weights(onnx_folder, tmp_path / "other")})
    with Writer.open(config.home) as writer, Writer.open(config.home) as other:
        running = Backfill(config, writer, threads=1)
        running.run(lambda done, total: Backfill(changed, other, threads=1))
        running.run()
        assert embedded_texts(config) == []
        assert (writer.get("vector_model"), writer.get("vectors_up_to")) == (changed.semantic.model, None)
        Backfill(config, other, threads=1)
        running.run()
    assert len(embedded_texts(config)) == 110


async def test_a_server_with_a_new_model_takes_over_from_one_with_the_old(config, onnx_folder, tmp_path):
    changed = config.model_copy(update={"semantic": other_weights(onnx_folder, tmp_path / "other")})
    async with Recall(config, watch=True) as old:
        await loaded(old)
        async with Recall(changed, watch=True) as new:
            await loaded(new)
            assert not (await old.search("sick dog")).results
            assert (await old.search("sourdough")).results


async def test_a_query_is_not_compared_with_other_weights_of_the_same_name(config, onnx_folder, tmp_path):
    folder = shutil.copytree(onnx_folder, tmp_path / "model")
    config = config.model_copy(update={"semantic": SemanticSettings(model=str(folder))})
    async with Recall(config) as old, Recall(config) as new:
        await old.sync()
        await old.embed()
        await loaded(old)
        other_weights(onnx_folder, folder)
        await new.embed()
        await loaded(new)
        assert not (await old.search("sick dog")).results


async def test_vectors_in_memory_follow_a_new_archive(recall, config, tmp_path):
    shutil.rmtree(config.home)
    (tmp_path / "chats.jsonl").unlink()
    notes = {f"n{n}": [f"Note {n}."] for n in range(20)}
    write_chats(tmp_path / "chats.jsonl", {"piano": ["How do I practise scales on the piano?"], **notes})
    await recall.sync()
    await recall.embed()
    assert (await recall.search("keyboard instrument exercises")).results[0].session_id == "piano"
    assert not (await recall.search("sick dog")).results


async def test_a_model_that_did_not_load_is_tried_again(config, onnx_folder, tmp_path):
    folder = shutil.copytree(onnx_folder, tmp_path / "model")
    async with Recall(config.model_copy(update={"semantic": SemanticSettings(model=str(folder))})) as recall:
        await recall.sync()
        await recall.embed()
        away = folder.rename(tmp_path / "away")
        async with asyncio.timeout(120):
            while not (note := (await recall.search("sourdough")).retrieval.semantic):
                await asyncio.sleep(0.1)
        assert "did not load" in note
        away.rename(folder)
        assert (await (await loaded(recall)).search("sick dog")).retrieval.semantic is None


async def test_a_new_model_that_does_not_load_leaves_the_vectors_and_names_theirs(recall, config, tmp_path):
    missing = SemanticSettings(model=str(tmp_path / "nowhere"))
    async with Recall(config.model_copy(update={"semantic": missing})) as changed:
        assert not await changed.embed()
        assert f"set semantic.model to {config.semantic.model}" in (await changed.status()).semantic
    assert (await recall.search("sick dog")).results[0].session_id == "vet"


async def test_without_the_model_search_is_lexical_and_status_says_why(config, tmp_path):
    (tmp_path / "empty").mkdir()
    broken = SemanticSettings(model=str(tmp_path / "empty"))
    async with Recall(config.model_copy(update={"semantic": broken})) as recall:
        await recall.sync()
        assert not await recall.embed()
        assert (await recall.search("sourdough")).results[0].session_id == "bread"
        assert "has no tokenizer.json" in (await recall.status()).semantic
    async with Recall(config) as mended:
        assert (await mended.status()).semantic.startswith(f"{config.semantic.model} covers")


def test_a_sync_and_a_search_say_that_the_model_did_not_load(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("SESSION_RECALL_SEMANTIC", "true")
    monkeypatch.setenv("SESSION_RECALL_SEMANTIC_MODEL", str(tmp_path / "nowhere"))
    ran = cli("add", write_history(tmp_path / "one.jsonl", chat("one", "a walrus")))
    assert ran.code == 0 and "nowhere does not exist" in ran.err
    assert "did not load" in cli("search", "walrus", "--json").json["retrieval"]["semantic"]


@pytest.mark.parametrize("model", ["multilingual_folder"])
async def test_the_multilingual_model_finds_a_conversation_in_another_language(recall):
    asked = {
        "Mein Hund erbricht und frisst nicht": "vet",
        "сертификат сайта просрочен": "tls",
        "为什么我的酸面包这么硬": "bread",
    }
    for query, name in asked.items():
        reply = await recall.search(query)
        assert (reply.results[0].session_id, reply.retrieval.strength) == (name, "weak")
