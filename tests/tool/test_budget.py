"""Whatever is sent, the answer is JSON within the budget."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from histories import anchor_of, opened
from session_recall import Caller
from session_recall.tool.request import Request


@pytest.mark.parametrize("max_chars", [None, 1_000, 1_500, 4_000])
@pytest.mark.parametrize("mode", ["fast", "summary", "guided", "browse"])
async def test_outsized_messages_and_labels_fit_and_the_cut_is_marked(ask_large, mode, max_chars):
    absent = " ".join(f"absent{'x' * 50}{n}" for n in range(9))
    for query in ("wombat flag", f"wombat flag {absent}"):
        text = await ask_large.text(query, mode=mode, max_chars=max_chars, limit=10)
        assert len(text) <= (max_chars or {"fast": 8_000, "browse": 8_000}.get(mode, 24_000))
        reply = json.loads(text)
        assert reply.get("results") or reply.get("windows"), reply
        if (mode, query) == ("guided", "wombat flag") or max_chars == 1_000:
            assert "max_chars" in reply["truncated"]


@pytest.mark.parametrize("max_chars", [1_000, 3_000, 8_000, 24_000, 130_000])
async def test_ten_anchors_fit_or_those_left_out_are_counted(ask_large, max_chars):
    listed = await ask_large.pages("essay", mode="fast", session_id="wordy", sort="oldest")
    anchors = [anchor_of(each) for each in listed[::3]]
    text = await ask_large.text(anchors=anchors, window=20, max_chars=max_chars)
    assert len(text) <= max_chars
    reply = json.loads(text)
    shown = [turn["id"] for window in reply["windows"] for turn in window["messages"] if turn.get("anchor")]
    assert shown == [each["around_message_id"] for each in anchors[: reply["anchor_count"]]]
    if max_chars >= 8_000:
        assert len(shown) == 10
    else:
        assert f"last {10 - len(shown)} anchors" in reply["truncated"]


async def test_the_setting_caps_what_a_call_asks_for(large_folder):
    async with opened(large_folder, max_chars=5_000) as ask:
        for asked in (None, 100_000):
            assert 3_500 < len(await ask.text(session_id="marathon", max_chars=asked)) <= 5_000


@pytest.fixture
def answer(large_folder):
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        ask = runner.run(stack.enter_async_context(opened(large_folder)))
        yield lambda arguments: runner.run(ask.recall.call(arguments, caller=Caller())).to_json()
        runner.run(stack.aclose())


ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=90)
PIECES = [
    *(
        "AND",
        "OR",
        "NOT",
        "NEAR(",
        "(",
        ")",
        '"',
        "*",
        ",",
        "-",
        "'",
        "\\",
        "\0",
        "\ud83d",
        "§",
        "^",
        "İ",
        "ß",
        "ﬁ",
    ),
    *(
        "queue",
        "Kafka",
        "essay",
        "kiln",
        "the",
        "retr",
        "EPIPE",
        "C++",
        "#917",
        "碎片",
        "last March",
        "yesterday",
    ),
]
QUERIES = st.lists(
    st.tuples(st.sampled_from(PIECES) | ANY_TEXT, st.sampled_from([" ", " ", ""])), max_size=7
).map(lambda pairs: "".join(piece + gap for piece, gap in pairs))
SESSIONS = st.sampled_from(["huge", "wordy", "marathon", "orders-2", "queue-2", "helper", "upload", "nope"])
IDS = st.integers(1, 2_200)
DATES = st.sampled_from(
    ["2025-03-05", "2025-03-12T10:00", "7d", "1970-01-01", "0001-01-01", "9999", "99999y"]
)
PLAUSIBLE = {
    "query": QUERIES | st.sampled_from(PIECES[19:]),
    "mode": st.sampled_from(["fast", "summary", "guided", "browse"]),
    "limit": st.integers(-1, 60),
    "sort": st.sampled_from(["relevance", "newest", "oldest"]),
    "role_filter": st.sampled_from(["user", "assistant", "tool", "all"]),
    "anchors": st.lists(SESSIONS | IDS, max_size=10),
    "session_id": SESSIONS,
    "around_message_id": IDS,
    "window": st.integers(-1, 25),
    "after": DATES,
    "before": DATES,
    "project": st.sampled_from(["orders", "/", "~", "deep"]),
    "source": st.sampled_from(["cron", "hermes"]),
    "file": st.sampled_from(["chunk_sender.go", "lib/", "/", "."]),
    "offset": st.sampled_from([-1, 1, 3, 900, 10**30]),
}
BUDGETS = st.sampled_from([1_000, 1_200, 3_000, 24_000])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["session_id", "around_message_id", "id"]), inner)
    ),
    max_leaves=5,
)


def check(text, budget):
    assert len(text) <= budget
    text.encode()
    reply = json.loads(text)
    assert reply["success"] or ("cannot hold" not in reply["error"])


@settings(max_examples=200)
@given(QUERIES, st.sampled_from(["fast", "guided", "summary"]), BUDGETS)
def test_any_query_is_answered(answer, query, mode, budget):
    check(answer({"query": query, "mode": mode, "max_chars": budget}), budget)


@settings(max_examples=300)
@given(st.data(), st.sets(st.sampled_from(sorted(PLAUSIBLE)), max_size=5), BUDGETS)
def test_any_mix_of_arguments_is_answered(answer, data, names, budget):
    arguments = {name: data.draw(PLAUSIBLE[name], label=name) for name in sorted(names)}
    check(answer({**arguments, "max_chars": budget}), budget)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(list(Request.model_fields)) | ANY_TEXT, JSON, max_size=3))
def test_any_json_is_answered(answer, arguments):
    check(answer({**arguments, "max_chars": 1_000}), 1_000)
