"""A path, a link or a piece of code of which the history has only a part."""

import pytest

from histories import day, filler, opened, talk

PULL = "https://github.com/acme/shop/pull/88"


def history():
    chatter = "The shop service takes ctx and opts, logs at debug level, and has a net client in src at home."
    return [
        talk(
            "named", "Tidy up.", *filler(20), "I changed retryBudget, LOG_LEVEL, --dry-run and TestBackoff."
        ),
        talk("edited", "What is wrong in /Users/dev/shop/src/net/client.go?", "A typo.", at=day(1)),
        talk(
            "reviewed", f"Review {PULL} please.", "It is as in https://video.example/watch?v=one.", at=day(2)
        ),
        talk("chatter", chatter, f"{chatter} Retry the files within budget.", at=day(3)),
    ]


@pytest.mark.parametrize("question", ["{}", "did we discuss `{}`?"])
@pytest.mark.parametrize(
    ("typed", "part", "expected"),
    [
        ("service.retryBudget", "retryBudget", "named"),
        ("LOG_LEVEL=debug", "LOG_LEVEL", "named"),
        ("process.env.LOG_LEVEL", "LOG_LEVEL", "named"),
        ("--dry-run=client", "--dry-run", "named"),
        ("TestBackoff/at_home", "TestBackoff", "named"),
        ("/Users/张三/app/(auth)/net/client.go", "net/client.go", "edited"),
        ("/home/other/service/src/net/client.go", "src/net/client.go", "edited"),
        (r"C:\work\shop\src\net\client.go:12", "shop/src/net/client.go", "edited"),
        ("https://github.com/acme/fork/blob/main/src/net/client.go", "src/net/client.go", "edited"),
        (f"{PULL}/files?w=1", "github.com/acme/shop/pull/88", "reviewed"),
    ],
)
async def test_the_known_part_is_searched_and_reported(tmp_path, question, typed, part, expected):
    async with opened(tmp_path, *history()) as ask:
        reply = await ask(question.format(typed))
    assert reply["results"][0]["session_id"] == expected
    assert reply["retrieval"]["corrected"] == {typed: part}
    assert reply["retrieval"]["strength"] == "weak"


@pytest.mark.parametrize(
    "typed",
    [
        "src/net/client.go",
        "src/net/client.go:12",
        '"service.retryBudget"',
        "retryBudget.unheardOf",
        "retryBudget(ctx)",
        "retryBudget(ctx)为什么超时",
        "retryBudget/unheardOf",
        "https://video.example/watch?v=other",
        "lib/billing/client.go",
        "https://github.com/acme/shop/pull/89/files",
        "service.retryBudget shop logs",
    ],
)
async def test_what_is_known_quoted_or_another_thing_stays_whole(tmp_path, typed):
    async with opened(tmp_path, *history()) as ask:
        assert "corrected" not in (await ask(typed))["retrieval"]


async def test_a_filter_does_not_make_a_known_path_unknown(tmp_path):
    chats = (
        talk("old", "See lib/net/client.go.", "Seen."),
        talk("new", "See src/net/client.go.", "Ok.", at=day(9)),
    )
    async with opened(tmp_path, *chats) as ask:
        reply = await ask("lib/net/client.go", session_id="new", mode="fast")
    assert "corrected" not in reply["retrieval"]
