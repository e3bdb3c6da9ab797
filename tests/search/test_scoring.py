"""Each test isolates one kind of evidence: its two sessions differ in little else."""

import pytest

from histories import call, compaction, day, filler, opened, output, talk
from session_recall.stores.passages import postings

PADDING = "Some other matters were settled along the way. " * 16


async def test_terms_in_one_passage_beat_the_same_terms_far_apart(tmp_path):
    close = talk("close", f"The lock on the cache is stale. {PADDING}", at=day(0))
    apart = talk("apart", f"The lock is on. {PADDING} The cache is stale.", at=day(1))
    async with opened(tmp_path, close, apart) as ask:
        assert await ask.ids("stale cache lock") == ["close", "apart"]


async def test_a_long_session_that_scatters_every_term_is_no_full_match(tmp_path):
    scattered = [
        "A thumbnail.",
        *filler(60),
        "The worker.",
        *filler(60),
        "Some memory.",
        *filler(60),
        "A leak.",
    ]
    focused = talk("focused", "The thumbnail worker eats memory.", "Close each image.", at=day(0))
    async with opened(tmp_path, focused, talk("long", *scattered, at=day(1))) as ask:
        first, second = (await ask("thumbnail worker memory leak"))["results"]
    assert (first["session_id"], first["missing_terms"]) == ("focused", ["leak"])
    assert (second["session_id"], second["match"]) == ("long", "partial")


async def test_an_answer_need_not_repeat_the_words_of_its_task(tmp_path):
    answer = "We gave it a memory limit of 512 MB."
    start = "Look into the thumbnail resizing worker.", "I will start with that.", output("ok")
    turns = (
        *start,
        *filler(20),
        "Go on.",
        answer,
        *filler(20),
        "And so?",
        "It is the thumbnail resizing worker.",
    )
    async with opened(tmp_path, talk("work", *turns)) as ask:
        assert (await ask.top("thumbnail resizing worker memory limit"))["passages"][0]["text"] == answer


async def test_an_identifier_outweighs_a_word_that_is_as_rare(tmp_path):
    named = talk("named", "I removed parseHeader.", at=day(0))
    worded = talk("worded", "I removed the complaint.", at=day(1))
    async with opened(tmp_path, named, worded) as ask:
        assert await ask.ids("complaint parseHeader") == ["named", "worded"]


async def test_a_name_is_found_whichever_way_it_is_joined(tmp_path):
    sessions = talk("snake", "Set retry_delay to 5."), talk("camel", "Set retryDelay to 6.")
    async with opened(tmp_path, *sessions) as ask:
        for query in ("retryDelay", "retry_delay", "retry delay"):
            assert [result["match"] for result in (await ask(query))["results"]] == ["all", "all"]
        assert await ask.ids("retryDelay") == ["camel", "snake"]


async def test_a_name_by_itself_leads_its_words_in_prose(tmp_path):
    prose = talk("prose", "Shall I make a new commit?", "Yes, a new commit is fine.", at=day(1))
    code = talk("code", "Look around.", call("grep -r Commit"), output("newCommit := start()"), "Seen.")
    async with opened(tmp_path, prose) as ask:
        assert (await ask.top("newCommit"))["match"] == "all"
        await ask.add(code)
        assert await ask.ids("newCommit") == await ask.ids("what is newCommit?") == ["code", "prose"]


async def test_a_common_name_is_sorted_by_time_however_little_the_newest_says_of_it(tmp_path):
    chatty = [
        talk(f"s{n}", *[f"GitHub, part {k}, is on GitHub." for k in range(12)], at=day(n)) for n in range(4)
    ]
    async with opened(tmp_path, *chatty, talk("new", *filler(9), "It is on GitHub.", at=day(9))) as ask:
        assert (await ask.top("GitHub", sort="newest"))["session_id"] == "new"


async def test_a_command_that_has_all_of_a_wording_leads_talk_that_has_little(tmp_path):
    command = "gh api repos/acme/shop/pulls/7/comments --paginate"
    chatter = [f"Point {n}: One of the comments is about naming." for n in range(6)]
    turns = "Go on.", *chatter, "Now fetch them.", call(command), output("[]"), "There are none."
    async with opened(tmp_path, talk("a", *turns)) as ask:
        top = await ask.top("command to list review comments", also=["gh api pulls comments"])
    assert top["passages"][0]["text"] == command


@pytest.mark.parametrize("row", [compaction, output])
async def test_a_fact_deep_in_long_machine_text_leads_if_no_turn_has_its_words(tmp_path, row):
    padding = "\n".join(filler(150, "item"))
    long = row(f"{padding}\nThe walrus guard has an unknown path: code K-417.\n{padding}")
    chatter = [
        f"Point {n}: the walrus path is long. " + "It was looked at and put back. " * 12 for n in range(12)
    ]
    async with opened(tmp_path, talk("a", "Go on.", *chatter, long, "Noted.")) as ask:
        assert "K-417" in (await ask.top("walrus guard unknown path"))["passages"][0]["text"]


async def test_two_forms_of_a_word_count_once(tmp_path):
    sessions = talk("beans", "Beans are sown.", at=day(1)), talk("plants", "Plants are sown.", at=day(0))
    async with opened(tmp_path, *sessions) as ask:
        assert await ask.ids("plant plants beans") == await ask.ids("plant beans")


async def test_a_short_query_that_lacks_a_word_is_never_strong(tmp_path):
    sessions = talk("a", "The websocket reconnect storm.", "Add jitter to the websocket reconnect.")
    async with opened(tmp_path, sessions, talk("b", "Kubernetes is elsewhere.", at=day(1))) as ask:
        retrieval = (await ask("websocket reconnect kubernetes"))["retrieval"]
    assert (retrieval["strength"], retrieval["missing_terms"]) == ("weak", ["kubernetes"])


@pytest.mark.parametrize("first", "bcdfg")
async def test_a_tie_between_corrections_goes_to_the_first_in_order(tmp_path, first):
    words = [f"zorb{letter}lux" for letter in f"{first}hjklmnp"]
    async with opened(tmp_path, talk("s", " ".join(words))) as ask:
        assert (await ask("zorbqlux"))["retrieval"]["corrected"] == {"zorbqlux": words[0]}


async def test_words_that_flood_tool_output_still_find_where_they_were_said(tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "_BUDGET", 200)
    monkeypatch.setattr(postings, "_BUDGET_PER_TERM", 0)
    crowd = [
        talk(f"crowd-{n}", "Look at the gateway.", *(output(f"timeout, retry {n} {t}") for t in range(5)), at=day(n))
        for n in range(1, 61)
    ]  # fmt: skip
    wanted = talk("wanted", "What now?", *filler(2), "The gateway gets one retry after a timeout.", at=day(0))
    async with opened(tmp_path, wanted, *crowd) as ask:
        assert (await ask.ids("why does the gateway retry on timeout"))[0] == "wanted"


@pytest.mark.parametrize("typed", ["terraform", "terrafrom", "terrafom", "terrraform", "terrafor"])
async def test_a_mistyped_word_counts_as_much_as_the_one_that_was_meant(tmp_path, typed):
    sessions = [
        talk(name, f"The staging {word} is stuck.", "It waits for a lock.", at=day(number))
        for number, (name, word) in enumerate([("meant", "terraform"), ("a", "pipeline"), ("b", "pipeline")])
    ]
    async with opened(tmp_path, *sessions) as ask:
        assert (await ask.ids(f"{typed} pipeline staging lock"))[0] == "meant"


async def test_a_phrase_in_quotes_is_quoted_even_if_only_a_file_has_it(tmp_path):
    reading = call("hub.go", "Read"), output(f"{PADDING * 3} the walrus may not dive {PADDING}", "Read")
    async with opened(tmp_path, talk("s", "Check the timeout.", *reading, "The timeout is fine.")) as ask:
        passages = (await ask.top('"walrus may not dive" timeout'))["passages"]
    assert "walrus may not dive" in passages[0]["text"]
    assert "Check the timeout." in [each["text"] for each in passages]
