"""A question about a name from code, beside words that many conversations have."""

import pytest

from histories import call, day, filler, opened, output, talk
from session_recall.search.planning.terms import loose

NAMES = [
    "skipsHiddenField",
    "purgeStale",
    "max_idle_span",
    "DRAIN_GRACE",
    "pruner.go",
    "phase1Count",
    "KILN-417",
    "TS2339",
    "ENOSPC",
    "8.4.49",
    "pre-drain-wait",
]


def neighbours(count=3):
    """Conversations that have the other words of the questions, and no such name."""
    return [
        talk(
            f"other-{n}",
            "Please look at the parser.",
            *filler(4, "check"),
            "After a failure I added a handle for the two new test cases.",
            at=day(1 + n),
        )
        for n in range(count)
    ]


def reading(name):
    return talk(
        "holder",
        "Please tidy the module.",
        "I will look at the cases first.",
        call("read lib/tidy.txt", "read_file", ["lib/tidy.txt"]),
        output(f"return {name} && ready", "read_file"),
        "It is tidy now.",
    )


def everyday_work():
    return [talk(f"routine-{n}", *filler(6, f"task{n}"), at=day(60 + n)) for n in range(4)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("others", [3, 40])
async def test_the_conversation_that_has_it_comes_first_and_quotes_it(tmp_path, name, others):
    holder = talk("holder", "Please tidy the module.", *filler(4), f"I left {name} as it was.", *filler(4))
    async with opened(tmp_path, holder, *neighbours(others), *everyday_work()) as ask:
        reply = await ask(f"Which cases does {name} handle on failure?")
    first, second = reply["results"][:2]
    assert first["session_id"] == "holder"
    assert name in first["passages"][0]["text"]
    assert second["session_id"].startswith("other")
    assert reply["retrieval"]["strength"] == "weak"


@pytest.mark.parametrize(("sort", "expected"), [("newest", ["late", "early"]), ("oldest", ["early", "late"])])
async def test_time_orders_those_that_have_it_before_any_that_lacks_it(tmp_path, sort, expected):
    holders = [
        talk(name, "Please tidy the module.", *filler(4), "I left purgeStale as it was.", at=day(at))
        for name, at in (("early", 1.5), ("late", 2.5))
    ]
    async with opened(tmp_path, *holders, *neighbours(), *everyday_work()) as ask:
        assert (await ask.ids("Which cases does purgeStale handle on failure?", sort=sort))[:2] == expected


async def test_a_name_that_only_a_file_has_is_quoted_before_the_turns(tmp_path):
    async with opened(tmp_path, reading("skipsHiddenField"), *neighbours(), *everyday_work()) as ask:
        top = await ask.top("Which cases does skipsHiddenField handle?")
    assert top["session_id"] == "holder"
    assert top["passages"][0]["text"] == "return skipsHiddenField && ready"


async def test_a_name_that_many_conversations_have_competes_by_score(tmp_path):
    holders = [talk(f"holder-{n}", "Please tidy README.md.", "Tidied.", at=day(n)) for n in range(40)]
    async with opened(tmp_path, *holders, *neighbours(), *everyday_work()) as ask:
        assert (await ask.ids("Which cases does README.md handle on failure?"))[0].startswith("other")
        absent = await ask("Which sourdough recipe did I put in README.md?")
    assert absent["retrieval"]["strength"] == "none"


async def test_a_guessed_name_does_not_displace_what_has_all_the_rest(tmp_path):
    answer = talk(
        "answer",
        "Why does the nightly backup to the glacier vault time out?",
        "The nightly backup to the glacier vault times out because the token expires.",
        at=day(1),
    )
    async with opened(tmp_path, reading("drain_grace"), answer, *everyday_work()) as ask:
        assert (await ask.ids("nightly backup glacier vault time out token drain_grace"))[0] == "answer"


@pytest.mark.parametrize(
    ("chunk", "expected"),
    [
        ("TS2339", True),
        ("--no-verify", True),
        ("out-of-date", False),
        ("GPT-4", False),
        ("PS5", False),
        ("3.10", False),
        ("10:30", False),
    ],
)
def test_a_code_or_a_flag_is_an_identifier_but_a_set_phrase_a_model_or_a_number_is_not(chunk, expected):
    assert any(term.is_identifier for term in loose(chunk)) == expected
