"""`sort` finds where a subject was first or last taken up."""

import pytest

from histories import call, compaction, day, filler, opened, output, talk

SAID = "The shell completion is installed."
LISTING = "Commands:\n  completion  Generate the script for a shell\n  version  Print the version"
SORTS = pytest.mark.parametrize(("sort", "way"), [("newest", 1), ("oldest", -1)])


def talks(*days):
    return [talk(f"said{abs(n)}", "Go on.", SAID, at=day(n)) for n in days]


def in_passing(name, text, at):
    return talk(name, "Look around.", call("tool --help"), output(text), "Looked.", at=at)


@SORTS
async def test_listings_do_not_hide_the_talk_however_many_they_are(tmp_path, sort, way):
    listings = [in_passing(f"listed{n}", LISTING, day(way * n)) for n in range(10, 60)]
    async with opened(tmp_path, *talks(way, 2 * way), *listings) as ask:
        results = (await ask("shell completion", sort=sort))["results"]
        assert (await ask.ids("shell completion", sort=sort, role_filter="assistant,tool"))[0] == "listed59"
    assert [each["session_id"] for each in results] == ["said2", "said1", "listed59"]
    assert ["out of time order" in each.get("note", "") for each in results] == [False, False, True]


@pytest.mark.parametrize(
    ("rows", "leads"),
    [
        ([call("install shell completion"), output("ok")], True),
        ([call("make"), output("Exit code 1\nbroken shell completion")], True),
        ([compaction("Earlier, the shell completion was done.")], False),
        ([call("description: look", "Task"), output(f"I found this. {SAID} " * 9, "Task")], False),
    ],
)
async def test_a_command_or_a_failure_counts_as_a_turn_does_and_a_retelling_does_not(tmp_path, rows, leads):
    late = talk("late", "Look around.", *rows, "Looked.", at=day(99))
    async with opened(tmp_path, *talks(*range(50)), late) as ask:
        assert (await ask.ids("shell completion", sort="newest"))[0] == ("late" if leads else "said49")


async def test_a_name_in_a_listing_is_in_passing_too(tmp_path):
    about = talk("about", "Raise retryBudget.", "The retryBudget is 9 now.")
    async with opened(tmp_path, about, in_passing("listed", "a.go: retryBudget = 9", day(5))) as ask:
        assert await ask.ids("retryBudget", sort="newest") == ["about", "listed"]


@SORTS
async def test_the_anchor_is_the_first_or_last_mention_and_is_quoted_first(tmp_path, sort, way):
    best = "Shell completion, then: the shell completion is what makes a shell complete."
    mentions = {1: "Done: completion, shell.", -1: "To do: completion, shell."}
    session = talk("s", *filler(4), mentions[-1], *filler(6), best, *filler(6), mentions[1], *filler(4))
    async with opened(tmp_path, session) as ask:
        assert (await ask.top("shell completion"))["position"] == 12
        result = await ask.top("shell completion", sort=sort)
    assert result["position"] == 12 + 7 * way
    assert result["passages"][0]["text"] == mentions[way]


@pytest.mark.parametrize(
    ("sort", "date", "expected"),
    [
        ("newest", "before April 12, 2025", ["said39", "said38", "said37"]),
        ("oldest", "since April 12, 2025", ["said40", "said41", "said42"]),
        ("newest", "in March 2025", ["said28", "said27", "said26"]),
    ],
)
async def test_the_time_that_the_query_names_comes_first(tmp_path, sort, date, expected):
    async with opened(tmp_path, *talks(*range(120))) as ask:
        assert await ask.ids(f"shell completion {date}", sort=sort) == expected


@pytest.mark.parametrize(
    ("sort", "question", "expected"),
    [
        ("oldest", "when did shell completion first come up?", "said1"),
        ("newest", "where did we leave shell completion?", "said9"),
        ("newest", "the last time we worked on shell completion", "said9"),
    ],
)
async def test_a_mention_need_not_have_the_everyday_words_of_a_question(tmp_path, sort, question, expected):
    wordy = "First time: shell completion comes up at work, so leave the shell completion."
    async with opened(tmp_path, *talks(1, 9), talk("wordy", wordy, SAID, at=day(5))) as ask:
        assert (await ask.ids(question, sort=sort))[0] == expected


async def test_an_everyday_word_of_a_set_phrase_is_needed(tmp_path):
    kit, slides = talk("kit", "Pack the first aid kit."), talk("slides", "Use a visual aid.", at=day(5))
    async with opened(tmp_path, kit, slides) as ask:
        assert await ask.ids("what did I last say about first aid", sort="newest") == ["kit", "slides"]


@pytest.mark.parametrize(
    "later",
    [
        talk("later", "I changed my dentist.", "When is the appointment?", at=day(9)),
        talk("later", "Move it.", call("calendar"), output("ok"), title="Dentist appointment", at=day(9)),
    ],
)
async def test_the_turns_of_a_chat_or_a_title_are_not_in_passing(tmp_path, later):
    async with opened(tmp_path, talk("first", "Book a dentist appointment."), later) as ask:
        assert await ask.ids("dentist appointment", sort="newest") == ["later", "first"]


@pytest.mark.parametrize("query", ["aquarium OR paris", "trip AND (aquarium OR paris)", "paris NOT rome"])
async def test_one_alternative_is_as_good_as_all(tmp_path, query):
    texts = "A trip to Paris.", "A trip to the Paris aquarium."
    sessions = [talk(f"s{n}", text, call("ls"), output("ok"), at=day(n)) for n, text in enumerate(texts)]
    async with opened(tmp_path, *sessions) as ask:
        assert await ask.ids(query, sort="oldest") == ["s0", "s1"]


@SORTS
async def test_text_that_has_the_date_beats_a_conversation_of_that_date(tmp_path, sort, way):
    booked = talk("booked", "I booked the flight on March 6, 2025.", at=day(3 - 30 * way))
    async with opened(tmp_path, booked, talk("then", "The spell grants flight.", at=day(3))) as ask:
        assert await ask.ids("flight on March 6, 2025", sort=sort) == ["booked", "then"]


@SORTS
async def test_a_pasted_line_is_found_at_its_first_or_last_among_many_repeats(tmp_path, sort, way):
    line = "warning: could not parse the evaluator response as an array"
    loud = [
        talk(f"loud{n}", *(f"Try {each}. {line}" for each in range(12)), at=day(way * n)) for n in range(1, 5)
    ]
    async with opened(tmp_path, *loud, in_passing("once", line, day(way * 9))) as ask:
        assert (await ask.ids(line, sort=sort))[0] == "once"
