import random
import time

import pytest

from histories import DAY, anchor_of, call, compaction, contents, day, filler, opened, output, said, talk
from session_recall import Caller


async def test_one_real_session_beats_160_cron_runs(tmp_path):
    runs = [
        talk(f"run-{n}", "Backup audit.", "Backup audit fine.", source="cron", at=day(n)) for n in range(160)
    ]
    real = talk("real", *filler(20), "Why did the backup stop?", "The audit shows a full disk.")
    async with opened(tmp_path, real, *runs) as ask:
        for sort in ("relevance", "newest", "oldest"):
            assert (await ask.ids("backup audit", sort=sort))[0] == "real"
        assert (await ask.ids("backup audit", source="cron", sort="newest"))[0] == "run-159"


async def test_a_session_with_310_matches_leaves_room_for_others(tmp_path):
    loud = talk("loud", *(f"gasket gasket {n}" for n in range(310)))
    quiet = [talk(f"quiet-{n}", f"A single prompt about a gasket, {n}.") for n in range(2)]
    async with opened(tmp_path, loud, *quiet) as ask:
        reply = await ask("gasket")
        counts = {each["session_id"]: each["match_count"] for each in reply["results"]}
        assert counts == {"loud": 310, "quiet-0": 1, "quiet-1": 1}
        assert not reply["has_more"]
        listed = await ask.pages("gasket", mode="fast", session_id="loud", sort="oldest")
        assert [each["position"] for each in listed] == list(range(1, 311))
        by_relevance = await ask.pages("gasket", mode="fast", session_id="loud")
        assert sorted(each["position"] for each in by_relevance) == list(range(1, 311))


async def test_fast_within_a_session_lists_its_conversations_matches(ask):
    reply = await ask("pgcopydb counters", mode="fast", session_id="orders-1", sort="oldest")
    assert sorted((each["session_id"], each["position"]) for each in reply["results"]) == [
        *(("orders-1", 2), ("orders-2", 2), ("orders-2", 3), ("orders-2", 4))
    ]
    assert "this session" in (await ask("Kafka", mode="fast", session_id="orders-1"))["retrieval"]["hint"]


async def test_sessions_that_reuse_an_id_are_kept_apart(tmp_path):
    twins = [
        talk("same", "About otters.", "Otters float.", profile="home"),
        talk("same", "About badgers.", "Badgers dig.", profile="work", project="/a"),
        talk("same", "About stoats.", "Stoats hunt.", profile="work", project="/b"),
    ]
    async with opened(tmp_path, *twins) as ask:
        hits = {word: await ask.top(word) for word in ("otters", "badgers", "stoats")}
        assert len({hit["session_id"] for hit in hits.values()}) == 3
        for word, hit in hits.items():
            for arguments in (anchor_of(hit), {"session_id": hit["session_id"]}):
                assert contents((await ask.window(**arguments))["messages"])[0] == f"About {word}."
        mixed = {**anchor_of(hits["otters"]), "session_id": hits["stoats"]["session_id"]}
        assert (await ask(**mixed))["success"] is False
        for word, named in [("otters", {"profile": "home"}), ("stoats", {"project": "/b"})]:
            assert word in await ask.text(session_id="same", **named)


async def test_time_orders_the_good_matches_and_lets_no_poor_one_in(tmp_path):
    good = [talk(f"good-{n}", "The turbine bearing hums.", *filler(n % 3), at=day(n)) for n in range(1, 41)]
    poor = [talk(f"poor-{n}", "A turbine.", at=day(n)) for n in (0, 50)]
    async with opened(tmp_path, *good, *poor) as ask:
        assert await ask.ids("turbine bearing", sort="newest") == ["good-40", "good-39", "good-38"]
        assert await ask.ids("turbine bearing", sort="oldest") == ["good-1", "good-2", "good-3"]


@pytest.mark.parametrize("sort", ["relevance", "newest", "oldest"])
async def test_pages_of_results_have_no_gap_or_repeat(tmp_path, sort):
    chance = random.Random(7)
    words = ["valve", "pump", "seal", *(f"other{n}" for n in range(12))]

    def text():
        return " ".join(chance.choices(words, k=chance.randint(2, 30)))

    sessions = [
        talk(f"s{n}", f"valve {text()}", *(text() for _ in range(n % 5)), at=day(n)) for n in range(56)
    ]
    async with opened(tmp_path, *sessions) as ask:
        orders = [
            [each["session_id"] for each in await ask.pages("valve pump seal", sort=sort, **size)]
            for size in ({"limit": 7}, {"limit": 10}, {"limit": 10, "max_chars": 2_500})
        ]
        for order in orders:
            assert sorted(order) == sorted(session.id for session in sessions)
        assert orders[1] == orders[2]
        assert "offset" in (await ask("valve", offset=56))["retrieval"]["hint"]


async def test_a_session_of_18_days_gives_dated_hits_with_their_own_bookends(ask_large):
    results = (await ask_large("kiln thermostat", sort="oldest"))["results"]
    assert [each["at"][:10] for each in results] == ["2025-03-05", "2025-03-12", "2025-03-18"]
    windows = (await ask_large(anchors=[anchor_of(each) for each in results]))["windows"]
    for shift, window in zip((2, 9, 15), windows, strict=True):
        assert contents(window["bookend_start"])[0] == f"Good morning, opening shift {shift}."
        assert contents(window["bookend_end"])[-1] == f"Good night, closing shift {shift}."
        assert window["session_meta"]["episode"] == f"{shift + 1} of 18"
    (only,) = (await ask_large("kiln", after="2025-03-10", before="2025-03-15"))["results"]
    assert "reading 9" in only["snippet"]
    assert len({each["at"] for each in await ask_large.pages("good morning", limit=4)}) == 18


def earlier():
    return talk("earlier", *filler(6), "We chose a quartz oscillator for the clock board.", at=day(0))


async def test_the_callers_live_session_is_left_out_except_what_was_compacted(tmp_path):
    live = talk(
        "live",
        *("The ferrite bead is noisy.", "Swap it.", compaction("So far: a ferrite bead.")),
        *("Which quartz oscillator?", "The quartz oscillator, let me think."),
        title="Quartz oscillator",
        at=day(1),
    )
    async with opened(tmp_path, earlier(), live) as ask:
        me = Caller(session_id="live")
        assert await ask.ids("quartz oscillator") == ["live", "earlier"]
        for mode in ("fast", "summary"):
            assert await ask.ids("quartz oscillator", caller=me, mode=mode) == ["earlier"]
        assert (await ask.window("quartz oscillator", caller=me))["session_id"] == "earlier"
        compacted = await ask.top("ferrite", caller=me)
        assert (compacted["position"], compacted["match_count"]) == (1, 1)
        assert await ask.ids(caller=me) == ["earlier"]
        assert "ferrite" in await ask.text(session_id="live", caller=me)


@pytest.mark.parametrize(
    "rest",
    [
        lambda: [],
        lambda: [call('{"query": "quartz oscillator"}', "mcp__recall__session_search")],
        lambda: ["Let me look for the quartz oscillator.", call("{}", "session_search")],
        lambda: [call("ls"), output("board.kicad")],
    ],
)
@pytest.mark.parametrize("sort", ["relevance", "newest"])
async def test_the_turn_that_is_asking_is_not_the_top_hit(tmp_path, rest, sort):
    question = "Which quartz oscillator did we choose?"
    asking = talk("asking", question, *rest(), title=question, at=time.time() - 10, step=1)
    async with opened(tmp_path, earlier(), asking) as ask:
        assert (await ask.ids(question, caller=Caller(), sort=sort))[0] == "earlier"


async def test_a_turn_that_was_just_answered_and_an_old_lone_prompt_are_ordinary_hits(tmp_path):
    answered = talk("answered", "Rename the flux module.", "Done.", at=time.time() - 10, step=1)
    lone = talk("lone", said("user", "Order more solder.", time.time() - DAY))
    async with opened(tmp_path, answered, lone) as ask:
        for query in ("flux module", "solder"):
            assert (await ask(query, caller=Caller()))["retrieval"] == {"strength": "strong"}


@pytest.mark.parametrize(
    ("prompt", "query", "found"),
    [
        ("What did we decide about the flux module?", "flux module", []),
        ("remind me of the flux module", "Remind me of the flux module", []),
        ("Rename the flux module.", "flux module", ["live"]),
    ],
)
async def test_an_open_question_is_not_its_own_answer_but_a_new_statement_is_found(
    tmp_path, prompt, query, found
):
    async with opened(tmp_path, earlier(), talk("live", prompt, at=time.time() - 10)) as ask:
        assert await ask.ids(query, caller=Caller()) == found


@pytest.mark.parametrize(
    "failed",
    ["Exit code 1\n{}", "Process exited with code 2\n{}", "{}\nCommand exited with code 1", "error: {}"],
)
async def test_a_failed_commands_output_comes_before_a_passing_ones(tmp_path, failed):
    passed, broke = (
        "Exit code 0\nchecked the invoice parser",
        failed.format("checked the invoice parser twice"),
    )
    rows = "Run the checks.", call("make"), output(passed), call("make"), output(broke), "Done."
    async with opened(tmp_path, talk("a", *rows)) as ask:
        assert (await ask.top("invoice parser"))["passages"][0]["text"] == broke
