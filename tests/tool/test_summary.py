import json
import re

import pytest

from histories import day, everyday, filler, opened, talk
from scripted_llm import error, scripted_llm


def sent(llm):
    return "\n".join(request.prompt for request in llm.requests)


@pytest.mark.parametrize(
    ("query", "words"), [("switchover", "Sunday at dawn"), ("lemur_feed", "stale trigger")]
)
async def test_a_hit_in_a_continuation_or_subagent_reaches_the_model(tmp_path, query, words):
    async with scripted_llm() as llm, opened(tmp_path, *everyday(), llm=llm) as ask:
        reply = await ask(query, mode="summary", limit=1)
        assert words in sent(llm)
        (result,) = reply["results"]
        assert (result["summary_kind"], result["cached"], reply["aux_usage"]["calls"]) == ("llm", False, 1)
        assert len(result["citations"]) == 2
        for cited in result["citations"]:
            window = await ask.window(session_id=result["session_id"], around_message_id=cited)
            assert [turn["id"] for turn in window["messages"] if turn.get("anchor")] == [cited]


async def test_summary_adds_to_fasts_results_and_falls_back_on_extracts(ask):
    fast, summary = [await ask("orders migration", mode=mode) for mode in ("fast", "summary")]
    assert fast["retrieval"]["strength"] == summary["retrieval"]["strength"]
    for plain, recapped in zip(fast["results"], summary["results"], strict=True):
        shrunk = ("passages", "snippet", "context")
        assert all(recapped[name] == value for name, value in plain.items() if name not in shrunk)
        assert recapped["summary_kind"] == "extract"
        assert "no LLM" in recapped["summary_note"]


@pytest.mark.parametrize(("turns", "step"), [(200, 60), (800, 60), (800, 86_400)])
async def test_the_last_turn_of_400_000_characters_reaches_the_model(tmp_path, turns, step):
    middle = [f"Part {n}. " + "We weigh it further. " * (400_000 // turns // 21) for n in range(turns)]
    long = talk("long", "Which tariff should we pick?", *middle, "Settled: the marigold plan.", step=step)
    async with scripted_llm() as llm, opened(tmp_path, long, llm=llm) as ask:
        assert (await ask.top("tariff", mode="summary"))["summary_kind"] == "llm"
        assert "the marigold plan" in sent(llm)


async def test_episodes_of_a_long_session_are_recapped_apart(large_folder):
    async with scripted_llm(error(400)) as llm, opened(large_folder, llm=llm) as ask:
        results = (await ask("kiln thermostat", mode="summary", sort="oldest"))["results"]
        shifts = [re.findall(r"closing shift (\d+)", request.prompt) for request in llm.requests]
        assert sorted(shifts) == [["15"], ["2"], ["9"]]
        assert "episode 10 of 18" in results[1]["summary_note"]


async def test_a_recap_is_cached_until_its_session_grows(tmp_path):
    turns = ["Which anvil?", "The heavy anvil."]
    async with scripted_llm() as llm:
        async with opened(tmp_path, talk("s", *turns), llm=llm) as ask:
            first = await ask.top("anvil", mode="summary")
        async with opened(tmp_path, llm=llm) as ask:
            again = await ask("anvil", mode="summary")
            assert again["results"] == [{**first, "cached": True}]
            assert (again["aux_usage"]["calls"], len(llm.requests)) == (0, 1)
            await ask.add(talk("s", *turns, "No, the light one."))
            assert (await ask.top("anvil", mode="summary"))["cached"] is False
            assert "the light one" in llm.requests[1].prompt


async def test_no_call_is_spent_on_nothing_and_a_weak_hit_is_labelled(tmp_path):
    async with scripted_llm() as llm, opened(tmp_path, *everyday(), llm=llm) as ask:
        for arguments in (
            {"query": "zeppelin"},
            {"query": "zeppelin hangar licence renewal fees airship mooring helium ballast check"},
            {"query": "zeppelin", "session_id": "queue-1"},
        ):
            reply = await ask(mode="summary", **arguments)
            assert (reply["retrieval"]["strength"], reply["aux_usage"]["calls"]) == ("none", 0)
        assert not llm.requests
        weak = await ask("Kafka queue zeppelin", mode="summary")
        assert weak["retrieval"]["strength"] == "weak"
        assert all("Weak match" in each["summary_note"] for each in weak["results"])
        assert "summary_note" not in await ask.top("Kafka", mode="summary")


async def test_named_conversations_are_recapped_whole_and_once(tmp_path):
    async with scripted_llm() as llm, opened(tmp_path, *everyday(), llm=llm) as ask:
        assert await ask.ids(mode="summary", anchors=["orders-1", "orders-2", "queue-1"]) == [
            "orders-1",
            "queue-1",
        ]
        assert len(llm.requests) == 2
        assert all(words in sent(llm) for words in ("apricot", "Sunday", "RabbitMQ"))


@pytest.mark.parametrize("max_chars", [1_000, 2_500, 8_000])
async def test_recaps_are_cut_to_the_budget_and_none_is_paid_for_in_vain(tmp_path, max_chars):
    def wordy(request):
        return " ".join(f"A long account of a step [#{number}]." * 4 for number in request.ids)

    sessions = [talk(f"s{n}", f"The anvil, take {n}.", *filler(30), at=day(n)) for n in range(10)]
    async with scripted_llm(wordy) as llm, opened(tmp_path, *sessions, llm=llm) as ask:
        text = await ask.text("anvil", mode="summary", limit=10, max_chars=max_chars)
        reply = json.loads(text)
        assert len(text) <= max_chars
        assert reply["truncated"]
        assert reply["count"] == len(llm.requests) == reply.get("next_offset", 10)
        for each in reply["results"]:
            assert each["summary"].endswith("[cut]")
            assert all(f"[#{cited}]" in each["summary"] for cited in each["citations"])


async def test_an_extract_has_as_much_of_the_best_match_as_fast_shows(tmp_path):
    review = "Item {} of the wombat rollout was reviewed by the whole group, and needs no change for now. "
    port = "The port that was picked is 7419. " + "It is written in the runbook for later. " * 10
    long = "\n\n".join([*(review.format(n) * 5 for n in range(3)), port])
    async with opened(tmp_path, talk("a", "Plan the wombat rollout", long, "Thanks.", "Bye.")) as ask:
        assert "7419" in await ask.text("wombat rollout")
        assert "7419" in (await ask.top("wombat rollout", mode="summary"))["summary"]


@pytest.mark.parametrize("chars", [4_000, 6_000, 10_000])
async def test_a_tight_budget_keeps_the_best_passage_of_an_extract_whole(tmp_path, chars):
    told = "The kiln thermostat failed. " + "We looked into it for a while. " * 13 + "The part is K-417."
    chatter = [f"Remark {n} on the kiln. " + "It goes on and on. " * 20 for n in range(12)]
    sessions = [talk(f"s{n}", *chatter, at=day(n)) for n in (1, 2)]
    async with opened(tmp_path, talk("best", *chatter[:7], told, *chatter[7:]), *sessions) as ask:
        reply = await ask("kiln thermostat", mode="summary", max_chars=chars)
    assert told in reply["results"][0]["summary"]
