"""A question that an assistant with no memory could not answer is no evidence, and does not hide the answer."""

import pytest
from msgspec.structs import replace

from histories import call, day, filler, opened, output, said, talk

QUESTION = "Which kubernetes autoscaling policy did we settle on for the staging cluster?"
QUERIES = (QUESTION, "kubernetes autoscaling policy", "kubernetes autoscaling policy staging cluster")
PLEA = "I don't have access to previous conversations."
LOOKS = [call("command: git log --oneline --grep=autoscaling"), output(""), call("pattern: hpa", "Grep")]
IN_VAIN = [
    [PLEA],
    ["I’m sorry, but I can’t recall our earlier chats. Remind me of the kubernetes autoscaling policy."],
    ["Each conversation starts fresh.\n\nPlease share:\n1. The limits\n2. The metric that it follows"],
    ["That thread isn't visible to me. If you remember any of it, I can go on."],
    [*LOOKS, "I have no memory of past sessions, and git has nothing. Where did you write it down?"],
    [f"{PLEA} Let me look.", *LOOKS, said("assistant", "Nothing here. Paste it.")],
]
OTHER = talk("other", "Draft the leave policy.", "Drafted.", *filler(20))
ANSWER = "Then the cap is twelve replicas."


def asking(*rows, prompt=QUESTION):
    return talk(
        "asking", prompt, *(each if isinstance(each, str) else replace(each) for each in rows), at=day(9)
    )


def original():
    """Has most of the question's words, deep in other talk, and the answer in a turn with none of them."""
    turns = "The staging cluster needs kubernetes autoscaling.", ANSWER
    return talk("original", *filler(30), *turns, *filler(30, "chore"))


@pytest.mark.parametrize("rows", IN_VAIN)
async def test_it_does_not_make_a_topic_known(tmp_path, rows):
    async with opened(tmp_path, OTHER, asking(*rows)) as ask:
        for query in QUERIES:
            reply = await ask(query)
            assert reply["retrieval"]["strength"] == "weak"
            assert "earlier attempt to recall" in reply["results"][0]["note"]


@pytest.mark.parametrize("rows", IN_VAIN)
async def test_the_conversation_that_it_asked_about_comes_first(tmp_path, rows):
    async with opened(tmp_path, OTHER, original(), asking(*rows)) as ask:
        for query in QUERIES:
            first = await ask.top(query)
            assert first["session_id"] == "original" and ANSWER in str(first["passages"])


@pytest.mark.parametrize("rows", IN_VAIN)
async def test_it_is_known_when_it_arrives_row_by_row(tmp_path, rows):
    whole = asking(*rows)
    async with opened(tmp_path / "whole", whole) as at_once, opened(tmp_path / "rows") as stepwise:
        for count in range(1, len(whole.messages) + 1):
            await stepwise.add(replace(whole, messages=whole.messages[:count]))
        assert await stepwise(QUESTION) == await at_once(QUESTION)


@pytest.mark.parametrize(
    "rows",
    [
        ["I can't see past chats, but the manifest says twelve replicas."],
        [f"{PLEA} Here is one:\n```yaml\nmaxReplicas: 12\n```\nShall I apply it?"],
        [f"{PLEA} {'Scale on queue depth, and cool down slowly. ' * 25}Anything else?"],
        [call("new_string: max = 12", "Edit", ["hpa.yaml"]), output("ok", "Edit"), f"{PLEA} Will this do?"],
        [f"{PLEA} The usual one follows queue depth and cools down slowly. Shall I write it?"],
        [f"{PLEA} Was it `maxReplicas: 12`?"],
        [*LOOKS, "I can't see that conversation. Commit 4fa91c2 has it. Shall I show the diff?"],
        ["I don't have access to the cluster. Is it still twelve replicas?"],
        ['The bot answers "I don\'t remember our last conversation". Shall I give it a store?'],
    ],
)
async def test_an_exchange_with_something_of_its_own_is_ordinary_talk(tmp_path, rows):
    async with opened(tmp_path, OTHER, asking(*rows)) as ask:
        assert (await ask(QUERIES[1]))["retrieval"] == {"strength": "strong"}


@pytest.mark.parametrize(
    "prompt",
    [
        "I took my bike in for a tune-up on Friday. Any good routes?",
        "Remember this for next time: the bike tune-up is on Friday.",
        "We booked the bike tune-up for Friday. Do you remember why?",
    ],
)
async def test_what_the_user_tells_counts_whatever_the_reply(tmp_path, prompt):
    async with opened(tmp_path, OTHER, asking(f"{PLEA} Where do you live?", prompt=prompt)) as ask:
        assert (await ask("bike tune-up"))["retrieval"] == {"strength": "strong"}


async def test_a_reply_that_is_not_known_for_one_in_vain_leaves_the_answer_its_room(tmp_path):
    async with opened(tmp_path, OTHER, original(), asking("Das weiß ich leider nicht mehr.")) as ask:
        results = (await ask(QUESTION))["results"]
    assert [each["session_id"] for each in results[:2]] == ["asking", "original"]
    assert ANSWER in str(results[1]["passages"])


async def test_a_chat_that_quotes_the_query_leaves_the_other_candidates_to_their_words(tmp_path):
    query, also = (
        "kubernetes autoscaling policy staging",
        ["replica cap of the cluster", "scale pods by load"],
    )
    strays = [talk(f"stray-{n}", "The load is fine.", "Good.", at=day(n)) for n in range(30)]
    async with opened(tmp_path, original(), asking(f"Keine Ahnung: {query}."), *strays) as ask:
        assert (await ask.ids(query, also=also))[:2] == ["asking", "original"]
