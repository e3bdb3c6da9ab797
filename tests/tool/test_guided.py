import pytest

from histories import (
    anchor_of,
    call,
    compaction,
    contents,
    continuing,
    day,
    delegated,
    filler,
    opened,
    output,
    outsized,
    talk,
)


def positions(turns):
    return [turn["position"] for turn in turns]


def every_turn(window):
    return [*window.get("bookend_start", []), *window["messages"], *window.get("bookend_end", [])]


@pytest.fixture
async def plain(tmp_path):
    async with opened(tmp_path, talk("plain", *filler(40), resume="agent resume plain")) as ask:
        ask.number = {
            turn["position"]: turn["id"] for turn in (await ask.window(session_id="plain"))["messages"]
        }
        ask.at = lambda position: {"session_id": "plain", "around_message_id": ask.number[position]}
        yield ask


async def test_a_window_stands_between_its_bookends(plain):
    window = await plain.window(**plain.at(20))
    assert positions(window["messages"]) == list(range(15, 26))
    assert [turn["position"] for turn in window["messages"] if turn.get("anchor")] == [20]
    assert (positions(window["bookend_start"]), positions(window["bookend_end"])) == ([1, 2, 3], [38, 39, 40])
    assert [window[key] for key in ("messages_before", "messages_after", "more_before", "more_after")] == [
        5,
        5,
        True,
        True,
    ]
    assert window["session_meta"]["resume"] == "agent resume plain"
    assert "warning" not in window


async def test_bookends_never_repeat_the_window_and_its_width_is_clamped(plain):
    window = await plain.window(**plain.at(7))
    assert positions(window["bookend_start"]) == [1]
    edge = await plain.window(**plain.at(6))
    assert ("bookend_start" in edge, edge["more_before"]) == (False, False)
    assert positions((await plain.window(**plain.at(9), window=0))["messages"]) == [9]
    assert positions((await plain.window(**plain.at(9), window=99))["messages"]) == list(range(1, 30))
    assert positions((await plain.window(**plain.at(10), window=2, role_filter="user"))["messages"]) == [
        7,
        9,
        10,
        11,
        13,
    ]


async def test_overlapping_windows_repeat_no_text(plain):
    reply = await plain(anchors=[plain.at(10), plain.at(13), plain.at(10), plain.at(36)])
    shown = [turn["position"] for window in reply["windows"] for turn in every_turn(window)]
    assert sorted(shown) == [1, 2, 3, *range(5, 19), *range(31, 41)]
    assert reply["anchor_count"] == 4
    assert [turn["position"] for turn in reply["windows"][1]["messages"] if turn.get("anchor")] == [13]
    assert "not repeated" in reply["windows"][1]["warning"]


async def test_a_bad_anchor_fails_alone(ask):
    good, stranger = anchor_of(await ask.top("Kafka")), await ask.top("Firefox")
    wrong = {**good, "around_message_id": stranger["match_message_id"]}
    reply = await ask(anchors=[{"session_id": "nope"}, good, wrong, {**good, "around_message_id": 10**12}])
    assert [window["success"] for window in reply["windows"]] == [False, True, False, False]
    assert all(window["error"] for window in reply["windows"] if not window["success"])
    assert "Firefox" not in str(reply)


@pytest.mark.parametrize(("query", "holder"), [("switchover", "orders-2"), ("lemur_feed", "helper-1")])
async def test_a_message_of_a_relative_is_rebound(ask, query, holder):
    window = await ask.window(
        session_id="orders-1", around_message_id=(await ask.top(query))["match_message_id"]
    )
    assert window["session_id"] == holder
    assert holder in window["warning"]


async def test_a_run_of_40_tool_calls_leaves_5_prose_turns_each_side(tmp_path):
    tools = [row for n in range(40) for row in (call(f"probe{n}", "grep"), output(f"found{n}", "grep"))]
    async with opened(tmp_path, talk("busy", *filler(8), *tools, *filler(8, "check"))) as ask:
        anchor = anchor_of(await ask.top("found20", role_filter="tool"))
        messages = (await ask.window(**anchor))["messages"]
        # The turn at 8 only leads into the calls.
        assert positions(messages) == [3, 4, 5, 6, 7, 50, 89, 90, 91, 92, 93]
        assert messages[5]["tool_name"] == "grep"
        every_turn = (await ask.window(**anchor, role_filter="user,assistant"))["messages"]
        assert (every_turn[4]["position"], every_turn[4]["tool_calls"]) == (8, ["grep"])
        with_tools = await ask.window(**anchor, role_filter="user,assistant,tool")
        assert positions(with_tools["messages"]) == list(range(45, 56))


async def test_scrolling_goes_on_into_the_continuation_and_back(ask):
    forward = await ask.window(**anchor_of(await ask.top("apricot")))
    assert [(turn.get("session_id"), turn["position"]) for turn in forward["messages"]] == [
        *((None, 1), (None, 2), ("orders-2", 2), ("orders-2", 3), ("orders-2", 4))
    ]
    back = await ask.window(**anchor_of(await ask.top("switchover")))
    assert contents(back["messages"]) == contents(forward["messages"])
    whole = await ask.window(session_id="orders-2")
    assert contents(whole["messages"]) == contents(forward["messages"])
    assert "orders-1" in whole["warning"]


async def test_summaries_and_echoes_are_never_bookends(tmp_path):
    echo = [call("{}", "session_search"), output("old hits", "session_search"), "Retold from a search."]
    async with opened(tmp_path, talk("s", compaction("Machine text."), *filler(21), *echo)) as ask:
        window = await ask.window("number 10", session_id="s", window=1)
        assert (positions(window["bookend_start"]), positions(window["bookend_end"])) == (
            [2, 3, 4],
            [20, 21, 22],
        )


async def test_a_unique_prefix_names_a_session_whatever_its_subagents_are_called(tmp_path):
    helpers = [delegated("abc-1", f"abc-1/agent-{n}", f"Chore {n}.") for n in range(8)]
    async with opened(tmp_path, talk("abc-1", "Mine."), talk("abd-2", "Other."), *helpers) as ask:
        assert (await ask.window(session_id="abc"))["session_id"] == "abc-1"
        assert "abd-2" in (await ask(session_id="ab"))["error"]
        assert (await ask(session_id="a%"))["success"] is False


async def test_a_query_chooses_the_anchor(ask):
    for arguments in ({}, {"session_id": "orders-1"}):
        window = await ask.window("when is the switchover", window=0, **arguments)
        assert "Sunday" in window["messages"][0]["content"]
        assert "warning" not in window
    lacking = await ask.window("Kafka", session_id="orders-1")
    assert (lacking["messages"][0]["position"], "No match" in lacking["warning"]) == (1, True)
    said = await ask.window("EPIPE", session_id="upload", role_filter="user,assistant")
    assert "role_filter" in said["warning"]
    assert (await ask.window("EPIPE", session_id="upload", window=0))["messages"][0]["position"] == 4


async def test_a_window_that_holds_nothing_of_the_query_says_so(plain):
    for anchor in (plain.at(20), {"around_message_id": plain.number[20]}):
        assert "nothing of the query" in (await plain.window("25", **anchor))["warning"]
        assert "warning" not in await plain.window("24", **anchor)


@pytest.mark.parametrize("max_chars", [1_000, 3_000, 24_000])
async def test_a_whole_conversation_is_read_page_by_page(tmp_path, max_chars):
    texts = [f"Turn {n}. " + 'a "b"\n' * (n * 7 % 40) + "End." for n in range(150)]
    parts = talk("p1", *texts[:60]), continuing("p1", "p2", *texts[58:], at=day(1))
    async with opened(tmp_path, *parts) as ask:
        read, offset = [], 0
        while offset is not None:
            window = await ask.window(session_id="p1", offset=offset, max_chars=max_chars)
            assert (window["more_before"], window["more_after"]) == (offset > 0, "next_offset" in window)
            read += window["messages"]
            offset = window.get("next_offset")
        assert [turn["content"].split(".")[0] for turn in read] == [f"Turn {n}" for n in range(150)]
        assert max_chars == 1_000 or contents(read) == texts
        assert "offset" in (await ask.window(session_id="p1", offset=150))["warning"]


async def test_dates_choose_the_part_of_a_session_to_read(ask_large):
    window = await ask_large.window(session_id="marathon", after="2025-03-10", before="2025-03-11")
    assert positions(window["messages"]) == list(range(7 * 112 + 1, 8 * 112 + 1))
    assert not window["more_after"]
    assert "after" in (await ask_large.window(session_id="marathon", after="2026-01-01"))["warning"]


async def test_one_long_message_is_read_part_by_part(ask_large):
    anchor = {**anchor_of(await ask_large.top("wombat flag")), "window": 0, "max_chars": 130_000}
    for query in (None, "wombat flag"):
        text, offset = "", 0
        while offset is not None:
            (turn,) = (await ask_large.window(query, **anchor, offset=offset))["messages"]
            text, offset = text + turn["content"], turn.get("next_offset")
        assert text == outsized()[0].messages[0].text.strip()
    assert "past the end" in (await ask_large.window(**anchor, offset=10**7))["warning"]


async def test_a_match_deep_in_a_long_message_can_be_reached(ask_large):
    hit = await ask_large.top("wombat flag")
    assert ">>>wombat<<< >>>flag<<<" in hit["snippet"]
    for way in ({"query": "wombat flag"}, {"offset": hit["match_offset"]}):
        assert "wombat flag" in (await ask_large.window(**anchor_of(hit), **way))["messages"][0]["content"]


async def test_an_anchor_with_a_query_brings_the_passages_that_its_window_lacks(tmp_path):
    later = "The kiln thermostat is part K-417."
    async with opened(tmp_path, talk("a", "Check the kiln.", *filler(30), later, *filler(12))) as ask:
        plain = await ask.window(around_message_id=1)
        asked = await ask.window(around_message_id=1, query="kiln thermostat")
    assert "K-417" not in str(plain)
    assert asked["passages"][0]["text"] == later


async def test_one_anchor_brings_more_passages_than_each_of_several(tmp_path):
    notes = [
        f"The kiln thermostat had fault {n}. " + "It was looked at and then put back. " * 8 for n in range(20)
    ]
    async with opened(tmp_path, talk("a", "Check the kiln.", *filler(30), *notes, *filler(12))) as ask:
        alone = await ask.window(around_message_id=1, query="kiln thermostat")
        several = await ask("kiln thermostat", anchors=[{"around_message_id": n} for n in (1, 5, 9)])
    chars = [sum(len(each["text"]) for each in one["passages"]) for one in (alone, several["windows"][0])]
    assert 4_000 < chars[0] < 6_000 and chars[1] < 2_000
