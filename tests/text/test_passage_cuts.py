"""Cutting a message into passages loses nothing, and hides no phrase."""

import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from histories import opened, output, talk
from session_recall.text.passages import MOST_PASSAGES, PASSAGE_CHARS, passage_ends

PIECES = ["word", "x" * 70, " ", ". ", "\n", "\n\n", "。", "池", ",", "/", "é", "😀", "\r\n"]
texts = st.lists(st.builds(str.__mul__, st.sampled_from(PIECES), st.integers(1, 60)), max_size=60).map(
    "".join
)


def cut(text):
    return [text[start:end] for start, end in pairwise([0, *passage_ends(text)])]


@given(texts)
def test_passages_are_the_whole_text_and_of_about_one_size(text):
    passages = cut(text)
    assert "".join(passages) == text
    assert max(map(len, passages)) <= 2 * PASSAGE_CHARS
    if len(text) <= PASSAGE_CHARS:
        assert passages == [text]
    if len(passages) > 1:
        assert min(map(len, passages)) >= PASSAGE_CHARS // 5


@pytest.mark.parametrize("joint", ["\n\n", "\n", ". ", "。", " ", "/"])
def test_a_cut_falls_on_the_strongest_break_that_the_text_has(joint):
    chance = random.Random(2)
    inner = "" if joint in " /" else " "
    text = joint.join(inner.join(["word"] * chance.randint(1, 12)) for _ in range(300))
    *passages, _ = cut(text)
    assert passages
    assert all(passage.endswith(joint) for passage in passages)


def test_a_message_of_megabytes_has_a_bounded_number_of_passages():
    assert len(passage_ends("A line of a log.\n" * 400_000)) <= MOST_PASSAGES


@pytest.mark.parametrize("row", [str, output], ids=["turn", "output"])
async def test_phrases_and_near_are_found_across_every_cut(tmp_path, row):
    words = [f"w{n}" for n in range(400)]
    text = " ".join(words)
    cuts = [len(text[:end].split()) for end in passage_ends(text)[:-1]]
    assert cuts
    async with opened(tmp_path, talk("a", "Print it.", row(text), "Done.")) as ask:
        for at in cuts:
            for before, after in [(1, 1), (3, 1), (1, 3), (4, 1), (2, 3), (9, 9), (50, 50)]:
                phrase = words[at - before : at + after]
                for query in (f'"{" ".join(phrase)}"', f'"{" ".join(phrase)}"*'):
                    assert (await ask.top(query))["match"] == "all", query
                assert await ask.ids(f'"{" ".join(phrase)} w0"') == []
                between = len(phrase) - 2
                assert await ask.ids(f"NEAR({phrase[-1]} {phrase[0]}, {between})") == ["a"]
                if between:
                    assert await ask.ids(f"NEAR({phrase[0]} {phrase[-1]}, {between - 1})") == []


async def test_a_phrase_across_a_cut_is_marked_whole(tmp_path):
    text = " ".join(f"w{n}" for n in range(4_000))
    at = len(text[: passage_ends(text)[20]].split())
    phrase = f"w{at - 2} w{at - 1} w{at}"
    async with opened(tmp_path, talk("a", "Print it.", text)) as ask:
        top = await ask.top(f'"{phrase}"')
    assert f">>>{phrase}<<<" in top["snippet"]


async def test_neither_a_phrase_nor_near_runs_on_into_the_next_message(tmp_path):
    async with opened(tmp_path, talk("a", "It ends with amber", "birch starts this one.")) as ask:
        assert await ask.ids('"amber birch"') == await ask.ids("NEAR(amber birch, 5)") == []
