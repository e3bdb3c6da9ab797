import json

import pytest

from histories import opened, talk
from session_recall import Caller, RecallError


@pytest.mark.parametrize("default", ["fast", "summary"])
async def test_the_mode_follows_the_arguments_and_the_default(everyday_folder, default):
    async with opened(everyday_folder, summaries={"default_mode": default}) as ask:
        for arguments, mode in [
            ({}, "browse"),
            ({"query": "  "}, "browse"),
            ({"mode": "fast"}, "browse"),
            ({"query": "Kafka"}, default),
            ({"session_id": "queue-1"}, "guided"),
            ({"query": "Kafka", "session_id": "queue-2"}, "guided"),
            ({"anchors": [{"session_id": "queue-1"}]}, "guided"),
        ]:
            assert (await ask(**arguments))["mode"] == mode, arguments
        for mode in ("fast", "summary", "guided", "browse"):
            assert (await ask("Kafka", mode=mode))["mode"] == mode
            assert (await ask("Kafka", mode=mode, session_id="queue-2"))["mode"] == mode


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"role_filter": "User"}, {"role_filter": "user"}),
        ({"role_filter": ["user"]}, {"role_filter": "user"}),
        ({"role_filter": '["assistant"]'}, {"role_filter": "assistant"}),
        ({"role_filter": []}, {}),
        ({"limit": "1", "sort": " Newest"}, {"limit": 1, "sort": "newest"}),
        ({"limit": 99.0}, {"limit": 10}),
        ({"mode": "FAST", "project": "null", "after": None, "file": "None", "anchors": "null"}, {}),
        (
            {
                "limit": 0,
                "max_chars": 0,
                "around_message_id": 0,
                "session_id": "",
                "offset": 0,
                "anchors": [],
            },
            {},
        ),
        ({"anchors": [{"session_id": "", "around_message_id": 0}]}, {}),
        ({"query": ["orders", "migration"]}, {}),
        ({"source": ["cron"]}, {"source": "cron"}),
        ({"query": 917}, {"query": "917"}),
    ],
)
async def test_what_clients_really_send_is_understood(ask, sent, meant):
    expected = await ask(**{"query": "orders migration", **meant})
    assert expected["results"]
    assert await ask(**{"query": "orders migration", **sent}) == expected


async def test_an_anchor_is_understood_however_it_is_written(ask):
    result = await ask.top("Kafka")
    number = result["match_message_id"]
    anchor = {"session_id": "queue-2", "around_message_id": number}
    expected = await ask(**anchor)
    assert expected["windows"][0]["around_message_id"] == number
    for anchors in (
        [anchor],
        anchor,
        json.dumps([anchor]),
        [json.dumps(anchor)],
        [result],
        [number],
        f"#{number}",
    ):
        assert await ask(anchors=anchors) == expected, anchors
    for written in (str(number), float(number), f"[#{number}]"):
        assert await ask("null", session_id="queue-2", around_message_id=written) == expected
    assert await ask(anchors=["queue-2"]) == await ask(session_id="queue-2", around_message_id="null")


async def test_a_session_id_sent_as_a_number_is_understood(tmp_path):
    async with opened(tmp_path, talk("20250303", "Is null a word?")) as ask:
        assert (await ask.window(session_id=20250303))["session_id"] == "20250303"
        assert await ask.ids("null") == ["20250303"]


@pytest.mark.parametrize(
    ("arguments", "mend"),
    [
        ({"mode": "deep"}, "'guided'"),
        ({"mode": "guided"}, "session_id"),
        ({"mode": "fast", "session_id": "queue-1"}, "query"),
        ({"qeury": "x"}, "`query`"),
        ({"zzz": 1}, "role_filter"),
        ({"role_filter": "robot"}, "'assistant'"),
        ({"limit": "many"}, "integer"),
        ({"after": "whenever"}, "7d"),
        ({"after": "2025-03-02", "before": "2025-03-01"}, "earlier"),
        ({"anchors": "[{"}, "list"),
        ({"anchors": [{"session_id": "queue-1"}] * 11}, "at most 10"),
        ({"session_id": "nope"}, "browse"),
        ({"session_id": "queue"}, "queue-2"),
        ({"session_id": "queue-1", "around_message_id": 10**9}, "position"),
        ({"query": "x", "offset": 10**6}, "narrow"),
    ],
)
async def test_a_mistake_is_a_result_that_names_the_mend(ask, arguments, mend):
    reply = await ask(**arguments)
    assert {*reply} == {"success", "error"}
    assert reply["success"] is False
    assert mend in reply["error"]


async def test_a_working_folder_without_history_is_named(tmp_path):
    async with opened(tmp_path, talk("bread", "How do I keep a starter?", project="/srv/bakery")) as ask:
        reply = await ask(view="brief", project=".", caller=Caller(folder=str(tmp_path / "mill")))
    assert f"the working folder, {tmp_path / 'mill'}." in reply["error"] and "bakery" in reply["error"]


async def test_an_empty_archive_says_so_in_every_mode(tmp_path):
    async with opened(tmp_path) as ask:
        for mode in ("fast", "summary", "guided", "browse"):
            assert "No history is indexed" in await ask.text("anything", mode=mode)


@pytest.mark.parametrize("arguments", [None, '{"query": "Kafka"}', ["Kafka"]])
async def test_arguments_that_are_no_mapping_are_refused(ask, arguments):
    assert "an object of names and values" in (await ask.recall.call(arguments)).error


async def test_an_export_in_an_unknown_format_is_refused(ask):
    with pytest.raises(RecallError, match="jsonl or markdown, not 'md'"):
        await anext(ask.recall.export(format="md"))
