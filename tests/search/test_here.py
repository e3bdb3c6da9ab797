"""A caller that works in a project most likely asks about that project."""

import pytest

from histories import call, day, filler, opened, output, said, talk
from session_recall import Caller

SHOP, BLOG = "/code/shop", "/code/blog"
IN_SHOP = Caller(folder=SHOP)
SUBJECTS = {"shop": "coupon rounding", "blog": "Atom feed"}
ELSEWHERE = "another project"


def history(others=1):
    """The blog's talk of the linter is the better match, and the later one."""
    blogs = [
        talk(
            f"blog-{number}",
            "Which command runs the linter?",
            f"The linter command is `make lint{number}`. Run the linter before each push.",
            project=BLOG,
            at=day(5 + number),
        )
        for number in range(others)
    ]
    return [
        talk("shop", "How is the linter run?", "The linter command is `ruff check`.", project=SHOP),
        talk("feed", "Why is the feed empty?", "The Atom template lacks its loop.", project=BLOG, at=day(2)),
        talk("trip", "Which ferry goes to Naxos?", "The morning one from Piraeus.", at=day(3)),
        talk("routine", *filler(60), project=SHOP, at=day(4)),
        *blogs,
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": "linter command"},
        {"query": "what is the command for the linter?"},
        {"query": "linter command", "also": ["run lint"]},
        {"query": "linter AND command"},
        {"query": "linter command", "mode": "summary"},
    ],
)
async def test_the_callers_project_comes_first(tmp_path, arguments):
    async with opened(tmp_path, *history()) as ask:
        assert (await ask.ids(**arguments))[:2] == ["blog-0", "shop"]
        reply = await ask(**arguments, caller=IN_SHOP)
    assert [each["session_id"] for each in reply["results"]][:2] == ["shop", "blog-0"]
    assert ELSEWHERE not in str(reply)


async def test_being_preferred_is_no_evidence(tmp_path):
    query = "which linter command runs before each push?"
    same = "Which command runs the linter?", "The linter command is `make lint`. Run it before each push."
    twins = [talk(name, *same, project=f"/code/{name}") for name in ("shop", "blog", "wiki")]
    async with opened(tmp_path, *twins, talk("routine", *filler(60))) as ask:
        plain, preferring = await ask(query), await ask(query, caller=IN_SHOP)
    assert preferring["results"][0]["session_id"] == "shop"
    assert plain["retrieval"]["strength"] == preferring["retrieval"]["strength"] == "weak"


async def test_guided_reads_the_callers_project(tmp_path):
    async with opened(tmp_path, *history()) as ask:
        assert (await ask.window("linter command", caller=IN_SHOP))["session_id"] == "shop"


async def test_a_busier_project_does_not_crowd_it_out_and_no_page_repeats_it(tmp_path):
    async with opened(tmp_path, *history(others=40)) as ask:
        found = [each["session_id"] for each in await ask.pages("linter command", caller=IN_SHOP, limit=10)]
        assert (await ask.ids("linter command", caller=IN_SHOP))[0] == "shop"
    assert sorted(found) == sorted(["shop", *(f"blog-{number}" for number in range(40))])


@pytest.mark.parametrize("caller", [Caller(session_id="routine", folder=None), Caller("x", "routine", BLOG)])
async def test_the_callers_own_conversation_tells_its_project(tmp_path, caller):
    async with opened(tmp_path, *history()) as ask:
        assert (await ask.ids("linter command", caller=caller))[0] == "shop"


async def test_another_checkout_of_its_repository_counts(tmp_path):
    shop, *others = history()
    shop.project, shop.repository = "/elsewhere/store", "example.org/acme/shop"
    others[2].repository = shop.repository
    async with opened(tmp_path, shop, *others) as ask:
        reply = await ask("linter command", caller=IN_SHOP)
    assert (reply["results"][0]["session_id"], reply["retrieval"]) == ("shop", {"strength": "strong"})


@pytest.mark.parametrize("mode", ["fast", "guided", "summary"])
async def test_what_only_another_project_has_is_found_and_said_to_be_of_it(tmp_path, mode):
    async with opened(tmp_path, *history()) as ask:
        reply = await ask("empty feed", mode=mode, caller=IN_SHOP)
        kept_here = await ask("empty feed", project=".", caller=IN_SHOP)
    assert (reply.get("results") or reply["windows"])[0]["session_id"] == "feed"
    assert reply["retrieval"]["strength"] == "strong"
    assert ELSEWHERE in reply["retrieval"]["hint"]
    assert kept_here["retrieval"]["strength"] == "none"


async def test_time_still_orders_the_projects_and_the_hint_says_so(tmp_path):
    async with opened(tmp_path, *history()) as ask:
        reply = await ask("linter command", sort="newest", caller=IN_SHOP)
    assert [each["session_id"] for each in reply["results"]] == ["blog-0", "shop"]
    assert ELSEWHERE in reply["retrieval"]["hint"]


@pytest.mark.parametrize(
    ("query", "arguments", "folder"),
    [
        ("linter command in the blog repo", {}, SHOP),
        ("linter command", {"project": "blog"}, SHOP),
        ("Naxos ferry", {}, SHOP),
        ("linter command", {}, "/code/new"),
        ("linter command", {}, "/"),
        ("linter command", {}, None),
    ],
)
async def test_otherwise_the_callers_folder_changes_nothing(tmp_path, query, arguments, folder):
    async with opened(tmp_path, *history()) as ask:
        assert await ask(query, **arguments, caller=Caller(folder=folder)) == await ask(query, **arguments)


@pytest.mark.parametrize("folder", ["/home/dev", "/Users/dev", "C:\\Users\\dev", "~"])
async def test_a_home_folder_is_no_project(tmp_path, home, folder):
    shop, *others = history()
    shop.project = others[2].project = str(home) if folder == "~" else folder
    caller = Caller(session_id="routine")
    async with opened(tmp_path, shop, *others) as ask:
        assert await ask.ids("linter command", caller=caller) == ["blog-0", "shop"]
        assert await ask.ids("linter command", project=".", caller=caller) == ["shop"]


async def test_a_folder_of_the_same_name_is_not_called_another_project(tmp_path):
    laptop = talk("laptop", "Why is the cart empty?", "Its cookie expired.", project="C:\\work\\shop")
    async with opened(tmp_path, laptop, *history()) as ask:
        assert (await ask("cart cookie", caller=IN_SHOP))["retrieval"] == {"strength": "strong"}


async def test_a_namesake_with_another_remote_is_another_project(tmp_path):
    (folder := tmp_path / "users" / "shop" / ".git").mkdir(parents=True)
    (folder / "config").write_text('[remote "origin"]\nurl = https://example.org/globex/shop\n')
    own = talk("own", *filler(2), project=str(folder.parent))
    other = talk(
        "other",
        "Why is the cart empty?",
        "Its cookie expired.",
        project=SHOP,
        repository="example.org/acme/shop",
    )
    async with opened(tmp_path, own, other) as ask:
        assert ELSEWHERE in (await ask("cart cookie", caller=Caller(folder=own.project)))["retrieval"]["hint"]


async def test_a_topic_in_the_name_of_another_projects_branch_does_not_name_that_project(tmp_path):
    sessions = history()
    sessions[1].branch = "fix/atom-template"
    async with opened(tmp_path, *sessions) as ask:
        assert ELSEWHERE in (await ask("atom-template loop", caller=IN_SHOP))["retrieval"]["hint"]


async def test_a_project_with_no_conversation_but_the_callers_is_not_worth_a_second_call(tmp_path):
    async with opened(tmp_path, talk("live", *filler(2), project="/code/new"), *history()) as ask:
        reply = await ask("empty feed", caller=Caller(session_id="live"))
    assert reply["retrieval"]["hint"] == "The best hit is from another project."


def pull_request(name, number, at):
    address = f"https://example.org/acme/{name}/pull/{number}"
    opening = call("gh pr create --fill", "Bash"), output(address, "Bash"), said("assistant", "It is open.")
    return talk(
        f"{name}-{number}",
        f"Send the {SUBJECTS[name]} for review.",
        *opening,
        project=f"/code/{name}",
        at=day(at),
    )


async def test_a_pull_requests_number_means_that_of_the_callers_project(tmp_path):
    made = pull_request("blog", 12, 1), pull_request("shop", 12, 2), pull_request("blog", 13, 3)
    async with opened(tmp_path, *made) as ask:
        own, other = [await ask(query, caller=IN_SHOP) for query in ("PR 12", "PR 13")]
        listed = await ask("PR 12", mode="timeline", caller=IN_SHOP)
    assert (own["results"][0]["session_id"], own["retrieval"]) == ("shop-12", {"strength": "strong"})
    assert other["results"][0]["event"]["text"].endswith("blog/pull/13")
    assert ELSEWHERE in other["retrieval"]["hint"]
    assert listed["total"] == 2


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("PR 12 coupon rounding", "shop"),
        ("PR 12 Atom feed", "blog"),
        ("PR 12 in blog", "blog"),
        ("pull request 12 of the blog project", "blog"),
    ],
)
async def test_further_words_say_whose_pull_request_is_meant(tmp_path, query, meant):
    async with opened(tmp_path, pull_request("blog", 12, 1), pull_request("shop", 12, 2)) as ask:
        assert (await ask.top(query, caller=IN_SHOP))["session_id"] == f"{meant}-12"


async def test_a_line_that_two_projects_have_leads_to_the_callers_edit(tmp_path):
    line = "timeout = max(2 * delay, ceiling)"

    def writing(folder, at):
        edit = call(f"file_path: {folder}/net.py\nold_string: pass\nnew_string: {line}", "Edit", ("net.py",))
        turns = "Back off.", "I will.", edit, output("ok", "Edit"), said("assistant", "Done.")
        return talk(folder, *turns, project=folder, at=day(at))

    async with opened(tmp_path, writing(BLOG, 1), writing(SHOP, 2)) as ask:
        first, own = await ask.top(line), await ask.top(line, caller=IN_SHOP)
    assert [each["event"]["session_id"] for each in (first, own)] == [BLOG, SHOP]
