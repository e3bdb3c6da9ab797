"""The passages of a fast reply."""

import json
import random

import pytest

from histories import call, continuing, day, filler, opened, output, said, talk

EVERY_ROLE = "user,assistant,tool"
WORDS = [
    "kiln",
    "glaze",
    "clay",
    '"fired"',
    "shelf\\cone",
    "naïve",
    "窑炉",
    "slip",
    "wheel",
    "the",
    "of",
    "and",
    "was",
]
ANSWER = "The kiln thermostat was set to 1240 degrees for the stoneware glaze."


def paragraphs(chance, count):
    def sentence():
        return " ".join([*chance.choices(WORDS, k=chance.randint(3, 25)), f"n{chance.randrange(10**9)}."])

    return "".join(sentence() + chance.choice([" ", " ", "\n", "\n\n"]) for _ in range(count)).strip()


def pottery(chance):
    def turns():
        for _ in range(4):
            yield paragraphs(chance, chance.choice([1, 3, 30]))
            yield output(paragraphs(chance, chance.choice([1, 12])))

    return [talk(f"pot-{n}", *turns(), at=day(n)) for n in range(6)]


def passages(reply):
    return [passage for result in reply["results"] for passage in result.get("passages", ())]


async def messages_by_id(ask, sessions):
    pages = [await ask.window(session_id=s.id, role_filter=EVERY_ROLE, max_chars=130_000) for s in sessions]
    return {
        turn["id"]: {**turn, "session": page["session_id"]} for page in pages for turn in page["messages"]
    }


async def test_passages_are_verbatim_distinct_and_within_any_budget(tmp_path):
    chance = random.Random(1)
    sessions = pottery(chance)
    async with opened(tmp_path, *sessions) as ask:
        stored = await messages_by_id(ask, sessions)
        for max_chars in [*range(1_000, 3_000, 53), *range(3_000, 30_000, 1_499), 130_000]:
            asked = {
                "query": chance.choice(["kiln glaze", "窑炉", '"clay slip"', "why was the wheel fired"]),
                "role_filter": chance.choice([None, None, "user", "assistant", "tool", "user,tool"]),
                "limit": chance.choice([None, 1, 10]),
                **chance.choice([{}, {}, {"session_id": "pot-2", "mode": "fast"}]),
            }
            text = await ask.text(**asked, max_chars=max_chars)
            assert len(text) <= max_chars, asked
            reply = json.loads(text)
            for result in reply["results"]:
                assert result["matched_role"] in (asked["role_filter"] or "user,assistant")
                for passage in result.get("passages", ()):
                    message = stored[passage["id"]]
                    assert {*passage} - {"content_chars"} == {"id", "role", "position", "text"}
                    assert passage["position"] == message["position"]
                    is_whole = passage["text"].strip() == message["content"].strip()
                    assert passage.get("content_chars") == (None if is_whole else len(message["content"]))
                    assert passage["text"].strip() and passage["text"] in message["content"]
                    assert (passage["role"], result["session_id"]) == (message["role"], message["session"])
                    assert passage["role"] in (asked["role_filter"] or EVERY_ROLE)
            # Each sentence ends in a number of its own.
            ends = [word for each in passages(reply) for word in each["text"].split() if word.endswith(".")]
            assert len(ends) == len(set(ends)), asked
            assert passages(reply) or max_chars < 3_000, (asked, max_chars)


async def test_an_answer_deep_in_a_long_message_is_the_first_passage(tmp_path):
    report = "\n".join(
        [*filler(150), "The kiln was cleaned.", *filler(150, "task"), ANSWER, *filler(99, "job")]
    )
    async with opened(tmp_path, talk("a", "Write the report.", report)) as ask:
        for max_chars in (1_200, 6_000):
            first = (await ask.top("kiln thermostat glaze", max_chars=max_chars))["passages"][0]
            assert ANSWER in first["text"]
            assert set(first["text"].splitlines()) <= set(report.splitlines())


async def test_the_answer_is_shown_though_only_its_question_has_the_words(tmp_path):
    turns = *filler(10), "What heat suits the stoneware glaze?", "Fire it at 1240 degrees, and no higher."
    async with opened(tmp_path, talk("a", *turns, *filler(10, "task"))) as ask:
        assert turns[-1] in [each["text"] for each in passages(await ask("stoneware glaze heat"))]


async def test_the_budget_goes_to_the_result_with_the_best_passages(tmp_path):
    good = [f"{ANSWER} {' '.join(filler(8, f'firing{n}'))}" for n in range(12)]
    poor = [f"A kiln is an oven. {' '.join(filler(8, f'note{n}'))}" for n in range(12)]
    async with opened(tmp_path, talk("good", *good), talk("poor", *poor, at=day(1))) as ask:
        results = (await ask("kiln thermostat stoneware glaze"))["results"]
    shown = {each["session_id"]: sum(len(p["text"]) for p in each["passages"]) for each in results}
    assert shown["good"] > 3 * shown["poor"] > 0


def a_leader_and_two_others(turns, other):
    good = [f"{ANSWER} {' '.join(filler(8, f'firing{n}'))}" for n in range(turns)]
    return talk("good", *good), *(talk(f"other-{n}", other, at=day(n)) for n in (1, 2))


async def test_an_unlikely_third_result_leaves_its_room_to_passages_and_opens_the_next_page(tmp_path):
    query = "kiln thermostat stoneware glaze"
    async with opened(tmp_path, *a_leader_and_two_others(24, "A kiln is an oven.")) as ask:
        first, whole = await ask(query), await ask(query, limit=3)
        second = await ask(query, offset=first["next_offset"])
    assert (first["count"], first["has_more"], whole["count"], whole["has_more"]) == (2, True, 3, False)
    paged = [each["session_id"] for page in (first, second) for each in page["results"]]
    assert paged == [each["session_id"] for each in whole["results"]]
    quoted = [sum(len(each["text"]) for each in reply["results"][0]["passages"]) for reply in (first, whole)]
    assert quoted[0] > quoted[1]


@pytest.mark.parametrize(
    ("turns", "other", "sort"),
    [
        pytest.param(3, "A kiln is an oven.", "relevance", id="there is room"),
        pytest.param(24, "Glaze, stoneware, a thermostat and a kiln.", "relevance", id="it has every word"),
        pytest.param(24, "A kiln is an oven.", "newest", id="time orders the results"),
    ],
)
async def test_the_third_result_stays(tmp_path, turns, other, sort):
    async with opened(tmp_path, *a_leader_and_two_others(turns, other)) as ask:
        assert (await ask("kiln thermostat stoneware glaze", sort=sort))["count"] == 3


async def test_text_that_a_session_repeats_is_quoted_once(tmp_path):
    turns = [turn for n in range(5) for turn in (f"Check number {n}.", output(ANSWER), ANSWER)]
    async with opened(tmp_path, talk("a", *turns)) as ask:
        assert [each["text"] for each in passages(await ask("kiln thermostat"))].count(ANSWER) == 1


@pytest.mark.parametrize("scope", [{}, {"session_id": "a", "mode": "fast"}], ids=["anywhere", "one session"])
async def test_tool_text_is_a_passage_while_the_anchor_stays_a_turn(tmp_path, scope):
    turns = "Why is it cold?", call("kilnctl probe"), output("relay K7 stuck open"), "A part has failed."
    async with opened(tmp_path, talk("a", *turns)) as ask:
        for query, text in [("relay stuck", "relay K7 stuck open"), ("kilnctl", "kilnctl probe")]:
            top = await ask.top(query, **scope)
            assert (top["passages"][0]["role"], top["passages"][0]["text"]) == ("tool", text)
            window = await ask.window(around_message_id=top["match_message_id"], window=0)
            assert window["messages"][0]["role"] == top["matched_role"] != "tool"


@pytest.mark.parametrize("roles", ["user", "assistant", "tool", "user,assistant", "assistant,tool"])
async def test_a_role_filter_gives_passages_of_exactly_those_roles(tmp_path, roles):
    turns = said("user", "Is the kiln hot?"), output("kiln: 900 C"), "The kiln is warming up."
    async with opened(tmp_path, talk("a", *turns, title="Kiln check")) as ask:
        reply = await ask("kiln", role_filter=roles)
    assert {each["role"] for each in passages(reply)} == set(roles.split(","))


async def test_passages_get_half_of_a_tight_budget_unless_a_limit_is_given(tmp_path):
    async with opened(tmp_path, *pottery(random.Random(2))) as ask:
        tight = json.loads(await ask.text(query="kiln glaze", max_chars=2_400))
        counted = json.loads(await ask.text(query="kiln glaze", max_chars=2_400, limit=3))
    assert tight["count"] < counted["count"] == 3
    assert tight["next_offset"] == tight["count"]
    assert sum(len(json.dumps(each, ensure_ascii=False)) for each in passages(tight)) > 1_000


async def test_the_smallest_budget_gives_up_details_for_a_passage(tmp_path):
    labels = {"title": "Firing " * 12, "project": "/home/potter/studio/" + "glazes/" * 12, "model": "m" * 40}
    sessions = [talk(f"{n}" * 36, "What was the kiln set to?", ANSWER, **labels) for n in range(3)]
    async with opened(tmp_path, *sessions) as ask:
        reply = await ask("kiln thermostat", max_chars=1_000)
    assert ANSWER in [each["text"] for each in passages(reply)]


async def test_a_bare_reply_comes_only_with_the_turn_that_it_answers(tmp_path):
    turns = (
        "Fire the kiln?",
        "The kiln can go to cone 5 or cone 6. Which?",
        "6",
        "Done.",
        "ok",
        "Anything else?",
        "no",
    )
    async with opened(tmp_path, talk("a", *turns, "The kiln is cooling.")) as ask:
        for chars in range(1_000, 1_600, 50):
            quoted = {
                each["position"]: each["text"] for each in passages(await ask("kiln cone", max_chars=chars))
            }
            assert all(
                quoted.keys() & {place - 1, place - 3}
                for place, text in quoted.items()
                if text in ("6", "ok", "no")
            )


async def test_a_long_page_keeps_room_for_the_answer(tmp_path):
    steps = [
        f"Kiln firing, stage {n}: " + "hold the heat steady and watch the cones bend. " * 9 for n in range(6)
    ]
    others = [
        talk(f"other-{n}", f"Which shelf, number {n}?", "Any kiln shelf. " * 25 + str(n), at=day(n + 1))
        for n in range(12)
    ]
    async with opened(tmp_path, talk("wanted", "Plan the kiln firing schedule.", *steps), *others) as ask:
        plain, long = [await ask("kiln firing schedule stage", **more) for more in ({}, {"limit": 10})]
        listed = await ask.pages("kiln firing schedule stage", limit=10)
    assert long["results"][0]["passages"] == plain["results"][0]["passages"]
    assert 5 <= long["count"] <= 10 and len({each["session_id"] for each in listed}) == len(listed) == 13


async def test_a_name_within_a_session_lists_no_turn_that_has_only_a_piece_of_it(tmp_path):
    async with opened(
        tmp_path, talk("a", "Add isKilnHot to shed/kiln.py.", "The kiln is in the shed.", "Is it hot?")
    ) as ask:
        for query, count in (("isKilnHot", 1), ("isKilnCold", 2), ("shed/kiln.py", 2)):
            assert (await ask(query, mode="fast", session_id="a"))["count"] == count


async def test_an_argument_is_not_mistaken_for_one_that_only_begins_alike(tmp_path):
    async with opened(tmp_path) as ask:
        error = (await ask("kiln", max_results=2))["error"]
    assert "limit" in error and "did you mean" not in error


async def test_a_short_message_that_has_to_be_cut_stays_within_the_budget(tmp_path):
    async with opened(tmp_path, talk("a", "\n".join(f"Kiln {n}." for n in range(55)))) as ask:
        sizes = {chars: len(await ask.text("kiln", max_chars=chars)) for chars in range(1_000, 1_200, 3)}
    assert all(size <= chars for chars, size in sizes.items())


@pytest.fixture
def firing():
    """Many turns have a word of the question, and its answer is in a command's output."""
    chatter = [f"Is kiln number {n} free? " + "We talk about it. " * 12 for n in range(30)]
    answer = output("Exit code 1\nkiln thermocouple drift: 14 degrees")
    return talk(
        "a",
        *chatter,
        "Check the drift.",
        call("probe --all"),
        answer,
        "It is off.",
        *filler(30),
        "The kiln thermocouple drift is logged.",
    )


async def test_naming_the_session_does_not_lose_the_answer(tmp_path, firing):
    async with opened(tmp_path, firing) as ask:
        for arguments in ({}, {"session_id": "a", "mode": "fast"}, {"session_id": "a"}, {"mode": "guided"}):
            assert "14 degrees" in await ask.text("kiln thermocouple drift reading", **arguments), arguments


async def test_a_window_quotes_nothing_that_it_shows_and_nothing_unasked(tmp_path, firing):
    async with opened(tmp_path, firing) as ask:
        window = await ask.window("kiln thermocouple drift reading")
        assert {each["id"] for each in window["passages"]}.isdisjoint(
            each["id"] for each in window["messages"]
        )
        assert "passages" not in await ask.window(around_message_id=window["around_message_id"])


async def test_a_passage_of_another_session_of_the_conversation_names_it(tmp_path):
    first = talk("first", "Pick a kiln.", "The gas kiln suits stoneware.")
    second = continuing("first", "second", "Order the kiln.", "The kiln comes on Friday.", at=day(0) + 600)
    async with opened(tmp_path, first, second) as ask:
        result = await ask.top("kiln")
    sessions = {each["text"]: each.get("session_id", result["session_id"]) for each in result["passages"]}
    assert (sessions["Pick a kiln."], sessions["Order the kiln."]) == ("first", "second")
