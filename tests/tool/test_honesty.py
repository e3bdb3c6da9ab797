"""Replies that could pass for more than they are."""

import time
from datetime import datetime

import pytest

from histories import DAY, call, day, filler, opened, output, talk
from session_recall.stores.sqlite.write.writer import Writer

CUTOVER = "The cutover is on 2026-03-14, after the work is done."


async def test_a_date_in_figures_is_a_term(tmp_path):
    async with opened(tmp_path, talk("plan", CUTOVER)) as ask:
        wrong = await ask("cutover 2026-03-15")
        assert (wrong["retrieval"]["strength"], wrong["retrieval"]["missing_terms"]) == (
            "weak",
            ["2026-03-15"],
        )
        assert (await ask("2026-03-14"))["retrieval"] == {"strength": "strong"}


async def test_a_weak_hit_that_names_the_date_is_told_its_real_weakness(tmp_path):
    async with opened(tmp_path, talk("plan", CUTOVER)) as ask:
        retrieval = (await ask("cutovr 2026-03-14"))["retrieval"]
    assert retrieval["hint"].startswith("Found only as corrected.")


async def test_a_hit_from_another_day_does_not_answer_a_question_about_a_day(tmp_path):
    async with opened(tmp_path, talk("plan", CUTOVER)) as ask:
        retrieval = (await ask("what did I work on yesterday"))["retrieval"]
    assert retrieval["strength"] == "weak"
    assert "mode=browse" in retrieval["hint"]


async def test_the_scattered_words_of_a_hyphenated_name_are_a_partial_match(tmp_path):
    async with opened(tmp_path, talk("a", "The task sends a notification.")) as ask:
        assert (await ask.top("task-notification"))["missing_terms"] == ["task-notification"]
        assert (await ask.top("is there a task-notification"))["match"] == "all"


@pytest.mark.parametrize("within", [{}, {"session_id": "a", "mode": "fast"}])
async def test_a_word_that_lies_far_from_the_others_is_not_called_missing(tmp_path, within):
    turns = "The hook shows a confirmation prompt.", *filler(40), "Now for the rebase.", *filler(9)
    async with opened(tmp_path, talk("a", *turns)) as ask:
        reply = await ask("rebase confirmation prompt hook walrus", **within)
        scattered = await ask("rebase confirmation prompt hook", **within)
    assert reply["retrieval"]["missing_terms"] == ["walrus"]
    assert scattered["results"][0]["match"] == "partial" and "missing_terms" not in scattered["retrieval"]


@pytest.mark.parametrize(
    "asked",
    [
        {"query": "PR 7"},
        {"query": "PR 7", "mode": "timeline"},
        {"file": "zoo.py", "mode": "timeline"},
        {"query": '"tusks"'},
    ],
)
async def test_a_hint_does_not_deny_what_only_a_filter_hides(tmp_path, asked):
    opening = (
        call("command: gh pr create --title Zoo", "Bash"),
        output("https://git.example/a/b/pull/7", "Bash"),
    )
    editing = call("file_path: /w/zoo.py", "Edit", ["/w/zoo.py"]), output("Edited.", "Edit")
    maker = talk("maker", "Add the tusks.", *editing, *opening, "It is open.")
    async with opened(tmp_path, maker, talk("later", "Review PR 7.", "It is fine.", at=day(9))) as ask:
        reply = await ask(after="2025-03-10", **asked)
    assert "filters" in reply.get("retrieval", reply)["hint"]


async def test_chinese_words_run_together_are_all_found(tmp_path):
    async with opened(tmp_path, talk("a", "连接池耗尽了。", "已修复泄漏，问题解决。")) as ask:
        for query in ("连接池泄漏", "连接池泄漏是怎么解决的"):
            assert (await ask(query))["retrieval"] == {"strength": "strong"}


async def test_a_miss_during_indexing_says_to_try_again(tmp_path):
    async with opened(tmp_path, talk("a", "Hello there.")) as ask:
        with Writer.open(ask.recall.config.home) as writer:
            writer.report_progress(1, 2)
        assert "try again" in (await ask("walrus"))["retrieval"]["hint"]
        assert "try again" in (await ask(session_id="b"))["error"]


async def test_time_orders_the_background_sessions_too(tmp_path):
    runs = [
        talk(f"run{n}", "Report the backlog." + " Backlog." * (n % 2), at=day(n), source="cron")
        for n in (1, 2, 3)
    ]
    async with opened(tmp_path, talk("own", "Clear the backlog.", at=day(0)), *runs) as ask:
        assert await ask.ids("backlog", sort="oldest", limit=5) == ["own", "run1", "run2", "run3"]
        assert await ask.ids("backlog", sort="newest", limit=5) == ["own", "run3", "run2", "run1"]


async def test_an_unknown_filter_value_gets_its_nearest_and_a_count_of_the_rest(tmp_path):
    others = [talk(f"s{n}", "Hello.", project=f"/srv/app{n}", at=time.time()) for n in range(10)]
    async with opened(tmp_path, talk("old", "Hello.", project="/srv/storefront"), *others) as ask:
        hint = (await ask("hello", project="storefrnt"))["retrieval"]["hint"]
    assert "project: storefront, " in hint
    assert "3 more" in hint


async def test_an_excluded_source_can_be_forgotten_by_name(tmp_path):
    sessions = talk("chat", "Hello.", source="telegram"), talk("code", "Hello.", source="cli")
    async with opened(tmp_path, *sessions):
        pass
    async with opened(tmp_path, exclude={"sources": ["telegram"]}) as ask:
        assert [each.session_id for each in (await ask.recall.forget(source="telegram")).sessions] == ["chat"]
    async with opened(tmp_path) as ask:
        assert await ask.ids("hello") == ["code"]


async def test_a_few_words_strewn_over_tool_rows_are_not_strong(tmp_path):
    listing = [output(f"file number {n} is unchanged") for n in range(6)]
    rows = [output("FROM docker.io/alpine"), *listing, output("go build ./..."), *listing]
    async with opened(tmp_path, talk("review", "Review the branch.", *rows, "The cache is stale.")) as ask:
        reply = await ask("docker build cache")
    assert reply["results"][0]["match"] == "partial"
    assert reply["retrieval"]["strength"] != "strong"


async def test_a_word_in_the_snippet_is_not_called_missing(tmp_path):
    rows = [output("error: homebrew cask not found\nhomebrew cask failed"), *filler(20)]
    async with opened(tmp_path, talk("brew", "Hello.", *rows, "Is that wrong?")) as ask:
        reply = await ask("wrong homebrew cask")
    (result,) = reply["results"]
    assert (">>>wrong<<<" in result["snippet"], result["match"]) == (True, "partial")
    assert "missing_terms" not in result
    assert (reply["retrieval"]["strength"], reply["retrieval"].get("missing_terms")) == ("weak", None)


@pytest.mark.parametrize(
    ("query", "also"),
    [
        ("homebrew formula for netbsd", []),
        (
            "publish the homebrew formula tap to walrus",
            ["homebrew formula tap walrus", "publish formula walrus"],
        ),
    ],
)
async def test_a_hit_without_the_word_that_the_query_turns_on_is_not_strong(tmp_path, query, also):
    about = talk("brew", "Publish the homebrew formula tap.", "The homebrew formula tap is published.")
    others = [talk(f"s{n}", "A walrus.", output("netbsd"), *filler(8), at=day(n)) for n in range(1, 30)]
    async with opened(tmp_path, about, *others) as ask:
        reply = await ask(query, also=also)
    assert reply["results"][0]["session_id"] == "brew"
    assert reply["retrieval"]["strength"] == "weak"
    assert query.split()[-1] in reply["retrieval"]["hint"]


async def test_time_does_not_put_first_a_session_that_has_the_words_only_in_passing(tmp_path):
    about = talk("about", "Is telemetry enabled or disabled by default?", "Telemetry is disabled by default.")
    listing = "\n".join(
        [*(f"line {n} of a listing" for n in range(400)), "default, disabled; enabled: telemetry"]
    )
    passing = talk("passing", *filler(20), call("ls"), output(listing), *filler(4), at=day(9))
    async with opened(tmp_path, about, passing) as ask:
        assert await ask.ids("telemetry default enabled or disabled", sort="newest") == ["about", "passing"]
        assert await ask.ids("telemetry default", sort="newest") == ["about", "passing"]


async def test_a_new_history_that_lacks_the_questions_other_words_does_not_deny_its_answer(tmp_path):
    trip = talk("trip", "Plan nine nights in Portugal.", "Spend four nights in Lisbon and five in Porto.")
    async with opened(tmp_path, trip, talk("other", "A late night.", *filler(20), at=day(1))) as ask:
        reply = await ask("How did we split the nights between the cities on the Portugal trip?")
    assert (reply["results"][0]["session_id"], reply["retrieval"]["strength"]) == ("trip", "weak")


async def test_a_date_in_words_beside_a_phrase_is_a_date(tmp_path):
    sessions = [talk(f"s{n}", "The hook chaining works.", at=day(n)) for n in (0, 20, 40)]
    async with opened(tmp_path, *sessions) as ask:
        assert (await ask.ids('"hook chaining" March 23 2025'))[0] == "s20"
        assert await ask.ids('"hook chaining" walrus today') == []
        assert "not from the time" in (await ask('"hook chaining" yesterday'))["retrieval"]["hint"]


async def test_a_month_without_its_year_is_offered_for_the_year_of_the_hit(tmp_path):
    async with opened(tmp_path, talk("old", "The walrus left.", at=time.time() - 750 * DAY)) as ask:
        then = datetime.fromisoformat((await ask.top("walrus"))["at"])
        hint = (await ask(f"walrus tusk seal clams in {then:%B}"))["retrieval"]["hint"]
    assert f"after={then:%Y-%m}-01" in hint


async def test_a_phrase_binds_and_several_keywords_beside_it_only_rank(tmp_path):
    sessions = (
        talk("a", "The version check waits a day when offline."),
        talk("b", "Offline cache delay.", at=day(1)),
    )
    async with opened(tmp_path, *sessions) as ask:
        assert await ask.ids('"version check" offline delay cache') == ["a"]
        assert await ask.ids('"version check" cache') == await ask.ids('("version check" - cache)') == []
        near = await ask("NEAR(98765 43210, 3) version check offline", mode="timeline")
        assert near["total"] == 0


async def test_a_timeline_of_the_assistant_alone_is_empty_and_says_what_events_are(tmp_path):
    async with opened(tmp_path, talk("a", "Check the version.", "Done.")) as ask:
        reply = await ask(mode="timeline", role_filter="assistant")
    assert (reply["total"], "are events" in reply["hint"]) == (0, True)


@pytest.mark.parametrize(
    ("query", "strength"),
    [
        ("kafka OR consumer OR lag OR config", "weak"),
        ("kiln OR glaze OR thermostat OR config", "strong"),
        ("kiln OR oven OR furnace OR forge", "strong"),
        ("kafka OR config", "strong"),
    ],
)
async def test_one_common_word_among_many_alternatives_is_not_strong(tmp_path, query, strength):
    others = [talk(f"s{n}", "Fix the config.", at=day(n)) for n in range(1, 13)]
    async with opened(tmp_path, talk("kiln", "The kiln glaze needs a thermostat."), *others) as ask:
        assert (await ask(query))["retrieval"]["strength"] == strength


@pytest.mark.parametrize("joint", [",", "|", "+", ".*"])
async def test_keywords_that_are_joined_without_spaces_are_each_a_word(tmp_path, joint):
    keywords = ["kiln", "glaze", "thermostat", "walrus"]
    async with opened(tmp_path, talk("kiln", "The thermostat spoils the glaze in my kiln.")) as ask:
        joined, spaced = await ask(joint.join(keywords)), await ask(" ".join(keywords))
    assert joined["retrieval"] == spaced["retrieval"]
    assert joined["results"][0]["missing_terms"] == ["walrus"]


def stray_history():
    return [
        talk(
            f"s{n}",
            *(f"Chapter {n}.{k} covers the cluster. " + "It goes on at length. " * 12 for k in range(30)),
        )
        for n in range(4)
    ]


async def test_stray_matches_of_several_wordings_are_quoted_briefly_unless_a_size_is_asked_for(tmp_path):
    query, also = "kubernetes cluster ingress certificate rotation", ["renew tls secret"]
    async with opened(tmp_path, *stray_history()) as ask:
        assert (await ask(query, also=also))["retrieval"]["strength"] == "none"
        assert (await ask.top(query, also=also))["passages"]
        assert len(await ask.text(query, also=also)) < 3_500
        assert len(await ask.text(query, also=also, max_chars=6_000)) > 5_000
        assert len(await ask.text(query)) > 5_000


async def test_stray_matches_beside_a_date_lead_to_that_period_and_not_to_giving_up(tmp_path):
    async with opened(tmp_path, *stray_history()) as ask:
        retrieval = (await ask("kubernetes cluster ingress certificate rotation in March"))["retrieval"]
    assert retrieval["strength"] == "none"
    assert "mode=browse" in retrieval["hint"]
    assert "no record" not in retrieval["hint"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "at least 2. For a list or count, give limit=10"),
        ({"limit": 4}, "at least 1. For a list or count, read on"),
        ({"limit": 5}, None),
        ({"offset": 3}, None),
    ],
)
async def test_a_reply_says_how_many_good_matches_it_leaves_out(tmp_path, arguments, said):
    flaky = [
        talk(f"s{n}", f"Why does test {n} fail?", f"That flaky test was a race, number {n}.")
        for n in range(5)
    ]
    stray = [talk(f"other{n}", f"Is pastry {n} flaky?", "It is.") for n in range(5)]
    async with opened(tmp_path, *flaky, *stray) as ask:
        reply = await ask("flaky test", **arguments)
    assert reply["has_more"]
    assert said in reply["retrieval"]["hint"] if said else "hint" not in reply["retrieval"]
