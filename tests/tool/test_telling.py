"""Guided spends its window and its bookends on the turns that say something."""

import pytest

from histories import call, compaction, contents, filler, opened, output, said, talk

ANCHOR = "The kiln thermostat was wired backwards."
REPEATED = "Please carry on with the plan, and do not stop to ask."


def lead_in(text):
    return said("assistant", text), call("ls"), output("ok")


def noise(tag):
    return [
        *lead_in(f"Let me check the {tag}."),
        *lead_in(f"Good. Now let me look at `{tag}.py`:"),
        *lead_in(f"I'll run the {tag} tests.\n"),
        *lead_in(f"现在让我先检查一下这个目录里的 {tag} 配置文件。"),
        *lead_in(f"Now I need to update every caller of the {tag} helper in the other packages."),
        *lead_in(f"Now I have the full picture. Let me change the {tag}."),
        said("user", "/clear"),
        said("user", "[Request interrupted by user for tool use]"),
        said("user", f"<local-command-stdout>Set model to {tag}</local-command-stdout>"),
    ]


def among_noise(*texts):
    turns = [turn for n, text in enumerate(texts) for turn in (*noise(f"part{n}"), said("user", text))]
    return talk("a", *turns, *noise("end"))


async def test_window_and_bookends_pass_over_lead_ins_and_commands(tmp_path):
    before, after = filler(7), filler(7, "task")
    async with opened(tmp_path, among_noise(*before, ANCHOR, *after)) as ask:
        window = await ask.window("thermostat", window=2)
    assert contents(window["messages"]) == [*before[-2:], ANCHOR, *after[:2]]
    assert (contents(window["bookend_start"]), contents(window["bookend_end"])) == (before[:3], after[-3:])
    assert window["more_before"] and window["more_after"]


async def test_nothing_more_is_promised_where_only_noise_is_left(tmp_path):
    async with opened(tmp_path, among_noise(ANCHOR)) as ask:
        window = await ask.window("thermostat")
    assert contents(window["messages"]) == [ANCHOR]
    assert not (window["more_before"] or window["more_after"])


async def test_a_role_filter_shows_every_turn(tmp_path):
    session = among_noise(ANCHOR)
    async with opened(tmp_path, session) as ask:
        window = await ask.window("thermostat", role_filter="user,assistant", window=20)
    assert {"Let me check the end.", "/clear"} <= set(contents(window["messages"]))


async def test_a_lead_in_is_shown_when_it_is_the_anchor(tmp_path):
    async with opened(tmp_path, among_noise(ANCHOR)) as ask:
        window = await ask.window('"check the end"')
    assert contents(window["messages"]) == [ANCHOR, "Let me check the end."]


@pytest.mark.parametrize(
    "turns",
    [
        lead_in("The relay on pin 7 is stuck. Let me replace it."),
        lead_in("The relay on pin 7 is stuck, so the coil never gets any power."),
        lead_in("继电器卡住了，所以线圈一直没有通电。我来换一个。"),
        lead_in("根本原因是继电器卡住了，所以线圈一直都没有通电。"),
        lead_in("The relay is now fed from pin 8, as the diagram in the manual says."),
        [said("assistant", "Let me know if it recurs.")],
        [said("user", "/review the wiring of the relay")],
        [said("user", "/etc/kiln.conf")],
    ],
    ids=lambda turns: turns[0].text[:24],
)
async def test_a_short_turn_that_says_something_is_kept(tmp_path, turns):
    async with opened(tmp_path, talk("a", ANCHOR, *turns, said("user", "Thanks."))) as ask:
        window = await ask.window("thermostat")
    assert contents(window["messages"]) == [ANCHOR, turns[0].text, "Thanks."]


async def test_a_compactions_summary_beside_the_anchor_is_cut_and_can_be_read_whole(tmp_path):
    retold = "So far, the relay was replaced. " * 100 + "Done."
    async with opened(tmp_path, talk("a", ANCHOR, compaction(retold), "Go on.")) as ask:
        summary = (await ask.window("thermostat"))["messages"][1]
        assert (len(summary["content"]), summary["truncated"]) == (400, True)
        assert retold in contents((await ask.window(around_message_id=summary["id"]))["messages"])
        assert (await ask.top("relay"))["passages"][0]["kind"] == "summary"


async def test_a_window_with_no_room_for_a_neighbour_does_not_say_to_anchor_on_one(tmp_path):
    async with opened(
        tmp_path, talk("a", *(f"{turn} " * 30 for turn in (*filler(2), ANCHOR, *filler(2, "task"))))
    ) as ask:
        reply = await ask("thermostat", mode="guided", max_chars=1_700)
    assert (reply["windows"][0]["more_after"], len(reply["windows"][0]["messages"])) == (True, 1)
    assert "raise max_chars" in reply["truncated"]


async def test_repeated_text_is_shown_once_but_each_yes_is_kept(tmp_path):
    turns = [REPEATED, "Shall I?", "yes", "First.", REPEATED, ANCHOR, REPEATED, "And this?", "yes", "Last."]
    async with opened(tmp_path, talk("a", *turns)) as ask:
        window = await ask.window("thermostat")
    shown = contents([*window.get("bookend_start", ()), *window["messages"], *window.get("bookend_end", ())])
    assert shown == ["Shall I?", "yes", "First.", REPEATED, ANCHOR, "And this?", "yes", "Last."]


async def test_text_is_not_taken_for_shown_when_it_lies_just_outside_the_window(tmp_path):
    turns = [*filler(8), REPEATED, "Again?", ANCHOR, REPEATED, *filler(8, "task")]
    async with opened(tmp_path, talk("a", *turns)) as ask:
        assert contents((await ask.window("thermostat", window=1))["messages"]) == [
            "Again?",
            ANCHOR,
            REPEATED,
        ]


@pytest.mark.parametrize("width", [1, 5])
async def test_reading_on_crosses_a_long_run_of_lead_ins(tmp_path, width):
    run = [turn for n in range(400) for turn in lead_in(f"Let me check part {n}.")]
    async with opened(tmp_path, talk("a", ANCHOR, *run, said("assistant", "It is mended."))) as ask:
        window, calls = await ask.window("thermostat", window=width), 1
        assert contents(window.get("bookend_end", window["messages"][-1:])) == ["It is mended."]
        while window["more_after"]:
            window = await ask.window(around_message_id=window["messages"][-1]["id"], window=width)
            calls += 1
    assert window["messages"][-1]["content"] == "It is mended."
    assert calls <= 5
