"""What the server renders, without a browser."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from histories import call, output, talk
from session_recall.model.transcript import Message
from session_recall.search.planning.query import parse
from session_recall.stores.sqlite.write.writer import Writer
from session_recall.text.matching.highlighter import Form, Highlighter
from session_recall.web import display, markup
from web_kit import HOSTILE, history, session, visiting, words


@pytest.fixture
async def http(tmp_path):
    async with visiting(tmp_path, history()) as http:
        yield http


def highlighter(query):
    return Highlighter([Form(number, term.words, 1.0) for number, term in enumerate(parse(query).terms)])


async def test_the_first_result_shows_its_passages_whole_and_the_others_a_glimpse(tmp_path):
    told = "The walrus check runs daily. " + "It is all very simple. " * 12 + "Its timeout is {} seconds."
    sessions = session("a", "Hello.", told.format(2), days_ago=1), session("b", "Hello.", told.format(9))
    async with visiting(tmp_path, sessions) as http:
        page = words((await http.get("/?q=walrus check&sort=newest")).text)
    assert (page.count("runs daily"), "is 2 seconds." in page, "is 9 seconds" in page) == (2, True, False)


async def test_an_earlier_search_is_said_to_be_one(tmp_path):
    search = call("query: walrus feeding", "session_search"), output("Nothing.", "session_search")
    asked = talk("a", "Did we settle the walrus feeding?", *search, "I found no record of that.")
    async with visiting(tmp_path, [asked]) as http:
        page = words((await http.get("/?q=walrus feeding")).text)
    assert "The best result is an earlier attempt to recall this." in page


@pytest.mark.parametrize("tools", ["", "1"])
async def test_a_pull_request_that_was_only_mentioned_is_said_to_be(tmp_path, tools):
    async with visiting(tmp_path, [session("a", "Review PR 158.", "It looks fine.")]) as http:
        named, other = [
            (await http.get("/", params={"q": q, "tools": tools})).text for q in ("PR 158", "review")
        ]
    assert ("only mention it" in named, "only mention it" in other) == (True, False)


async def test_a_filter_that_hides_who_opened_a_pull_request_does_not_deny_it(tmp_path):
    async with visiting(tmp_path, [session("a", "Review PR 158.", "It looks fine.")]) as http:
        assert "only mention it" not in (await http.get("/?q=PR 158&after=2020-01-01")).text


async def test_a_passage_opens_at_its_mark_though_markdown_hides_earlier_ones(tmp_path):
    links = "".join(f"See [page {n}](https://example.com/walrus/{n}).\n\n" for n in range(3))
    told = f"{links}The walrus is first.\n\nThe walrus is second…"
    async with visiting(tmp_path, [session("a", "Hello.", told)]) as http:
        assert '<mark class="best">walrus</mark> is first' in (await http.get("/?q=walrus&m=2&n=4")).text


async def test_a_glimpse_keeps_its_last_word_before_an_ellipsis_of_its_own(tmp_path):
    async with visiting(tmp_path, [session("a", "The hint for the walrus is blue…")]) as http:
        assert "is blue…" in words((await http.get("/parts/list?q=walrus")).text).partition("blue…")[2]


async def test_the_page_ranks_as_the_tool_does(http):
    for query in ("websocket", "certificate printed", "note 7 gardening"):
        listed = re.findall(r'data-key="(\d+)"', (await http.get("/", params={"q": query})).text)
        reply = await http.recall.search(query, limit=10)
        assert listed[:10] == [str(result.match_message_id) for result in reply.results] != []


async def test_weak_retrieval_and_corrections_are_said_plainly(http):
    for query, note in {
        "websockt": "No conversation has “websockt”. Did you mean websocket?",
        "websocket kubernetes": "Without “kubernetes”",
        "jitter websocket kubernetes helm": "match.",
        "quasar": "Nothing matches.",
        "???": "Type a word to search for.",
        "NOT jitter": "Cannot search: NOT needs something",
    }.items():
        assert note in words((await http.get("/parts/list", params={"q": query})).text)
    assert 'class="note' not in (await http.get("/?q=websocket")).text.replace('class="notes"', "")


async def test_a_citation_or_a_session_id_finds_what_it_names(http):
    (result,) = (await http.recall.search("jitter")).results
    cited = result.match_message_id
    assert f"Message #{cited}: Add" in (await http.get("/", params={"q": f"[#{cited}]"})).text
    assert "Session helper-1" in (await http.get("/?q=helper-1")).text
    assert re.search(f'id="m{cited}" class="[^"]*focus', (await http.get(f"/?m={cited}")).text)


async def test_no_address_breaks_the_server(http):
    paths = ("/", "/parts/list", "/parts/reader", "/parts/earlier", "/parts/later", "/text", "/export")
    for name in ("q", "session", "m", "offset", "sort", "project", "find", "text", "n", "after"):
        for value in ("", "null", "-1", "9" * 30, '"\0(', "x" * 11_000):
            for path in paths:
                response = await http.get(path, params={"session": "work", name: value})
                assert response.status_code in (200, 400, 404), (path, name, value)
                assert "default-src 'none'" in response.headers["content-security-policy"]


async def test_an_export_or_a_summary_needs_a_session_and_a_summary_needs_a_post(http):
    for blank in ("", " ", "null"):
        assert (await http.get("/export", params={"session": blank})).status_code == 400
        assert (await http.post("/parts/summary", params={"session": blank})).status_code == 400
    for path in ("/summary", "/parts/summary"):
        assert (await http.get(path, params={"session": "work"})).status_code == 405


async def test_what_the_settings_exclude_is_nowhere(tmp_path):
    sessions = [
        session("hidden-1", "Classified plans.", "Yes.", profile="private", project="/srv/classified"),
        session(
            "child-1", "Open plans.", "Yes.", parent_id="hidden-1", relation="subagent", profile="private"
        ),
        session("open-1", "Open plans.", "No.", agent="codex"),
        session(
            "child-2",
            "Classified too.",
            "No.",
            agent="codex",
            parent_id="open-1",
            relation="subagent",
            project="/srv/classified",
        ),
        session("hidden-2", "Classified parent.", "No.", project="/srv/classified"),
        session("child-3", "Open child.", "No.", parent_id="hidden-2", relation="subagent"),
    ]
    async with visiting(tmp_path, sessions) as http:
        secret = (await http.recall.search("classified plans")).results[0].match_message_id
        addresses = [
            *("/", "/?q=plans", "/?q=hidden-1", f"/?q=%23{secret}", "/?session=hidden-1", f"/?m={secret}"),
            *("/?session=open-1", "/parts/reader?session=child-3", "/parts/reader?session=open-1"),
            *(f"/text?m={secret}", "/export?session=hidden-1", "/export?session=open-1", "/parts/filters"),
        ]
        for address in addresses:
            assert "classified" in (await http.get(address)).text.lower(), address
    async with visiting(tmp_path, None, exclude={"projects": ["classified"]}) as http:
        for address in addresses:
            assert "classified" not in (await http.get(address)).text.lower(), address
        assert (await http.get(f"/parts/later?m={secret}")).status_code == 400


@pytest.mark.parametrize("direction", ["earlier", "later"])
async def test_paging_gives_every_message_and_mark_once(tmp_path, direction):
    def turns(name, count, at=0):
        return [Message("user", f"{name} {n}", at) for n in range(count)]

    calls = [Message("tool", f"call {n}", kind="call", tool="Bash") for n in range(450)]
    sessions = [
        session("a", *turns("first", 20), *calls, *turns("second", 41), *turns("third", 19, at=86_400)),
        session("b", *turns("fourth", 30, at=86_460), parent_id="a", relation="continuation"),
    ]
    async with visiting(tmp_path, sessions) as http:
        page = (await http.get("/parts/reader?session=a")).text
        if direction == "earlier":
            page = (await http.get(html.unescape(re.search('href="([^"]*)">End', page)[1]))).text
        whole = page
        while more := re.search(f'data-part="(/parts/{direction}[^"]*)"', page):
            page = (await http.get(html.unescape(more[1]))).text
            whole = page + whole if direction == "earlier" else whole + page
    shown = re.findall(r'class="text"[^>]*><p[^>]*>(\w+ \d+)', whole)
    assert shown == [message.text for each in sessions for message in each.messages]
    marks = re.findall(r'"divider">(Episode \d of \d|Continued)', whole)
    assert marks == ["Episode 1 of 2", "Episode 2 of 2", "Continued"]


async def test_a_huge_message_shows_its_match_and_can_be_read_whole(tmp_path):
    text = "Filler words. " * 10_000 + "The albatross."
    async with visiting(tmp_path, [session("huge", "Paste it.", text)]) as http:
        assert "Show the rest" in (await http.get("/?session=huge")).text
        page = (await http.get("/parts/reader?session=huge&q=albatross")).text
        assert ">albatross</mark>" in page
        assert (await http.get(re.search('href="([^"]*)"[^>]*>Open it all', page)[1])).text == text


async def test_indexing_shows_its_progress(http):
    with Writer.open(http.recall.config.home) as writer:
        writer.report_progress(1, 4)
    page = (await http.get("/")).text
    assert "Indexing, 25% done" in page and "Reading your history" in page and "data-waiting" in page


def test_a_phrase_is_marked_across_the_tags_of_coloured_code():
    marked = markup.highlighted(markup.markdown("```python\nos.path & 1\n```"), highlighter('"os path"'))
    assert "".join(re.findall("<mark[^>]*>(.*?)</mark>", marked)) == "os.path"


@pytest.mark.parametrize("text", ["edit __init__.py", "[1]: http://localhost/a", "a <b> & c", "<T>"])
def test_markdown_keeps_what_people_type(text):
    assert words(markup.markdown(text)) == text


@given(
    st.lists(st.sampled_from([*HOSTILE, *"<>&\"'`*[]()!|\n ", "amp", "lt", "span", "\n\n", "```", "|-:|"]))
)
def test_any_text_gives_only_our_own_tags_and_marks_change_no_word(pieces):
    rendered = markup.markdown("".join(pieces))
    marked = markup.highlighted(rendered, highlighter("amp lt span script class pwned"))
    assert words(marked) == words(rendered)
    names = "p|br|hr|em|strong|s|code|pre|span|mark|a|ul|ol|li|blockquote|h2|table|thead|tbody|tr|th|td"
    attribute = r' (?:class|title|target|rel|tabindex|start)="[^"<>]*"| href="(?i:https?://|mailto:)[^"<>]*"'
    assert "<" not in re.sub(f"</?(?:{names})(?:{attribute})*>", "", marked)


def test_projects_with_one_name_are_told_apart():
    names = display.folder_names(["/a/shop/api", "/a/blog/api", "C:\\code\\site\\"])
    assert list(names.values()) == ["shop/api", "blog/api", "site"]


def test_pasted_data_on_one_line_is_not_parsed():
    assert markup.markdown("[" * 20_000).startswith('<pre class="raw"')
    assert "<span" not in markup.markdown("```js\n" + '"a" ' * 500)
