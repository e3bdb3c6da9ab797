import pytest

from scripted_llm import cite_ends
from session_recall.summary.checks import check
from summary_kit import DOCKER, chatter, job, recap_one, serving

SESSION = job(
    *DOCKER,
    ("call", r'{"command": "cd web\ngit commit -m \"Raise limit\"", "path": "C:\\new\\app.py"}'),
    ("result", "Listening on port 8080 with Python 3.11.4, 12,000 rows; see https://example.test/a?b=1"),
)


def checked(text):
    return check(text, SESSION, {1, 2, 3, 4})


@pytest.mark.parametrize(
    ("written", "text", "citations"),
    [
        ("Fixed [#2], then [#1] and [#2].", "Fixed [#2], then [#1] and [#2].", [2, 1]),
        ("Fixed [#99].", "Fixed.", []),
        ("Fixed [#99][#2].", "Fixed [#2].", [2]),
        ("Fixed [#1, #99, 3].", "Fixed [#1][#3].", [1, 3]),
        ("Fixed [#1–#4] `[#2]`.", "Fixed [#1][#4] [#2].", [1, 4, 2]),
        ("Fixed【#1、#2】 \\[#3\\] [#4, user].", "Fixed[#1][#2] [#3] [#4].", [1, 2, 3, 4]),
        (
            "Fixed (#1, #2) and [3], not (#99) or `row[4]`.",
            "Fixed [#1][#2] and [#3], not (#99) or `row[4]`.",
            [1, 2, 3],
        ),
        ("Merged the fix (#3) [#2].", "Merged the fix (#3) [#2].", [2]),
        ("Ran `a`[#1]`b` on `row[#99]`.", "Ran `a`[#1]`b` on `row[#99]`.", [1]),
    ],
)
def test_citations_are_tidied_and_invented_ones_dropped(written, text, citations):
    assert (checked(written).text, checked(written).citations) == (text, citations)


@pytest.mark.parametrize(
    "faithful",
    [
        "Ran `docker  build --memory 4g .` after exit 137 [#2].",
        "Edited /srv/app/Dockerfile.",
        r'Ran `git commit -m "Raise limit"` with `Bash` on C:\new\app.py.',
        "```sh\n$ docker build ... 4g .\n```",
        "Python 3.11 served 12000 rows on 2026-05-01 (https://example.test/a?b=1).",
        'The user said "it works now."',
        "10. Build and/or test, e.g. in 2 steps.",
    ],
)
def test_faithful_quotations_pass(faithful):
    assert checked(faithful).unverified == []


@pytest.mark.parametrize(
    ("written", "flagged"),
    [
        ("Ran `docker build --memory 8g .` [#2]", ["docker build --memory 8g ."]),
        ("Edited /srv/web/Dockerfile, ~/x and src/main.py.", ["/srv/web/Dockerfile", "~/x", "src/main.py"]),
        ("Port 80, exit 139, Python v3.12.", ["80", "139", "3.12"]),
        ("See https://example.test/b.", ["https://example.test/b"]),
        ('It said "no space left".', ["no space left"]),
        ("```\ncd web\nrm -rf web\n```", ["rm -rf web"]),
        ("`/srv/app/Docker`", ["/srv/app/Docker"]),
    ],
)
def test_invented_quotations_are_flagged(written, flagged):
    assert checked(written).unverified == flagged


@pytest.mark.parametrize(
    "verdict", ["NOT_COVERED", "**NOT_COVERED**:", "NOT COVERED -", "Outcome: NOT_COVERED."]
)
async def test_the_model_may_say_that_the_topic_is_absent(verdict):
    async with serving(f"{verdict} It is about a build [#1], not `helm`.") as (_, engine):
        recap = await recap_one(engine, job(query="helm"))
    assert (recap.off_topic, recap.unverified, recap.citations) == (True, [], [1])
    assert recap.text == "Does not cover the topic. It is about a build [#1], not `helm`."


async def test_a_recap_that_cannot_be_checked_says_so_from_the_cache_too():
    async with serving("Ran `helm install` [#77].") as (_, engine):
        recaps = [await recap_one(engine, job(query="helm install")) for _ in range(2)]
    for recap in recaps:
        assert (recap.text, recap.unverified, recap.off_topic) == (
            "Ran `helm install`.",
            ["helm install"],
            False,
        )
        assert "dropped 1 citation" in recap.reason
        assert "cited no message" in recap.reason


async def test_a_part_that_the_model_may_have_declined_is_named():
    def declining(request):
        return "I cannot help with that." if "step0:" in request.prompt else cite_ends(request)

    async with serving(declining) as (_, engine):
        recap = await recap_one(engine, job(*chatter(200_000)))
    assert recap.reason == "the model cited nothing of 1 of 2 parts, and may have declined them"
