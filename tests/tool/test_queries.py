import json

import pytest

from histories import anchor_of, contents, day, opened, talk

ALL_ROLES = "user,assistant,tool"
FIRST = {
    "upload-1111": [
        *("#917", "25%", ".npmrc", "--no-verify", "sre@example.org", "lib/io/chunk_sender.go"),
        *("chunk_sender", "don't surpass", "What was the fix for the GraphQL retry issue?"),
        *("plan retry", "retrying", "graphql backoff", "retry stampede", "“retry stampede”", "chunkSender"),
    ],
    "native-1": ["-latomic++x", r"D:\Code\dev\tiles"],
    "scripts-1": [
        *("缓冲区", "碎片", "碎片*", "大阪", "점검", "haproxy", "为什么网关的缓冲区溢出", "หน่วยความจำ"),
        *("сервер", "СЕРВЕР", "елка", "ночь*", "ｈａｐｒｏｘｙ"),
    ],
    "blank-1": ["Firefox", "黑屏故障", "creme brulee", "CRÈME", "cre\u0300me"],
}


@pytest.mark.parametrize(("session", "query"), [(s, q) for s, queries in FIRST.items() for q in queries])
async def test_the_right_session_is_first_with_its_words_marked(ask, session, query):
    top = await ask.top(query)
    assert top["session_id"] == session
    assert ">>>" in top["snippet"]


async def test_a_result_has_every_field_of_the_contract_in_about_a_kilobyte(ask):
    reply = await ask("stampede", project="uploader")
    assert {*reply} == {
        *("success", "mode", "query", "count", "has_more"),
        "sessions_searched",
        "retrieval",
        "results",
    }
    (result,) = reply["results"]
    assert result["when"] == "March 03, 2025 at 09:03 AM"
    assert result["at"].startswith("2025-03-03T09:03:00")
    assert result["snippet"].endswith("a retry >>>stampede<<<.")
    assert [each["role"] for each in result["context"]] == ["user"]
    assert result["passages"][0] == {
        "id": result["match_message_id"],
        "role": "assistant",
        "position": result["position"],
        "text": "planRetry() always waits two seconds: a retry stampede.",
    }
    expected = {"title": "GraphQL upload retries", "agent": "hermes", "source": "cli", "match": "all"}
    expected |= {"matched_role": "assistant", "position": 4, "message_count": 7, "match_count": 1}
    assert expected.items() <= result.items()
    assert len(await ask.text("stampede", project="uploader")) < 1_400


@pytest.mark.parametrize(
    ("typed", "meant"), [("stampde", "stampede"), ("pgcopy", "pgcopydb"), ("сервре", "сервер")]
)
async def test_a_term_that_the_archive_lacks_is_completed_or_corrected(ask, typed, meant):
    reply = await ask(typed)
    assert reply["retrieval"]["corrected"] == {typed: meant}
    assert f">>>{meant}<<<" in reply["results"][0]["snippet"]
    strict = await ask(f'"{typed}"')
    assert not strict["results"]
    assert "corrected" not in strict["retrieval"]


async def test_a_conversation_takes_one_slot_anchored_on_the_answer(ask):
    results = (await ask("when is the orders switchover", limit=10))["results"]
    assert [each["session_id"] for each in results if "orders" in each["session_id"]] == ["orders-2"]
    assert (results[0]["position"], results[0]["message_count"]) == (4, 4)
    assert "Sunday" in results[0]["snippet"]
    assert all(each["match"] == "partial" and "switchover" in each["missing_terms"] for each in results[1:])


@pytest.mark.parametrize(
    "query", ["pgcopydb switchover", "postgres", "migrations", "apricot switchover", "migrati*"]
)
async def test_the_users_conversation_is_above_the_cron_runs(ask, query):
    top = await ask.top(query)
    assert top["session_id"].startswith("orders")
    assert top["match"] in ("all", "title")


async def test_a_title_only_hit_anchors_on_the_first_prompt(ask):
    top = await ask.top("toolchain trouble")
    assert (top["session_id"], top["match"], top["position"]) == ("native-1", "title", 1)


async def test_languages_that_differ_by_a_symbol_are_told_apart(ask):
    assert ">>>C++<<< build" in (await ask.top("C++"))["snippet"]
    assert ">>>C#<<< bindings" in (await ask.top("C#"))["snippet"]


async def test_no_reply_holds_base64(ask):
    for mode in ("fast", "guided", "summary", "browse"):
        assert "iVBOR" not in await ask.text("Firefox", mode=mode)


async def test_a_word_of_a_tool_row_and_one_of_the_next_turn_are_a_full_match(ask):
    top = (await ask("stampede EPIPE"))["results"][0]
    assert (top["session_id"], top["match"]) == ("upload-1111", "all")


@pytest.mark.parametrize("query", ["32117", "EPIPE", "cappedBackoff", '"errno 32117"', "uploads AND EPIPE"])
async def test_tool_text_is_found_by_default_and_pointed_at_under_a_role_filter(ask, query):
    reply = await ask(query)
    top = reply["results"][0]
    assert (top["session_id"], top["match"], reply["retrieval"]) == (
        "upload-1111",
        "all",
        {"strength": "strong"},
    )
    assert top["matched_role"] != "tool"
    assert any(each["role"] == "tool" for each in top["passages"])

    said = await ask(query, role_filter="user,assistant")
    assert "role_filter" in said["retrieval"]["hint"]
    assert all(each["role"] != "tool" for result in said["results"] for each in result["passages"])

    reply = await ask(query, role_filter=ALL_ROLES)
    assert (reply["results"][0]["session_id"], reply["results"][0]["match"]) == ("upload-1111", "all")
    assert "role_filter" not in reply["retrieval"].get("hint", "")


async def test_tool_text_outside_the_filters_is_not_pointed_at(ask):
    for query in ("EPIPE", '"EPIPE"'):
        for scope in ({"project": "orders"}, {"session_id": "queue-1", "mode": "fast"}):
            reply = await ask(query, role_filter="user,assistant", **scope)
            assert "role_filter" not in reply["retrieval"]["hint"]


async def test_role_filter_chooses_the_speaker(ask):
    assert (await ask.top("Kafka", role_filter="user"))["matched_role"] == "user"
    assert (await ask.top("Kafka", role_filter="assistant"))["matched_role"] == "assistant"
    assert (await ask.top("chunk_sender", role_filter="tool"))["matched_role"] == "tool"
    reply = await ask("RabbitMQ", role_filter="user")
    assert not reply["results"]
    assert "filters" in reply["retrieval"]["hint"]


async def test_a_subagent_is_labelled_with_its_parent(ask):
    top = await ask.top("lemur_feed")
    assert (top["session_id"], top["source"], top["parent_session_id"]) == (
        "helper-1",
        "subagent",
        "orders-2",
    )


async def test_what_was_compacted_away_is_found_above_its_summary_and_readable(ask):
    window = await ask.window(**anchor_of(await ask.top("numbat")), window=0)
    assert contents(window["messages"]) == ["It fails only on the runner named numbat."]


@pytest.mark.parametrize("word", ["heron", "取消"])
async def test_undone_turns_are_nowhere(ask, word):
    for mode in ("fast", "summary", "guided"):
        reply = await ask(word, mode=mode, role_filter=ALL_ROLES)
        assert reply["retrieval"]["strength"] == "none"
        assert not (reply.get("results") or reply.get("windows"))
        assert word not in await ask.text("bindings", mode=mode)
    assert word not in await ask.text(session_id="native-1", role_filter=ALL_ROLES)


async def test_a_system_prompt_is_nowhere(tmp_path):
    turns = [("system", "You are Ocarina."), ("user", "Hello there."), ("assistant", "Hello.")]
    path = tmp_path / "chat.json"
    path.write_text(json.dumps({"messages": [{"role": role, "content": text} for role, text in turns]}))
    async with opened(tmp_path) as ask:
        await ask.recall.add(path)
        assert await ask.ids("Ocarina", role_filter=ALL_ROLES) == []
        for mode in ("fast", "guided", "summary", "browse"):
            text = await ask.text("hello", mode=mode, role_filter=ALL_ROLES)
            assert ("Hello there." in text, "Ocarina" in text) == (True, False)


async def test_an_echo_of_a_search_stays_below_its_original(ask):
    assert await ask.ids("retry stampede", role_filter=ALL_ROLES) == ["upload-1111", "recall-1"]


async def test_a_branch_has_its_own_title_and_date_and_its_copy_counts_once(ask):
    top = await ask.top("Kafka")
    assert (top["session_id"], top["title"], top["when"][:8]) == ("queue-2", "A second opinion", "March 11")
    assert await ask.ids("RabbitMQ") == ["queue-1"]


async def test_operators_apply_to_conversations_and_phrases_to_messages(ask):
    assert await ask.ids("queue NOT Kafka") == ["queue-1"]
    assert await ask.ids("(RabbitMQ OR pgcopydb) AND downtime") == ["orders-1"]
    assert len(await ask.ids("apricot AND switchover")) == 1
    assert await ask.ids("apricot NOT switchover") == []
    assert await ask.ids('"stampede mend"') == []
    assert set(await ask.ids("deploy*")) == {"upload-1111", "flaky-1", "ship-1"}
    assert await ask.ids("deployi*") == ["ship-1"]


async def test_an_unmet_condition_names_only_the_terms_that_the_archive_lacks(ask):
    assert (await ask("Kafka AND zeppelin"))["retrieval"]["missing_terms"] == ["zeppelin"]
    retrieval = (await ask("Kafka AND Firefox"))["retrieval"]
    assert "missing_terms" not in retrieval
    assert "strict" in retrieval["hint"]


@pytest.mark.parametrize(
    "query", ["NOT RabbitMQ", '"', "OR OR", "*", "`", "word " * 13_000], ids=lambda q: q[:12]
)
async def test_a_query_that_cannot_be_searched_gets_a_short_mend(ask, query):
    reply = await ask(query)
    assert reply["success"] is False
    assert 20 < len(reply["error"]) < 200
    assert "RabbitMQ" not in reply["error"]


@pytest.mark.parametrize(
    "query", ["Kafka NOT", "AND Kafka", '"Kafka', "(Kafka OR", "zeppelin) OR Kafka", "Kafka:"]
)
async def test_broken_syntax_still_searches(ask, query):
    assert await ask.ids(query) == ["queue-2"]


async def test_a_long_query_is_not_echoed_whole(ask):
    reply = await ask("Kafka " + " ".join(f"frame{n}" for n in range(900)))
    assert len(reply["query"]) <= 200
    assert reply["results"][0]["session_id"] == "queue-2"


async def test_thin_retrieval_looks_thin(ask):
    assert (await ask("retry stampede"))["retrieval"] == {"strength": "strong"}
    absent = (await ask("zeppelin"))["retrieval"]
    assert (absent["strength"], absent["missing_terms"]) == ("none", ["zeppelin"])
    partial = (await ask("Kafka zeppelin hangar licence"))["retrieval"]
    assert partial["strength"] != "strong"
    assert "zeppelin" in partial["missing_terms"]
    assert partial["hint"]


async def test_a_date_in_the_question_favours_that_time_without_excluding_others(tmp_path):
    visits = [talk(f"visit-{n}", "Book the dentist.", f"Booked, slot {n}.", at=day(40 * n)) for n in range(4)]
    async with opened(tmp_path, *visits) as ask:
        for when, session in [("in March 2025", 0), ("on April 12, 2025", 1), ("on 2025-05-22", 2)]:
            reply = await ask(f"dentist {when}", limit=10)
            assert (reply["results"][0]["session_id"], reply["count"]) == (f"visit-{session}", 4)
            assert reply["results"][0]["match"] == "all"
        hint = (await ask("what did we do on 2025-05-22"))["retrieval"]["hint"]
        assert "not from the time" in (await ask("dentist in January 2025"))["retrieval"]["hint"]
        assert "after=2025-05-22 and before=2025-05-23" in hint
