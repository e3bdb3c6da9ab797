"""Pasted code, errors and sentences are taken as typed, and deliberate operators still bind."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from histories import call, contents, day, filler, opened, output, talk
from session_recall.search.planning.query import parse
from session_recall.text.matching.phrases import Haystack
from session_recall.text.tokens import words

FULL_HASH = "3f9a2c1d8e07b6a5f4e3d2c1b0a9988776655443"
# Text as it is pasted, and a rival that has its words more often.
PASTED = [
    ("NOT NULL constraint failed", "The constraint failed on a null value."),
    ("NOT NULL constraint failed: users.email", "The users.email constraint failed: it is null, or not."),
    ("INSERT OR REPLACE", "Insert a row, then replace it."),
    ("OR REPLACE", "Replace the row, or not."),
    ("IF NOT EXISTS", "It exists, if that is not a lie."),
    ("404 NOT FOUND", "We found that 404 is not right."),
    ("SELECT * FROM orders WHERE paid IS NOT NULL AND total > 0", "Select paid orders: total 0 is null."),
    ("err != nil", "Write err == nil there."),
    ("if err != nil {", "Write if err == nil { there."),
    ("} else if ready {", "Go if ready, else if ready wait."),
    ('print("retry later")', "Print it, and retry later."),
    ('mode = "strict"', "The mode is strict."),
    ("x => x + 1", "Then x = x - 1 holds."),
    ("foo->bar", "Use foo.bar for it."),
    ("std::vector<int>", "A std vector int is slow."),
    ("git push --force-with-lease", "Never force a git push with a lease."),
    ("error 0x80070005", "It gave error 0x80070002."),
    ("0x00c000123456", "The pointer is 0x00c000999999."),
    ("Do NOT push to the main branch", "Push to the main branch."),
    ("These belong in `Context`, NOT `State`.", "These belong in the context."),
]


def rivals(text, count=3):
    return [talk(f"rival-{n}", f"{text} {text}", f"{text} Again, {n}.", at=day(n + 1)) for n in range(count)]


@pytest.mark.parametrize("row", [str, output], ids=["turn", "output"])
@pytest.mark.parametrize(("pasted", "rival"), PASTED, ids=[pasted for pasted, _ in PASTED])
async def test_the_exact_text_ranks_first(tmp_path, pasted, rival, row):
    exact = talk("exact", *filler(5), row(f"It printed this:\n{pasted}\nand stopped."), *filler(4, "task"))
    async with opened(tmp_path, exact, *rivals(rival)) as ask:
        top = await ask.top(pasted)
    assert (top["session_id"], top["match"]) == ("exact", "all")
    assert pasted in top["passages"][0]["text"]


@pytest.mark.parametrize("before", ["", "HTTP/1.1 500 from C:\\tmp\\newt\n"], ids=["alone", "in a log"])
@pytest.mark.parametrize(
    "query",
    [
        *("walrus", "连接池", "café", '"walrus quota is used up"', '"code=7"', "NEAR(walrus used, 3)"),
        '"started\\nwalrus quota"',
    ],
)
async def test_words_behind_the_escapes_of_printed_json_are_found(tmp_path, query, before):
    printed = before + json.dumps(
        {"log": "started\nwalrus quota is used up\tcode=7 连接池 café", "owner": None}
    )
    async with opened(tmp_path, talk("a", "Show the log.", output(printed), "There it is.")) as ask:
        top = await ask.top(query)
        assert await ask.ids('"null log"') == await ask.ids('"null http"') == []
        assert await ask.ids("newt") == (["a"] if before else [])
    assert printed in [passage["text"] for passage in top["passages"]]


async def test_an_error_code_is_a_term(tmp_path):
    async with opened(tmp_path, talk("a", "Setup gave error 0x80070002.")) as ask:
        retrieval = (await ask("error 0x80070005"))["retrieval"]
    assert retrieval["strength"] != "strong"
    assert retrieval["missing_terms"] == ["0x80070005"]


async def test_the_symbols_of_a_phrase_count_and_its_spacing_does_not(tmp_path):
    lines = {"ne": "if err != nil { stop($HOME) }", "eq": "if err == nil { stop($ HOME) }", "no": "err, nil"}
    async with opened(tmp_path, *(talk(name, line) for name, line in lines.items())) as ask:
        for query in ('"err != nil"', '"err!=nil"', '"!= nil"', '"err !="', '"if err != nil {"', '"$HOME"'):
            assert await ask.ids(query) == ["ne"], query
        assert (
            await ask.ids('"err == nil"') == await ask.ids('nil NOT "err != nil" NOT "no" AND stop') == ["eq"]
        )
        assert sorted(await ask.ids('"err nil"')) == ["eq", "ne", "no"]
        assert ">>>err != nil<<<" in (await ask.top('"err != nil"'))["snippet"]


CODE = st.lists(
    st.sampled_from([*"(){}[]<>=!?.,:;*&|$#@/\\-_+\"'` \n", "a", "err", "Nil", "7", "é", "池", "→"])
)


@given(CODE, CODE)
def test_any_text_finds_itself(before, after):
    typed = "".join([*before, "x", *after])
    assert Haystack(f"Before {typed} after").typed(typed)


async def test_a_hyphenated_name_is_marked_whole_and_its_parts_are_not(tmp_path):
    named = talk("named", "We go through go-git, though git would go faster.")
    async with opened(tmp_path, named, *rivals("Go on with git.")) as ask:
        for query in ("go-git", '"go-git"', "why go-git"):
            top = await ask.top(query)
            assert top["snippet"] == "We go through >>>go-git<<<, though git would go faster."


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        *((FULL_HASH[:7], FULL_HASH), (FULL_HASH, FULL_HASH[:7]), (FULL_HASH[:12], FULL_HASH)),
        *((FULL_HASH[:8], FULL_HASH[:12]), (FULL_HASH[:7], FULL_HASH.upper())),
        *(("4821937", "4821937" + FULL_HASH[7:]), ("4821937" + FULL_HASH[7:], "4821937")),
        ("fadedab" + FULL_HASH[7:], "fadedab"),
    ],
)
async def test_a_commit_is_found_by_a_longer_or_shorter_hash(tmp_path, written, typed):
    other = talk("other", f"Committed as {written[:6]}e and {written[:6]}e0123456789.")
    async with opened(tmp_path, talk("wanted", f"Committed as {written}."), other) as ask:
        (result,) = (await ask(typed))["results"]
    assert (result["session_id"], result["match"]) == ("wanted", "all")
    assert f">>>{written}<<<" in result["snippet"]


@pytest.mark.parametrize(
    "message",
    [
        "./store/cache.go:{}:{}: undefined: openBucket",
        "src/app.ts({},{}): error TS2322: Type 'string' is not assignable to type 'number'.",
        'File "/app/jobs.py", line {}, in run\n    total = price * count\nTypeError: bad operand',
        "error[E0382]: borrow of moved value: `cfg`\n  --> src/main.rs:{}:{}",
        "at com.shop.Cart.total(Cart.java:{})",
        "panic: nil map at 0x00c0000{}{}00",
    ],
    ids=lambda message: message[:12],
)
async def test_a_programs_message_is_found_after_its_lines_have_moved(tmp_path, message):
    pasted = message.format(88, 27)
    moved = talk("moved", "Build it.", output(message.format(41, 19)), "Mended.")
    async with opened(tmp_path, moved, *rivals(" ".join(reversed(words(pasted))))) as ask:
        top = await ask.top(pasted)
        assert (top["session_id"], top["match"]) == ("moved", "all")
        await ask.add(talk("same", "Build that.", output(pasted), "Repaired.", at=day(-9)))
        assert (await ask.ids(pasted))[:2] == ["same", "moved"]


async def test_a_moved_message_is_found_among_many_sessions_that_have_its_words(tmp_path):
    message = 'cmd/store/cache.go:{}:{}: "io" imported and not used'
    moved = talk("moved", *filler(9), output(message.format(7, 2)), "Mended.")
    talkative = rivals("In cmd/store/cache.go, we used io once it was imported.", count=40)
    async with opened(tmp_path, moved, *talkative) as ask:
        assert (await ask.top(message.format(12, 5)))["session_id"] == "moved"


async def test_words_that_follow_a_line_number_do_not_outweigh_the_question(tmp_path):
    wanted = talk("wanted", "Mend the lexer.", "The overflow came from parser.go, where depth was unbounded.")
    async with opened(tmp_path, wanted, *rivals("It went well in the end.", count=40)) as ask:
        top = await ask.top("what caused that overflow at parser.go:42 in the end")
    assert top["session_id"] == "wanted"


async def test_a_remembered_sentence_anchors_on_its_message_in_a_long_session(tmp_path):
    chance = random.Random(5)
    nouns = ["hook", "branch", "commit", "session", "test", "state", "file", "agent", "log", "check"]
    frames = ["The {} is not in the {} of this {}.", "So the {} has no {} for a {}."]
    turns = [
        " ".join(chance.choice(frames).format(*chance.sample(nouns, 3)) for _ in range(chance.choice([1, 6])))
        for _ in range(400)
    ]
    async with opened(tmp_path, talk("long", *turns)) as ask:
        for turn in chance.sample(turns, 20):
            sentence = chance.choice(turn.removesuffix(".").split(". "))
            for scope in ({}, {"session_id": "long", "mode": "fast"}):
                assert sentence in turns[(await ask.top(sentence.lower(), **scope))["position"] - 1]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("cache NOT AWS", {"redis", "gcp"}),
        ("redis OR AWS line 12", {"redis"}),
        ("AWS OR GCP", {"memcached", "gcp"}),
        ("cache AND(redis OR GCP)", {"redis", "gcp"}),
        ("redis OR\nmemcached", {"redis", "memcached"}),
        ("the cache NOT redis", {"memcached"}),
        ("timeout=30 OR fs.read()", {"redis", "gcp"}),
        ("use cache NOT timeout=30", {"memcached"}),
        ("job queue OR fs.read()", {"redis", "gcp"}),
        ('"job queue" timeout=30', {"redis"}),
        ('"queue job" timeout=30', set()),
    ],
)
async def test_deliberate_syntax_binds_beside_capitals_and_code(tmp_path, query, expected):
    sessions = [
        talk("redis", "Use redis for the cache?", "It is a fine job queue with timeout=30."),
        talk("memcached", "Use memcached for the cache?", "AWS has it."),
        talk("gcp", "Is there a cache on GCP?", "Call fs.read() on it."),
    ]
    async with opened(tmp_path, *sessions) as ask:
        assert set(await ask.ids(query)) == expected


async def test_an_earlier_search_for_a_query_does_not_turn_its_operator_into_text(tmp_path):
    searched = talk("searched", "Look.", call('{"query": "cache NOT AWS"}', "session_search"), "Nothing.")
    async with opened(tmp_path, talk("aws", "A cache on AWS."), talk("own", "A cache."), searched) as ask:
        assert await ask.ids("cache NOT AWS") == ["own"]


@pytest.mark.parametrize(
    "text",
    [
        'x = "a b"',
        'open("a b", mode)',
        "WHERE a=1 AND b=2",
        "a = 1 OR b = 2",
        'main.go:3: bad "x"',
        "f(char* p)",
    ],
)
def test_the_quotes_and_capitals_of_a_statement_bind_nothing(text):
    assert parse(text).condition is None


@pytest.mark.parametrize(
    "query", ["back button", "the back button", "Back buttons?", "undo button", "button off"]
)
async def test_a_short_query_that_lacks_a_word_is_never_strong(tmp_path, query):
    chat = talk(
        "save", "The save button does nothing.", "The save button had no handler.", title="Save button"
    )
    async with opened(tmp_path, chat, talk("other", *filler(30), at=day(1))) as ask:
        for more in ({}, {"also": ["button handler", "button does nothing"]}, {"mode": "summary"}):
            retrieval = (await ask(query, **more))["retrieval"]
            assert retrieval["strength"] != "strong"
            assert len(retrieval["missing_terms"]) == 1


@pytest.mark.parametrize(
    ("written", "typed"), [("v5.16.4", "5.16.4"), ("5.16.4", "v5.16.4"), ("v1.25", "1.25"), ("1.25", "V1.25")]
)
async def test_a_version_is_found_with_or_without_its_v(tmp_path, written, typed):
    wanted = talk("wanted", *filler(30), f"We moved to {written} of the library.")
    async with opened(
        tmp_path, wanted, *rivals("Of 16 tests 5 failed, 4 in 25 seconds and 1 at once.")
    ) as ask:
        top = await ask.top(typed)
    assert (top["session_id"], top["match"]) == ("wanted", "all")
    assert f">>>{written}<<<" in top["snippet"]


async def test_a_version_that_only_a_file_has_is_found_despite_lookalikes_elsewhere(tmp_path):
    files = [output(f"## 0.0.1, build {n}", tool="read_file") for n in range(40)]
    async with opened(tmp_path, talk("file", "Read it.", *files), talk("address", "Use 127.0.0.1.")) as ask:
        assert await ask.ids('"0.0.1"') == ["file"]


@pytest.mark.parametrize("query", ["2.2.0", "v2.2.0", '"2.2.0"'])
async def test_a_sum_or_a_longer_number_is_not_a_version(tmp_path, query):
    async with opened(tmp_path, talk("sum", "So 2 - 2 = 0, as in 1.2.2.0 too.")) as ask:
        assert (await ask(query))["retrieval"]["strength"] != "strong"
        await ask.add(talk("release", "Tag 2.2.0 now.", at=day(1)))
        reply = await ask(query, also=["tag 2.2.0"])
    assert (reply["results"][0]["session_id"], reply["retrieval"]["strength"]) == ("release", "strong")


@pytest.mark.parametrize("query", ["UNIQUE constraint failed: users.email", "constraint users unique"])
async def test_output_that_matches_better_than_any_turn_is_shown_or_named(tmp_path, query):
    error = "IntegrityError: UNIQUE constraint failed: users.email"
    turns = ["That constraint is fine.", *filler(21), "Migrate.", output(error), "I dropped the constraint."]
    async with opened(tmp_path, talk("a", *turns)) as ask:
        within = {"session_id": "a", "mode": "fast"}
        first, second = (await ask(query, **within))["results"]
        assert (first["passages"][0]["text"], first["match"]) == (error, "all")
        assert (first["position"], first["matched_role"], second["position"]) == (25, "assistant", 1)
        assert [each["position"] for each in await ask.pages(query, limit=1, **within)] == [25, 1]
        assert await ask.ids("constraint", **within) == ["a", "a"]
        for scope in ({}, {"session_id": "a"}):
            window = await ask.window(query, window=1, **scope)
            assert contents(window["messages"]) == ["Migrate.", "I dropped the constraint."]
            assert f"around_message_id={first['passages'][0]['id']}." in window["warning"]
        row = await ask.window(around_message_id=first["passages"][0]["id"], window=0)
        assert contents(row["messages"]) == [error]


@pytest.mark.parametrize(
    "pasted",
    [
        "go build ./... 2>&1 | head -60",
        "Checked 275 files in the build. Fixed one file.",
        'go test -run "Hook" | tail',
    ],
)
async def test_exact_text_of_common_words_is_found_among_many_sessions_that_have_them(tmp_path, pasted):
    backwards = " ".join(reversed(words(pasted)))
    exact = talk("exact", *filler(31), call(pasted, "edit_file"), "Done.")
    others = [
        talk(f"other-{n}", " ".join(words(pasted)[n % 2 :: 2]), call(backwards, "edit_file"), at=day(n + 1))
        for n in range(60)
    ]
    async with opened(tmp_path, exact, *others) as ask:
        top = await ask.top(pasted)
    assert (top["session_id"], top["match"], top["passages"][0]["text"]) == ("exact", "all", pasted)


async def test_an_old_flag_is_found_behind_hundreds_of_newer_uses_of_its_word(tmp_path):
    chatter = [talk(f"chat-{n}", *filler(20, "branch"), at=day(n + 1)) for n in range(30)]
    async with opened(tmp_path, talk("flag", *filler(31), "Give it --branch first."), *chatter) as ask:
        assert (await ask.top("--branch"))["session_id"] == "flag"


async def test_the_quotes_of_a_programs_message_do_not_hide_it_with_another_value(tmp_path):
    async with opened(tmp_path, talk("a", "Run it.", output('Error: unknown flag "verbose"'))) as ask:
        reply = await ask('Error: unknown flag "quiet"')
        assert (reply["results"][0]["match"], reply["retrieval"]["missing_terms"]) == ("partial", ["quiet"])
        for deliberate in (
            'unknown flag "quiet"',
            'error: "quiet flag"',
            'flag AND "quiet"',
            'error: "quiet" flag',
            "error: unknown flag qui*",
            '"quiet" && flag',
        ):
            assert await ask.ids(deliberate) == []
        await ask.add(talk("b", "Keep quiet.", at=day(-9)))
        assert await ask.ids('Error: unknown flag "quiet"', after="2025-03-01") == []


async def test_each_output_that_matches_better_is_listed_in_the_order_asked(tmp_path):
    errors = [f"lock timeout exceeded on {table}" for table in ("alpha", "beta", "gamma")]
    turns = [each for error in errors for each in ("Again.", output(error), "It failed.")]
    async with opened(tmp_path, talk("a", "Mind the lock.", "I will.", *turns)) as ask:
        for sort, expected in (("oldest", errors), ("newest", errors[::-1])):
            listed = await ask.pages("lock timeout exceeded", session_id="a", mode="fast", sort=sort, limit=2)
            assert [each["passages"][0]["text"] for each in listed] == [*expected, "Mind the lock."]


@pytest.mark.parametrize(
    "query",
    [
        "billing migration I/O",
        "billing D",
        "billing migration - kafka",
        "billing migration kafka ?",
        "billing today",
    ],
)
async def test_letters_signs_and_dates_do_not_make_a_short_query_strong(tmp_path, query):
    chat = talk("billing", "Plan the billing migration.", "The billing migration is done.")
    async with opened(tmp_path, chat, talk("other", "Is kafka up?", *filler(30), at=day(1))) as ask:
        assert (await ask(query))["retrieval"]["strength"] != "strong"
        assert (await ask("billing migration ?"))["retrieval"]["strength"] == "strong"


async def test_other_wordings_that_miss_do_not_weaken_a_hit_with_the_whole_query(tmp_path):
    chat = talk("limit", "We hit the rate limit.", "I raised the rate limit to 50 a second.")
    alike = rivals("The rate limit is fine.")
    async with opened(tmp_path, chat, *alike, talk("other", *filler(30), at=day(1))) as ask:
        reply = await ask("rate limit", also=["throttling quota", "429 too many requests"])
    assert reply["retrieval"]["strength"] == "strong"


@pytest.mark.parametrize(
    "question", ["have we seen {} before?", "where did `{}` come from", "```go\n{}\n```"]
)
@pytest.mark.parametrize(("pasted", "rival"), [PASTED[7], PASTED[13], PASTED[14]])
async def test_pasted_text_ranks_first_inside_a_question(tmp_path, question, pasted, rival):
    wanted = talk("wanted", "Run it.", output(f"first line\n{pasted}\nlast line"), "Done.")
    async with opened(
        tmp_path, wanted, talk("rival", f"Have we seen this? {rival}", rival, at=day(1))
    ) as ask:
        reply = await ask(question.format(pasted))
    assert (reply["results"][0]["session_id"], reply["retrieval"]["strength"]) == ("wanted", "strong")


async def test_code_that_is_a_small_part_of_a_question_does_not_decide_it(tmp_path):
    sessions = [
        talk("flag", "Push with --no-verify.", "Pushed."),
        talk("answer", "Why does the signing hook reject Windows builds?", "Its path is wrong.", at=day(1)),
    ]
    async with opened(tmp_path, *sessions) as ask:
        ids = await ask.ids("why did the signing hook reject Windows builds with `--no-verify`?")
    assert ids == ["answer", "flag"]


async def test_a_whole_question_outranks_the_code_that_it_asks_about(tmp_path):
    sessions = [
        talk("asked", "Where is `x => x + 1` used?", "In the counter."),
        talk("code", "x => x + 1", "So x => x + 1 it is.", at=day(1)),
    ]
    async with opened(tmp_path, *sessions) as ask:
        assert await ask.ids("Where is `x => x + 1` used?") == ["asked", "code"]


async def test_a_fragment_of_json_is_text(tmp_path):
    sessions = [
        talk("json", "Show it.", output('{"state": "open", "draft": true}'), "There."),
        talk("apart", "Is the state saved?", "Yes, when you open it or it is closed.", at=day(1)),
    ]
    async with opened(tmp_path, *sessions) as ask:
        assert (await ask.ids('"state": "open",'))[0] == "json"
        assert "json" in await ask.ids('"state": "open", "dra')


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("go test ./cart/... -v -run TestParseCoupon", "go test ./cart/... -v -run TestParseInvoice"),
        ("Property 'user_name' does not exist on Account", "Property 'user_mail' does not exist on Account"),
        ("git push --force-with-lease origin main", "git push --force-if-includes origin main"),
    ],
)
async def test_the_same_line_with_another_name_is_not_strong(tmp_path, written, typed):
    async with opened(tmp_path, talk("a", written, "Noted."), talk("b", *filler(8), at=day(1))) as ask:
        strengths = [(await ask(each))["retrieval"]["strength"] for each in (written, typed)]
    assert strengths == ["strong", "weak"]


@pytest.mark.parametrize(
    "line", ["--- FAIL: TestRetry ({}s)", "Tests: 1 failed in {}s", "FAIL\tshop/cart\t{}4s"]
)
async def test_how_long_a_run_took_is_not_missed(tmp_path, line):
    async with opened(tmp_path, talk("a", "Test it.", output(line.format("0.52")), "It fails.")) as ask:
        assert (await ask(line.format("1.07")))["retrieval"] == {"strength": "strong"}


@pytest.mark.parametrize("query", ["debounce 0.125s", "debounce (0.125s)", "debounce in 0.125s"])
async def test_a_time_among_a_few_words_is_a_term(tmp_path, query):
    async with opened(tmp_path, talk("a", "Set the debounce to 1.5s.")) as ask:
        assert (await ask(query))["retrieval"]["missing_terms"] == ["0.125s"]


async def test_a_word_beside_the_quoted_text_is_needed_too(tmp_path):
    error = "failed to open the lock file"
    sessions = talk("git", f"Git says: {error}"), talk("redis", "Redis is up.", *filler(8), at=day(1))
    async with opened(tmp_path, *sessions) as ask:
        for question in ("did git say `{}`?", "what was the workaround for `{}`?", "how did we resolve {}?"):
            assert (await ask(question.format(f"git says: {error}")))["retrieval"]["strength"] == "strong"
        retrieval = (await ask(f"did redis say `{error}`?"))["retrieval"]
    assert (retrieval["strength"], retrieval["missing_terms"]) == ("weak", ["redis"])


async def test_a_path_that_is_cut_short_is_completed(tmp_path):
    sessions = talk("a", "See docs/design/architecture.md."), talk("b", "The docs, and more docs.", at=day(1))
    async with opened(tmp_path, *sessions) as ask:
        reply = await ask("docs/design/architec")
    assert reply["results"][0]["session_id"] == "a"
    assert reply["retrieval"]["corrected"] == {"docs/design/architec": "docs/design/architec*"}


async def test_a_date_in_pasted_output_is_not_missed(tmp_path):
    line = "2024-01-07 10:34:05 rotated the signing key"
    async with opened(tmp_path, talk("a", "Show the log.", output(line), "That is all of it.")) as ask:
        assert (await ask(line))["retrieval"] == {"strength": "strong"}


async def test_a_version_of_four_numbers_is_no_sum_either(tmp_path):
    async with opened(tmp_path, talk("sum", "So 4 - 1 - 3 = 0.")) as ask:
        assert await ask.ids('"4.1.3.0"') == []


async def test_a_remembered_sentence_outranks_the_code_in_it(tmp_path):
    sessions = [
        talk("sentence", "Go on.", "So we should probably call `store.flush(all=True)` here first."),
        talk("code", "Call store.flush(all=True).", "I call store.flush(all=True) first.", at=day(1)),
    ]
    async with opened(tmp_path, *sessions) as ask:
        assert (await ask.ids("So we should call `store.flush(all=True)` here first."))[0] == "sentence"
