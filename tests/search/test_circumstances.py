from datetime import datetime

import pytest

from histories import day, filler, opened, talk
from session_recall.text.dates import named_period

FOLDERS = [
    {"project": "/home/dev/billing-api"},
    {"project": "C:\\work\\billing-api"},
    {"project": "/home/dev/billing-api/.worktrees/2"},
    {"project": "/home/dev/billing-api/.claude/worktrees/tidy"},
    {"project": "/home/dev/second-clone", "repository": "example.com/acme/billing-api"},
]


def history(**labels):
    asked = "What should the retry timeout be?"
    return [
        talk("meant", asked, "Set the retry timeout to 45 seconds.", **labels),
        talk("other", asked, "Set the retry timeout to 9 seconds.", project="/home/dev/shop", at=day(2)),
        talk(
            "naming", "Rename the folder.", "It is billing-api now, with a retry later.", at=day(3), **labels
        ),
        talk("routine", *filler(60), project="/home/dev/shop", at=day(4)),
    ]


@pytest.mark.parametrize("labels", FOLDERS)
@pytest.mark.parametrize(
    "query",
    [
        "billing-api retry timeout",
        "Billing_API retry timeout",
        "which retry timeout did we set in the billing-api repo?",
    ],
)
async def test_a_projects_name_goes_without_saying_in_that_project(tmp_path, labels, query):
    async with opened(tmp_path, *history(**labels)) as ask:
        reply = await ask(query)
        assert reply["results"][0]["session_id"] == "meant"
        assert reply["retrieval"] == {"strength": "strong"}


async def test_a_subfolder_belongs_to_the_project_that_is_named(tmp_path):
    meant, *others = history(project="/home/dev/billing-api")
    meant.project = "/home/dev/billing-api/worker"
    async with opened(tmp_path, meant, *others) as ask:
        assert (await ask.ids("billing-api retry timeout"))[0] == "meant"


async def test_lying_in_the_project_does_not_make_up_for_the_topic(tmp_path):
    async with opened(tmp_path, *history(project="/home/dev/billing-api")) as ask:
        retrieval = (await ask("billing-api kafka partitions"))["retrieval"]
        assert retrieval["strength"] == "none"
        assert retrieval["missing_terms"] == ["kafka", "partitions"]


async def test_a_projects_name_alone_is_looked_for_in_the_text(tmp_path):
    async with opened(tmp_path, *history(project="/home/dev/billing-api")) as ask:
        assert await ask.ids("billing-api") == ["naming"]


async def test_a_folder_above_the_projects_is_a_word_like_any_other(tmp_path):
    async with opened(tmp_path, *history(project="/home/dev/billing-api")) as ask:
        assert (await ask("home retry timeout"))["retrieval"]["missing_terms"] == ["home"]


async def test_the_known_projects_are_not_listed_by_their_worktrees(tmp_path):
    async with opened(tmp_path, *history(project="/home/dev/billing-api/.worktrees/2")) as ask:
        assert "project: shop, billing-api" in (await ask("retry", project="zzz"))["retrieval"]["hint"]


async def test_a_folder_named_by_a_word_that_others_say_does_not_stand_for_that_word(tmp_path):
    inside = talk(
        "inside", "Set the proxy timeout.", "The timeout is 45 seconds.", project="/w/test", at=day(2)
    )
    saying = talk("saying", "The test hangs.", "Raise the test timeout to 9 seconds.", project="/w/shop")
    async with opened(tmp_path, inside, saying) as ask:
        first, second = (await ask("test timeout"))["results"]
    assert (first["session_id"], second["missing_terms"]) == ("saying", ["test"])


async def test_a_home_folder_is_no_project(tmp_path):
    async with opened(tmp_path, *history(project="/home/dev")) as ask:
        assert (await ask("dev retry timeout"))["retrieval"]["missing_terms"] == ["dev"]


@pytest.mark.parametrize(
    "query",
    [
        "retry timeout on branch dev/ent-109-tidy-the-client",
        "retry timeout ent-109-tidy-the-client",
        "ENT-109 retry timeout",
        "which retry timeout did we set for ticket ENT-109?",
    ],
)
async def test_a_branch_or_its_ticket_goes_without_saying_on_that_branch(tmp_path, query):
    meant, other, _, routine = history(branch="dev/ent-109-tidy-the-client")
    other.branch = "dev/ent-1090-other"
    async with opened(tmp_path, meant, other, routine) as ask:
        reply = await ask(query)
    assert (reply["results"][0]["session_id"], reply["retrieval"]) == ("meant", {"strength": "strong"})


async def test_the_pieces_of_a_long_path_do_not_outweigh_the_question(tmp_path):
    pieces = talk("pieces", "Which folder?", "The service, core, client, transport and http folders of src.")
    meant = talk("meant", "How long?", "The deadline of a request is 45 seconds.")
    async with opened(tmp_path, meant, pieces, talk("routine", *filler(60))) as ask:
        assert (await ask.ids("request deadline src/service/core/client/transport/http/folder.go"))[
            0
        ] == "meant"


@pytest.mark.parametrize("date", ["in {:%Y-%m}", "on {:%A, %B %d, %Y}"])
async def test_a_date_prefers_its_conversations_and_is_not_missed(tmp_path, date):
    talks = [
        talk(f"s{n}", "Which retry timeout?", f"Set it to {n} seconds.", at=day(n)) for n in (0, 90, 180)
    ]
    async with opened(tmp_path, *talks) as ask:
        reply = await ask(f"retry timeout {date.format(datetime.fromtimestamp(day(90)))}")
    assert (reply["results"][0]["session_id"], reply["retrieval"].get("missing_terms")) == ("s90", None)


async def test_a_thin_result_before_a_date_says_that_this_day_is_left_out(tmp_path):
    async with opened(tmp_path, *history()) as ask:
        assert "a day means its start" in (await ask("retry kafka", before="2100-01-01"))["retrieval"]["hint"]
        assert "hint" not in (await ask("retry timeout", before="2100-01-01"))["retrieval"]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("pin the API to 2024-10", None),
        ("cron Sunday March 2025", "march 2025"),
        ("on Monday, March 3", "monday, march 3"),
    ],
)
def test_a_version_is_no_month_and_only_a_day_has_a_weekday(text, phrase):
    period = named_period(text)
    assert (period and period.phrase) == phrase
