from histories import day, filler, opened, talk
from session_recall.text.passages import passage_ends

ANSWER = "The kiln thermostat was set to 1240 degrees for the stoneware glaze."


def passages(reply):
    return [passage for result in reply["results"] for passage in result.get("passages", ())]


async def test_text_that_sessions_share_is_quoted_once(tmp_path):
    sessions = [talk(f"s{n}", f"Check number {n}.", ANSWER, at=day(n)) for n in range(3)]
    async with opened(tmp_path, *sessions) as ask:
        assert [each["text"] for each in passages(await ask("kiln thermostat"))].count(ANSWER) == 1


async def test_text_that_stands_within_another_quotation_is_not_quoted_again(tmp_path):
    shared = f"{ANSWER} It held that heat for a quarter of an hour, and cooled overnight."
    sessions = [
        talk("short", "And so?", shared, "Is the kiln level?"),
        talk("long", "Mind the kiln thermostat.", f"As for the kiln thermostat: {shared} Good.", at=day(1)),
    ]
    async with opened(tmp_path, *sessions) as ask:
        texts = [each["text"] for each in passages(await ask("kiln thermostat"))]
    assert sum(shared in text for text in texts) == 1
    assert "Is the kiln level?" in texts


async def test_a_session_listing_quotes_repeated_text_once(tmp_path):
    turns = [turn for n in range(5) for turn in (f"Check number {n}.", ANSWER)]
    async with opened(tmp_path, talk("a", *turns)) as ask:
        reply = await ask("kiln thermostat", session_id="a", mode="fast")
        assert [each["text"] for each in passages(reply)].count(ANSWER) == 1


async def test_a_phrase_across_a_cut_is_whole_in_the_passages(tmp_path):
    text = " ".join(f"w{n}" for n in range(4_000))
    at = len(text[: passage_ends(text)[20]].split())
    phrase = f"w{at - 2} w{at - 1} w{at}"
    async with opened(tmp_path, talk("a", "Print it.", text)) as ask:
        assert any(phrase in each["text"] for each in passages(await ask(f'"{phrase}"')))


async def test_a_small_budget_goes_to_an_answer_before_further_results(tmp_path):
    sessions = [talk(f"s{n}", *filler(4), f"{ANSWER} Firing {n} went well.", at=day(n)) for n in range(3)]
    async with opened(tmp_path, *sessions) as ask:
        for chars in range(1_100, 2_200, 50):
            assert ANSWER in (await ask.top("kiln thermostat", max_chars=chars))["passages"][0]["text"]
