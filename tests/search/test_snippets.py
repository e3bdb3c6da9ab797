import pytest

from histories import opened, talk

PADDING = "Nothing of note happens in this sentence. " * 30


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("The cat concatenates.", "cat", "The >>>cat<<< concatenates."),
        ("We retried it.", "retry", "We >>>retried<<< it."),
        ("Call planRetry now.", "retry", "Call plan>>>Retry<<< now."),
        ("İİİ straße CAFÉ!", "cafe", "İİİ straße >>>CAFÉ<<<!"),
        ("A pool\n  leak here.", '"pool leak"', "A >>>pool leak<<< here."),
        ("Deployment day.", "deplo*", ">>>Deployment<<< day."),
        ("请检查缓冲区配置", "缓冲区", "请检查>>>缓冲区<<<配置"),
        ("Old ｎｇｉｎｘ host.", "nginx", "Old >>>ｎｇｉｎｘ<<< host."),
    ],
)
async def test_the_words_are_marked_as_they_were_written(tmp_path, text, query, marked):
    async with opened(tmp_path, talk("s", text)) as ask:
        assert (await ask.top(query))["snippet"] == marked


async def test_the_snippet_is_the_passage_where_the_terms_stand_together(tmp_path):
    text = f"A pool. {PADDING}The pool has a leak. {PADDING}A leak."
    async with opened(tmp_path, talk("s", text)) as ask:
        snippet = (await ask.top("pool leak"))["snippet"]
        assert "The >>>pool<<< has a >>>leak<<<." in snippet
        assert (snippet[0], snippet[-1], len(snippet) < 130) == ("…", "…", True)
