"""A question about a name from code, beside words that many conversations have."""

import pytest
from msgspec.structs import replace

from histories import call, day, filler, opened, output, talk
from session_recall.search.planning.terms import loose
from session_recall.tool.describe import iso

NAMES = [
    *("skipsHiddenField", "purgeStale", "max_idle_span", "DRAIN_GRACE", "pruner.go", "phase1Count"),
    *("KILN-417", "TS2339", "ENOSPC", "8.4.49", "pre-drain-wait"),
]
HAS_ALL_THE_REST = "After a failure I added a handle for the two new test cases."


def neighbours(remark, count=3):
    """Conversations that have other words of the questions, and some that have none."""
    return [
        *(talk(f"other-{n}", "See to the parser.", *filler(4), remark, at=day(1 + n)) for n in range(count)),
        *(talk(f"routine-{n}", *filler(6, f"task{n}"), at=day(60 + n)) for n in range(4)),
    ]


def saying(name, *turns):
    return talk("holder", "Tidy the module.", *turns, *filler(4), f"I left {name} as it was.", *filler(4))


def reading(name, *turns):
    rows = call("read lib/tidy.txt", "read_file", ["lib/tidy.txt"]), output(f"return {name}", "read_file")
    return talk("holder", "Tidy the module.", *turns, *rows, "It is tidy now.")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("others", [3, 40])
async def test_the_conversation_that_has_it_is_quoted_among_the_first_two(tmp_path, name, others):
    async with opened(tmp_path, saying(name), *neighbours(HAS_ALL_THE_REST, others)) as ask:
        results = (await ask(f"Which cases does {name} handle on failure?"))["results"]
    (holder,) = [each for each in results[:2] if each["session_id"] == "holder"]
    assert name in holder["passages"][0]["text"]


async def test_it_comes_first_where_it_has_as_much_of_the_rest_and_quotes_even_a_file(tmp_path):
    holder = reading("purgeStale", *["A failure, again.", "Go on."] * 4, *filler(8), "Two cases are left.")
    async with opened(tmp_path, holder, *neighbours("The failure cases are two.")) as ask:
        reply = await ask("Which failure cases does purgeStale cover?")
    assert reply["results"][0]["session_id"] == "holder"
    assert reply["results"][0]["passages"][0]["text"] == "return purgeStale"
    assert reply["retrieval"]["strength"] == "weak"


@pytest.mark.parametrize(("sort", "expected"), [("newest", ["late", "early"]), ("oldest", ["early", "late"])])
async def test_time_orders_those_that_have_it_before_any_that_has_little(tmp_path, sort, expected):
    turns = "Tidy it.", "A failure.", *filler(8), "Two cases.", *filler(8), "I left purgeStale as it was."
    holders = [talk(name, *turns, at=day(at)) for name, at in (("early", 1.5), ("late", 2.5))]
    async with opened(tmp_path, *holders, *neighbours("The failure cases are two.")) as ask:
        assert (await ask.ids("Which failure cases does purgeStale cover?", sort=sort))[:2] == expected


async def test_time_alone_orders_alternatives(tmp_path):
    async with opened(tmp_path, saying("purgeStale sweep"), *neighbours("The sweep ran.")) as ask:
        assert await ask.ids("purgeStale OR sweep", sort="newest") == ["other-2", "other-1", "other-0"]


async def test_a_name_that_many_conversations_have_competes_by_score(tmp_path):
    holders = [talk(f"holder-{n}", "Please tidy README.md.", "Tidied.", at=day(n)) for n in range(40)]
    async with opened(tmp_path, *holders, *neighbours(HAS_ALL_THE_REST)) as ask:
        found = await ask.ids("Which cases does README.md handle on failure?")
        absent = await ask("Which sourdough recipe did I put in README.md?")
    assert all(each.startswith("other") for each in found)
    assert absent["retrieval"]["strength"] == "none"


async def test_a_name_in_passing_comes_second_to_what_has_the_rest(tmp_path):
    answer = talk("battery", "My phone battery drains overnight.", "Turn off background refresh.")
    aside = talk("soup", "A lentil soup, please. I am on my iPhone.", "Boil the lentils.", at=day(1))
    async with opened(tmp_path, answer, aside) as ask:
        assert await ask.ids("iPhone battery drain") == ["battery", "soup"]


@pytest.mark.parametrize(
    ("date", "also", "first"),
    [
        ("", [], "holder"),
        ("", ["failure cases"], "holder"),
        ("", ["failure cases listed", "purgeStale"], "other-0"),
        (f" on {iso(day(1))[:10]}", [], "other-0"),
    ],
)
async def test_a_guessed_name_gives_way_to_a_whole_other_wording_and_to_a_date(tmp_path, date, also, first):
    holder = saying("purgeStale", "A failure.", *filler(8), "Two cases.", *filler(8))
    async with opened(tmp_path, holder, *neighbours("The failure cases are listed.", 1)) as ask:
        assert (await ask.ids(f"failure cases purgeStale{date}", also=also))[0] == first


async def test_only_the_holder_that_would_come_first_says_how_many_words_are_enough(tmp_path):
    dump = [output("A failure.", "read_file"), *filler(8), output("Two cases.", "read_file"), *filler(8)]
    reader = replace(reading("purgeStale", *dump), id="reader")
    async with opened(tmp_path, saying("purgeStale"), reader, *neighbours("The failure cases.", 1)) as ask:
        assert (await ask.ids("failure cases purgeStale"))[:2] == ["other-0", "holder"]


async def test_a_name_whose_parts_fill_the_files_is_still_seen_in_them(tmp_path):
    dumps = [output(f"the hidden field {n} skips a line", "read_file") for n in range(40)]
    aside = talk("aside", "Is skips_hidden_field in use?", "Yes.", *dumps, at=day(1))
    async with opened(tmp_path, reading("skips_hidden_field"), aside) as ask:
        results = (await ask("tidy module skips_hidden_field now"))["results"]
    (holder,) = [each for each in results if each["session_id"] == "holder"]
    assert "missing_terms" not in holder


@pytest.mark.parametrize("chunk", ["out-of-date", "GPT-4", "PS5", "3.10", "10:30", "and/or"])
def test_a_set_phrase_a_model_or_a_number_is_no_identifier(chunk):
    assert not any(term.is_identifier for term in loose(chunk))
