"""Links, paths and session ids, as people have them at hand."""

import pytest

from histories import day, filler, opened, talk

PAGE, FILE = "https://docs.example.com/guides/retry-policy", "/Users/dev/code/shop/src/net/client.go"
SESSION = "3f059980-3eaf-4cc4-9a06-effab11dc6c1"


def history():
    chatter = (
        "Let me look at the docs, for example the guides on our retry policy, and at the net client in src."
    )
    return [
        talk("linked", f"Follow {PAGE} here.", "Done."),
        talk("edited", f"What is wrong in {FILE}?", "A typo.", at=day(1)),
        talk(SESSION, chatter, "Look, I had a look.", *filler(30), at=day(2)),
    ]


@pytest.mark.parametrize("question", ["{}", "did we look at {} before?"])
@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (f"{PAGE}#backoff", "linked"),
        (f"{PAGE}/?utm_source=news&gclid=7", "linked"),
        (PAGE.replace("https://", "http://www."), "linked"),
        (f"[the guide]({PAGE})", "linked"),
        (f"file://{FILE}", "edited"),
        ("src/net/client.go#L10-L20", "edited"),
        ("src/net/client.go:10-20", "edited"),
    ],
)
async def test_an_address_is_found_as_a_browser_or_an_editor_has_it(tmp_path, question, typed, expected):
    async with opened(tmp_path, *history()) as ask:
        top = await ask.top(question.format(typed))
    assert top["session_id"] == expected
    assert not any("/" in term for term in top.get("missing_terms", ()))


@pytest.mark.parametrize(
    "typed", [f"{PAGE}?version=2", f"{PAGE}#comment-123456", "/srv/blog/src/net/client.go"]
)
async def test_another_page_comment_or_file_is_not_strong(tmp_path, typed):
    async with opened(tmp_path, *history()) as ask:
        assert (await ask(typed))["retrieval"]["strength"] != "strong"


@pytest.mark.parametrize("typed", [SESSION, SESSION[:8], f"claude --resume {SESSION}"])
async def test_a_sessions_id_in_a_query_is_pointed_to_its_argument(tmp_path, typed):
    async with opened(tmp_path, *history()) as ask:
        assert f"session_id={SESSION}" in (await ask(typed))["retrieval"]["hint"]


async def test_a_link_with_tracking_in_its_middle_finds_itself(tmp_path):
    link = "https://example.com/p?utm_source=news&id=77"
    async with opened(tmp_path, talk("s", f"See {link}", "Seen.")) as ask:
        assert (await ask(link, mode="timeline"))["total"] == 1
