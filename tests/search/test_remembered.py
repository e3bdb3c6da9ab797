import random
from itertools import combinations

import pytest

from histories import day, filler, opened, talk
from session_recall.stores.sqlite.index import postings


@pytest.fixture(autouse=True, params=["as in a small archive", "as in a large one"])
def phrase_lookups(request, monkeypatch):
    """In a large archive, the few messages that may have a long phrase are read first."""
    if request.param == "as in a large one":
        monkeypatch.setattr(postings, "_POSTINGS_WORTH_A_TEXT", 1)


async def test_a_pasted_message_with_a_quoted_name_ranks_first(tmp_path):
    pasted = 'ERROR: relation "accounts" does not exist'
    rival = "The error is that no accounts relation does exist. " * 2
    exact = talk("exact", *filler(5), f"It printed this:\n{pasted}", *filler(4, "task"))
    async with opened(tmp_path, exact, talk("rival", rival, rival + "Again.", at=day(1))) as ask:
        assert (await ask.ids(pasted))[0] == "exact"


async def test_a_sentence_of_five_common_terms_anchors_on_its_message(tmp_path):
    chance = random.Random(5)
    nouns = ["hook", "branch", "commit", "session", "test", "state", "file", "agent", "log", "check"]
    frame = "Now let me see why the {} has no {} for a {}."
    turns = [
        " ".join(frame.format(*chance.sample(nouns, 3)) for _ in range(chance.choice([1, 6])))
        for _ in range(400)
    ]
    async with opened(tmp_path, talk("long", *turns)) as ask:
        for turn in chance.sample(turns, 20):
            sentence = chance.choice(turn.removesuffix(".").split(". "))
            assert sentence in turns[(await ask.top(sentence))["position"] - 1]


@pytest.mark.parametrize(
    "typed", ["Let me check session logs in that repo", "me check the logs in that repo"]
)
async def test_a_sentence_with_a_word_dropped_anchors_on_its_message(tmp_path, typed):
    turns = "Check session logs: the repo logs, let me check.", *filler(20)
    async with opened(tmp_path, talk("a", *turns, "Let me check the session logs in that repo.")) as ask:
        assert (await ask.top(typed))["position"] == 22


@pytest.mark.parametrize(
    ("phrase", "holders"),
    [
        ("the walrus is on the gateway", ["whole"]),
        ("it is on the", ["shuffled"]),
        ("the gateway is on the walrus", []),
        ("the walrus is on the ferry", []),
    ],
)
async def test_a_long_quoted_phrase_needs_every_word_in_its_place(tmp_path, phrase, holders):
    sessions = (
        talk("whole", "Now the walrus is on the gateway."),
        talk("shuffled", "A walrus? It is on the gateway."),
        talk("apart", "The walrus left.", "Take the ferry."),
    )
    async with opened(tmp_path, *sessions) as ask:
        assert await ask.ids(f'"{phrase}"') == holders


async def test_every_long_stretch_of_a_sentence_with_repeated_words_is_found_as_a_phrase(tmp_path):
    words = "the walrus is on the ferry and the ferry ferry is by a walrus of the bay".split()  # noqa: SIM905
    async with opened(tmp_path, talk("whole", " ".join(words))) as ask:
        for start, end in combinations(range(len(words) + 1), 2):
            if end - start >= 4:
                assert await ask.ids(f'"{" ".join(words[start:end])}"') == ["whole"], words[start:end]
